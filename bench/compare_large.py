#!/usr/bin/env python3
"""What each step costs in a large project, once the workspace has written as many files again.

Usage: compare_large.py FOLDER_OF_PROGRAMS [--files N] [NAME...]
"""

import argparse
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

from processes import figure
from results import print_figure, print_ratio
from scene import Action, McpClient, Scene, milliseconds, new_scene

# Files of 0.1 to 8K, 30 to a folder, two folders deep.
MAKE_TREE = """
import os
for folder in range({files} // 30):
    path = f"{top}/d{{folder % 40}}/d{{folder}}"
    os.makedirs(path, exist_ok=True)
    for file in range(30):
        with open(f"{{path}}/{name}{{file}}", "w") as out:
            out.write(f"{{folder}} line\\n" * (10 + file * 27))
"""
numbers = itertools.count()


def on_host(scene: Scene, script: str) -> None:
    subprocess.run(["sh", "-ec", script], cwd=scene.project, check=True, stdout=subprocess.DEVNULL)


def make_project(scene: Scene, files: int) -> None:
    subprocess.run([sys.executable, "-c", MAKE_TREE.format(files=files, top=".", name="f")],
                   cwd=scene.project, check=True)
    os.sync()


def write_inside(scene: Scene, workspace: str, files: int, top: str) -> None:
    scene.run("sandbox-run", "--workspace", workspace, "/usr/bin/python3", "-c",
              MAKE_TREE.format(files=files, top=top, name="new"))


def take_turns(rounds: int, each: int, *actions: Action) -> list[list[float]]:
    samples: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds):
        for action, times in zip(actions, samples):
            times += [milliseconds(action) for _ in range(each)]
    return samples


def cells(scene: Scene, files: int) -> None:
    with McpClient(scene, "--python", "/usr/bin/python3") as client:
        def cell(workspace: str, code: str) -> Action:
            return lambda: client.call("execute", workspace_id=workspace,
                                       code=code.format(next(numbers)))

        for name in "empty", "new-folder", "among-sources":
            scene.ctl("create", "--live", "--name", name)
        write_inside(scene, "new-folder", files, "out")
        write_inside(scene, "among-sources", files, ".")
        for kind, code in (("A cell", "x = {}"),
                           ("A cell that writes", "open('o', 'w').write('{}')")):
            empty, *full = take_turns(5, 40, *(cell(name, code) for name in
                                               ("empty", "new-folder", "among-sources")))
            for where, times in zip(("in a new folder", "among the sources"), full):
                print_ratio(f"{kind}, after {files} files {where}", times, "an empty workspace",
                            empty, 1.5)
    print_figure("The daemon's peak memory then", figure(scene.daemon(), "VmHWM") / 1024, "MB")


def copies(scene: Scene, files: int) -> None:
    times: dict[str, list[float]] = {}

    def timed(name: str, action: Action) -> None:
        times.setdefault(name, []).append(milliseconds(action))

    with McpClient(scene, "--python", "/usr/bin/python3") as client:
        # Nothing is deleted between rounds: ext4 is slow to allocate inodes near freed ones.
        for number in range(3 if files <= 30_000 else 1):
            workspace = scene.ctl("create", "--live")
            client.call("execute", workspace_id=workspace,
                        code=MAKE_TREE.format(files=files, top="out", name="new"), timeout=600)
            os.sync()
            timed("cp", lambda: on_host(scene, f"cp -a . ../copy{number}"))
            os.sync()
            timed("snapshot", lambda: scene.ctl("snapshot", workspace))
            timed("fork", lambda: scene.ctl("fork", workspace, "--name", f"fork{number}"))
            timed("use", lambda: scene.run("sandbox-run", "--workspace", f"fork{number}", "true"))
            os.sync()
            client.call("execute", workspace_id=workspace, code="open('o', 'w').close()")
            timed("next", lambda: scene.ctl("snapshot", workspace))
    for name, measure, target in (
            ("snapshot", f"A snapshot of {files} new files, with an idle kernel", 0.25),
            ("fork", "A fork after it", 0.05), ("use", "The fork's first command, at once", None),
            ("next", "A next snapshot, after one more file", None)):
        print_ratio(measure, times[name], "cp -a", times["cp"], target)


def after_apply(scene: Scene, files: int) -> None:
    workspace = scene.ctl("init")
    first, usual, applies = [], [], []
    for number in range(3):
        write_inside(scene, workspace, files // 3, f"out{number}")
        usual += take_turns(1, 20, lambda: scene.run("sandbox-run", "true"))[0]
        applies.append(milliseconds(lambda: scene.ctl("apply")))
        first.append(milliseconds(lambda: scene.run("sandbox-run", "true")))
    print_figure(f"An apply of {files // 3} files", sorted(applies)[1], "ms")
    print_ratio("The first command after it", first, "a usual one", usual, 5)


def reads(scene: Scene, files: int) -> None:
    on_host(scene, "git init -q; git add .; git -c gc.auto=0 -c user.name=B"
            " -c user.email=b@example.invalid commit -qm all")
    workspace = scene.ctl("init")
    # git reads the files again for as long as their times are as new as its index.
    time.sleep(2)

    def compare(measure: str, script: str, before: str = ":", target: float | None = 1.25) -> None:
        inside, outside = [], []
        for _ in range(9):
            on_host(scene, before)
            inside.append(milliseconds(lambda: scene.run("sandbox-run", "sh", "-c", script)))
            outside.append(milliseconds(lambda: on_host(scene, script)))
        print_ratio(measure, inside[2:], "the same outside", outside[2:], target)

    # With no lock, git outside leaves its index alone, and so is no edit of the host's.
    status, search = "git --no-optional-locks status -s", "! grep -r needle d*"
    on_host(scene, "git status")
    compare("git status in a lasting workspace", "[ -e .git ] && git status -s >/dev/null")
    compare("grep -r in a lasting workspace", search)
    compare("git status after an edit on the host", status, "echo >>d0/d0/f0", None)
    compare("grep -r after an edit on the host", search, "echo >>d0/d0/f0", None)

    def search_inside() -> list[float]:
        return take_turns(1, 5, lambda: scene.run("sandbox-run", "sh", "-c", search))[0]

    before = search_inside()
    for number in range(200):
        scene.run("sandbox-run", "sh", "-c", f"echo >d{number % 40}/n{number}")
        scene.ctl("snapshot", workspace)
    print_ratio("grep -r after 200 snapshots", search_inside(), "before the first", before, 1.5)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cells, copies, after_apply, reads)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(parts))
    parser.add_argument("--files", type=int, default=30_000)
    options = parser.parse_intermixed_args()
    print()
    for name in options.names or parts:
        with new_scene(options.programs.resolve()) as private:
            make_project(private, options.files)
            parts[name](private, options.files)
