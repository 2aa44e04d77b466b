#include "tools/policy/policy_json.h"

#include <seccomp.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/path.h"
#include "policy/limit_settings.h"
#include "policy/locations.h"
#include "seccomp/syscall_names.h"

namespace sandboxd {
namespace {

constexpr std::size_t kWidth = 96;

void put_action(OrderedJson& json, const char* key, const char* errno_key, std::uint32_t action) {
  const std::map<std::uint32_t, const char*> names{{SECCOMP_RET_ALLOW, "ALLOW"},
                                                   {SECCOMP_RET_LOG, "LOG"},
                                                   {SECCOMP_RET_ERRNO, "ERRNO"},
                                                   {SECCOMP_RET_TRAP, "TRAP"},
                                                   {SECCOMP_RET_KILL_THREAD, "KILL_THREAD"},
                                                   {SECCOMP_RET_KILL_PROCESS, "KILL_PROCESS"}};
  json[key] = cat("SCMP_ACT_", names.at(action_of(action)));
  if (action_of(action) == SECCOMP_RET_ERRNO) json[errno_key] = action & SECCOMP_RET_DATA;
}

OrderedJson rule_without_names(const SyscallRule& rule) {
  OrderedJson json;
  put_action(json, "action", "errnoRet", rule.action);
  for (const ArgumentCondition& condition : rule.conditions) {
    OrderedJson argument{{"index", condition.index},
                         {"op", name_of_comparison(condition.comparison)},
                         {"value", condition.value}};
    if (condition.comparison == SCMP_CMP_MASKED_EQ) argument["valueTwo"] = condition.second_value;
    json["args"].push_back(std::move(argument));
  }
  return json;
}

std::set<std::string> rule_texts(const std::vector<HostRule>& rules) {
  std::set<std::string> texts;
  for (const HostRule& rule : rules) texts.insert(rule.text());
  return texts;
}

// These are left out unless a policy uses them.
void add_optional_keys(OrderedJson& json, const Policy& policy) {
  const NetworkPolicy& network = policy.network;
  if (!policy.home.empty()) json["filesystem"]["home"] = policy.home;
  if (!policy.agent.command.empty()) json["agent"]["command"] = policy.agent.command;
  if (!policy.agent.install.empty()) json["agent"]["install"] = policy.agent.install;
  if (!policy.agent.aliases.empty()) json["agent"]["aliases"] = policy.agent.aliases;
  const std::string home = Locations::from_environment().value_or(Locations{}).home;
  for (const auto& [path, text] : policy.generated_files) {
    if (!policy.agent.command.empty() && is_within(path, home))
      json["agent"]["files"]["~/" + relative_to(path, home)] = text;
  }
  for (const PublishedPort& port : policy.publish) {
    port.is_optional ? json["agent"]["login_ports"].push_back(port.port)
                     : json["network"]["publish"].push_back(cat(port.host_port, ':', port.port));
  }
  OrderedJson& section = json["network"];
  for (const Secret& secret : network.secrets)
    section[secret.is_optional ? "optional_secrets" : "secrets"].push_back(
        cat(secret.name, '@', secret.host.text()));
  for (const RequestRule& rule : network.request_rules)
    section["allow_requests"].push_back(rule.text());
  if (network.allows_internet) section["allow_internet"] = true;
  if (network.asks) section["ask"] = true;
  if (network.ask_timeout != kUsualAskTimeout)
    section["ask_timeout"] = format_duration(network.ask_timeout);
  if (!policy.ca_files.empty()) section["ca_files"] = policy.ca_files;
}

std::string format_json(const OrderedJson& json, std::size_t indent, std::size_t column) {
  if (!json.is_structured()) return json.dump(-1, ' ', true, OrderedJson::error_handler_t::replace);
  std::vector<std::string> parts;
  for (const auto& [key, value] : json.items()) {
    const std::string label = json.is_object() ? format_json(key, 0, 0) + ": " : "";
    parts.push_back(label + format_json(value, indent + 2, indent + 2 + label.size()));
  }
  const std::string_view brackets = json.is_object() ? "{}" : "[]";
  if (const std::string line = join(parts, ", ");
      parts.empty() || (column + line.size() < kWidth && !line.contains('\n')))
    return cat(brackets[0], line, brackets[1]);
  const bool is_filled = json.is_array() && json.front().is_primitive();
  std::vector<std::string> lines;
  for (const std::string& part : parts) {
    if (is_filled && !lines.empty() && lines.back().size() + part.size() < kWidth) {
      lines.back() += ", " + part;
    } else {
      lines.push_back(std::string(indent + 2, ' ') + part);
    }
  }
  return cat(brackets[0], '\n', join(lines, ",\n"), '\n', std::string(indent, ' '), brackets[1]);
}

}  // namespace

OrderedJson profile_json(std::uint32_t default_action, const std::vector<SyscallRule>& rules) {
  // Rules with no conditions sort first.
  std::map<std::pair<std::size_t, std::string>, std::set<std::string>> groups;
  for (const SyscallRule& rule : rules)
    groups[{rule.conditions.size(), rule_without_names(rule).dump()}].insert(
        syscall_name(rule.syscall));
  OrderedJson profile;
  put_action(profile, "defaultAction", "defaultErrnoRet", default_action);
  profile["syscalls"] = OrderedJson::array();
  for (const auto& [rest, names] : groups) {
    OrderedJson rule{{"names", names}};
    rule.update(OrderedJson::parse(rest.second));
    profile["syscalls"].push_back(std::move(rule));
  }
  return profile;
}

std::vector<SyscallRule> merged_rules(const LoadedPolicy& loaded) {
  std::vector<SyscallRule> rules;
  for (int syscall = 0; syscall <= kLastKnownSyscall; ++syscall) {
    if (const auto answer = evaluate_without_arguments(
            loaded.without_fixed_rules, {.nr = syscall, .arch = kNativeArchitecture})) {
      rules.push_back({syscall, *answer});
    } else {
      std::ranges::copy_if(loaded.profile.rules, std::back_inserter(rules),
                           [&](const SyscallRule& rule) { return rule.syscall == syscall; });
    }
  }
  std::erase_if(
      rules, [&](const SyscallRule& rule) { return rule.action == loaded.profile.default_action; });
  return rules;
}

OrderedJson policy_json(const Policy& policy) {
  OrderedJson json{{"version", 1}};
  for (const LimitSetting& limit : limit_settings())
    json["limits"][std::string(limit.name)] = limit.get(policy.limits);
  OrderedJson& files = json["filesystem"] = {{"read_only", OrderedJson::array()},
                                             {"read_write", OrderedJson::array()},
                                             {"hide", policy.hide},
                                             {"protect_on_apply", policy.protect_on_apply}};
  if (!policy.shows_own_tools) files["own_tools"] = false;
  for (const Grant& grant : policy.grants)
    files[grant.writable ? "read_write" : "read_only"].push_back(
        grant.source == grant.target ? grant.source : cat(grant.source, ':', grant.target));
  const NetworkPolicy& network = policy.network;
  json["network"] = {{"allow", rule_texts(network.allow)},
                     {"deny", rule_texts(network.deny)},
                     {"host_ports", network.host_ports},
                     {"hosts", network.hosts}};
  add_optional_keys(json, policy);
  if (!policy.image.rootfs.empty())
    json["image"] = {{"rootfs", policy.image.rootfs}, {"as_root", policy.image.as_root}};
  json["environment"] = {{"keep", policy.keep_variables}, {"set", policy.set_variables}};
  json["commands"]["deny"] = policy.denied_commands;
  return json;
}

OrderedJson json_of(const Node& node) {
  if (node.type == Node::Type::string) return node.text;
  if (node.type == Node::Type::null) return {};
  if (node.type < Node::Type::array) return OrderedJson::parse(node.text);
  OrderedJson json = node.type == Node::Type::array ? OrderedJson::array() : OrderedJson::object();
  for (const Node& child : node.children)
    (json.is_array() ? json.emplace_back() : json[child.key]) = json_of(child);
  return json;
}

std::string readable_text(const OrderedJson& json) { return format_json(json, 0, 0) + '\n'; }

}  // namespace sandboxd
