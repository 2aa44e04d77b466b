// Messages between the daemon and sandbox-gateway. Everything the gateway sends is untrusted.
#pragma once

#include <variant>

#include "ipc/channel.h"

namespace sandboxd {

// For sandbox-gateway, it carries the DNS socket.
struct GatewaySetup {
  // If the daemon is root, the id that the gateway switches to.
  std::optional<std::uint32_t> run_as;
  // For sandbox-tls: see Proxy::authorities.
  std::string authorities;
  RECORD(GatewaySetup, run_as, authorities)
};

enum class Inspection : std::uint8_t { none, http, tls, last = tls };

// Carries two connected sockets, with the accepted one first. sandbox-gateway replies with Relayed.
struct Relay {
  Inspection inspection = Inspection::none;
  // What the Host header, or the TLS server name, must be.
  std::string host;
  // Set if the second socket leads to an HTTP proxy.
  std::optional<std::string> proxy_authorization;
  RECORD(Relay, inspection, host, proxy_authorization)
};

// The gateway sends this before it closes the sockets.
struct Relayed {
  // These fields are set only if the inspection ended the connection.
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

using GatewayRequest = std::variant<GatewaySetup, Relay, LookedUp>;
using GatewayEvent = std::variant<Error, Relayed, Lookup>;

}  // namespace sandboxd
