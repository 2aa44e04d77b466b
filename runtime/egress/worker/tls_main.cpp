// sandbox-tls: speaks TLS to an https:// proxy, for one sandbox. See TlsTunnels.
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <thread>

#include "base/chunk.h"
#include "egress/worker/confine.h"
#include "ipc/init_messages.h"

namespace sandboxd {
namespace {

constexpr std::chrono::seconds kTimeForHandshake{25};

// What a call that has not succeeded is waiting for, or 0 if it has failed for good.
short awaited_by(const SSL* tls, int result) {
  const int error = SSL_get_error(tls, result);
  if (error == SSL_ERROR_WANT_READ) return POLLIN;
  return error == SSL_ERROR_WANT_WRITE ? POLLOUT : 0;
}

// Gives "" on success.
std::string shake_hands(SSL* tls, const Fd& proxy, const std::string& host) {
  SSL_set_fd(tls, proxy.get());
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) == 1;
  if (!is_address &&
      (SSL_set1_host(tls, host.c_str()) != 1 || SSL_set_tlsext_host_name(tls, host.c_str()) != 1))
    return "its name cannot be checked";
  ERR_clear_error();
  const Clock::time_point deadline = Clock::now() + kTimeForHandshake;
  for (int result = 0; (result = SSL_connect(tls)) != 1;) {
    std::array events{pollfd{proxy.get(), awaited_by(tls, result), 0}};
    if (events[0].events != 0 && wait_for_any(events, deadline)) continue;
    const long verdict = SSL_get_verify_result(tls);
    if (verdict == X509_V_OK)
      return "the TLS handshake failed; if it is a plain proxy, write http://";
    return cat("its certificate is refused (", X509_verify_cert_error_string(verdict),
               "); name its authority in SSL_CERT_FILE");
  }
  return "";
}

// Each direction reads more only after writing all that it has read.
class TlsRelay {
 public:
  TlsRelay(SSL* tls, const Fd& plain, const Fd& proxy) : tls_(tls), plain_(plain), proxy_(proxy) {}

  void run() {
    while (true) {
      plain_events_ = proxy_events_ = 0;
      has_moved_ = false;
      if (!send_outward() || !send_inward()) return;
      std::array events{
          pollfd{plain_events_ != 0 || !is_plain_open_ ? plain_.get() : -1, plain_events_, 0},
          pollfd{proxy_events_ != 0 ? proxy_.get() : -1, proxy_events_, 0}};
      if (!has_moved_) wait_for_any(events);
      if (!is_plain_open_ && (events[0].revents & POLLHUP) != 0) return;
    }
  }

 private:
  bool waits(int result) {
    const short events = awaited_by(tls_, result);
    proxy_events_ = static_cast<short>(proxy_events_ | events);
    return events != 0;
  }

  bool send_outward() {
    if (is_plain_open_ && outward_.empty()) {
      const ssize_t count = recv(plain_.get(), chunk_.data(), chunk_.size(), 0);
      if (count > 0) {
        outward_.assign(chunk_.data(), static_cast<std::size_t>(count));
      } else if (count < 0 && errno == EAGAIN) {
        plain_events_ |= POLLIN;
      } else {
        is_plain_open_ = false;
        SSL_shutdown(tls_);
      }
    }
    if (outward_.empty()) return true;
    const int written = SSL_write(tls_, outward_.data(), static_cast<int>(outward_.size()));
    if (written <= 0) return waits(written);
    outward_.clear();
    return has_moved_ = true;
  }

  bool send_inward() {
    if (inward_.empty()) {
      const int count = SSL_read(tls_, chunk_.data(), static_cast<int>(chunk_.size()));
      if (count <= 0) return waits(count);
      inward_.assign(chunk_.data(), static_cast<std::size_t>(count));
    }
    const ssize_t sent = ::send(plain_.get(), inward_.data(), inward_.size(), MSG_NOSIGNAL);
    if (sent < 0) {
      plain_events_ |= POLLOUT;
      return errno == EAGAIN;
    }
    inward_.erase(0, static_cast<std::size_t>(sent));
    return has_moved_ = true;
  }

  SSL* tls_;
  const Fd& plain_;
  const Fd& proxy_;
  std::span<char> chunk_ = chunk_buffer();
  std::string outward_;
  std::string inward_;
  bool is_plain_open_ = true;
  bool has_moved_ = false;
  short plain_events_ = 0;
  short proxy_events_ = 0;
};

void carry(SSL_CTX* context, const std::string& host, const std::vector<Fd>& sockets) {
  const std::unique_ptr<SSL, decltype(&SSL_free)> tls(SSL_new(context), SSL_free);
  const std::string line =
      (tls ? shake_hands(tls.get(), sockets.at(1), host) : "TLS cannot start") + '\n';
  if (::send(sockets.at(0).get(), line.data(), line.size(), MSG_NOSIGNAL) == 1)
    TlsRelay(tls.get(), sockets[0], sockets[1]).run();
}

Result<SSL_CTX*> make_context(const std::string& authorities) {
  SSL_CTX* context = SSL_CTX_new(TLS_client_method());
  if (context == nullptr) return fail(ErrorKind::execution, "TLS cannot start");
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // The system's file is read now, while files can still be opened.
  SSL_CTX_set_default_verify_file(context);
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(authorities.data(), static_cast<int>(authorities.size())), BIO_free);
  while (X509* certificate = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
    X509_free(certificate);
  }
  return context;
}

Result<> serve(const Fd& control) {
  prctl(PR_SET_NAME, "sandbox-tls");
  const auto setup = TRY(expect<GatewaySetup>(TRY(receive<GatewayRequest>(control)).message));
  SSL_CTX* context = TRY(make_context(setup.authorities));
  TRY(confine_gateway(setup));
  while (true) {
    Received<GatewayRequest> request = TRY(receive<GatewayRequest>(control));
    std::thread(carry, context, TRY(expect<Relay>(std::move(request.message))).host,
                std::move(request.descriptors))
        .detach();
  }
}

}  // namespace
}  // namespace sandboxd

int main() {
  best_effort(sandboxd::serve(sandboxd::Fd(sandboxd::kControlDescriptor)));
  // Threads may still be using OpenSSL, which cleans up at exit.
  _exit(1);
}
