#include "host/certificates.h"

#include <array>

#include "base/encoding.h"
#include "base/files.h"
#include "base/path.h"

namespace sandboxd {

namespace {

std::string certificates_of_file(const std::string& file) {
  return join(certificates_in(read_file(file).value_or("")), "");
}

// By the name that OpenSSL looks for in a folder, or by "" for a file.
std::map<std::string, std::string> certificates_at(const PackageSettings& settings,
                                                   const std::string& path) {
  std::map<std::string, std::string> found;
  for (const std::string& real : settings.files(path)) found[""] = certificates_of_file(real);
  // SSL_CERT_DIR is a list.
  for (const std::string_view folder : split(path, ':')) {
    for (const std::string& file : settings.paths(cat(folder, "/*.[0-9]")))
      found[name_of(file)] += certificates_of_file(file);
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.empty(); });
  return found;
}

// What these variables name beyond the system's authorities.
std::string added_authorities(const Policy& policy, const PackageSettings& settings,
                              const std::vector<std::string>& variables) {
  std::string all = certificates_of_file(system_authorities_file());
  const std::size_t of_system = all.size();
  for (const std::string& variable : variables) {
    const std::string path = settings.variable({variable.c_str()});
    if (!path.starts_with('/')) continue;
    for (const auto& [name, text] : certificates_at(settings, path)) add_certificates(all, text);
  }
  // pip and npm name theirs in their settings.
  for (const char* variable : {"PIP_CERT", "npm_config_cafile"}) {
    const auto set = policy.set_variables.find(variable);
    if (set == policy.set_variables.end() || !set->second.starts_with('/')) continue;
    const auto copy = policy.generated_files.find(set->second);
    add_certificates(all, copy == policy.generated_files.end()
                              ? certificates_at(settings, set->second)[""]
                              : copy->second);
  }
  return all.substr(of_system);
}

}  // namespace

std::string system_authorities_file() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (auto real = real_path(path)) return *real;
  }
  return "";
}

std::vector<std::string> certificates_in(std::string_view text) {
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----";
  std::vector<std::string> found;
  for (std::size_t end = 0; (end = text.find(kEnd, end)) != std::string::npos;) {
    const std::size_t begin = text.rfind("-----BEGIN ", end);
    end += kEnd.size();
    if (begin == std::string::npos) continue;
    std::string& certificate = found.emplace_back();
    for (const std::string_view line : split(text.substr(begin, end - begin), '\n')) {
      if (!trim(line).empty()) certificate += cat(trim(line), '\n');
    }
  }
  return found;
}

void add_certificates(std::string& authorities, std::string_view more) {
  for (const std::string& certificate : certificates_in(more)) {
    if (!authorities.contains(certificate)) authorities += certificate;
  }
}

Result<> read_ca_files(Policy& policy) {
  for (const std::string& path : policy.ca_files) {
    const std::string bytes = TRY(in_context(read_file(path), "--ca-file"));
    const std::string text = decode_text(bytes).value_or(DecodedText{}).utf8;
    if (certificates_in(text).empty())
      return invalid(
          cat("--ca-file: ", path, " has no certificate in PEM form"),
          "convert one in DER form with openssl x509 -inform der -in " + shell_word(path));
    add_certificates(policy.network.authorities, text);
  }
  return {};
}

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
  std::vector<std::string> variables(kAuthorityVariables.begin(), kAuthorityVariables.end());
  variables.emplace_back("SSL_CERT_DIR");
  for (const std::string& variable : variables)
    pass_certificates(policy, settings, variable, settings.variable({variable.c_str()}));

  NetworkPolicy& network = policy.network;
  std::vector<Proxy*> proxies;
  for (auto* proxy : {&network.http_proxy, &network.other_proxy}) {
    if (*proxy) proxies.push_back(&**proxy);
  }
  for (auto& [host, proxy] : network.index_proxies) proxies.push_back(&proxy);
  std::erase_if(proxies, [](const Proxy* proxy) { return proxy->kind != Proxy::Kind::https; });
  // Reading the system's authorities would slow every other run.
  if (proxies.empty() && !network.needs_own_trust()) return;
  const std::string added = network.authorities + added_authorities(policy, settings, variables);
  for (Proxy* proxy : proxies) proxy->authorities = added;
  if (network.needs_own_trust()) add_certificates(network.authorities, added);
}

}  // namespace sandboxd
