#pragma once

#include <memory>

#include "base/fd.h"

struct ssl_ctx_st;
struct ssl_st;

namespace sandboxd::mcp {

// A server's certificate and key.
class TlsIdentity {
 public:
  static Result<TlsIdentity> load(const std::string& certificate_file, const std::string& key_file);
  [[nodiscard]] bool covers(const std::string& host) const;

 private:
  friend class ByteStream;
  std::shared_ptr<ssl_ctx_st> context_;
};

// A non-blocking socket, with or without TLS, on which nothing waits past a deadline. It is for one
// thread at a time.
class ByteStream {
 public:
  // With an identity, this is the server's end of TLS. The first read shakes hands.
  explicit ByteStream(Fd socket, const TlsIdentity* tls = nullptr);

  [[nodiscard]] int socket() const { return socket_.get(); }
  // TLS may hold bytes that the socket no longer shows.
  [[nodiscard]] bool has_buffered() const;
  // Gives 0 at the end of the stream.
  Result<std::size_t> read_some(std::span<char> buffer, Clock::time_point deadline);
  Result<> write(std::string_view bytes, Clock::time_point deadline);
  // Closing with bytes unread would reset the connection, and the peer might lose the last answer.
  void finish();

 private:
  template <class Transfer>
  Result<std::size_t> when_ready(short usual_event, Clock::time_point deadline,
                                 const Transfer& transfer);

  Fd socket_;
  bool needs_tls_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

}  // namespace sandboxd::mcp
