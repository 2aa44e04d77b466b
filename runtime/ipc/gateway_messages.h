// Messages between the daemon and sandbox-gateway or sandbox-tls. All that they send is untrusted.
#pragma once

#include <variant>

#include "ipc/channel.h"
#include "ipc/report.h"

namespace sandboxd {

// For sandbox-gateway, it carries the DNS socket.
struct GatewaySetup {
  // If the daemon is root, the id that the gateway switches to.
  std::optional<std::uint32_t> run_as;
  // For sandbox-tls: the file with the system's authorities.
  std::string system_authorities;
  RECORD(GatewaySetup, run_as, system_authorities)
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

inline constexpr std::size_t kMostHeldLookups = 64;

// The daemon may answer lookups in any order.
struct Lookup {
  std::uint64_t id = 0;
  std::string name;
  bool wants_address = false;
  RECORD(Lookup, id, name, wants_address)
};

struct LookedUp {
  std::uint64_t id = 0;
  std::optional<std::uint32_t> address;
  RECORD(LookedUp, id, address)
};

// For sandbox-tls. It carries a plain socket, and one that is connected to an https:// proxy. The
// first line on the plain one is empty, or says why the handshake failed.
struct Tunnel {
  std::string host;
  std::string authorities;
  RECORD(Tunnel, host, authorities)
};

// For sandbox-tls, which makes an authority for these host patterns, and keeps its key. It writes
// the certificate to the pipe that comes with this.
struct MakeAuthority {
  std::vector<std::string> patterns;
  RECORD(MakeAuthority, patterns)
};

// For sandbox-tls, with the same sockets and reply as Relay.
struct Intercept {
  Interception terms;
  std::string authorities;
  RECORD(Intercept, terms, authorities)
};

// sandbox-tls sends this before the workload gets the response.
struct RequestRefused {
  DeniedRequest request;
  // "why; the remedy"
  std::string reason;
  RECORD(RequestRefused, request, reason)
};

// An intercepted connection has failed, through no rule.
struct ConnectionFailed {
  std::string reason;
  RECORD(ConnectionFailed, reason)
};

// Sent before and after the TLS handshake with a program. One that refuses our certificate may exit
// before the worker has read why.
struct Handshake {
  bool is_over = false;
  RECORD(Handshake, is_over)
};

using GatewayRequest =
    std::variant<GatewaySetup, Relay, LookedUp, Tunnel, MakeAuthority, Intercept>;
using GatewayEvent =
    std::variant<Error, Relayed, Lookup, RequestRefused, ConnectionFailed, Handshake>;

}  // namespace sandboxd
