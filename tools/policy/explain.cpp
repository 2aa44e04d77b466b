#include <linux/sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <ranges>

#include "seccomp/syscall_names.h"
#include "tools/policy/commands.h"

namespace sandboxd {
namespace {

#define NAMED(constant) {#constant, constant}
const std::map<std::string_view, std::uint64_t> kConstants{
    NAMED(AF_UNIX),     NAMED(AF_INET),       NAMED(AF_INET6),     NAMED(AF_NETLINK),
    NAMED(AF_PACKET),   NAMED(AF_ALG),        NAMED(AF_VSOCK),     NAMED(SOCK_STREAM),
    NAMED(SOCK_DGRAM),  NAMED(SOCK_RAW),      NAMED(CLONE_VM),     NAMED(CLONE_THREAD),
    NAMED(CLONE_NEWNS), NAMED(CLONE_NEWUSER), NAMED(CLONE_NEWPID), NAMED(CLONE_NEWNET),
    NAMED(TIOCSTI),     NAMED(TIOCLINUX)};

std::optional<std::uint64_t> parse_value(std::string_view text) {
  if (const auto named = kConstants.find(text); named != kConstants.end()) return named->second;
  if (text.starts_with('-')) return parse_number<std::int64_t>(text);
  const bool is_hex = text.starts_with("0x");
  const int other_base = text.starts_with('0') ? 8 : 10;
  std::uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), value, is_hex ? 16 : other_base);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

Result<seccomp_data> parse_call(std::span<const std::string> words) {
  if (words.empty() || words.size() > 7) return invalid("give a syscall, and up to six arguments");
  auto number = parse_number<int>(words[0]);
  if (!number) TRY(check_syscall_name(words[0]));
  if (!number) number = syscall_number(words[0]);
  if (!number) return invalid(words[0] + " exists only on other architectures");
  seccomp_data call{.nr = *number, .arch = kNativeArchitecture};
  for (std::size_t index = 1; index < words.size(); ++index) {
    for (const std::string_view part : split(words[index], '|')) {
      const auto value = parse_value(part);
      if (!value)
        return invalid(cat("'", part, "' is not a number, or a constant that is known here"),
                       "write it like 16, 0x10 or 020");
      call.args[index - 1] |= *value;
    }
  }
  return call;
}

// Finds the rule that explains the result. The result itself comes from the compiled filter.
std::string source_of(const LoadedPolicy& loaded, const seccomp_data& call) {
  const std::uint32_t own = evaluate(loaded.without_fixed_rules, call);
  if (describe_answer(own) != describe_answer(evaluate(loaded.filter, call)))
    return "a fixed rule, which overrides the policy's " + describe_answer(own);
  if (call.nr < 0 || call.nr > kLastKnownSyscall)
    return "a fixed rule, for calls that are unknown here";
  if (const std::uint32_t answer = evaluate(loaded.filter, call);
      answer == kAnswerForbidden || answer == kAnswerEnosys ||
      syscall_name(call.nr) == "exit_group")
    return "a fixed rule, which no policy can change";
  for (const Node& document : std::views::reverse(loaded.documents)) {
    for (const char* list : {"deny", "allow"}) {
      const auto entries = entries_of(document, "seccomp", list);
      if (const auto entry = std::ranges::find(entries, syscall_name(call.nr), &Node::text);
          entry != entries.end())
        return cat("seccomp.", list, " at ", entry->place());
    }
  }
  const SeccompProfile& profile = loaded.profile;
  const SyscallRule* deciding = nullptr;
  for (const SyscallRule& rule : profile.rules) {
    const bool is_better =
        deciding == nullptr || (rule.conditions.empty() && !deciding->conditions.empty());
    if (is_better && rule.action == own && holds_for(rule, call)) deciding = &rule;
  }
  if (deciding != nullptr) return "the rule at " + profile.place_of(deciding->offset);
  return "defaultAction at " + profile.place_of(profile.default_offset);
}

}  // namespace

Result<int> explain_call(const LoadedPolicy& loaded, std::span<const std::string> call) {
  const seccomp_data parsed = TRY(parse_call(call));
  print(cat(describe_answer(evaluate(loaded.filter, parsed)), " for ", describe_call(parsed),
            ", by ", printable(source_of(loaded, parsed)), '\n'));
  if (call.size() == 1 && !evaluate_without_arguments(loaded.filter, parsed))
    print("It depends on the arguments, which were taken to be 0.\n");
  return 0;
}

}  // namespace sandboxd
