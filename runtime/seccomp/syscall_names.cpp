#include "seccomp/syscall_names.h"

#include <seccomp.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace sandboxd {
namespace {

// Calls that libseccomp 2.5.4 does not know. They have one number on every architecture.
constexpr int kFirstRecentSyscall = 451;
constexpr std::array<std::string_view, kLastKnownSyscall - kFirstRecentSyscall + 1> kRecent{
    "cachestat",         "fchmodat2",         "map_shadow_stack", "futex_wake",
    "futex_wait",        "futex_requeue",     "statmount",        "listmount",
    "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
    "setxattrat",        "getxattrat",        "listxattrat",      "removexattrat",
    "open_tree_attr",    "file_getattr",      "file_setattr"};

}  // namespace

std::optional<int> syscall_number(const std::string& name) {
  if (const auto* recent = std::ranges::find(kRecent, name); recent != kRecent.end()) {
    return kFirstRecentSyscall + static_cast<int>(recent - kRecent.begin());
  }
  const int number = seccomp_syscall_resolve_name(name.c_str());
  return number < 0 ? std::nullopt : std::optional(number);
}

std::string syscall_name(int number) {
  if (number >= kFirstRecentSyscall && number <= kLastKnownSyscall) {
    return std::string(kRecent.at(static_cast<std::size_t>(number - kFirstRecentSyscall)));
  }
  const std::unique_ptr<char, decltype(&std::free)> name(
      number < 0 ? nullptr : seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number), std::free);
  return name ? name.get() : cat("syscall_", number);
}

Result<> check_syscall_name(const std::string& name) {
  // Calls that only some architectures have, and that libseccomp 2.5.4 does not know.
  constexpr std::array kElsewhere{"riscv_hwprobe", "set_tls", "uprobe", "uretprobe"};
  if (syscall_number(name) || std::ranges::count(kElsewhere, name) > 0 ||
      seccomp_syscall_resolve_name(name.c_str()) != __NR_SCMP_ERROR) {
    return {};
  }
  std::vector<std::string> names;
  for (int number = 0; number <= kLastKnownSyscall; ++number) names.push_back(syscall_name(number));
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  return invalid(cat("there is no syscall called '", name, "'"),
                 suggest(name, candidates, "see syscalls(2)"));
}

}  // namespace sandboxd
