#include <algorithm>
#include <set>

#include "seccomp/syscall_names.h"
#include "tools/policy/commands.h"
#include "tools/policy/policy_json.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostExamples = 4;

// Flattens the JSON to one line per value, so that order and duplicates are ignored.
void list_facts(const OrderedJson& json, const std::string& path, std::set<std::string>& facts) {
  if (json.is_primitive())
    facts.insert(cat(path, ' ', json.is_string() ? json.get<std::string>() : json.dump()));
  if (json.is_primitive()) return;
  for (const auto& [key, value] : json.items())
    list_facts(value, json.is_array() ? path : cat(path, path.empty() ? "" : ".", key), facts);
}

void compare_settings(const Policy& before, const Policy& after, std::vector<std::string>& lines) {
  std::array<std::set<std::string>, 2> facts;
  for (const Policy* policy : {&before, &after}) {
    OrderedJson json = policy_json(*policy);
    json["network"].erase("allow");
    json["network"].erase("deny");
    list_facts(json, "", facts.at(policy == &before ? 0 : 1));
  }
  std::vector<std::string> differing;
  std::ranges::set_symmetric_difference(facts[0], facts[1], std::back_inserter(differing));
  for (const std::string& fact : differing)
    lines.push_back(cat(facts[0].contains(fact) ? "- " : "+ ", fact));
}

void compare_hosts(const NetworkPolicy& before, const NetworkPolicy& after,
                   std::vector<std::string>& lines) {
  std::set<std::string> patterns;
  std::set<std::uint16_t> ports;
  for (const NetworkPolicy* network : {&before, &after}) {
    for (const HostRule& rule : network->allow) patterns.insert(rule.pattern);
    for (const HostRule& rule : network->deny) patterns.insert(rule.pattern);
    for (const std::uint16_t port : network->allowed_ports()) ports.insert(port);
  }
  // Each pattern is tested as if it were a host name. No real name has a '*', so a wildcard
  // represents the names under it that no other rule lists.
  for (const std::string& pattern : patterns) {
    for (const std::uint16_t port : ports) {
      if (before.allows(pattern, port) != after.allows(pattern, port))
        lines.push_back(
            cat(after.allows(pattern, port) ? '+' : '-', " network.allow ", pattern, ':', port));
    }
  }
}

void compare_syscall(const LoadedPolicy& before, const LoadedPolicy& after, int syscall,
                     std::vector<std::string>& lines) {
  LoadedPolicy both{.profile = before.profile};
  std::ranges::copy(after.profile.rules, std::back_inserter(both.profile.rules));
  const std::vector<seccomp_data> calls = both.sample_calls(syscall);
  std::vector<std::pair<std::string, std::string>> differences;
  for (const seccomp_data& call : calls) {
    const std::string old_answer = describe_answer(evaluate(before.filter, call));
    const std::string new_answer = describe_answer(evaluate(after.filter, call));
    if (old_answer != new_answer)
      differences.emplace_back(describe_call(call), cat(old_answer, " -> ", new_answer));
  }
  if (differences.size() == calls.size() &&
      std::ranges::all_of(
          differences, [&](const auto& other) { return other.second == differences[0].second; })) {
    lines.push_back(cat(syscall_name(syscall), ": ", differences[0].second));
    return;
  }
  // Show a few examples of each kind of change.
  std::map<std::string, std::size_t> shown;
  for (const auto& [call, change] : differences) {
    if (++shown[change] <= kMostExamples) lines.push_back(cat(call, ": ", change));
  }
}

}  // namespace

Result<int> diff_policies(const LoadedPolicy& before, const LoadedPolicy& after) {
  std::vector<std::string> lines;
  compare_settings(before.policy, after.policy, lines);
  compare_hosts(before.policy.network, after.policy.network, lines);
  for (int syscall = 0; syscall <= kLastKnownSyscall; ++syscall) {
    if (syscall_number(syscall_name(syscall))) compare_syscall(before, after, syscall, lines);
  }
  for (const std::string& line : lines) print(printable(line) + '\n');
  return lines.empty() ? 0 : 1;
}

}  // namespace sandboxd
