#pragma once

#include "policy/network.h"

namespace sandboxd {

// METHOD HOST[:PORT]/PATH
Result<RequestRule> parse_request_rule(std::string_view text);

// Decodes a request's path, which has no query. It fails if two servers could take it for different
// paths.
Result<std::string> decode_request_path(std::string_view path);

// Fails, with the reason and a remedy, unless one of the host's rules allows the request.
Result<> check_request_rules(const Interception& terms, std::string_view method,
                             std::string_view path);

}  // namespace sandboxd
