#include "host/certificates.h"

#include <array>

#include "base/files.h"
#include "base/path.h"

namespace sandboxd {

namespace {

constexpr std::array kCertificateVariables{"SSL_CERT_FILE",
                                           "SSL_CERT_DIR",
                                           "CURL_CA_BUNDLE",
                                           "REQUESTS_CA_BUNDLE",
                                           "NODE_EXTRA_CA_CERTS",
                                           "GIT_SSL_CAINFO",
                                           "PIP_CERT",
                                           "CARGO_HTTP_CAINFO",
                                           "AWS_CA_BUNDLE",
                                           "DENO_CERT",
                                           "CONDA_SSL_VERIFY",
                                           "NIX_SSL_CERT_FILE",
                                           "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"};

// Certificates are public, but the same file may have a private key too.
std::string certificates_in(const std::string& file) {
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----";
  const std::string text = read_file(file).value_or("");
  std::string found;
  for (std::size_t end = 0; (end = text.find(kEnd, end)) != std::string::npos;) {
    const std::size_t begin = text.rfind("-----BEGIN ", end);
    end += kEnd.size();
    if (begin != std::string::npos) found += text.substr(begin, end - begin) + '\n';
  }
  return found;
}

// By the name that OpenSSL looks for in a folder, or by "" for a file.
std::map<std::string, std::string> certificates_at(const PackageSettings& settings,
                                                   const std::string& path) {
  std::map<std::string, std::string> found;
  for (const std::string& real : settings.files(path)) found[""] = certificates_in(real);
  // SSL_CERT_DIR is a list.
  for (const std::string_view folder : split(path, ':')) {
    for (const std::string& file : settings.paths(cat(folder, "/*.[0-9]")))
      found[name_of(file)] += certificates_in(file);
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.empty(); });
  return found;
}

}  // namespace

void pass_certificates(Policy& policy, const PackageSettings& settings, const std::string& variable,
                       const std::string& path) {
  const std::string file = expand_home(path, settings.home());
  if (!file.starts_with('/') || policy.set_variables.contains(variable) ||
      !(path_exists(file) || file.contains(':')))
    return;
  const auto is_in_system = [&](const std::string& place) {
    return policy.image.rootfs.empty() && (is_within(place, "/etc") || is_within(place, "/usr"));
  };
  // The project's own files are there already.
  const std::vector<std::string> real = settings.files(file);
  if (real.empty() ? path_exists(file) : is_in_system(file) && is_in_system(real.front())) {
    policy.set_variables[variable] = file;
    return;
  }
  const std::string copy = cat(settings.home(), "/.certificates/", variable);
  for (auto& [name, text] : certificates_at(settings, file)) {
    policy.generated_files[join_path(copy, name)] = std::move(text);
    policy.set_variables[variable] = copy;
  }
}

void pass_certificate_variables(Policy& policy, const PackageSettings& settings) {
  for (const char* variable : kCertificateVariables)
    pass_certificates(policy, settings, variable, settings.variable({variable}));

  NetworkPolicy& network = policy.network;
  std::vector<Proxy*> proxies;
  for (auto* proxy : {&network.http_proxy, &network.other_proxy}) {
    if (*proxy) proxies.push_back(&**proxy);
  }
  for (auto& [host, proxy] : network.index_proxies) proxies.push_back(&proxy);
  for (Proxy* proxy : proxies) {
    for (const char* variable : kCertificateVariables) {
      const std::string path = settings.variable({variable});
      if (proxy->kind != Proxy::Kind::https || !path.starts_with('/')) continue;
      for (const auto& [name, text] : certificates_at(settings, path)) {
        if (!proxy->authorities.contains(text)) proxy->authorities += text;
      }
    }
  }
}

}  // namespace sandboxd
