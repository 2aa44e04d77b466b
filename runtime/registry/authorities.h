#pragma once

#include "base/error.h"

namespace sandboxd {

// The certificate authorities that a pull trusts, in PEM: the system's, those of SSL_CERT_FILE,
// CURL_CA_BUNDLE and SSL_CERT_DIR, and those that Docker has for this registry.
Result<std::string> authorities_for(const std::string& registry);

}  // namespace sandboxd
