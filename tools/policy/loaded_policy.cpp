#include "tools/policy/loaded_policy.h"

#include <linux/sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "policy/builtin.h"
#include "policy/config.h"
#include "policy/locations.h"
#include "seccomp/syscall_names.h"

namespace sandboxd {
namespace {

constexpr std::size_t kMostCalls = 20'000;

struct FixedCase {
  const char* syscall;
  std::size_t index;
  std::uint64_t value;
};
constexpr std::array kFixedCases{FixedCase{"ioctl", 1, TIOCSTI}, FixedCase{"ioctl", 1, TIOCLINUX},
                                 FixedCase{"clone", 0, CLONE_NEWUSER},
                                 FixedCase{"unshare", 0, CLONE_NEWUSER},
                                 FixedCase{"seccomp", 1, SECCOMP_FILTER_FLAG_NEW_LISTENER}};

bool is_bare_profile(const std::string& name) {
  if (builtin_policy(name)) return false;
  const auto text = read_file(name);
  const auto root = text ? parse_document(name, *text) : fail(text.error());
  return root && is_seccomp_profile(*root);
}

void add_boundary_values(const ArgumentCondition& condition, std::set<std::uint64_t>& values) {
  const std::uint64_t value = condition.value;
  if (condition.comparison != SCMP_CMP_MASKED_EQ) {
    values.insert({value - 1, value, value + 1});
    return;
  }
  values.insert(condition.second_value);
  for (std::uint64_t bit = 1; bit != 0; bit <<= 1U) {
    if ((value & bit) != 0) values.insert(condition.second_value ^ bit);
  }
}

// Adds combinations of `bits`, because the masks of several rules may matter only together.
void add_bit_combinations(std::uint64_t bits, std::set<std::uint64_t>& values) {
  constexpr int kMostBits = 10;
  values.insert(bits);
  for (std::uint64_t part = bits; part != 0 && std::popcount(bits) <= kMostBits;)
    values.insert(part = (part - 1) & bits);
}

}  // namespace

Result<PathContext> paths_here() {
  return PathContext::in(TRY(current_folder()), TRY(Locations::from_environment()));
}

Result<LoadedPolicy> LoadedPolicy::load(const std::string& name) {
  const PathContext paths = TRY(paths_here());
  const Limits limits = TRY(load_config(TRY(Locations::from_environment()).config_file())).limits;
  if (struct stat status{};
      !builtin_policy(name) && stat(name.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return invalid(name + " is not a regular file", "save it to one");
  const bool is_bare = paths.policy_file(name) == paths.resolve(name) && is_bare_profile(name);
  LoadedPolicy loaded;
  loaded.policy = TRY(load_policy(is_bare ? "default" : name, limits, paths, &loaded.documents));
  if (is_bare) TRY(use_seccomp_profile(loaded.policy, name, paths));
  TRY(in_context(validate(loaded.policy.network), name));
  loaded.profile = TRY(profile_of(loaded.policy.seccomp));
  loaded.filter = TRY(compile_filter(loaded.policy.seccomp, {}));
  loaded.without_fixed_rules = TRY(compile_without_fixed_rules(loaded.policy.seccomp));
  return loaded;
}

std::vector<seccomp_data> LoadedPolicy::sample_calls(int syscall) const {
  std::array<std::set<std::uint64_t>, 6> values;
  std::array<std::uint64_t, 6> masks{};
  for (const SyscallRule& rule : profile.rules) {
    if (rule.syscall != syscall) continue;
    for (const ArgumentCondition& condition : rule.conditions) {
      add_boundary_values(condition, values.at(condition.index));
      if (condition.comparison == SCMP_CMP_MASKED_EQ) masks.at(condition.index) |= condition.value;
    }
  }
  for (std::size_t index = 0; index < masks.size(); ++index)
    add_bit_combinations(masks.at(index), values.at(index));
  for (const auto& [name, index, value] : kFixedCases) {
    if (syscall_number(name) == syscall) values.at(index).insert(value);
  }
  std::vector<seccomp_data> calls{{.nr = syscall, .arch = kNativeArchitecture}};
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::size_t so_far = calls.size();
    for (const std::uint64_t value : values.at(index)) {
      // Past kMostCalls, each value is still tried alone, but not in combinations.
      const std::size_t combined = calls.size() < kMostCalls ? so_far : 1;
      for (std::size_t call = 0; call < combined && value != 0; ++call) {
        seccomp_data varied = calls[call];
        varied.args[index] = value;
        calls.push_back(varied);
      }
    }
  }
  return calls;
}

std::vector<std::string> LoadedPolicy::overrides() const {
  std::vector<std::string> lines;
  for (int syscall = 0; syscall <= kLastKnownSyscall; ++syscall) {
    for (const seccomp_data& call : sample_calls(syscall)) {
      const std::string fixed = describe_answer(evaluate(filter, call));
      const std::string own = describe_answer(evaluate(without_fixed_rules, call));
      if (fixed == own) continue;
      lines.push_back(cat("a fixed rule gives ", fixed, " for ", describe_call(call),
                          ", where the policy has ", own));
      break;
    }
  }
  return lines;
}

std::string describe_answer(std::uint32_t answer) {
  answer = for_kernel({{BPF_RET, 0, 0, answer}}, false).front().k;
  switch (action_of(answer)) {
    case SECCOMP_RET_ALLOW: return "allow";
    case SECCOMP_RET_LOG: return "log";
    case SECCOMP_RET_TRAP: return "trap";
    case SECCOMP_RET_ERRNO: break;
    default: return "kill";
  }
  const auto number = static_cast<int>(answer & SECCOMP_RET_DATA);
  const char* name = strerrorname_np(number);
  return cat("errno ", name != nullptr ? name : cat(number));
}

std::string describe_call(const seccomp_data& call) {
  std::vector<std::string> arguments;
  for (const std::uint64_t value : call.args) {
    std::array<char, 17> digits{};
    std::to_chars(digits.begin(), digits.end(), value, 16);
    arguments.push_back(value < 256 ? cat(value) : cat("0x", digits.data()));
  }
  while (!arguments.empty() && arguments.back() == "0") arguments.pop_back();
  return cat(syscall_name(call.nr), '(', join(arguments, ", "), ')');
}

bool lets_through(std::uint32_t answer) {
  return answer == SECCOMP_RET_ALLOW || answer == SECCOMP_RET_LOG;
}

bool holds_for(const SyscallRule& rule, const seccomp_data& call) {
  return rule.syscall == call.nr &&
         std::ranges::all_of(rule.conditions, [&](const ArgumentCondition& condition) {
           const std::uint64_t given = call.args[condition.index];
           switch (condition.comparison) {
             case SCMP_CMP_EQ: return given == condition.value;
             case SCMP_CMP_NE: return given != condition.value;
             case SCMP_CMP_LT: return given < condition.value;
             case SCMP_CMP_LE: return given <= condition.value;
             case SCMP_CMP_GT: return given > condition.value;
             case SCMP_CMP_GE: return given >= condition.value;
             default:
               return (given & condition.value) == (condition.second_value & condition.value);
           }
         });
}

std::span<const Node> entries_of(const Node& document, std::string_view section,
                                 std::string_view key) {
  const Node* found = document.find(section);
  return found == nullptr ? std::span<const Node>()
                          : found->list(key).value_or(std::span<const Node>());
}

}  // namespace sandboxd
