"""Limits where no cgroup is delegated."""

import json

import pytest

from support.running import Running
from support.site import ok, refused, sleepers, unique_seconds


@pytest.mark.parametrize("kind", ["private", "shared", "tmp", "memfd", "sysv"])
def test_every_kind_of_memory_counts(site, kind):
    """Guard 13."""
    finished = site.probe("hog", kind, 200, 20, flags=["--memory", "64M"])
    assert (finished.returncode, finished.report["verdict"]) == (137, "out_of_memory")
    assert finished.report["limits"]["enforced_by"] == "supervisor"
    reason = finished.stderr.splitlines()[-1]
    assert "killed: out of memory (limit 64M" in reason and reason.endswith("; raise --memory")


@pytest.mark.both_accounts
def test_shared_pages_count_once(site):
    code = """
import os, time
block = b"x" * (60 << 20)
for _ in range(3): os.fork()
time.sleep(1)
"""
    ok(site.python(code, "--memory", "200M"))


def test_a_warning_comes_at_80_percent(site):
    finished = site.probe("hog", "private", 88, 1, flags=["--memory", "100M"])
    ok(finished)
    assert finished.stderr.count("over 80% of the memory limit (100M)") == 1
    assert len(finished.report["warnings"]) == 1
    assert finished.report["peak_memory_bytes"] >= 88 << 20


@pytest.mark.both_accounts
def test_pids(site):
    finished = site.probe("hog", "forks", 100, 1, flags=["--pids", "20"])
    assert ok(finished) == "19\n" and "raise --pids" in finished.stderr


def test_the_affinity_cannot_be_widened(site):
    assert ok(site.probe("hog", "affinity", 0, flags=["--cpus", "1"])) == "1\n"


@pytest.mark.parametrize("script", [
    "for i in $(seq 40); do head -c 1M /dev/zero >f$i; done; sleep 20",
    pytest.param(
        "mkdir d; cd d; for i in $(seq 7); do head -c 1M /dev/zero >f$i; done; chmod 0 .; cd ..;"
        " for i in 1 2 3; do head -c 1M /dev/zero >f$i; done; sleep 20",
        marks=pytest.mark.both_accounts),
    pytest.param(
        "exec 3>a 4>b; rm a b; head -c 6M /dev/zero >&3; head -c 6M /dev/zero >&4; sleep 20",
        marks=pytest.mark.both_accounts),
    "head -c 40M /dev/zero >one",
    "for i in $(seq 40); do head -c 1M /dev/zero >/tmp/f$i || exit; done",
], ids=["many files", "an unreadable folder", "unlinked files", "one file", "tmp"])
def test_disk(site, script):
    finished = site.reported("--discard", "--disk", "8M", "sh", "-c", script)
    assert finished.returncode != 0 and finished.report["verdict"] == "disk_full"
    assert finished.stderr.endswith("out of disk space (limit 8M); raise --disk\n")


@pytest.mark.parametrize("small_files, take", [
    (0, "os.write(file, bytes(4 << 20))"), (20_000, "os.write(file, bytes(4 << 20))"),
    (0, "os.posix_fallocate(file, 0, 4 << 20)")])
def test_a_fast_writer_is_stopped_before_its_end(site, small_files, take):
    """The benchmarks measure how soon."""
    finished = site.python(f"""
import os
for number in range({small_files}): open(f"small{{number}}", "w").close()
for number in range(150):
    file = os.open(f"large{{number}}", os.O_WRONLY | os.O_CREAT)
    {take}
print("done")
""", "--discard", "--disk", "64M")
    assert finished.stdout == "" and "out of disk space (limit 64M)" in finished.stderr


def test_what_another_program_writes_to_the_disk_is_not_counted(site):
    program = Running(site, "--disk", "8M")
    program.eval("os.system('while [ ! -e stop ]; do :; done &')")
    site.host_sh("head -c 100M /dev/zero >../elsewhere")
    program.write("stop", "")
    assert "disk" not in program.finish()


@pytest.mark.parametrize("hog, option, reason", [
    ("held.append(b'x' * (1 << 20))", "--memory", "out of memory"),
    ("open(f'f{_}', 'wb').write(bytes(1 << 20))", "--disk", "out of disk space")])
def test_a_thread_that_wakes_in_an_idle_sandbox_is_stopped(site, hog, option, reason):
    finished = site.python(f"""
import threading, time
held = []
def hog():
    time.sleep(1)
    for _ in range(300): {hog}
threading.Thread(target=hog).start()
time.sleep(30)
""", "--discard", option, "64M")
    assert finished.returncode == 137 and reason in finished.stderr


