// The addresses that a sandbox with egress sees, from the range that is set aside for benchmarks.
#pragma once

#include <cstdint>

namespace sandboxd {

inline constexpr std::uint32_t kLinkNetwork = 0xc612'0000;  // 198.18.0.0/30
inline constexpr std::uint8_t kLinkBits = 30;
inline constexpr std::uint32_t kGatewayAddress = kLinkNetwork + 1;
inline constexpr std::uint32_t kSandboxAddress = kLinkNetwork + 2;
// Each allowed name gets the next of these when it is first looked up.
inline constexpr std::uint32_t kFirstNameAddress = kLinkNetwork + 256;
inline constexpr std::uint32_t kMostNames = 65'000;
// Without egress, lookups go here, and are denied. A workload's own server can have 127.0.0.1.
inline constexpr std::uint32_t kLoopbackNameServer = 0x7f00'0035;  // 127.0.0.53
inline constexpr std::uint16_t kDnsPort = 53;

}  // namespace sandboxd
