#include "mcp/http/byte_stream.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"

namespace sandboxd::mcp {
namespace {

constexpr std::size_t kLargestTransfer = kMiB;
constexpr std::chrono::seconds kLinger{1};

// Neither HTTP nor TLS starts with this byte, so nodes and clients can share a port.
constexpr char kPeerMark = '\x01';
constexpr std::string_view kKeyIdentity = "sandboxd-node";

unsigned give_shared_key(SSL* tls, const char* /*identity*/, unsigned char* place, unsigned room) {
  const auto& key = *static_cast<const std::array<unsigned char, 32>*>(
      SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls)));
  if (room < key.size()) return 0;
  std::ranges::copy(key, place);
  return static_cast<unsigned>(key.size());
}

unsigned offer_shared_key(SSL* tls, const char* /*hint*/, char* identity, unsigned identity_room,
                          unsigned char* place, unsigned room) {
  if (identity_room <= kKeyIdentity.size()) return 0;
  identity[kKeyIdentity.copy(identity, kKeyIdentity.size())] = '\0';
  return give_shared_key(tls, identity, place, room);
}

std::string tls_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "TLS failed";
}

}  // namespace

Result<TlsIdentity> TlsIdentity::load(const std::string& certificate_file,
                                      const std::string& key_file) {
  for (const std::string& path : {certificate_file, key_file}) TRY(open_file(path, O_RDONLY));
  TlsIdentity identity;
  SSL_CTX* context = SSL_CTX_new(TLS_server_method());
  if (context == nullptr) return fail(ErrorKind::execution, tls_reason());
  identity.context_.reset(context, SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  // Without this callback, OpenSSL would prompt for a passphrase on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()) != 1)
    return invalid(cat(certificate_file, ": ", tls_reason()), "give a certificate chain as PEM");
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return invalid(cat(key_file, ": ", tls_reason()),
                   "give the certificate's key as PEM, with no passphrase");
  }
  return identity;
}

bool TlsIdentity::covers(const std::string& host) const {
  return X509_check_host(SSL_CTX_get0_certificate(context_.get()), host.data(), host.size(), 0,
                         nullptr) == 1;
}

