#include "seccomp/argument_rules.h"

#include <seccomp.h>

#include <algorithm>
#include <map>
#include <utility>

namespace sandboxd {
namespace {

// A placeholder for the jump past the rule, patched once the rule's length is known.
constexpr std::uint8_t kFails = 0xff;

void write_condition(BpfProgram& code, const ArgumentCondition& condition) {
  const bool is_masked = condition.comparison == SCMP_CMP_MASKED_EQ;
  const std::uint64_t value =
      is_masked ? condition.second_value & condition.value : condition.value;
  const auto half = [](std::uint64_t whole, bool high) {
    return static_cast<std::uint32_t>(high ? whole >> 32U : whole);
  };
  // Both architectures are little-endian.
  const auto load = [&](bool high) {
    code.push_back(
        {BPF_LD | BPF_ABS, 0, 0,
         static_cast<std::uint32_t>(offsetof(seccomp_data, args) +
                                    (std::size_t{8} * condition.index) + (high ? 4 : 0))});
    if (is_masked) code.push_back({BPF_ALU | BPF_AND, 0, 0, half(condition.value, high)});
  };
  const auto jump = [&](std::uint16_t test, bool high, std::uint8_t if_true,
                        std::uint8_t if_false) {
    code.push_back(
        {static_cast<std::uint16_t>(BPF_JMP | test), if_true, if_false, half(value, high)});
  };
  load(true);
  switch (condition.comparison) {
    case SCMP_CMP_NE:
      jump(BPF_JEQ, true, 0, 2);
      load(false);
      jump(BPF_JEQ, false, kFails, 0);
      break;
    case SCMP_CMP_GT:
    case SCMP_CMP_GE:
      jump(BPF_JGT, true, 3, 0);
      jump(BPF_JEQ, true, 0, kFails);
      load(false);
      jump(condition.comparison == SCMP_CMP_GT ? BPF_JGT : BPF_JGE, false, 0, kFails);
      break;
    case SCMP_CMP_LT:
    case SCMP_CMP_LE:
      jump(BPF_JGT, true, kFails, 0);
      jump(BPF_JEQ, true, 0, 2);
      load(false);
      jump(condition.comparison == SCMP_CMP_LT ? BPF_JGE : BPF_JGT, false, kFails, 0);
      break;
    default:
      jump(BPF_JEQ, true, 0, kFails);
      load(false);
      jump(BPF_JEQ, false, 0, kFails);
  }
}

void write_rule(BpfProgram& code, const SyscallRule& rule) {
  const std::size_t start = code.size();
  for (const ArgumentCondition& condition : rule.conditions) write_condition(code, condition);
  for (std::size_t index = start; index < code.size(); ++index) {
    for (std::uint8_t* distance : {&code[index].jt, &code[index].jf}) {
      if (*distance == kFails) *distance = static_cast<std::uint8_t>(code.size() - index);
    }
  }
  code.push_back({BPF_RET, 0, 0, rule.action});
}

}  // namespace

BpfProgram take_argument_rules(SeccompProfile& profile) {
  std::map<int, std::vector<SyscallRule>> by_syscall;
  for (SyscallRule& rule : std::exchange(profile.rules, {})) {
    // As in runc, drop a rule whose action is the default action.
    if (rule.action != profile.default_action) by_syscall[rule.syscall].push_back(std::move(rule));
  }
  BpfProgram program{{BPF_LD | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
  for (auto& [syscall, rules] : by_syscall) {
    if (const auto plain =
            std::ranges::find_if(rules, [](const auto& rule) { return rule.conditions.empty(); });
        plain != rules.end()) {
      profile.rules.push_back(*plain);
      continue;
    }
    // Sort by the kernel's precedence of actions, strictest first.
    std::ranges::stable_sort(rules, {}, [](const SyscallRule& rule) {
      return static_cast<std::int32_t>(action_of(rule.action));
    });
    BpfProgram code;
    for (const SyscallRule& rule : rules) write_rule(code, rule);
    code.push_back({BPF_RET, 0, 0, profile.default_action});
    program.push_back({BPF_JMP | BPF_JEQ, 1, 0, static_cast<std::uint32_t>(syscall)});
    program.push_back({BPF_JMP | BPF_JA, 0, 0, static_cast<std::uint32_t>(code.size())});
    program.insert(program.end(), code.begin(), code.end());
  }
  return program;
}

}  // namespace sandboxd
