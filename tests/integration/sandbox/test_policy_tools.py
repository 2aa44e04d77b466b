"""sandbox-policy, the built-in policies, and profiles that others wrote."""

import json
import os
import re

import jsonschema
import pytest

from support.mcp import Server
from support.site import TOP, ok, refused

PODMAN = "/usr/share/containers/seccomp.json"
PROGRAM = ("import hashlib, json, subprocess, threading\n"
           "worker = threading.Thread(target=lambda: open('out', 'w').write(json.dumps([1])))\n"
           "worker.start(); worker.join(); subprocess.run(['true'])\n"
           "print(hashlib.md5(open('out', 'rb').read()).hexdigest()[:6])")


def tool(site, *arguments, **options):
    return site.host(site.programs / "sandbox-policy", *arguments, **options)


def profile(site, *rules, default="SCMP_ACT_ERRNO", name="profile.json"):
    rules = [{"names": ["execve"], "action": "SCMP_ACT_ALLOW"}, *rules]
    return site.write(name,
                      json.dumps({"defaultAction": default, "syscalls": rules}, indent=1)).name


def allowed(site, policy):
    rules = json.loads(ok(tool(site, "export", policy, "--oci")))["syscalls"]
    return {name for rule in rules if rule["action"] == "SCMP_ACT_ALLOW" for name in rule["names"]}


def test_podmans_profile_passes_and_runs_real_programs(site):
    assert ok(tool(site, "check", PODMAN, "default", "strict", "debug")).count(": ok\n") == 4
    site.write("a.c", "int main(void) { return 0; }")
    site.make_repository()
    assert ok(site.sh("gcc a.c && ./a.out && git status -s && python3 -c 'print(42)'",
                      "--seccomp", PODMAN)) == "?? a.out\n42\n"
    denied = site.reported("--seccomp", PODMAN, "sh", "-c",
                           "for _ in 1 2; do /sbin/chroot / true; done")
    assert denied.report["denied_syscalls"] == [{"name": "chroot", "count": 2}]


def test_strict_hides_secrets_and_alone_forbids_tracers(site):
    site.write(".env", "SECRET")
    site.write("a.c", "int main(void) { return 7; }")
    site.make_repository()
    assert ok(site.sh("cat .env; git log --format=%s; python3 -c 'print(42)'",
                      "--policy", "strict")) == "one\n42\n"
    script = "gcc -g a.c && strace ./a.out 2>&1; gdb -batch -ex 'b main' -ex r -ex c a.out"
    for policy in "default", "debug":
        printed = site.sh(script, "--policy", policy).stdout
        assert all(text in printed for text in ("exit_group(7)", "Breakpoint 1, main", "code 07"))
    assert "denied" in site.sh(script, "--policy", "strict").stderr
    ok(site.ctl("config", "set", "policy", "strict"))
    assert ok(site.run("cat", ".env")) == ""


def test_denied_commands_are_refused(site):
    policy = site.policy(commands={"deny": ["git push", "rm -r* /"]})
    refused(site.run("--policy", policy, "/usr/bin/git", "push", "origin"),
            "'git push' in commands.deny")
    pasted = site.policy("pasted.json", commands={"deny": ["git\u00a0push"]})
    refused(site.run("--policy", pasted, "true"), "no-break space")
    server = Server(site, "--policy", policy)
    for command in ("true && A=1 env git  'push'", "bash -ec 'x=$(git push)'",
                    "if :; then rm -rf /; fi",
                    "echo # it's\ngit push", 'echo "$(git push)"', ">/dev/null git push>&2",
                    "timeout -s KILL 5 git push", "bash -c -- 'eval git push'"):
        assert server.error("shell_execute", command=command)["type"] == "SecurityViolationError"
    assert server.sh("echo git push; echo 'a; git push'; git pushy 2>&-; rm -rf /tmp/x") == (
        "git push\na; git push\n")
    assert server.sh("cat <<'E' # (git push)\ngit push\nE\n") == "git push\n"
    assert server.value("'git push'") == "git push"
    assert "commands.deny" in ok(site.ctl("history", "--type", "security"))


def test_check_names_the_place_and_the_near_name(site):
    site.write("key.json", '{\n  "limits": {"memroy": "1G"}}')
    site.write("call.json",
               '{"seccomp": {"profile": {"defaultAction": "SCMP_ACT_ERRNO", "syscalls":\n'
               '  [{"action": "SCMP_ACT_ALLOW", "names": ["execve", "opnat", '
               '"arm_fadvise64_64"]}]}}}')
    arch = profile(site, {"names": ["ptrace"], "action": "SCMP_ACT_KILL",
                          "includes": {"arches": ["amd46"]}})
    long = profile(site, *({"names": ["ioctl"], "action": "SCMP_ACT_ALLOW", "args": [
        {"index": 1, "op": "SCMP_CMP_EQ", "value": n << 32 | n}]} for n in range(1500)),
                   name="long.json")
    finished = tool(site, "check", "key.json", "call.json", arch, long)
    assert finished.returncode == 1 and finished.stdout == ""
    for phrase in ("key.json:2:14", "did you mean 'memory'", "call.json:2:53",
                   "did you mean 'openat'",
                   "did you mean 'amd64'", "long.json: the filter has"):
        assert phrase in finished.stderr
    assert "arm_fadvise" not in finished.stderr


