"""One test's own home folder, project and daemon, under one account."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[3]
BUILD = TOP / "build"
# Started as root, the tests use these ids for the ordinary user. They need no account.
USER_ID = 61234
SECOND_GROUP = 61235
PATIENCE = int(os.environ.get("TEST_PATIENCE", 60))
# A script that waits, and tidies up on the signal that is filled in.
TIDY = 'trap "echo tidy; exit 7" %s; echo ready; for i in $(seq 900); do sleep 0.1; done'


def wait_until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.01)
    return value


def kill_and_wait(pid):
    """Until a killed daemon has exited, a client still takes it for running."""
    process = os.pidfd_open(pid)
    signal.pidfd_send_signal(process, signal.SIGKILL)
    assert select.select([process], [], [], PATIENCE)[0]
    os.close(process)


def unique_seconds():
    """An argument for sleep that no other process has. It outlasts PATIENCE, but not by much."""
    return f"100.{uuid.uuid4().int % 10**12}"


def processes_with(text, where="cmdline"):
    found = []
    for entry in Path("/proc").glob(f"[0-9]*/{where}"):
        try:
            if text.encode() in entry.read_bytes():
                found.append(int(entry.parent.name))
        except OSError:
            pass
    return found


def descendants(pid, levels=99):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children") if levels else []:
        with contextlib.suppress(OSError):
            for child in map(int, children.read_text().split()):
                found += [child, *descendants(child, levels - 1)]
    return found


def sleepers(seconds):
    return processes_with(f"sleep\0{seconds}\0")


def conda_program(name, program="python"):
    path = Path(f"/var/tmp/sandboxd-conda-{os.geteuid()}", name, "bin", program)
    if not path.exists():
        pytest.skip(f"install micromamba, with which tools/dev test builds the {name} environment")
    return str(path)


class Site:
    def __init__(self, account, programs):
        self.programs = programs
        self.is_root = account == "root"
        self.switched = not self.is_root and os.geteuid() == 0
        self.uid = USER_ID if self.switched else os.geteuid()
        self.gid = USER_ID if self.switched else os.getegid()
        self.top = Path(tempfile.mkdtemp(prefix="sandboxd-test-", dir="/var/tmp"))
        os.chown(self.top, self.uid, self.gid)
        self.home = self.mkdir(self.top / "home")
        self.project = self.mkdir(self.top / "project")
        self.sandbox_home = self.mkdir(self.top / "sandboxd")
        self.state = self.sandbox_home / "state"
        self.socket = self.state / "run/daemon.sock"
        self.env = {"HOME": str(self.home), "SANDBOX_HOME": str(self.sandbox_home),
                    "PATH": "/usr/bin:/bin:/usr/local/bin", "LANG": "C.UTF-8"}
        self.children = []
        # The host's cgroups are not the tests' to use. The guest's are.
        self.configure(cgroup="off", pool_size=3)

    def close(self):
        for child in self.children:
            with child:
                child.kill()
        self.host(self.programs / "sandbox-ctl", "stop", cwd="/")
        subprocess.run(["chmod", "-R", "u+rwX", self.top], check=False)
        subprocess.run(["rm", "-rf", self.top], check=True)

    def configure(self, **settings):
        file = self.sandbox_home / "config.json"
        old = json.loads(file.read_text()) if file.exists() else {}
        self.write(file, json.dumps(old | settings))

    def mkdir(self, path):
        path = self.top / "project" / path
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            os.chown(path, self.uid, self.gid)
        return path

    def write(self, path, content="", mode=0o644):
        """A relative path is in the project."""
        path = self.project / path
        self.mkdir(path.parent)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.chown(path, self.uid, self.gid)
        path.chmod(mode)
        return path

    def _options(self, options):
        options["env"] = self.env | options.get("env", {})
        if self.switched:
            options |= {"user": self.uid, "group": self.gid, "extra_groups": [SECOND_GROUP]}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return {"cwd": self.project, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                "text": True} | options

    def host(self, *command, **options):
        """Runs a command outside any sandbox."""
        return subprocess.run(command, **{"timeout": 5 * PATIENCE} | self._options(options))

    def host_sh(self, script, **options):
        path = {"PATH": f"{self.programs}:{self.env['PATH']}"}
        return ok(self.host("sh", "-ec", script, env=path, **options))

    def spawn(self, *command, **options):
        self.children.append(subprocess.Popen(command, **self._options(options)))
        return self.children[-1]

    def start(self, *arguments, **options):
        return self.spawn(self.programs / "sandbox-run", *arguments, **options)

    def run(self, *arguments, **options):
        return self.host(self.programs / "sandbox-run", *arguments, **options)

    def sh(self, script, *flags, **options):
        return self.run(*flags, "--", "sh", "-c", script, **options)

    def python(self, code, *flags, **options):
        return self.run(*flags, "--", "python3", "-c", code, **options)

    def probe(self, name, *arguments, flags=()):
        """Gives the finished process, with the run's report as `report`."""
        return self.reported("--ro", self.programs, *flags, "--", self.programs / name,
                             *map(str, arguments))

    def reported(self, *arguments, **options):
        file = self.top / "report.json"
        finished = self.run("--report", file, *arguments, **options)
        finished.report = json.loads(file.read_text() or "null")
        return finished

    def ctl(self, *arguments, **options):
        return self.host(self.programs / "sandbox-ctl", *arguments, **options)

    def listed(self, *arguments):
        return json.loads(ok(self.ctl(*arguments, "--json")))

    def create(self, *arguments):
        return ok(self.ctl("create", *arguments)).strip()

    def inside(self, workspace, script, *flags):
        return ok(self.sh(script, "--workspace", workspace, *flags))

    def changes(self, workspace, *paths):
        """Maps each listed path to its status, with its marks."""
        listed = json.loads(ok(self.ctl("diff", workspace, "--json", *paths)))["changes"]
        return {change["path"]: " ".join(
            [change["status"], *(mark for mark in ("protected", "conflict") if change.get(mark))])
            for change in listed}

    def conflicts(self, workspace):
        return [path for path, marks in self.changes(workspace).items() if "conflict" in marks]

    def workspaces(self):
        listed = json.loads(ok(self.ctl("list", "--json")))["workspaces"]
        return {workspace["workspace_id"]: workspace for workspace in listed}

    def make_repository(self, folder="."):
        self.write(self.home / ".gitconfig", "[user]\nname = Tess\nemail = t@example.invalid\n")
        self.host_sh("git init -q -b main . && git add -A && git commit -qm one --allow-empty",
                     cwd=self.mkdir(folder))

    def status(self):
        return json.loads(ok(self.ctl("status", "--json")))

    def daemon_pid(self):
        return self.status()["system_info"]["pid"]

    def kill_daemon(self):
        kill_and_wait(self.daemon_pid())

    def feign_power_cut(self):
        """Nothing is lost, but the next daemon takes it that anything may be."""
        self.kill_daemon()
        mark = self.state / "unsynced"
        before = mark.stat()
        mark.write_text("the id of an earlier boot")
        os.utime(mark, ns=(before.st_atime_ns, before.st_mtime_ns))

    def policy(self, name="policy.json", **sections):
        return self.write(self.top / name, json.dumps(sections))

    def with_mounts(self, mounts, script, patience=PATIENCE):
        """Runs `script` as this account, in a new mount namespace that `mounts` has set up."""
        if os.geteuid() != 0:
            pytest.skip("start tools/dev test as root: this case makes mounts")
        become = f"setpriv --reuid {self.uid} --regid {self.gid} --clear-groups"
        return subprocess.run(
            [shutil.which("unshare"), "--mount", "--propagation", "private", "sh", "-ec",
             f'{mounts}; exec {become} sh -c "$0"', f"trap 'sandbox-ctl stop' EXIT; {script}"],
            env=self.env | {"PATH": f"{self.programs}:{self.env['PATH']}"}, cwd=self.project,
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=patience)


def ok(finished):
    """The output of a process that must have succeeded."""
    assert finished.returncode == 0, (finished.returncode, finished.stdout, finished.stderr)
    return finished.stdout


def refused(finished, *phrases):
    """Checks for a failure of the tool's own, in one line that has all the phrases."""
    assert finished.returncode == 125, (finished.returncode, finished.stdout, finished.stderr)
    assert finished.stderr.count("\n") == 1, finished.stderr
    for phrase in phrases:
        assert phrase in finished.stderr
