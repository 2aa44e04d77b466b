#include "egress/worker/tls/authorities.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "base/names.h"
#include "policy/address.h"

namespace sandboxd {
namespace {

using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Extensions = std::vector<std::pair<int, std::string>>;

constexpr long kSecondsInAnHour = 3600;
constexpr long kSecondsValid = 30L * 24 * kSecondsInAnHour;
// A wildcard lets a workload ask for any number of names.
constexpr std::size_t kMostContexts = 256;

Failure cannot_certify() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  return fail(ErrorKind::execution,
              cat("cannot make a certificate: ", reason != nullptr ? reason : "no key"));
}

Key make_key() { return Key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")); }

// With no `issuer`, it signs itself.
Result<Certificate> certify(EVP_PKEY* key, const std::string& name, const Extensions& extensions,
                            X509* issuer, EVP_PKEY* issuer_key) {
  Certificate certificate(X509_new());
  X509* made = certificate.get();
  std::uint64_t serial = 0;
  if (key == nullptr || made == nullptr ||
      RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) != 1)
    return cannot_certify();
  if (issuer == nullptr) issuer = made;
  bool is_good = X509_set_version(made, X509_VERSION_3) == 1 &&
                 ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1U) == 1 &&
                 X509_gmtime_adj(X509_getm_notBefore(made), -kSecondsInAnHour) != nullptr &&
                 X509_gmtime_adj(X509_getm_notAfter(made), kSecondsValid) != nullptr &&
                 X509_NAME_add_entry_by_NID(
                     X509_get_subject_name(made), NID_commonName, MBSTRING_ASC,
                     reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
                 X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
                 X509_set_pubkey(made, key) == 1;
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_nconf_nid(nullptr, &context, id, value.c_str()));
    is_good = is_good && extension && X509_add_ext(made, extension.get(), -1) == 1;
  }
  if (!is_good || X509_sign(made, issuer_key, EVP_sha256()) <= 0) return cannot_certify();
  return certificate;
}

// A kind of name that is not listed would be unconstrained, so each kind gets a useless entry.
std::string name_constraints(const std::vector<std::string>& patterns) {
  std::string text = "critical,permitted;DNS:invalid,permitted;IP:0.0.0.0/255.255.255.255";
  for (const std::string& pattern : patterns) {
    text += Address::parse(pattern)
                ? cat(",permitted;IP:", pattern, "/255.255.255.255")
                : cat(",permitted;DNS:", pattern.substr(pattern.starts_with("*.") ? 2 : 0));
  }
  return text;
}

int choose_http_1(SSL* /*tls*/, const unsigned char** chosen, unsigned char* size,
                  const unsigned char* offered, unsigned offered_size, void* /*context*/) {
  constexpr std::string_view kOurs = "\x08http/1.1";
  const std::size_t at =
      std::string_view(reinterpret_cast<const char*>(offered), offered_size).find(kOurs);
  if (at == std::string_view::npos) return SSL_TLSEXT_ERR_NOACK;
  *chosen = offered + at + 1;
  *size = kOurs.size() - 1;
  return SSL_TLSEXT_ERR_OK;
}

}  // namespace

Result<std::string> OwnAuthorities::add(const std::vector<std::string>& patterns) {
  Key key = make_key();
  // Clients find an issuer by its name, so no two may share one.
  Certificate certificate = TRY(certify(key.get(), "sandboxd authority " + random_hex(8),
                                        {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                         {NID_key_usage, "critical,keyCertSign,cRLSign"},
                                         {NID_subject_key_identifier, "hash"},
                                         {NID_name_constraints, name_constraints(patterns)}},
                                        nullptr, key.get()));
  const Owned<BIO, BIO_free> memory(BIO_new(BIO_s_mem()));
  if (!memory || PEM_write_bio_X509(memory.get(), certificate.get()) != 1) return cannot_certify();
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(memory.get(), &text));
  const std::scoped_lock lock(mutex_);
  authorities_.push_back({patterns, std::move(key), std::move(certificate)});
  return std::string(text, size);
}

Result<TlsContext> OwnAuthorities::context_for(const std::string& host) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = contexts_.find(host); known != contexts_.end()) return known->second;
  // The oldest one is trusted by the most programs that are running.
  const auto issuer = std::ranges::find_if(authorities_, [&](const Authority& authority) {
    return std::ranges::any_of(authority.patterns, [&](const std::string& pattern) {
      return HostRule{pattern}.covers(host, kHttpsPort);
    });
  });
  if (issuer == authorities_.end()) return invalid("no authority covers " + host);
  const Key key = make_key();
  const Certificate certificate =
      TRY(certify(key.get(), "sandboxd gateway",
                  {{NID_basic_constraints, "critical,CA:FALSE"},
                   {NID_key_usage, "critical,digitalSignature"},
                   {NID_ext_key_usage, "serverAuth"},
                   {NID_authority_key_identifier, "keyid"},
                   {NID_subject_alt_name, cat(Address::parse(host) ? "IP:" : "DNS:", host)}},
                  issuer->certificate.get(), issuer->key.get()));
  const TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context || SSL_CTX_use_certificate(context.get(), certificate.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context.get(), key.get()) != 1)
    return cannot_certify();
  SSL_CTX_set_alpn_select_cb(context.get(), choose_http_1, nullptr);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  if (contexts_.size() == kMostContexts) contexts_.clear();
  return contexts_[host] = context;
}

Result<TlsContext> TrustedAuthorities::context_with(const std::string& added) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = contexts_.find(added); known != contexts_.end()) return known->second;
  const TlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) return fail(ErrorKind::resource_limit, "TLS cannot start");
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  for (const std::string* text : {&of_system_, &added}) {
    const Owned<BIO, BIO_free> memory(
        BIO_new_mem_buf(text->data(), static_cast<int>(text->size())));
    while (const Certificate found{PEM_read_bio_X509(memory.get(), nullptr, nullptr, nullptr)})
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), found.get());
  }
  return contexts_[added] = context;
}

}  // namespace sandboxd
