// Each of these serves one connection to its end.
#pragma once

#include "egress/worker/tls/authorities.h"

namespace sandboxd {

struct Authorities {
  OwnAuthorities own;
  TrustedAuthorities trusted;
};

void carry(const Tunnel& request, const Fd& plain, const Fd& proxy, Authorities& authorities);
void carry(const Intercept& request, const Fd& client, const Fd& server, Authorities& authorities,
           const Mediator::Report& report);

}  // namespace sandboxd