def test_check_warns_of_shadowed_rules_and_weakening_grants(site):
    name = profile(site, {"names": ["bpf", "getpid"], "action": "SCMP_ACT_ALLOW"},
                   {"names": ["getpid"], "action": "SCMP_ACT_KILL",
                    "args": [{"index": 0, "op": "SCMP_CMP_EQ", "value": 3}]})
    policy = site.policy(
        seccomp={"profile": str(site.project / name), "allow": ["ptrace", "clone3"]},
        filesystem={"read_write": ["/srv"], "read_only": ["~/.ssh", "/usr/share"]},
        environment={"keep": ["GH_TOKEN"]}, network={"allow": ["a.test"], "deny": ["a.test"]})
    warnings = ok(tool(site, "check", policy)).splitlines()[:-1]
    phrases = ["/srv reach the host", "~/.ssh may hold", "GH_TOKEN may pass", "a.test is shadowed",
               "allowing ptrace", "clone3 is shadowed by a fixed rule", "getpid(3) gets allow",
               "allowing bpf"]
    assert len(warnings) == len(phrases)
    for warning, phrase in zip(warnings, phrases):
        assert phrase in warning and re.match(r".*\.json:\d+:\d+: warning: ", warning)


def test_explain_names_the_rule_that_decides(site):
    site.write("parent.json", '{"seccomp": {"deny": ["uname", "getcwd"]}}')
    site.write("child.json",
               '{"extends": "parent.json",\n "seccomp": {"allow": ["getcwd", "unshare"]}}')

    def explain(*call):
        return ok(tool(site, "explain", "child.json", *call))

    assert explain("uname") == "errno EPERM for uname(), by seccomp.deny at parent.json:1:23\n"
    assert explain("getcwd") == "allow for getcwd(), by seccomp.allow at child.json:2:24\n"
    assert explain("socket", "AF_INET",
                   "1").startswith("allow for socket(2, 1), by the rule at seccomp/")
    assert "errno EPERM for socket(40), by defaultAction" in explain("socket", "0x28")
    assert "depends on the arguments" in explain("socket")
    assert "fixed rule, which overrides the policy's allow" in explain("unshare",
                                                                       "CLONE_NEWUSER|-1")
    refused(tool(site, "explain", "default", "opnat"), "did you mean 'openat'")


def test_diff_compares_what_is_permitted_and_show_loads_again(site):
    policy = site.policy(extends="strict", seccomp={"allow": ["ptrace"]},
                         network={"allow": ["A.test"]})
    shown = ok(tool(site, "show", policy))
    assert "// a fixed rule gives errno EPERM for ioctl(0, 0x5412)" in shown
    assert ok(tool(site, "diff", policy, site.write("shown.json", shown))) == ""
    exported = site.write("exported.json", ok(tool(site, "export", PODMAN, "--oci")))
    assert ok(tool(site, "diff", PODMAN, exported)) == ""
    finished = tool(site, "diff", "strict", policy)
    assert (finished.returncode, finished.stdout) == (
        1, "+ network.allow a.test:80\n+ network.allow a.test:443\nptrace: errno EPERM -> allow\n")

    def up_to(operator, value, name):
        return profile(site, {"names": ["dup"], "action": "SCMP_ACT_ALLOW",
                              "args": [{"index": 0, "op": operator, "value": value}]}, name=name)

    assert ok(tool(site, "diff", up_to("SCMP_CMP_LT", 5, "a"), up_to("SCMP_CMP_LE", 4, "b"))) == ""
    assert tool(site, "diff", "a",
                up_to("SCMP_CMP_LE", 5, "c")).stdout == "dup(5): errno EPERM -> allow\n"


def test_bubblewrap_loads_the_exported_bpf(site):
    policy = site.policy(seccomp={"deny": ["uname"]})
    printed = site.host_sh(f"sandbox-policy export {policy} --bpf >filter; bwrap --unshare-user "
                           "--ro-bind / / --seccomp 3 sh -c 'uname; unshare -U true; echo ran' "
                           "3<filter 2>&1")
    assert printed.count("Operation not permitted") == 2 and printed.endswith("ran\n")


@pytest.mark.both_accounts
def test_a_learned_policy_is_tight_and_enough(site):
    site.write("app.py", PROGRAM)
    expected = ok(tool(site, "learn", "-o", "app.json", "--", "python3", "app.py"))
    assert not (site.project / "out").exists()
    for _ in range(20):
        rerun = site.run("--policy", "app.json", "--discard", "python3", "app.py")
        assert (ok(rerun), rerun.stderr) == (expected, "")
    assert allowed(site, "app.json") < allowed(site, "default")
    assert 3 * len(allowed(site, "app.json")) < len(allowed(site, "default"))
    unseen = ["python3", "-c", "import socket; socket.socket()"]
    assert "denied socket" in site.run("--policy", "app.json", *unseen).stderr
    assert ok(tool(site, "check", "app.json")) == "app.json: ok\n"

    ok(tool(site, "learn", "-o", "app.json", *unseen))
    assert ok(site.run("--policy", "app.json", "--discard", "python3", "app.py")) == expected
    ok(site.run("--policy", "app.json", *unseen))
    assert ok(tool(site, "explain", "app.json", "socket", "AF_VSOCK")).startswith("errno")


