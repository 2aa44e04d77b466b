#include "seccomp/profile.h"

#include <seccomp.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "base/document.h"
#include "seccomp/builtin_profiles.h"
#include "seccomp/syscall_names.h"

namespace sandboxd {
namespace {

#if defined(__x86_64__)
constexpr std::string_view kArchitecture = "amd64";
#elif defined(__aarch64__)
constexpr std::string_view kArchitecture = "arm64";
#endif

template <class Value, std::size_t Count>
using Names = std::array<std::pair<std::string_view, Value>, Count>;

constexpr Names<std::uint32_t, 9> kActions{{
    {"SCMP_ACT_ALLOW", SCMP_ACT_ALLOW},
    {"SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(0)},
    {"SCMP_ACT_KILL", SCMP_ACT_KILL_THREAD},
    {"SCMP_ACT_KILL_THREAD", SCMP_ACT_KILL_THREAD},
    {"SCMP_ACT_KILL_PROCESS", SCMP_ACT_KILL_PROCESS},
    {"SCMP_ACT_TRAP", SCMP_ACT_TRAP},
    {"SCMP_ACT_LOG", SCMP_ACT_LOG},
    // Without a tracer the kernel answers ENOSYS. A workload could attach its own tracer, so we
    // always answer ENOSYS.
    {"SCMP_ACT_TRACE", SCMP_ACT_ERRNO(ENOSYS)},
    // Without an agent the kernel answers ENOSYS too, and the only listener is ours.
    {"SCMP_ACT_NOTIFY", SCMP_ACT_ERRNO(ENOSYS)},
}};

constexpr Names<int, 7> kComparisons{{
    {"SCMP_CMP_EQ", SCMP_CMP_EQ},
    {"SCMP_CMP_NE", SCMP_CMP_NE},
    {"SCMP_CMP_LT", SCMP_CMP_LT},
    {"SCMP_CMP_LE", SCMP_CMP_LE},
    {"SCMP_CMP_GT", SCMP_CMP_GT},
    {"SCMP_CMP_GE", SCMP_CMP_GE},
    {"SCMP_CMP_MASKED_EQ", SCMP_CMP_MASKED_EQ},
}};

// Architecture names as Go spells them. They are checked because a typo would silently drop a rule.
constexpr std::array<std::string_view, 20> kArchitectures{
    "386",         "x86",   "amd64",   "x32",     "arm",      "arm64",     "loong64",
    "loongarch64", "mips",  "mipsle",  "mips64",  "mips64le", "mips64n32", "mipsel64n32",
    "ppc",         "ppc64", "ppc64le", "riscv64", "s390",     "s390x"};

Result<const Node*> require(const Node& object, std::string_view key) {
  const Node* member = object.find(key);
  if (member == nullptr) return object.error(cat("'", key, "' is missing"));
  return member;
}

template <class Value, std::size_t Count>
Result<Value> look_up(const Node& node, const Names<Value, Count>& table) {
  TRY(node.expect(Node::Type::string));
  std::vector<std::string_view> names;
  for (const auto& [name, value] : table) {
    if (name == node.text) return value;
    names.push_back(name);
  }
  return node.error(cat("'", node.text, "' is not supported"),
                    suggest(node.text, names, "use one of " + join(names, ", ")));
}

Result<std::uint32_t> parse_errno(const Node& node) {
  constexpr std::uint32_t kLargestErrno = 4095;
  const auto number = parse_number<std::uint32_t>(TRY(node.scalar()));
  if (number && *number <= kLargestErrno) return *number;
  for (int candidate = 1; candidate <= EHWPOISON; ++candidate) {
    const char* name = strerrorname_np(candidate);
    if (name != nullptr && node.text == name) return static_cast<std::uint32_t>(candidate);
  }
  return node.error(cat("'", node.text, "' is not an error number"));
}

Result<std::uint32_t> parse_action(const Node& action, const Node* errno_name,
                                   const Node* errno_number) {
  const std::uint32_t value = TRY(look_up(action, kActions));
  if (value != SCMP_ACT_ERRNO(0)) return value;
  const Node* chosen = errno_name != nullptr ? errno_name : errno_number;
  return value | (chosen == nullptr ? std::uint32_t{EPERM} : TRY(parse_errno(*chosen)));
}

Result<ArgumentCondition> parse_condition(const Node& node) {
  TRY(node.expect_keys({"index", "value", "valueTwo", "op"}));
  const Node& index = *TRY(require(node, "index"));
  const std::uint64_t position = TRY(index.unsigned_number());
  if (position > 5) return index.error("a syscall has arguments 0 to 5");
  ArgumentCondition condition{.index = static_cast<unsigned>(position)};
  condition.comparison = TRY(look_up(*TRY(require(node, "op")), kComparisons));
  condition.value = TRY(TRY(require(node, "value"))->unsigned_number());
  if (const Node* second = node.find("valueTwo")) {
    condition.second_value = TRY(second->unsigned_number());
  }
  return condition;
}

Result<bool> kernel_is_at_least(const Node& version) {
  const auto parts = split(version.text, '.');
  if (parts.size() < 2 || !parse_number<unsigned>(parts[0]) || !parse_number<unsigned>(parts[1])) {
    return version.error(cat("'", version.text, "' is not a kernel version"), "write it like 5.8");
  }
  utsname host{};
  uname(&host);
  return strverscmp(host.release, version.text.c_str()) >= 0;
}

Result<bool> applies_here(const Node& rule) {
  bool applies = true;
  for (const bool includes : {true, false}) {
    const Node* filter = rule.find(includes ? "includes" : "excludes");
    if (filter == nullptr) continue;
    TRY(filter->expect_keys({"caps", "arches", "minKernel"}));
    if (!TRY(filter->strings("caps")).empty() && includes) applies = false;
    for (const Node& arch : TRY(filter->list("arches"))) {
      if (std::ranges::count(kArchitectures, arch.text) == 0)
        return arch.error(cat("there is no architecture '", arch.text, "'"),
                          suggest(arch.text, kArchitectures, "write it like amd64 or arm64"));
    }
    const std::vector<std::string> arches = TRY(filter->strings("arches"));
    if (!arches.empty() && (std::ranges::count(arches, kArchitecture) > 0) != includes) {
      applies = false;
    }
    const Node* kernel = filter->find("minKernel");
    if (kernel != nullptr && TRY(kernel_is_at_least(*kernel)) != includes) applies = false;
  }
  return applies;
}

// As in runc, two conditions on one argument make each condition a rule of its own.
std::vector<std::vector<ArgumentCondition>> alternatives(
    const std::vector<ArgumentCondition>& conditions) {
  std::set<unsigned> indexes;
  std::vector<std::vector<ArgumentCondition>> each_alone;
  for (const ArgumentCondition& condition : conditions) {
    indexes.insert(condition.index);
    each_alone.push_back({condition});
  }
  if (indexes.size() < conditions.size()) return each_alone;
  return {conditions};
}

Result<> add_rules(const Node& node, SeccompProfile& profile) {
  TRY(node.expect_keys(
      {"name", "names", "action", "errno", "errnoRet", "args", "comment", "includes", "excludes"}));
  const std::uint32_t action =
      TRY(parse_action(*TRY(require(node, "action")), node.find("errno"), node.find("errnoRet")));
  std::vector<ArgumentCondition> conditions;
  for (const Node& argument : TRY(node.list("args"))) {
    conditions.push_back(TRY(parse_condition(argument)));
  }
  std::span<const Node> names = TRY(node.list("names"));
  if (const Node* only = node.find("name")) {
    if (!names.empty()) return only->error("a rule has 'name' or 'names', not both");
    names = std::span(only, 1);
  }
  if (names.empty() && node.find("names") == nullptr) return node.error("'names' is missing");
  if (!TRY(applies_here(node))) return {};
  for (const Node& name : names) {
    const auto number = syscall_number(TRY(name.string()));
    // An unknown name is harmless if the default action denies. If the default allows, a typo would
    // leave the intended syscall open.
    const bool permissive =
        profile.default_action == SCMP_ACT_ALLOW || profile.default_action == SCMP_ACT_LOG;
    if (!number && permissive && action != SCMP_ACT_ALLOW) {
      TRY(name.locate(check_syscall_name(name.text)));
    }
    if (!number) {
      profile.unknown_names.push_back(name);
      continue;
    }
    for (const auto& alternative : alternatives(conditions)) {
      profile.rules.push_back({*number, action, alternative, name.begin});
    }
  }
  return {};
}

}  // namespace

Result<SeccompProfile> parse_seccomp_profile(const std::string& name, std::string_view text) {
  const Node file = TRY(parse_document(name, text));
  const Node& root = file.find("ociVersion") == nullptr
                         ? file
                         : *TRY(require(*TRY(require(file, "linux")), "seccomp"));
  // Only the native architecture ever runs, so "architectures" and "archMap" are ignored.
  TRY(root.expect_keys({"$schema", "comment", "defaultAction", "defaultErrno", "defaultErrnoRet",
                        "architectures", "archMap", "flags", "listenerPath", "listenerMetadata",
                        "syscalls"}));
  SeccompProfile profile;
  profile.default_action =
      TRY(parse_action(*TRY(require(root, "defaultAction")), root.find("defaultErrno"),
                       root.find("defaultErrnoRet")));
  profile.document = root.document;
  profile.default_offset = root.find("defaultAction")->begin;
  for (const Node& rule : TRY(root.list("syscalls"))) TRY(add_rules(rule, profile));
  return profile;
}

Result<SeccompProfile> profile_of(const SeccompPolicy& policy) {
  if (policy.profile_text.empty())
    return parse_seccomp_profile("seccomp/default.json", builtin_seccomp_profile());
  return parse_seccomp_profile(policy.profile_name, policy.profile_text);
}

bool is_seccomp_profile(const Node& root) {
  return root.find("defaultAction") != nullptr || root.find("syscalls") != nullptr ||
         root.find("ociVersion") != nullptr;
}

std::string_view name_of_comparison(int comparison) {
  return std::ranges::find_if(kComparisons,
                              [&](const auto& entry) { return entry.second == comparison; })
      ->first;
}

}  // namespace sandboxd
