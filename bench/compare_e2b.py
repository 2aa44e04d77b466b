#!/usr/bin/env python3
"""Creates a sandbox, runs one command and kills it, through E2B's SDK. Then 200 do so at once.

Usage: NEW_NODE=PATH compare_e2b.py FOLDER_OF_PROGRAMS
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from results import print_figure, print_ratio
from scene import PATIENCE, Scene, milliseconds, new_scene, require

BLOCKS = 6
AT_ONCE = 200
BUBBLEWRAP = "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp true".split()
DRIVER = Path(__file__).resolve().parents[1] / "tests/e2b/run.js"


def bubblewrap_times() -> list[float]:
    times = []
    for _ in range(30):
        time.sleep(0.05)
        times.append(milliseconds(lambda: subprocess.run(BUBBLEWRAP, check=True)))
    return times


def measure(scene: Scene) -> None:
    scene.configure(max_live_workspaces=AT_ONCE)
    key = scene.ctl("key", "add", "bench", "--role", "developer", "--e2b", "--rate", 100_000,
                    "--workspaces", AT_ONCE, "--memory", f"{2 * AT_ONCE}G")
    server = scene.start("sandbox-mcp", "--http", 0, "--e2b")
    assert server.stderr
    base = json.loads(server.stderr.readline())["url"].removesuffix("/mcp")
    threading.Thread(target=server.stderr.read, daemon=True).start()

    def scenario(name: str, count: int) -> Any:
        finished = subprocess.run(
            [os.environ["NEW_NODE"], str(DRIVER), "sandboxes", name, str(count)],
            env={"SDK": "current", "E2B_API_URL": base, "E2B_SANDBOX_URL": base,
                 "E2B_API_KEY": key, "E2B_ENVD_RPC_CONNECTIONS": str(2 * AT_ONCE)},
            capture_output=True, text=True, timeout=PATIENCE)
        require(finished.returncode == 0, finished.stderr)
        return json.loads(finished.stdout)

    try:
        steps: list[list[float]] = []
        peer: list[float] = []
        for _ in range(BLOCKS):
            steps += scenario("timedRounds", 30)
            peer += bubblewrap_times()
        print_ratio("E2B: create, one command and kill", [sum(row) for row in steps], "bubblewrap",
                    peer, 3)
        for place, name in enumerate(("create", "the command", "kill")):
            print_ratio(f"E2B: of that, {name}", [row[place] for row in steps], "bubblewrap", peer)
        print_figure(f"E2B: {AT_ONCE} at once, all of which succeed",
                     milliseconds(lambda: scenario("manyAtOnce", AT_ONCE)) / 1000, "s")
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    with new_scene(Path(sys.argv[1]).resolve()) as private:
        measure(private)