def test_a_call_that_only_its_id_made_fail_is_learned(site):
    command = ["python3", "-c", "import os\ntry: os.setuid(0)\nexcept PermissionError: print('no')"]
    assert ok(tool(site, "learn", "-o", "app.json", "--", *command)) == "no\n"
    rerun = site.run("--policy", "app.json", *command)
    assert (ok(rerun), rerun.stderr) == ("no\n", "")


def test_learning_lifts_no_wall(site, lab):
    site.write("own.json", "{}")
    refused(tool(site, "learn", "-o", "own.json", "true"), "not a learned policy")
    finished = tool(site, "learn", "--env", "MODE=x", "--allow-host", "known.test", "sh", "-c",
                    "echo noise; unshare -U true; /sbin/chroot /; curl -s new.test; "
                    "curl -s 198.18.9.9; head -c 100M /dev/zero | tail -n 1 >/dev/null; exit 3")
    learned = json.loads(finished.stdout)
    assert finished.returncode == 3 and learned["environment"] == {"set": {"MODE": "x"}}
    assert learned["network"] == {"allow": ["known.test", "new.test"]}
    assert learned["limits"]["memory"] in ("256M", "512M")
    for phrase in ("the syscall unshare", "the syscall chroot", "the host 198.18.9.9:80"):
        assert f"not granted: {phrase}" in finished.stderr
    assert '"chroot"' not in finished.stdout and '"unshare"' not in finished.stdout


def test_the_schema_has_the_loaders_keys(site):
    schema = json.loads((TOP / "policies/policy.schema.json").read_text())
    shown = ok(tool(site, "show", site.policy(extends="strict", image={"rootfs": "x"})))
    whole = json.loads(re.sub(r"^//.*", "", shown, flags=re.MULTILINE))
    jsonschema.validate(whole, schema)
    for section, described in schema["properties"].items():
        if "properties" in described:
            known = tool(site, "check", site.policy(**{section: {"?" * 30: 1}})).stderr
            assert set(known.strip().split("keys here are ")[1].split(", ")) == set(
                described["properties"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"limits": {"memroy": 1}}, schema)


def test_an_oci_bundles_config_is_a_profile(site):
    site.write("config.json", json.dumps({"ociVersion": "1.0.2", "linux": {"seccomp": {
        "defaultAction": "SCMP_ACT_ALLOW",
        "syscalls": [{"names": ["uname"], "action": "SCMP_ACT_NOTIFY"}]}}}))
    assert os.strerror(38) in site.run("--seccomp", "config.json", "uname").stderr


def test_diff_sees_masks_together_and_hosts_as_they_match(site):
    def mmap(*masks):
        return [{"names": ["mmap"], "action": "SCMP_ACT_ALLOW", "args": [
            {"index": 2, "op": "SCMP_CMP_MASKED_EQ", "value": mask}]} for mask in masks]

    assert tool(site, "diff", profile(site, *mmap(1, 2, 4)), profile(site, *mmap(0), name="all")
                ).stdout == "mmap(0, 0, 7): errno EPERM -> allow\n"
    ok(tool(site, "diff", site.policy("a", network={"allow": ["*.a.test", "x.a.test"]}),
            site.policy("b", network={"allow": ["*.a.test"]})))


def test_nothing_is_weaker_in_silence(site):
    clone3 = {"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": 38}
    rules = json.loads(ok(tool(site, "export", "default", "--oci")))["syscalls"]
    assert any("clone3" in rule["names"] and rule | clone3 == clone3 for rule in rules)
    denial = profile(site, {"names": ["ptrace"], "action": "SCMP_ACT_ERRNO"},
                     default="SCMP_ACT_ALLOW")
    assert "denied ptrace" in site.run("--policy", "debug", "--seccomp", denial, "strace",
                                       "true").stderr
    refused(site.run("--policy", site.policy(filesystem={"hide": ["{a,b}"]}), "true"), "pattern")

    ok(tool(site, "learn", "--policy", "strict", "-o", "l.json", "true"))
    learned = json.loads((site.project / "l.json").read_text())
    assert learned["limits"]["cpus"] == "1"
    learned["seccomp"]["profile"]["syscalls"].append({"names": ["uname"],
                                                      "action": "SCMP_ACT_KILL"})
    site.write("l.json", json.dumps(learned))
    assert "which the file denies" in tool(site, "learn", "-o", "l.json", "uname").stderr
    assert ok(tool(site, "explain", "l.json", "uname")).startswith("kill")
