"""Runs a check where it can reach neither this machine's network nor its cgroups."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from scene import PATIENCE, require

DEPLOY = Path(__file__).resolve().parents[1]
# The account of the image, and of the Nomad job.
UID = 10001
AS_NODE = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]
# Nomad sets up cgroups wherever it finds them, and /run has the sockets of this machine's services.
# The shell stays, as a PID 1 that reaps.
SET_UP = ('mount -t tmpfs -o ro hidden /sys/fs/cgroup; mount -t tmpfs -o mode=755 hidden /run; '
          'ip link set lo up; "$@"; exit')


def run_isolated(check: Callable[[Path], None], logs: Path) -> None:
    """The check gets an empty folder, whose logs are kept. Its processes all end with it."""
    if os.getppid() == 1 and "ISOLATED_FOLDER" in os.environ:
        return check(Path(os.environ["ISOLATED_FOLDER"]))
    require(os.geteuid() == 0, "run this as root, since it makes network devices and mounts")
    os.umask(0o022)
    folder = Path(tempfile.mkdtemp(prefix="sandboxd-check-", dir="/var/tmp"))
    folder.chmod(0o755)
    try:
        status = subprocess.call(
            ["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc",
             "sh", "-ec", SET_UP, "sh", sys.executable, "-Bu", *sys.argv],
            stdin=subprocess.DEVNULL,
            # No variable of the caller's may lead a tool to a real cluster or to a proxy.
            env={"ISOLATED_FOLDER": str(folder), "HOME": str(folder), "LANG": "C.UTF-8",
                 "PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "PYTHONPATH": ":".join(sys.path)})
    finally:
        shutil.rmtree(logs, ignore_errors=True)
        logs.mkdir()
        for log in folder.glob("*.log"):
            shutil.copy(log, logs)
        shutil.rmtree(folder)
    require(status == 0, f"the logs are in {logs}")


def attempt(*command: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True,
                          timeout=PATIENCE)


def run(*command: object, stdin: str = "") -> str:
    finished = attempt(*command, stdin=stdin)
    require(finished.returncode == 0, finished)
    return finished.stdout


def start(log: Path, *command: object) -> subprocess.Popen[bytes]:
    with log.open("ab") as output:
        return subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, cwd="/")


def await_that(what: str, condition: Callable[[], object], patience: float = PATIENCE) -> float:
    """Gives the seconds that it took. It asks seldom, since most conditions start a program."""
    began = time.monotonic()
    while not condition():
        require(time.monotonic() < began + patience, f"waited {patience} s until {what}")
        time.sleep(0.25)
    return time.monotonic() - began


def node_folder(path: Path) -> Path:
    path.mkdir(parents=True)
    os.chown(path, UID, UID)
    return path
