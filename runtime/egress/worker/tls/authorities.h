#pragma once

#include <map>
#include <mutex>

#include "egress/worker/tls/stream.h"

namespace sandboxd {

using TlsContext = std::shared_ptr<SSL_CTX>;

// The certificate authorities of one sandbox. Their keys exist only in this process's memory. Safe
// from any thread.
class OwnAuthorities {
 public:
  // Makes one that can vouch only for these host patterns, and gives its certificate in PEM.
  Result<std::string> add(const std::vector<std::string>& patterns);
  // For speaking to the workload as this host.
  Result<TlsContext> context_for(const std::string& host);

 private:
  struct Authority {
    std::vector<std::string> patterns;
    Owned<EVP_PKEY, EVP_PKEY_free> key;
    Owned<X509, X509_free> certificate;
  };

  std::mutex mutex_;
  std::vector<Authority> authorities_;
  std::map<std::string, TlsContext> contexts_;
};

// The authorities that vouch for servers. Safe from any thread.
class TrustedAuthorities {
 public:
  // In PEM.
  explicit TrustedAuthorities(std::string of_system) : of_system_(std::move(of_system)) {}

  // For speaking to a server, which must have a certificate from the system's or from these.
  Result<TlsContext> context_with(const std::string& added);

 private:
  const std::string of_system_;
  std::mutex mutex_;
  std::map<std::string, TlsContext> contexts_;
};

}  // namespace sandboxd
