"""The seccomp filter, as the kernel applies it. The numbers are those of x86-64."""

import json
import platform

import pytest

from support.site import ok, refused

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64",
                                reason="run on x86-64: these cases use its syscall numbers")

IOCTL, GETPID, SOCKET, CLONE, UNSHARE, SECCOMP, CLONE3 = 16, 39, 41, 56, 272, 317, 435
NEW_USER = 0x10000000
PODMAN_PROFILE = "/usr/share/containers/seccomp.json"

DENIED_BY_DEFAULT = [
    ("io_uring_setup", [425], "ENOSYS"), ("socket", [SOCKET, 40, 1], "EPERM"),
    ("socket", [SOCKET, 38, 5], "EPERM"), ("socket", [SOCKET, (1 << 32) + 40, 1], "EPERM"),
    ("keyctl", [250], "EPERM"), ("add_key", [248], "EPERM"), ("bpf", [321], "EPERM"),
    ("perf_event_open", [298], "EPERM"), ("userfaultfd", [323, 1], "EPERM"),
    ("mount", [165], "EPERM"), ("open_tree", [428], "EPERM"), ("move_mount", [429], "EPERM"),
    ("fsopen", [430], "EPERM"), ("mount_setattr", [442], "EPERM"), ("setns", [308], "EPERM"),
]


def profile(site, *rules, default="SCMP_ACT_ALLOW"):
    text = json.dumps({"defaultAction": default, "syscalls": rules})
    return ["--seccomp", site.write(site.top / "profile.json", text)]


@pytest.mark.both_accounts
def test_dangerous_calls_are_denied_and_named(site):
    """Guard 9."""
    for name, call, answer in DENIED_BY_DEFAULT:
        finished = site.probe("call", *call)
        assert ok(finished) == answer + "\n", name
        assert finished.report["denied_syscalls"] == [{"name": name, "count": 1}]


@pytest.mark.parametrize("call, answer", [
    ([IOCTL, 0, 0x5412], "EPERM"), ([IOCTL, 0, (1 << 32) + 0x5412], "EPERM"),
    ([IOCTL, 0, (7 << 32) + 0x541C], "EPERM"), ([UNSHARE, NEW_USER], "EPERM"),
    ([CLONE, NEW_USER + 17], "EPERM"), ([SECCOMP, 1, 8], "EPERM"), ([CLONE3], "ENOSYS"),
    ([GETPID], "ok"), ([999], "ENOSYS")])
def test_fixed_rules_hold_under_a_profile_that_allows_all(site, call, answer):
    """Guards 1 and 10."""
    assert ok(site.probe("call", *call, flags=profile(site))) == answer + "\n"


@pytest.mark.parametrize("call", [["--i386", 20], [0x40000000 + GETPID]])
def test_other_architectures_are_killed(site, call):
    """Guard 8."""
    finished = site.probe("call", *call, flags=profile(site))
    assert (finished.returncode, finished.stdout) == (159, "")
    assert finished.report["verdict"] == "seccomp" and "32-bit" in finished.stderr


def test_a_denial_is_explained_in_one_line(site):
    finished = site.run("unshare", "--mount", "true")
    assert finished.returncode == 1
    assert finished.stderr.endswith("sandbox-run: the seccomp filter denied unshare; "
                                    "allow it with seccomp.allow in a --policy file\n")
    assert "sandbox-run" not in site.run("-q", "unshare", "--mount", "true").stderr


def test_a_profile_can_kill(site):
    flags = profile(site, {"names": ["uname"], "action": "SCMP_ACT_KILL_PROCESS"})
    finished = site.reported(*flags, "uname")
    assert (finished.returncode, finished.report["verdict"]) == (159, "seccomp")
    assert "forbids uname" in finished.stderr


def test_a_policy_adds_to_the_default_profile(site):
    flags = ["--policy", site.policy(seccomp={"allow": ["ptrace"], "deny": ["getpid"]})]
    answers = [ok(site.probe("call", *call, flags=flags)) for call in ([101, 2], [GETPID], [321])]
    assert answers == ["ESRCH\n", "EPERM\n", "EPERM\n"]


def test_an_edited_profile_is_not_served_from_the_cache(site):
    for number, name in (2, "ENOENT"), (5, "EIO"):
        flags = profile(site, {"names": ["getpid"], "action": "SCMP_ACT_ERRNO", "errnoRet": number})
        assert ok(site.probe("call", GETPID, flags=flags)) == name + "\n"


def test_podmans_profile_loads_unchanged(site):
    assert ok(site.python("print(6 * 7)", "--seccomp", PODMAN_PROFILE)) == "42\n"


def test_a_profile_that_lets_nothing_start_is_refused(site):
    refused(site.run(*profile(site, default="SCMP_ACT_ERRNO"), "true"), "execve is denied")


def test_a_fixed_rule_is_not_blamed_on_the_policy(site):
    assert "no policy allows user namespaces" in site.run("unshare", "--user", "true").stderr
