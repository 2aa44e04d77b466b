"""What the Python benchmarks share: a private daemon, and clients of it."""

import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Action = Callable[[], object]
PATIENCE = 120


def require(condition: object, fault: object) -> None:
    if not condition:
        sys.exit(f"FAILED: {fault}")


def milliseconds(action: Action) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def median_and_p99(samples: list[float]) -> str:
    p99 = sorted(samples)[len(samples) * 99 // 100]
    return f"median {statistics.median(samples):.1f} ms, p99 {p99:.1f} ms"


def eventually(condition: Action, fault: Action) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            require(False, fault())
        time.sleep(0.01)


class Scene:
    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs = programs
        self.folder = folder
        self.project = folder / "project"
        self.project.mkdir()
        self.state = folder / "home/state"
        os.environ["SANDBOX_HOME"] = str(self.state.parent)
        # The host's cgroups are not a benchmark's to use.
        self.configure(cgroup="off")

    def start(self, program: str, *arguments: object) -> subprocess.Popen[bytes]:
        return subprocess.Popen([self.programs / program, *map(str, arguments)], cwd=self.project,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE)

    def attempt(self, program: str, *arguments: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.programs / program, *map(str, arguments)], cwd=self.project,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              timeout=PATIENCE)

    def run(self, program: str, *arguments: object) -> str:
        finished = self.attempt(program, *arguments)
        require(finished.returncode == 0, finished)
        return finished.stdout

    def ctl(self, *arguments: object) -> str:
        return self.run("sandbox-ctl", *arguments).strip()

    def configure(self, **settings: object) -> None:
        for key, value in settings.items():
            self.ctl("config", "set", key, value)

    def daemon(self) -> int:
        self.ctl("list")
        return int(json.loads(self.ctl("status", "--json"))["system_info"]["pid"])


@contextlib.contextmanager
def new_scene(programs: Path) -> Iterator[Scene]:
    with tempfile.TemporaryDirectory(prefix="sandboxd-bench-", dir="/var/tmp") as folder:
        scene = Scene(programs, Path(folder))
        try:
            yield scene
        finally:
            scene.ctl("stop")


class McpClient(contextlib.AbstractContextManager["McpClient"]):
    def __init__(self, scene: Scene, *options: object) -> None:
        self.server = scene.start("sandbox-mcp", *options)
        self.ids = itertools.count()
        self.request("initialize", {"protocolVersion": "2025-11-25"})

    def __exit__(self, *_: object) -> None:
        self.server.kill()
        with contextlib.suppress(BrokenPipeError), self.server:
            pass

    def send(self, method: str, params: object) -> None:
        assert self.server.stdin
        message = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        self.server.stdin.write(json.dumps(message).encode() + b"\n")
        self.server.stdin.flush()

    def request(self, method: str, params: object) -> Any:
        assert self.server.stdout
        self.send(method, params)
        line = self.server.stdout.readline()
        if not line.endswith(b"\n"):
            raise BrokenPipeError("the server has ended")
        return json.loads(line)["result"]

    def attempt(self, tool: str, **arguments: object) -> Any:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        return result["structuredContent"]

    def call(self, tool: str, **arguments: object) -> Any:
        result = self.attempt(tool, **arguments)
        require(result["success"], result)
        return result

    def sh(self, command: str, **arguments: object) -> str:
        return str(self.call("shell_execute", command=command, **arguments)["stdout"])
