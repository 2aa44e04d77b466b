#pragma once

#include <openssl/ssl.h>

#include <memory>

#include "base/fd.h"
#include "egress/mediation/mediator.h"

namespace sandboxd {

template <auto kFree>
struct FreeWith {
  void operator()(auto* object) const { kFree(object); }
};
template <class Object, auto kFree>
using Owned = std::unique_ptr<Object, FreeWith<kFree>>;

// One non-blocking socket, which is plain unless a handshake has been made on it.
class Stream {
 public:
  explicit Stream(const Fd& socket) : socket_(socket) {}

  // It fails unless the peer has a certificate for `host`.
  Result<> connect(SSL_CTX* context, const std::string& host);
  Result<> accept(SSL_CTX* context);

  // Reads what has arrived, if there is room for it.
  void receive(Mailbox& mailbox);
  // Sends as much as it can, and drops what the peer will never take. False if neither happened.
  bool send(Mailbox& mailbox);
  // The entry to poll, after which `note` takes the result.
  [[nodiscard]] pollfd awaited(const Mailbox& mailbox) const;
  void note(const pollfd& polled);
  // The connection has failed, or has ended in both directions.
  [[nodiscard]] bool is_gone() const { return is_gone_; }
  [[nodiscard]] bool may_have_more() const { return read_waits_for_ == 0; }
  void end_sending();

 private:
  Result<> shake_hands();
  // What the call that gave this result waits for, or 0 if it has ended for good.
  [[nodiscard]] short wait_after(ssize_t result, short usual) const;

  const Fd& socket_;
  Owned<SSL, SSL_free> tls_;
  // 0 if the next call may succeed without a wait.
  short read_waits_for_ = 0;
  short write_waits_for_ = 0;
  bool is_gone_ = false;
};

}  // namespace sandboxd
