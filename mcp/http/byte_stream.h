#pragma once

#include <array>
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

// A secret that the nodes of a cluster share. A connection between two of them is TLS 1.3 with a
// key that is derived from it, so each proves to the other that it has the secret.
class SharedSecret {
 public:
  static Result<SharedSecret> from(std::string_view secret);

 private:
  friend class ByteStream;
  std::shared_ptr<ssl_ctx_st> context_;
  std::shared_ptr<std::array<unsigned char, 32>> key_;
};

// A non-blocking socket, with or without TLS. No operation waits past its deadline. Only one thread
// may use it at a time.
class ByteStream {
 public:
  // If `tls` is given, this is the server side of TLS. The first read does the handshake.
  explicit ByteStream(Fd socket, const TlsIdentity* tls = nullptr);

  // The client's side of a connection to another node. It returns once that has proved the secret.
  static Result<ByteStream> to_peer(Fd socket, const SharedSecret& secret,
                                    Clock::time_point deadline);
  // The server's side, before any read. If the first byte is a node's, the stream becomes a peer's.
  Result<> detect_peer(const SharedSecret& secret, Clock::time_point deadline);
  // Whatever is read from a peer's stream comes from one that has the secret.
  [[nodiscard]] bool is_peer() const { return is_peer_; }
  // Makes every wait fail, as cancelled, once this has an event. A negative descriptor ends that.
  void interrupt_on(pollfd event) { interruption_ = event; }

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
  // After a transfer that moved nothing. It gives 0 if the stream has ended.
  [[nodiscard]] Result<short> event_to_await(int outcome, short usual_event) const;
  template <class Transfer>
  Result<std::size_t> when_ready(short usual_event, Clock::time_point deadline,
                                 const Transfer& transfer);

  void use_secret(const SharedSecret& secret);

  Fd socket_;
  pollfd interruption_ = readable(-1);
  bool is_peer_ = false;
  bool needs_tls_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

}  // namespace sandboxd::mcp
