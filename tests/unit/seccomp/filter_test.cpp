#include "seccomp/filter.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <set>

#include "policy/builtin.h"
#include "seccomp/builtin_profiles.h"
#include "seccomp/profile.h"
#include "tests/unit/support.h"

namespace sandboxd {
namespace {

constexpr std::uint32_t kDenied = SECCOMP_RET_ERRNO | EPERM;

BpfProgram compiled(const std::string& profile) {
  return must(compile_filter({.profile_text = profile, .profile_name = "test"}, {}));
}

std::string allowing_all_but(std::string_view rule) {
  return cat(R"({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [)", rule, "]}");
}

TEST(Filter, TheDefaultAllowsOnlySomeSocketFamilies) {
  const BpfProgram program = compiled("");
  for (std::uint64_t family = 0; family < 64; ++family) {
    const bool usual =
        family == AF_UNIX || family == AF_INET || family == AF_INET6 || family == AF_NETLINK;
    EXPECT_EQ(evaluate_call(program, SYS_socket, family), usual ? SECCOMP_RET_ALLOW : kDenied)
        << family;
  }
}

TEST(Filter, ExactlyTheListedCallsAreAllowed) {
  std::set<int> listed;
  for (const SyscallRule& rule :
       must(parse_seccomp_profile("default", builtin_seccomp_profile())).rules) {
    if (rule.action == SECCOMP_RET_ALLOW && rule.conditions.empty()) listed.insert(rule.syscall);
  }
  // The fixed rules look at their arguments.
  listed.erase(SYS_ioctl);
  listed.erase(SYS_seccomp);
  // It is allowed after a wait.
  listed.erase(SYS_fallocate);
  const BpfProgram program = compiled("");
  for (int number = -1; number < 1024; ++number) {
    EXPECT_EQ(always_allows(program, number), listed.contains(number)) << number;
  }
}

TEST(Filter, AnAllowListDoesNotLiftTheFixedRules) {
  const BpfProgram program = must(compile_filter({.allow = {"unshare"}}, {}));
  EXPECT_EQ(evaluate_call(program, SYS_unshare, CLONE_NEWNS), SECCOMP_RET_ALLOW);
  EXPECT_EQ(evaluate_call(program, SYS_unshare, CLONE_NEWUSER), kAnswerForbidden);
}

TEST(Filter, InitsHelpDoesNotReviveADeniedCall) {
  const BpfProgram program = must(compile_filter({.deny = {"renameat2", "sched_setaffinity"}},
                                                 {.clamp_affinity = true, .lift_renames = true}));
  EXPECT_EQ(evaluate_call(program, SYS_renameat), kAnswerCopyUpRename);
  EXPECT_EQ(evaluate_call(program, SYS_renameat2), kDenied);
  EXPECT_EQ(evaluate_call(program, SYS_sched_setaffinity), kDenied);
}

TEST(Filter, WithoutAListenerDenialsStillHold) {
  const BpfProgram program = must(compile_filter({}, {.clamp_affinity = true}));
  EXPECT_EQ(evaluate_call(for_kernel(program, true), SYS_bpf), SECCOMP_RET_USER_NOTIF);
  EXPECT_EQ(evaluate_call(for_kernel(program, false), SYS_bpf), kDenied);
  EXPECT_EQ(evaluate_call(for_kernel(program, false), SYS_sched_setaffinity), kDenied);
}

TEST(Filter, ComparisonsUseAll64Bits) {
  const BpfProgram program =
      compiled(allowing_all_but(R"({"names": ["read"], "action": "SCMP_ACT_ERRNO",
      "args": [{"index": 1, "op": "SCMP_CMP_GT", "value": 4294967296}]})"));
  EXPECT_EQ(evaluate_call(program, SYS_read, 0, 0x1'0000'0000), SECCOMP_RET_ALLOW);
  EXPECT_EQ(evaluate_call(program, SYS_read, 0, 0x1'0000'0001), kDenied);
}

TEST(Filter, AMisspeltDenialIsAnError) {
  const std::string profile =
      allowing_all_but(R"({"names": ["ptarce"], "action": "SCMP_ACT_ERRNO"})");
  EXPECT_THAT(error_of(compile_filter({.profile_text = profile}, {})),
              HasSubstr("did you mean 'ptrace'"));
}

// Guard 6. Landlock does not stop a connect to a unix socket.
TEST(FilterDeathTest, TheFrontCanNeitherConnectNorExecute) {
  const auto probe = [] {
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    must(confine_with_profile("front", builtin_front_profile()));
    for (const long call : {SYS_socket, SYS_connect, SYS_execve, SYS_execveat, SYS_openat}) {
      if (syscall(call, -1, 0, 0, 0, 0) >= 0 || errno != EPERM) syscall(SYS_exit_group, 1);
    }
    // Not _exit, before which ASan makes a call that the filter denies.
    syscall(SYS_exit_group, 0);
  };
  EXPECT_EXIT(probe(), testing::ExitedWithCode(0), "");
}

TEST(PullProfile, ReachesTheNetworkAndNothingLocal) {
  const BpfProgram program = compile_own_filter("pull", builtin_pull_profile()).value();
  const auto allows = [&](long call, std::uint64_t first = 0, std::uint64_t second = 0) {
    return evaluate_call(program, call, first, second) == SECCOMP_RET_ALLOW;
  };
  EXPECT_TRUE(allows(SYS_socket, AF_INET, SOCK_STREAM));
  EXPECT_TRUE(allows(SYS_socket, AF_INET6, SOCK_DGRAM));
  EXPECT_FALSE(allows(SYS_socket, AF_UNIX, SOCK_STREAM));
  EXPECT_FALSE(allows(SYS_socketpair, AF_UNIX, SOCK_DGRAM));
  for (const long call : {SYS_execve, SYS_execveat, SYS_clone, SYS_kill, SYS_bind, SYS_listen,
                          SYS_unlinkat, SYS_openat2})
    EXPECT_FALSE(allows(call)) << call;
}

}  // namespace
}  // namespace sandboxd