Result<SharedSecret> SharedSecret::from(std::string_view secret) {
  SharedSecret shared;
  shared.key_ = std::make_shared<std::array<unsigned char, 32>>();
  const std::string seed = cat(kKeyIdentity, ' ', secret);
  SSL_CTX* context = SSL_CTX_new(TLS_method());
  shared.context_.reset(context, SSL_CTX_free);
  // These callbacks give a key for SHA-256. With no certificate, no authority and no ticket, a
  // handshake can succeed only by that key.
  if (context == nullptr ||
      EVP_Digest(seed.data(), seed.size(), shared.key_->data(), nullptr, EVP_sha256(), nullptr) !=
          1 ||
      SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") != 1)
    return fail(ErrorKind::execution, tls_reason());
  SSL_CTX_set_app_data(context, shared.key_.get());
  SSL_CTX_set_psk_server_callback(context, give_shared_key);
  SSL_CTX_set_psk_client_callback(context, offer_shared_key);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
  return shared;
}

ByteStream::ByteStream(Fd socket, const TlsIdentity* tls)
    : socket_(std::move(socket)),
      needs_tls_(tls != nullptr),
      tls_(needs_tls_ ? SSL_new(tls->context_.get()) : nullptr, SSL_free) {
  if (tls_ && SSL_set_fd(tls_.get(), socket_.get()) != 1) tls_.reset();
  if (tls_) SSL_set_accept_state(tls_.get());
}

bool ByteStream::has_buffered() const { return tls_ && SSL_pending(tls_.get()) > 0; }

Result<short> ByteStream::event_to_await(int outcome, short usual_event) const {
  if (!tls_) {
    if (errno == EAGAIN || errno == EINTR) return usual_event;
    return fail(ErrorKind::disconnected, "the peer has gone");
  }
  const int need = SSL_get_error(tls_.get(), outcome);
  if (need == SSL_ERROR_ZERO_RETURN) return 0;
  if (need == SSL_ERROR_WANT_READ) return POLLIN;
  if (need == SSL_ERROR_WANT_WRITE) return POLLOUT;
  return fail(ErrorKind::disconnected, tls_reason());
}

template <class Transfer>
Result<std::size_t> ByteStream::when_ready(short usual_event, Clock::time_point deadline,
                                           const Transfer& transfer) {
  if (needs_tls_ && !tls_) return fail(ErrorKind::resource_limit, "TLS cannot be set up");
  while (true) {
    if (tls_) ERR_clear_error();
    const ssize_t count = transfer();
    if (count > 0 || (count == 0 && !tls_)) return static_cast<std::size_t>(count);
    const short awaited = TRY(event_to_await(static_cast<int>(count), usual_event));
    if (awaited == 0) return 0;
    std::array events{pollfd{socket(), awaited, 0}, interruption_};
    if (!wait_for_any(events, deadline)) return fail(ErrorKind::timeout, "the peer is too slow");
    if (events[1].revents != 0)
      return fail({ErrorKind::disconnected, "it was cancelled", "", ECANCELED});
  }
}

void ByteStream::use_secret(const SharedSecret& secret) {
  is_peer_ = needs_tls_ = true;
  tls_.reset(SSL_new(secret.context_.get()));
  if (tls_ && SSL_set_fd(tls_.get(), socket()) != 1) tls_.reset();
}

Result<ByteStream> ByteStream::to_peer(Fd socket, const SharedSecret& secret,
                                       Clock::time_point deadline) {
  ByteStream stream(std::move(socket));
  TRY(stream.write({&kPeerMark, 1}, deadline));
  stream.use_secret(secret);
  if (stream.tls_) SSL_set_verify(stream.tls_.get(), SSL_VERIFY_PEER, nullptr);
  const auto shaken = stream.when_ready(
      POLLIN, deadline, [&]() -> ssize_t { return SSL_connect(stream.tls_.get()); });
  if (!shaken && shaken.error().kind == ErrorKind::timeout) return fail(shaken.error());
  if (shaken != 1U || SSL_session_reused(stream.tls_.get()) != 1)
    return fail(ErrorKind::security, "it is no node, or has another cluster secret");
  return stream;
}

Result<> ByteStream::detect_peer(const SharedSecret& secret, Clock::time_point deadline) {
  if (!wait_readable(socket(), deadline)) return fail(ErrorKind::timeout, "the peer is too slow");
  char first = 0;
  iovec place{&first, 1};
  msghdr message{.msg_iov = &place, .msg_iovlen = 1};
  TRY(check(recvmsg(socket(), &message, MSG_PEEK), "read"));
  if (first != kPeerMark) return {};
  TRY(check(read(socket(), &first, 1), "read"));
  use_secret(secret);
  if (tls_) SSL_set_accept_state(tls_.get());
  return {};
}

Result<std::size_t> ByteStream::read_some(std::span<char> buffer, Clock::time_point deadline) {
  const std::size_t size = std::min(buffer.size(), kLargestTransfer);
  return when_ready(POLLIN, deadline, [&]() -> ssize_t {
    return tls_ ? SSL_read(tls_.get(), buffer.data(), static_cast<int>(size))
                : read(socket(), buffer.data(), size);
  });
}

Result<> ByteStream::write(std::string_view bytes, Clock::time_point deadline) {
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), kLargestTransfer);
    const std::size_t count = TRY(when_ready(POLLOUT, deadline, [&]() -> ssize_t {
      return tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(size))
                  : ::write(socket(), bytes.data(), size);
    }));
    if (count == 0) return fail(ErrorKind::disconnected, "the peer has gone");
    bytes.remove_prefix(count);
  }
  return {};
}

void ByteStream::finish() {
  if (tls_ && SSL_is_init_finished(tls_.get()) == 1) SSL_shutdown(tls_.get());
  shutdown(socket(), SHUT_WR);
  std::array<char, 16 * kKiB> dropped{};
  for (const Clock::time_point deadline = Clock::now() + kLinger;
       Clock::now() < deadline && wait_readable(socket(), deadline);) {
    if (read(socket(), dropped.data(), dropped.size()) <= 0) return;
  }
}

}  // namespace sandboxd::mcp
