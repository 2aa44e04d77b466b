// What the daemon and sandbox-gateway say to each other. All that comes back is untrusted.
#pragma once

#include <variant>

#include "wire/channel.h"

namespace sandboxd {

// Carries the DNS socket, if the sandbox has one.
struct GatewaySetup {
  // For a daemon that is root.
  std::optional<std::uint32_t> run_as;
  RECORD(GatewaySetup, run_as)
};

enum class Inspection : std::uint8_t { none, http, tls, last = tls };

// Carries two connected sockets, of which the first is the one that was accepted: Relayed.
struct Relay {
  Inspection inspection = Inspection::none;
  // What the Host header, or the TLS server name, must be.
  std::string host;
  // Set if the second socket leads to an HTTP proxy.
  std::optional<std::string> proxy_authorization;
  RECORD(Relay, inspection, host, proxy_authorization)
};

// It is sent before the sockets are closed.
struct Relayed {
  // The rest is set only if the inspection ended it.
  std::string problem;
  std::string host;
  std::string other_host;
  std::uint16_t port = 0;
  RECORD(Relayed, problem, host, other_host, port)
};

struct Lookup {
  std::string name;
  bool wants_address = false;
  RECORD(Lookup, name, wants_address)
};

struct LookedUp {
  std::optional<std::uint32_t> address;
  RECORD(LookedUp, address)
};

using GatewayOrder = std::variant<GatewaySetup, Relay, LookedUp>;
using GatewayEvent = std::variant<Error, Relayed, Lookup>;

}  // namespace sandboxd