@pytest.mark.parametrize("command", [["sh", "-c", "head -c 3M /dev/zero >f"],
                                     ["python3", "-c", "open('f', 'wb').write(bytes(3 << 20))"]])
def test_file_size(site, command):
    finished = site.reported("--discard", "--file-size", "1M", *command)
    assert finished.report["verdict"] == "disk_full" and "raise --file-size" in finished.stderr


def test_a_timeout_keeps_the_output(site):
    finished = site.reported("--timeout", "2", "python3", "-c",
                             "import time; print('step 1'); time.sleep(60)")
    assert (finished.returncode, finished.stdout) == (124, "step 1\n")
    assert finished.report["verdict"] == "timeout"
    assert finished.stderr.endswith("killed: timed out (limit 2s); raise --timeout\n")


@pytest.mark.both_accounts
@pytest.mark.parametrize("lasts", [False, True])
def test_a_timeout_asks_first_and_then_kills_everything(site, lasts):
    """Guard 14. A workspace's sandbox lasts, so there the PID namespace ends nothing."""
    if lasts:
        ok(site.ctl("init"))
    seconds = unique_seconds()
    script = (f"(trap '' TERM; (setsid sleep {seconds} &)); trap 'echo asked' TERM;"
              " for i in $(seq 900); do sleep 0.1; done")
    finished = site.reported("--timeout", "1", "--grace", "1", "sh", "-c", script)
    assert (finished.returncode, finished.stdout, finished.report["signal"]) == (124, "asked\n", 9)
    assert not sleepers(seconds)


@pytest.mark.both_accounts
@pytest.mark.parametrize("signal", ["STOP", "KILL"])
def test_a_workload_gains_nothing_by_attacking_its_parent(site, signal):
    """Guard 14."""
    seconds = unique_seconds()
    finished = site.sh(f"kill -{signal} $PPID; sleep {seconds}", "--timeout", "1")
    assert finished.returncode in (124, 137) and not sleepers(seconds)


def test_what_is_not_enforced_is_said(site):
    """Guard 28."""
    finished = site.reported("--io-bps", "1M", "--cpus", "0.5", "true")
    assert set(finished.report["limits"]["not_enforced"]) == {
        "kernel_memory", "io_bps", "fractional_cpus"}
    assert "--io-bps is not enforced" in finished.stderr and "--cpus 0.5" in finished.stderr
    refused(site.run("--require-cgroup", "true"), "--require-cgroup", "cgroup auto")


def test_doctor_is_not_alarmed_by_what_the_users_policy_opens(site):
    site.configure(policy=str(site.policy(network={"allow": ["example.test"]})))
    assert json.loads(ok(site.ctl("doctor", "--json")))["usable"]


@pytest.mark.both_accounts
def test_doctor_lists_each_protection(site):
    """Guard 28."""
    result = json.loads(ok(site.ctl("doctor", "--json")))
    off = {check["name"]: check["remedy"] for check in result["checks"] if not check["on"]}
    off.pop("Landlock", None)
    assert result["usable"] and len(result["checks"]) > 20 and all(off.values())
    assert set(off) == {"cgroup v2", "kernel memory limit", "I/O limit", "no swapping"}


def test_a_host_that_refuses_a_fresh_proc_is_refused(site):
    """Guard 28. Containers cover parts of /proc in this way."""
    finished = site.with_mounts("mount --bind /dev/null /proc/uptime",
                                "sandbox-run echo ran; echo $?; sandbox-ctl doctor")
    assert finished.returncode == 1 and finished.stdout.startswith("125\nOFF")
    assert "systempaths=unconfined" in finished.stderr


def test_doctor_diagnoses_a_host_without_user_namespaces(site):
    """Guard 28. Inside a sandbox they are forbidden."""
    finished = site.run("--ro", site.programs, site.programs / "sandbox-ctl", "doctor")
    assert finished.returncode == 1 and "cannot run inside another" in finished.stdout


@pytest.mark.both_accounts
def test_a_process_that_is_not_dumpable_is_still_measured(site):
    """Guard 13."""
    code = """
import ctypes, os, time
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
file = os.memfd_create("hog")
for _ in range(200): os.write(file, bytes(1 << 20))
time.sleep(20)
"""
    assert "out of memory" in site.python(code, "--memory", "64M").stderr


@pytest.mark.parametrize("status", [153, 159])
def test_an_exit_status_alone_is_no_verdict(site, status):
    finished = site.reported("sh", "-c", f"exit {status}")
    assert (finished.report["verdict"], finished.stderr) == ("exited", "")


def test_a_shell_that_cannot_fork_is_explained(site):
    finished = site.sh("for i in $(seq 30); do sleep 20 & done", "--pids", "20")
    assert finished.stderr.endswith("; raise --pids\n")
