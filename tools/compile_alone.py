#!/usr/bin/env python3
"""Compiles C++ files one at a time, since a unity build hides a missing #include."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
# The examples are compiled against the installed headers, by the package's tests.
PATTERNS = ["*.cpp", "*.h", ":!tests/released", ":!tools/packaging/examples"]


def git(*arguments: str) -> list[str] | None:
    done = subprocess.run(["git", *arguments], cwd=TOP, capture_output=True, text=True)
    return re.findall("[^\0\n]+", done.stdout) if done.returncode == 0 else None


def default_base() -> str:
    """The upstream branch if this one is ahead of it, and otherwise the commit before the last."""
    if git("rev-list", "@{upstream}..HEAD"):
        return "".join(git("merge-base", "HEAD", "@{upstream}") or [])
    return "HEAD~1" if git("rev-parse", "--verify", "HEAD~1") else "HEAD"


def first_include(name: str) -> str:
    found = re.search(r'^#include [<"](.*)[>"]', (TOP / name).read_text(), re.M)
    return found[1] if found else ""


def files_to_check(everything: bool, base: str) -> list[str]:
    new = git("ls-files", "-z", "--others", "--exclude-standard", "--", *PATTERNS)
    listing = ["ls-files"] if everything else ["diff", "--name-only", base]
    known = git(*listing, "-z", "--", *PATTERNS)
    if new is None or known is None:
        sys.exit(f"compile_alone: git cannot list changes since {base}; set LINT_BASE to a commit")
    names = [name for name in known + new if (TOP / name).exists()]
    # A header that a source includes first is checked with that source.
    covered = {first_include(name) for name in names if name.endswith(".cpp")}
    return [name for name in names if name.removeprefix("runtime/") not in covered]


def commands_by_source(build: Path) -> dict[str, list[str]]:
    """Each source's compiler and options, from the unit that includes it."""
    commands = {}
    for unit in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(unit["command"])
        file = build / unit["file"]
        for source in re.findall(r"^#include<(.*)>$", file.read_text(), re.M) or [file]:
            commands[os.path.relpath(build / source, TOP)] = words[:words.index("-MD")]
    return commands


def errors_in(name: str, build: Path, commands: dict[str, list[str]]) -> str:
    # A header gets the options of the source whose path is most like its own.
    nearest = max(commands, key=lambda source: len(os.path.commonprefix([source, name])))
    done = subprocess.run(
        [*commands[nearest], "-fsyntax-only", "-include", TOP / name, "-x", "c++", os.devnull],
        cwd=build, capture_output=True, text=True, errors="replace")
    return f"{name} does not compile alone:\n{done.stderr}" if done.returncode != 0 else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--all", action="store_true", help="not only the files that have changed")
    options = parser.parse_args()
    build = options.build.resolve()
    names = files_to_check(options.all, os.environ.get("LINT_BASE") or default_base())
    commands = commands_by_source(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        errors = list(filter(None, pool.map(lambda name: errors_in(name, build, commands), names)))
    sys.stderr.write("".join(errors))
    print(f"compile_alone: {len(names) - len(errors)} of {len(names)} files compile alone")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
