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

// A non-blocking socket, with or without TLS. No operation waits past its deadline. Only one thread
// may use it at a time.
class ByteStream {
 public:
  // If `tls` is given, this is the server side of TLS. The first read does the handshake.
  explicit ByteStream(Fd socket, const TlsIdentity* tls = nullptr);

  [[nodiscard]] int socket() const { return socket_.get(); }
  // Whether TLS has buffered input, which polling the socket would not show.
  [[nodiscard]] bool has_buffered() const;
  // Returns 0 at the end of the stream.
  Result<std::size_t> read_some(std::span<char> buffer, Clock::time_point deadline);
  Result<> write(std::string_view bytes, Clock::time_point deadline);
  // Shuts down writing, then briefly drains the input. Closing with unread bytes would reset the
  // connection, and the peer might lose the last response.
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
