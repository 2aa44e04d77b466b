#!/usr/bin/env python3
"""Cells over MCP, against ipykernel through jupyter_client, with one interpreter for both.

Usage: compare_python.py FOLDER_OF_PROGRAMS
"""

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
from importlib import import_module
from pathlib import Path
from typing import Any

Action = Callable[[], object]
numbers = itertools.count()


def small_cell() -> str:
    """A new one each time, so that no cache helps."""
    return f"x = {next(numbers)}; x + 1"


class McpClient:
    def __init__(self, programs: Path, root: Path) -> None:
        self.server = subprocess.Popen(
            [programs / "sandbox-mcp", "--root", root, "--python", sys.executable],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.request("initialize", {"protocolVersion": "2025-11-25"})

    def request(self, method: str, params: object) -> Any:
        assert self.server.stdin and self.server.stdout
        message = {"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params}
        self.server.stdin.write(json.dumps(message).encode() + b"\n")
        self.server.stdin.flush()
        return json.loads(self.server.stdout.readline())["result"]

    def call(self, tool: str, **arguments: object) -> Any:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        if result["isError"]:
            sys.exit(f"{tool} failed: {result}")
        return result["structuredContent"]

    def cell(self) -> None:
        self.call("execute", code=small_cell())


@contextlib.contextmanager
def jupyter_kernel() -> Iterator[Any]:
    manager, client = import_module("jupyter_client.manager").start_new_kernel(
        stderr=subprocess.DEVNULL)
    try:
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def jupyter_cell(client: Any) -> None:
    reply = client.execute_interactive(small_cell(), output_hook=lambda _: None)
    if reply["content"]["status"] != "ok":
        sys.exit(f"ipykernel failed: {reply}")


def milliseconds(action: Action) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def take_turns(*actions: Action) -> list[list[float]]:
    samples: list[list[float]] = [[] for _ in actions]
    for _ in range(10):
        for action, times in zip(actions, samples):
            times += [milliseconds(action) for _ in range(100)]
            time.sleep(0.1)
    return samples


def print_ratio(measure: str, ours: list[float], peer: list[float], target: float) -> None:
    ratio = statistics.median(ours) / statistics.median(peer)
    print(f"{measure:48}{statistics.median(ours):8.3f} ms{statistics.median(peer):10.3f} ms"
          f"{ratio:8.3f}{target:8.2f} {'met' if ratio <= target else 'MISSED'}")


def compare_starts(client: McpClient) -> None:
    ours, peer = [], []
    for number in range(7):
        start = time.perf_counter()
        client.call("create_sandbox_workspace", workspace_id=f"w{number}", live=True)
        client.call("execute", code=small_cell(), workspace_id=f"w{number}")
        ours.append((time.perf_counter() - start) * 1000)
        client.call("cleanup_workspace", workspace_id=f"w{number}")
        start = time.perf_counter()
        with jupyter_kernel():
            peer.append((time.perf_counter() - start) * 1000)
    print_ratio("A new workspace and its first cell", ours, peer, 0.10)


def compare(programs: Path, folder: Path) -> None:
    for number in range(30_000):
        (folder / f"large/{number // 30}").mkdir(parents=True, exist_ok=True)
        (folder / f"large/{number // 30}/{number}.py").write_text("pass\n")
    (folder / "empty").mkdir()
    os.sync()
    empty, large = McpClient(programs, folder / "empty"), McpClient(programs, folder / "large")
    print(f"\n{'Against ipykernel':48}{'ours':>11}{'peer':>13}{'ratio':>8}{'target':>8}")
    with empty.server, large.server:
        compare_starts(empty)
        with jupyter_kernel() as kernel:
            ours, in_large, peer = take_turns(empty.cell, large.cell, lambda: jupyter_cell(kernel))
    print_ratio("A small cell's round trip", ours, peer, 0.10)
    print_ratio("The same with 30,000 files, against with none", in_large, ours, 1.10)


def main(programs: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="sandboxd-bench-", dir="/var/tmp") as folder:
        os.environ.update(SANDBOX_HOME=f"{folder}/home", IPYTHONDIR=f"{folder}/ipython",
                          PYDEVD_DISABLE_FILE_VALIDATION="1")
        subprocess.run([programs / "sandbox-ctl", "config", "set", "cgroup", "off"], check=True)
        try:
            compare(programs, Path(folder))
        finally:
            subprocess.run([programs / "sandbox-ctl", "stop"], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
