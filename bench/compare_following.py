#!/usr/bin/env python3
"""How soon a running program hears of the host's edits, and what parallel tasks save.

Usage: compare_following.py FOLDER_OF_PROGRAMS
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from results import print_figure, print_ratio
from scene import McpClient, Scene, milliseconds, new_scene, require

EDITS = 50
# For each line "PATH TEXT", it waits for an event after which the file has that text. "-" stands
# for no file.
WATCHER = r"""
import ctypes, os, sys
libc = ctypes.CDLL(None)
instance = libc.inotify_init()
for folder, _, _ in os.walk("."):
    libc.inotify_add_watch(instance, folder.encode(), 0x3ca)
def read(path):
    try:
        return open(path).read()
    except FileNotFoundError:
        return "-"
for line in sys.stdin:
    path, text = line.split()
    read(path)
    print("waiting", flush=True)
    while os.read(instance, 1 << 16) and read(path) != text:
        pass
    print("seen", flush=True)
"""


def following(scene: Scene, folders: int) -> None:
    for number in range(folders):
        (scene.project / f"{number // 100}/{number % 100}").mkdir(parents=True, exist_ok=True)
    last = f"{(folders - 1) // 100}/{(folders - 1) % 100}"
    draft = scene.folder / "draft"

    def save(path: str, text: str) -> None:
        draft.write_text(text)
        draft.replace(scene.project / path)

    with scene.start("sandbox-run", "python3", "-c", WATCHER) as program:
        def heard(path: str, text: str, edit: Callable[[], object]) -> float:
            assert program.stdin and program.stdout
            os.write(program.stdin.fileno(), f"{path} {text}\n".encode())
            require(program.stdout.readline() == b"waiting\n", "the watcher has ended")
            # A person's edits come one at a time.
            time.sleep(0.1)
            start = time.perf_counter()
            edit()
            require(program.stdout.readline() == b"seen\n", "the watcher has ended")
            return (time.perf_counter() - start) * 1000

        one, other = f"{last}/one", f"{last}/other"
        samples = []
        for _ in range(EDITS):
            samples += [
                heard(one, "new", lambda: (scene.project / one).write_text("new")),
                heard(one, "saved", lambda: save(one, "saved")),
                heard(other, "saved", lambda: (scene.project / one).rename(scene.project / other)),
                heard(other, "-", (scene.project / other).unlink)]
    print_figure(f"An edit reaches a watcher of {folders} folders, median",
                 statistics.median(samples), "ms")
    print_figure("The longest of those", max(samples), "ms", 200)


def plan_time(client: McpClient, parallel: int) -> float:
    tasks = [{"command": f"sleep 2; date +%N >task{number}"} for number in range(4)]
    plan = client.call("create_task_plan", tasks=tasks)["plan_id"]
    return milliseconds(lambda: client.call("execute_task_plan", plan_id=plan, parallel=parallel))


def parallel_tasks(scene: Scene) -> None:
    with McpClient(scene) as client:
        pairs = [(plan_time(client, 4), plan_time(client, 1)) for _ in range(3)]
    print_ratio("Four 2 s tasks with parallel 4", [pair[0] for pair in pairs], "the same in turn",
                [pair[1] for pair in pairs], 0.5)


if __name__ == "__main__":
    programs = Path(sys.argv[1]).resolve()
    for size in 100, 10_000:
        with new_scene(programs) as private:
            following(private, size)
    with new_scene(programs) as private:
        parallel_tasks(private)
