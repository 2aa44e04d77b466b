#!/usr/bin/env python3
"""What the supervisor costs while nothing runs, and how far a workload gets past a limit.

Usage: compare_limits.py FOLDER_OF_PROGRAMS [NAME...]
"""

import json
import statistics
import sys
import time
from pathlib import Path

from processes import cpu_seconds, descendants
from results import print_figure
from scene import McpClient, Scene, new_scene, require

# Each stops by itself at 1G, and prints how many megabytes it has.
WRITER = """
import os, sys
for number in range(int(sys.argv[1])):
    os.makedirs(f"small/{number // 30}", exist_ok=True)
    open(f"small/{number // 30}/{number}", "w").close()
block = bytes(1 << 20)
for size in range(0, 1024, 32):
    file = os.open(f"large{size}", os.O_WRONLY | os.O_CREAT)
    if sys.argv[2] == "fallocate":
        os.posix_fallocate(file, 0, 32 << 20)
        print(size + 32, flush=True)
    for more in range(32 * (sys.argv[2] == "write")):
        os.write(file, block)
        print(size + more + 1, flush=True)
"""
HOG = """
import time
def hog(file, delay):
    time.sleep(delay)
    held = []
    for size in range(4, 1025, 4):
        held.append(b"x" * (4 << 20))
        print(size, file=file, flush=True)
"""
ROUNDS = 9


def print_reach(measure: str, sizes: list[int], limit: int, target: float | None) -> None:
    print_figure(f"{measure}, median", statistics.median(sizes) / limit, "times the limit")
    print_figure(f"{measure}, worst of {len(sizes)}", max(sizes) / limit, "times the limit", target)


def reach(scene: Scene, *arguments: object) -> int:
    finished = scene.attempt("sandbox-run", "--discard", *arguments)
    require("killed: out of" in finished.stderr, finished.stderr)
    return int(finished.stdout.split()[-1])


def overshoot(scene: Scene) -> None:
    for files, how in (0, "write"), (20_000, "write"), (0, "fallocate"):
        # An empty file counts as 512 bytes, and a folder as 4K.
        small = (files * 512 + files // 30 * 4096) >> 20
        sizes = [small + reach(scene, "--disk", "100M", "/usr/bin/python3", "-c", WRITER, files,
                               how) for _ in range(ROUNDS)]
        print_reach(f"--disk 100M by {how}, after {files} files", sizes, 100,
                    1.5 if how == "write" else None)
    sizes = [reach(scene, "--memory", "256M", "/usr/bin/python3", "-c", HOG + "hog(None, 0)")
             for _ in range(ROUNDS)]
    print_reach("--memory 256M", sizes, 256, None)

    sizes = []
    with McpClient(scene, "--memory", "256M", "--python", "/usr/bin/python3") as client:
        for _ in range(ROUNDS):
            client.call("execute", code=HOG + "import threading\n"
                        "threading.Thread(target=hog, args=(open('size', 'w'), 1)).start()")
            time.sleep(2.5)
            sizes.append(int(client.sh("tail -n 1 size")))
    print_reach("The same, by a thread that wakes in an idle kernel", sizes, 256, None)


def idle(scene: Scene) -> None:
    seconds = 20
    scene.configure(max_live_workspaces=64)
    daemon = scene.daemon()
    with McpClient(scene, "--python", "/usr/bin/python3") as client:
        for _ in range(60):
            made = client.call("create_sandbox_workspace", live=True)
            client.call("execute", code="x = 1", workspace_id=made["workspace_id"])
        time.sleep(10)
        everyone = [daemon, *descendants(daemon)]
        before = sum(map(cpu_seconds, everyone))
        time.sleep(seconds)
        used = sum(map(cpu_seconds, everyone)) - before
        workspaces = json.loads(scene.ctl("list", "--json"))["workspaces"]
        require(sum(workspace["running"] for workspace in workspaces) == 60, workspaces)
    print_figure("60 idle kernels, with the daemon", used / seconds * 100, "% of a core", 2)


if __name__ == "__main__":
    print()
    for part in overshoot, idle:
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            with new_scene(Path(sys.argv[1]).resolve()) as private:
                part(private)
