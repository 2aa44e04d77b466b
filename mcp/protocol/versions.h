#pragma once

#include <algorithm>
#include <array>

#include "mcp/protocol/json_rpc.h"

namespace sandboxd::mcp {

// The newest is first.
inline constexpr std::array<std::string_view, 5> kVersions{"2026-07-28", "2025-11-25", "2025-06-18",
                                                           "2025-03-26", "2024-11-05"};
inline constexpr std::string_view kModernVersion = kVersions[0];

// Whether this is a supported version that uses the `initialize` handshake.
[[nodiscard]] inline bool is_older_version(std::string_view version) {
  return version != kModernVersion && std::ranges::count(kVersions, version) > 0;
}

[[nodiscard]] inline RpcError unsupported_version(const std::string& requested) {
  return {kUnsupportedVersion,
          cat("only ", kModernVersion, " is served without initialize"),
          {{"supported", kVersions}, {"requested", requested}}};
}

}  // namespace sandboxd::mcp
