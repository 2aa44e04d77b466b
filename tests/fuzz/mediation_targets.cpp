#include "egress/mediation/mediator.h"
#include "host/certificates.h"
#include "host/index_logins.h"
#include "policy/request_rules.h"
#include "policy/secrets.h"
#include "tests/fuzz/targets.h"

namespace sandboxd::fuzz {
namespace {

constexpr const char* kValue = "the-real-value";

Mediator new_mediator() {
  return {{.host = "a.test",
           .port = kHttpsPort,
           .secrets = {{"TOKEN", {}, kValue}},
           .rules = {{"*", {}, "/open/*"}}},
          true,
          [](const GatewayEvent& /*event*/) {}};
}

// What the client gets when the server's bytes come in pieces of this size.
std::string response_to(const std::string& request, std::string_view bytes, std::size_t size) {
  Mediator mediator = new_mediator();
  mediator.client.received = request;
  std::string passed;
  for (bool is_open = true; is_open;) {
    is_open = mediator.advance() == Mediator::State::open;
    if (mediator.client.unsent.empty()) {
      mediator.server.has_ended = bytes.empty();
      mediator.server.received += bytes.substr(0, size);
      bytes.remove_prefix(std::min(size, bytes.size()));
    }
    passed += std::exchange(mediator.client.unsent, {});
  }
  return passed;
}

}  // namespace

// Whatever goes out reads as requests that the rule allows, and as nothing else.
void mediated_request(std::string_view bytes) {
  Mediator mediator = new_mediator();
  mediator.client.received = bytes;
  while (mediator.advance() == Mediator::State::open && !mediator.server.unsent.empty()) {
    const std::string sent = std::exchange(mediator.server.unsent, {});
    std::string_view rest = sent;
    HttpReader reader(HttpReader::Kind::request);
    for (std::size_t before = SIZE_MAX; !reader.is_done() && rest.size() < before;) {
      before = rest.size();
      require(reader.read(rest).has_value());
    }
    // The end of a chunk is read only together with the start of the next.
    if (!reader.is_done() && rest == "\r\n") rest = {};
    const HttpHead& head = reader.head();
    require(rest.empty() && head.count("host") == 1);
    require(decode_request_path(head.path()).value_or("").starts_with("/open/"));
    mediator.server.received = "HTTP/1.1 204 No Content\r\n\r\n";
  }
}

void mediated_response(std::string_view bytes) {
  for (const char* fields : {"Accept-Encoding: gzip\r\n", "Upgrade: websocket\r\n"}) {
    for (const std::size_t size : {std::size_t{5}, bytes.size()}) {
      const std::string request = cat("GET /open/ HTTP/1.1\r\nHost: a.test\r\n", fields, "\r\n");
      require(!response_to(request, bytes, size).contains(kValue));
    }
  }
}

void credentials(std::string_view bytes) {
  if (const auto rule = parse_request_rule(bytes)) require(rule->path.starts_with('/'));
  if (const auto path = decode_request_path(bytes)) require(!path->contains("/../"));
  if (const auto secret = parse_secret(bytes)) require(check_secret_name(secret->name).has_value());
  best_effort(netrc_entry(bytes, "a.test"));
  best_effort(certificates_in(bytes));
}

}  // namespace sandboxd::fuzz
