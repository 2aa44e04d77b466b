#!/usr/bin/env python3
"""Cells over MCP, against ipykernel through jupyter_client, with one interpreter for both.

Usage: compare_python.py FOLDER_OF_PROGRAMS
"""

import contextlib
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from results import print_ratio
from scene import Action, McpClient, Scene, milliseconds, new_scene

numbers = itertools.count()


def small_cell() -> str:
    """A new one each time, so that no cache helps."""
    return f"x = {next(numbers)}; x + 1"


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


def take_turns(*actions: Action) -> list[list[float]]:
    samples: list[list[float]] = [[] for _ in actions]
    for _ in range(10):
        for action, times in zip(actions, samples):
            times += [milliseconds(action) for _ in range(100)]
            time.sleep(0.1)
    return samples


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
    print_ratio("A new workspace and its first cell", ours, "ipykernel's start", peer, 0.10)


def compare(scene: Scene) -> None:
    for number in range(30_000):
        (scene.folder / f"large/{number // 30}").mkdir(parents=True, exist_ok=True)
        (scene.folder / f"large/{number // 30}/{number}.py").write_text("pass\n")
    os.sync()
    os.environ.update(IPYTHONDIR=f"{scene.folder}/ipython", PYDEVD_DISABLE_FILE_VALIDATION="1")
    print()
    with (McpClient(scene, "--python", sys.executable) as empty,
          McpClient(scene, "--python", sys.executable, "--root", scene.folder / "large") as large):
        compare_starts(empty)
        with jupyter_kernel() as kernel:
            ours, in_large, peer = take_turns(lambda: empty.call("execute", code=small_cell()),
                                              lambda: large.call("execute", code=small_cell()),
                                              lambda: jupyter_cell(kernel))
    print_ratio("A small cell's round trip", ours, "ipykernel", peer, 0.10)
    print_ratio("The same with 30,000 files", in_large, "an empty project", ours, 1.10)


if __name__ == "__main__":
    with new_scene(Path(sys.argv[1]).resolve()) as private:
        compare(private)
