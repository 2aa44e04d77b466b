"""Takes each guard out of a scratch copy, and checks that its tests then fail. It needs root.

Usage: take_out.py [WORD...]

With words, it tries only the removals whose name or tests have one.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from edits import ALL_IN, edited_sources, mark
from removals import REMOVALS

TOP = Path(__file__).resolve().parents[2]
PROGRAMS = ["sandboxd", "sandbox-run", "sandbox-ctl", "sandbox-mcp", "sandbox-policy"]
# Any test would fail on programs that are simply broken, so this one must go on passing.
CONTROL = "test_a_command_runs_and_its_change_is_applied"
# With a guard out, a workload may reach further or live longer. So each run has no route out and no
# cgroups, and its processes end with it. The shell stays, as a PID 1 that reaps.
ISOLATED = ["unshare", "--net", "--ipc", "--mount", "--pid", "--kill-child", "--mount-proc",
            "sh", "-ec",
            'mount -t tmpfs -o ro hidden /sys/fs/cgroup; ip link set lo up; "$@"; exit', "sh"]


def build_scratch_copy(folder):
    """It is mounted over the checkout, so that only what the edits touch is compiled again."""
    subprocess.run(["cp", "-a", f"{TOP}/.", folder], check=True)
    subprocess.run(["mount", "--bind", folder, TOP], check=True)
    assert TOP.samefile(folder)
    for path, text in edited_sources(TOP, REMOVALS).items():
        (TOP / path).write_text(text)
    subprocess.run(["ninja", "-C", TOP / "build", "--quiet", "-k", "0", "-j", str(os.cpu_count()),
                    *PROGRAMS], check=True)
    return {name: (TOP / "build" / name).read_bytes() for name in PROGRAMS}


def failures_with(number, programs, tests, *options):
    """Maps each test that fails to the first line of its message."""
    for name, image in programs.items():
        (TOP / "build" / name).write_bytes(image.replace(mark(ALL_IN).encode(),
                                                         mark(number).encode()))
    files = {test: file for file in (TOP / "tests/integration").rglob("test_*.py")
             for test in re.findall(r"^def (test_\w+)", file.read_text(), re.M)}
    results = TOP / "build/guard-results.xml"
    finished = subprocess.run(
        [*ISOLATED, sys.executable, "-m", "pytest", f"--junitxml={results}", *options,
         *(f"{files[test]}::{test}" for test in [CONTROL, *tests])],
        cwd=TOP / "tests", env=os.environ | {"CI": "true", "TEST_PATIENCE": "20"},
        stdin=subprocess.DEVNULL, capture_output=True, text=True)
    cases = ElementTree.parse(results)
    results.unlink()
    # An error is a failure of the set-up, which shows nothing about a guard.
    assert finished.returncode in (0, 1) and cases.find(".//error") is None, finished.stdout
    return {case.get("name").partition("[")[0]: failure.get("message").splitlines()[0]
            for case in cases.iter("testcase") for failure in case.iter("failure")}


def try_removals(programs, chosen):
    tests = sorted({test for _, removal in chosen for test in removal.tests})
    failures = failures_with(ALL_IN, programs, tests, "-n", "2")
    assert not failures, f"these fail with every guard in: {failures}"
    noticed = []
    for number, removal in chosen:
        for test in removal.tests:
            failures = failures_with(number, programs, [test], "--exitfirst")
            noticed.append(test in failures)
            print(f"{'ok' if noticed[-1] else 'NOT NOTICED'}: without {removal.name}:",
                  *(f"{name}: {message[:150]}" for name, message in failures.items())
                  if failures else [f"{test} passes"], flush=True)
    print(f"{sum(noticed)} passed, {len(noticed) - sum(noticed)} failed")
    return all(noticed)


def main():
    if "SCRATCH_COPY" not in os.environ:
        with tempfile.TemporaryDirectory(prefix="sandboxd-guards-", dir="/var/tmp") as folder:
            return subprocess.call(
                ["unshare", "--mount", "--propagation", "private", sys.executable, "-B", *sys.argv],
                env=os.environ | {"SCRATCH_COPY": folder})
    chosen = [(number, removal) for number, removal in enumerate(REMOVALS, 1) if any(
        word in " ".join([removal.name, *removal.tests]) for word in sys.argv[1:] or [""])]
    assert chosen, "no removal has such a word"
    return 0 if try_removals(build_scratch_copy(os.environ["SCRATCH_COPY"]), chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
