#!/usr/bin/env python3
"""What a sandbox adds to a real build, and what an idle one and a new server take.

Usage: compare_overhead.py FOLDER_OF_PROGRAMS
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from processes import descendants, figure
from results import print_figure
from scene import McpClient, Scene, milliseconds, new_scene, require

BUILD = ("cmake -S . -B out -DBUILD_GMOCK=OFF -Dgtest_build_samples=ON >/dev/null"
         " && make -s -j2 -C out gtest_main sample1_unittest sample2_unittest >/dev/null")


def server_start(scene: Scene) -> None:
    times, sizes = [], []
    for _ in range(30):
        start = time.perf_counter()
        with McpClient(scene) as client:
            require(client.request("tools/list", {})["tools"], "there are no tools")
            times.append((time.perf_counter() - start) * 1000)
            front = client.server.pid
            sizes.append(figure(front, "VmHWM") + sum(figure(pid, "Pss", "smaps_rollup")
                                                      for pid in descendants(front)))
    print_figure("sandbox-mcp, from its start to the tool list", statistics.median(times), "ms", 15)
    print_figure("Its peak resident memory, with the launcher's share", max(sizes) / 1024, "MB", 15)


def idle_sandbox(scene: Scene) -> None:
    count = 50
    daemon = scene.daemon()

    def add_sandbox_and_weigh(more: int) -> int:
        for _ in range(more):
            made = client.call("create_sandbox_workspace", live=True)
            client.sh("true", workspace_id=made["workspace_id"])
        time.sleep(0.5)
        return sum(figure(pid, "Pss", "smaps_rollup") for pid in [daemon, *descendants(daemon)])
    with McpClient(scene) as client:
        before = add_sandbox_and_weigh(1)
        each = (add_sandbox_and_weigh(count) - before) / count
    print_figure("An idle sandbox's proportional memory, with the daemon's", each / 1024, "MB", 1)


def real_build(scene: Scene) -> None:
    shutil.copytree("/usr/src/googletest", scene.project, dirs_exist_ok=True)
    inside, outside = [], []
    for _ in range(3):
        inside.append(milliseconds(
            lambda: scene.run("sandbox-run", "--discard", "sh", "-c", BUILD)))
        outside.append(milliseconds(lambda: subprocess.run(BUILD, shell=True, cwd=scene.project,
                                                           check=True)))
        shutil.rmtree(scene.project / "out")
    peer = statistics.median(outside)
    print_figure(f"Building GoogleTest inside, against {peer / 1000:.1f} s outside",
                 statistics.median(inside) / peer, "x", 1.05)


if __name__ == "__main__":
    print()
    with new_scene(Path(sys.argv[1]).resolve()) as private:
        server_start(private)
        if os.geteuid() == 0:
            idle_sandbox(private)
            private.ctl("stop")
        else:
            print("An idle sandbox is not weighed, since only root can read its init's memory map")
        real_build(private)
