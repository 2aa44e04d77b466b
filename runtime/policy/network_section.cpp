#include "policy/network_section.h"

#include "policy/request_rules.h"
#include "policy/secrets.h"

namespace sandboxd {
namespace {

Result<> merge_hosts_and_ports(const Node& node, Policy& policy) {
  NetworkPolicy& network = policy.network;
  for (const Node& host : TRY(node.list("allow")))
    network.allow.push_back(TRY(host.locate(parse_allowed_host(TRY(host.string())))));
  for (const Node& host : TRY(node.list("deny")))
    network.deny.push_back(TRY(host.locate(parse_host_rule(TRY(host.string())))));
  for (const Node& port : TRY(node.list("host_ports")))
    network.host_ports.push_back(TRY(port.locate(parse_port(TRY(port.scalar())))));
  for (const Node& port : TRY(node.list("publish")))
    policy.publish.push_back(TRY(port.locate(parse_published_port(TRY(port.scalar())))));
  for (const Node& host : TRY(node.members("hosts")))
    TRY(host.locate(add_host(network, host.key, TRY(host.string()))));
  return {};
}

Result<> merge_unlisted_hosts(const Node& node, NetworkPolicy& network) {
  if (const Node* internet = node.find("allow_internet"))
    network.allows_internet = TRY(internet->boolean());
  if (const Node* ask = node.find("ask")) network.asks = TRY(ask->boolean());
  if (const Node* timeout = node.find("ask_timeout")) {
    network.ask_timeout = TRY(timeout->locate(parse_duration(TRY(timeout->scalar()))));
    if (network.ask_timeout > kLongestAskTimeout)
      return timeout->error("resolvers do not wait that long",
                            "give at most " + format_duration(kLongestAskTimeout));
  }
  return {};
}

}  // namespace

Result<> merge_network(const Node& node, Policy& policy, const PathContext& context) {
  TRY(node.expect_keys({"allow", "deny", "host_ports", "hosts", "publish", "secrets",
                        "optional_secrets", "allow_requests", "allow_internet", "ask",
                        "ask_timeout", "ca_files"}));
  TRY(merge_hosts_and_ports(node, policy));
  TRY(merge_unlisted_hosts(node, policy.network));
  for (const bool is_optional : {false, true}) {
    for (const Node& secret : TRY(node.list(is_optional ? "optional_secrets" : "secrets")))
      TRY(secret.locate(add_secret(policy.network, TRY(secret.string()), is_optional)));
  }
  for (const Node& rule : TRY(node.list("allow_requests")))
    TRY(rule.locate(add_request_rule(policy.network, TRY(rule.string()))));
  for (const Node& file : TRY(node.list("ca_files")))
    TRY(file.locate(add_ca_file(policy, TRY(file.string()), context)));
  return {};
}

Result<> add_secret(NetworkPolicy& network, std::string_view text, bool is_optional) {
  Secret& secret = network.secrets.emplace_back(TRY(parse_secret(text)));
  secret.is_optional = is_optional;
  if (!is_optional) network.allow.push_back(secret.host);
  return {};
}

Result<> add_request_rule(NetworkPolicy& network, std::string_view text) {
  network.allow.push_back(network.request_rules.emplace_back(TRY(parse_request_rule(text))).host);
  return {};
}

Result<> add_ca_file(Policy& policy, std::string_view path, const PathContext& context) {
  if (path.empty()) return invalid("the path is empty");
  TRY(context.check_settings_file(context.resolve(path)));
  policy.ca_files.push_back(context.resolve(path));
  return {};
}

}  // namespace sandboxd
