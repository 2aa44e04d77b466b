"""Random profiles: explain, a reference interpreter of the rules, and the kernel must agree."""

import errno
import json
import operator
import random
import signal

import pytest

from support.site import ok

# They take no arguments and change nothing, and the filter sees the registers all the same.
HARMLESS = {"gettid": 186, "getpgrp": 111, "sched_yield": 24, "munlockall": 152}
VALUES = [0, 1, 2, 7, 2**31, 2**32 - 1, 2**32, 2**32 + 7, 2**63, 2**64 - 1]
COMPARISONS = {"EQ": operator.eq, "NE": operator.ne, "LT": operator.lt, "LE": operator.le,
               "GT": operator.gt, "GE": operator.ge, "MASKED_EQ": None}
ACTIONS = {"ALLOW": "allow", "LOG": "log", "ERRNO": "errno", "TRAP": "trap", "KILL": "kill",
           "KILL_PROCESS": "kill"}
# What the shell and the probe need, under a profile that denies by default.
NEEDED = """access arch_prctl brk clone close dup2 execve fcntl fstat futex getcwd getegid geteuid
    getgid getpid getrandom getuid ioctl mmap mprotect munmap newfstatat openat pread64 prlimit64
    read rseq rt_sigaction rt_sigprocmask rt_sigreturn set_robust_list set_tid_address vfork wait4
    write""".split()


def random_condition(chance):
    condition = {"index": chance.choice([0, 1, 5]), "value": chance.choice(VALUES),
                 "op": "SCMP_CMP_" + chance.choice(list(COMPARISONS))}
    return condition | {"valueTwo": condition["value"] & chance.choice(VALUES)}


def random_profile(chance):
    rules = [{"names": NEEDED, "action": "SCMP_ACT_ALLOW"}]
    for name in HARMLESS:
        for _ in range(chance.randrange(5)):
            rules.append({"names": [name], "action": "SCMP_ACT_" + chance.choice(list(ACTIONS)),
                          "errnoRet": chance.choice([errno.EPERM, errno.EACCES]),
                          "args": [random_condition(chance) for _ in range(
                              chance.choice([0, *[1, 2, 3] * 3]))]})
            if chance.random() < 0.2:
                rules[-1][chance.choice(["includes", "excludes"])] = chance.choice(
                    [{"caps": ["CAP_SYS_ADMIN"]}, {"arches": ["s390x"]}, {"minKernel": "4.8"}])
    return {"defaultAction": chance.choice(["SCMP_ACT_ALLOW", "SCMP_ACT_ERRNO"]), "syscalls": rules}


def holds(condition, arguments):
    given, compare = arguments[condition["index"]], COMPARISONS[condition["op"][9:]]
    return compare(given, condition["value"]) if compare else (
        given & condition["value"] == condition["valueTwo"])


def answer_of(action, number=errno.EPERM):
    return f"errno {errno.errorcode[number]}" if action == "SCMP_ACT_ERRNO" else ACTIONS[action[9:]]


def reference(profile, name, arguments):
    """The order of rules that docs/policies.md gives."""
    default, matching = answer_of(profile["defaultAction"]), []
    for rule in profile["syscalls"][1:]:
        applies = ("minKernel" in rule.get("includes", ["minKernel"])
                   and "minKernel" not in rule.get("excludes", []))
        answer = answer_of(rule["action"], rule["errnoRet"])
        if rule["names"] != [name] or not applies or answer == default:
            continue
        if not rule["args"]:
            return answer
        has_repeats = len({each["index"] for each in rule["args"]}) < len(rule["args"])
        if (any if has_repeats else all)(holds(each, arguments) for each in rule["args"]):
            matching.append(answer)
    order = ["kill", "trap", "errno", "log", "allow"]
    return min(matching, key=lambda answer: order.index(answer.split()[0]), default=default)


def seen_by_probe(answer):
    if answer in ("kill", "trap"):
        return {"kill": f"{128 + signal.SIGKILL}", "trap": f"{128 + signal.SIGSYS}"}[answer]
    return "ok" if answer in ("allow", "log") else answer.split()[1]


@pytest.mark.parametrize("seed", range(4))
def test_explain_the_reference_and_the_kernel_agree(site, seed):
    chance, answers = random.Random(seed), set()
    for _ in range(15):
        profile = random_profile(chance)
        file = site.write(site.top / "profile.json", json.dumps(profile))
        calls = [(name, [(chance.choice(VALUES) + chance.choice([-1, 0, 0, 1])) % 2**64
                         for _ in range(6)])
                 for name in HARMLESS for _ in range(6)]
        expected = [reference(profile, *call) for call in calls]
        explained = [ok(site.host(site.programs / "sandbox-policy", "explain", file, name,
                                  *map(str, arguments))).split(" for ")[0] for name,
                     arguments in calls]
        assert explained == expected, profile
        script = "".join(" ".join(map(str, [site.programs / "call", HARMLESS[name], *arguments]))
                         + " || echo $?\n" for name, arguments in calls)
        printed = site.sh(script, "--seccomp", file, "--ro", site.programs).stdout
        assert printed.split() == [seen_by_probe(answer) for answer in expected], profile
        answers |= set(expected)
    assert len(answers) >= 5
