#pragma once

#include "egress/mediation/http_reader.h"
#include "policy/network.h"

namespace sandboxd {

// Fails, with the reason for the workload, unless the request may go to the host.
Result<> check_request(const HttpHead& request, const Interception& terms);

[[nodiscard]] bool only_reads(const HttpHead& request);
[[nodiscard]] bool asks_for_websocket(const HttpHead& request);

}  // namespace sandboxd
