#include "egress/worker/tls/stream.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <array>

#include "base/chunk.h"

namespace sandboxd {
namespace {

constexpr std::chrono::seconds kTimeForHandshake{25};
// More than the largest head, so that a reader always gets enough to go on.
constexpr std::size_t kMostReceived = 256 * kKiB;

}  // namespace

Result<> Stream::connect(SSL_CTX* context, const std::string& host) {
  tls_.reset(SSL_new(context));
  SSL* tls = tls_.get();
  if (tls == nullptr) return fail(ErrorKind::resource_limit, "TLS cannot start");
  SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) == 1;
  if (!is_address &&
      (SSL_set1_host(tls, host.c_str()) != 1 || SSL_set_tlsext_host_name(tls, host.c_str()) != 1))
    return invalid("its name cannot be checked");
  SSL_set_connect_state(tls);
  Result<> outcome = shake_hands();
  const long verdict = SSL_get_verify_result(tls);
  if (verdict == X509_V_OK) return outcome;
  return fail(ErrorKind::security,
              cat("its certificate is refused (", X509_verify_cert_error_string(verdict), ')'),
              "if you trust its authority, give that with --ca-file");
}

Result<> Stream::accept(SSL_CTX* context) {
  tls_.reset(SSL_new(context));
  if (!tls_) return fail(ErrorKind::resource_limit, "TLS cannot start");
  SSL_set_accept_state(tls_.get());
  return shake_hands();
}

Result<> Stream::shake_hands() {
  SSL* tls = tls_.get();
  SSL_set_fd(tls, socket_.get());
  SSL_set_min_proto_version(tls, TLS1_2_VERSION);
  // Many peers close without an alert. HTTP's own framing tells whether a message is whole.
  SSL_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // A record then takes one read and not two.
  SSL_set_read_ahead(tls, 1);
  ERR_clear_error();
  const Clock::time_point deadline = Clock::now() + kTimeForHandshake;
  for (int result = 0; (result = SSL_do_handshake(tls)) != 1;) {
    std::array events{pollfd{socket_.get(), wait_after(result, 0), 0}};
    if (events[0].events != 0 && wait_for_any(events, deadline)) continue;
    const char* reason = ERR_reason_error_string(ERR_peek_error());
    if (reason == nullptr)
      return fail(ErrorKind::disconnected, "the TLS handshake was not answered");
    return fail(ErrorKind::execution, cat("the TLS handshake failed (", reason, ')'));
  }
  return {};
}

short Stream::wait_after(ssize_t result, short usual) const {
  if (!tls_) return result < 0 && errno == EAGAIN ? usual : 0;
  const int error = SSL_get_error(tls_.get(), static_cast<int>(result));
  if (error == SSL_ERROR_WANT_READ) return POLLIN;
  return error == SSL_ERROR_WANT_WRITE ? POLLOUT : 0;
}

void Stream::receive(Mailbox& mailbox) {
  while (read_waits_for_ == 0 && !mailbox.has_ended && mailbox.received.size() < kMostReceived) {
    const std::span<char> chunk = chunk_buffer();
    const ssize_t count = tls_ ? SSL_read(tls_.get(), chunk.data(), static_cast<int>(chunk.size()))
                               : recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (count > 0) {
      mailbox.received.append(chunk.data(), static_cast<std::size_t>(count));
      // A read that would find nothing is saved, unless a whole record hints at more.
      const bool may_have_more =
          count >= SSL3_RT_MAX_PLAIN_LENGTH || (tls_ && SSL_has_pending(tls_.get()) == 1);
      if (!may_have_more) read_waits_for_ = POLLIN;
    } else if (read_waits_for_ = wait_after(count, POLLIN); read_waits_for_ == 0) {
      mailbox.has_ended = true;
      mailbox.has_failed =
          tls_ ? SSL_get_error(tls_.get(), static_cast<int>(count)) != SSL_ERROR_ZERO_RETURN
               : count < 0;
      ERR_clear_error();
    }
  }
}

bool Stream::send(Mailbox& mailbox) {
  std::string_view rest = mailbox.unsent;
  while (write_waits_for_ == 0 && !rest.empty()) {
    const ssize_t count = tls_ ? SSL_write(tls_.get(), rest.data(), static_cast<int>(rest.size()))
                               : ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count > 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
    } else if (write_waits_for_ = wait_after(count, POLLOUT); write_waits_for_ == 0) {
      is_gone_ = true;
      rest = {};
      ERR_clear_error();
    }
  }
  const std::size_t sent = mailbox.unsent.size() - rest.size();
  mailbox.unsent.erase(0, sent);
  return sent > 0;
}

pollfd Stream::awaited(const Mailbox& mailbox) const {
  const auto events =
      static_cast<short>((mailbox.has_ended ? 0 : read_waits_for_) | write_waits_for_);
  // With no events, a poll still tells of a reset.
  return {events == 0 && is_gone_ ? -1 : socket_.get(), events, 0};
}

void Stream::note(const pollfd& polled) {
  const bool has_hung_up = (polled.revents & (POLLHUP | POLLERR)) != 0;
  is_gone_ = is_gone_ || has_hung_up;
  if (has_hung_up || (polled.revents & read_waits_for_) != 0) read_waits_for_ = 0;
  if (has_hung_up || (polled.revents & write_waits_for_) != 0) write_waits_for_ = 0;
}

void Stream::end_sending() {
  if (tls_) SSL_shutdown(tls_.get());
  ERR_clear_error();
  shutdown(socket_.get(), SHUT_WR);
}

}  // namespace sandboxd
