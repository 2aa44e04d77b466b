// The certificate authorities that a company adds, for its proxy or its own servers.
#pragma once

#include <array>
#include <string>

#include "host/package_settings.h"
#include "policy/policy.h"

namespace sandboxd {

// The variables that name a file of authorities.
inline constexpr std::array kAuthorityVariables{
    "SSL_CERT_FILE",  "CURL_CA_BUNDLE",   "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO", "PIP_CERT",         "CARGO_HTTP_CAINFO",  "AWS_CA_BUNDLE",
    "DENO_CERT",      "CONDA_SSL_VERIFY", "NIX_SSL_CERT_FILE",  "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"};

// The real path of the file with the system's authorities, or "".
[[nodiscard]] std::string system_authorities_file();
// Each certificate in a text, in PEM. The text may have private keys too.
[[nodiscard]] std::vector<std::string> certificates_in(std::string_view text);
// Appends those of `more` that `authorities` lacks.
void add_certificates(std::string& authorities, std::string_view more);

// Sets `variable` in the sandbox to the file or folder at `path`, or to a copy of its certificates.
void pass_certificates(Policy& policy, const PackageSettings& settings, const std::string& variable,
                       const std::string& path);

// Adds the certificates of the policy's `ca_files` to its network.
Result<> read_ca_files(Policy& policy);
// Passes on each of the usual variables, and makes the gateway trust what they name.
void pass_certificate_variables(Policy& policy, const PackageSettings& settings);

}  // namespace sandboxd
