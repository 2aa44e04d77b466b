#!/usr/bin/env python3
"""A day's work on two real projects: bare, under two peers, and with us.

Usage: compare_work.py FOLDER_OF_PROGRAMS [ROUNDS [npm|C]]

It runs in a network namespace that has only loopback. sandbox-runtime needs Node.js 22, which
$NEW_NODE may name.
"""

import functools
import io
import itertools
import json
import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from registry import Registry
from results import print_ratio
from scene import Scene, milliseconds, new_scene, require

PACKAGES = Path(__file__).resolve().parent / "npm"
SHORT_COMMANDS = 200
COMMIT = "git add -A; git -c user.name=B -c user.email=b@example.invalid commit -qm all"


class Work(NamedTuple):
    name: str
    prepare: Callable[[Path], object]
    # `$REGISTRY` is the registry's URL.
    steps: list[str]
    sources: str


def prepare_qs(project: Path) -> None:
    shutil.copytree(PACKAGES / "node_modules/qs", project, dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("node_modules", "dist"))
    manifest = json.loads((project / "package.json").read_text())
    ours = json.loads((PACKAGES / "package.json").read_text())
    (project / "package.json").write_text(json.dumps(
        manifest | {"scripts": {}, "devDependencies": ours["devDependencies"]}))
    (project / ".gitignore").write_text("node_modules\ndist\n")


@functools.cache
def binutils_part(*names: str) -> bytes:
    archive = io.BytesIO()
    with (tarfile.open(next(Path("/usr/src/binutils").glob("*.tar.xz"))) as whole,
          tarfile.open(fileobj=archive, mode="w") as part):
        for entry in whole:
            entry.name = entry.name.partition("/")[2]
            if entry.isfile() and entry.name.split("/")[0] in names:
                part.addfile(entry, whole.extractfile(entry))
    return archive.getvalue()


def prepare_libiberty(project: Path) -> None:
    sources = binutils_part("libiberty", "config.guess", "config.sub", "install-sh", "config",
                            "mkinstalldirs", "move-if-change", "config-ml.in")
    subprocess.run(["tar", "x", "--no-same-owner"], input=sources, cwd=project, check=True)
    (project / ".gitignore").write_text("/out\n/include\n")


WORKS = [
    Work("npm", prepare_qs, [
        "npm install --registry $REGISTRY --cache /tmp/npm$$ --no-audit --no-fund --ignore-scripts"
        " --no-update-notifier; rm -r /tmp/npm$$",
        "mkdir dist; node_modules/.bin/browserify --standalone Qs lib/index.js >dist/qs.js",
        "node_modules/.bin/tape 'test/**/*.js'", "git status",
        "node_modules/.bin/prettier --write lib test"], "lib/*.js"),
    Work("C", prepare_libiberty, [
        "curl -sSf $REGISTRY/include.tar | tar x --no-same-owner",
        "mkdir out; cd out; ../libiberty/configure; make -j2", "make -C out check", "git status",
        "clang-format-22 -i libiberty/[a-h]*.c"], "libiberty/x*.c")]


def short_commands(sources: str) -> list[str]:
    kinds = [f"cat {sources}", f"grep -n return {sources}", "ls -l", "git status -s",
             f"wc -l {sources}", "echo note >>NOTES", "git log --oneline", f"head -n 20 {sources}"]
    return list(itertools.islice(itertools.cycle(kinds), SHORT_COMMANDS))


def wrappers(scene: Scene, registry: Registry) -> dict[str, Callable[[Path], list[object]]]:
    """Each sets a project up, and gives the words that come before `sh -c`."""
    def with_us(project: Path) -> list[object]:
        subprocess.run([scene.programs / "sandbox-ctl", "init", "--env", "REGISTRY", "--host-port",
                        str(registry.server_port)], cwd=project, check=True, capture_output=True)
        return [scene.programs / "sandbox-run"]

    def with_runtime(project: Path) -> list[object]:
        settings = scene.folder / "settings.json"
        settings.write_text(json.dumps({
            "network": {"allowedDomains": ["localhost"], "deniedDomains": []},
            "filesystem": {"allowWrite": [str(project), "/tmp"], "denyRead": [], "denyWrite": []}}))
        # Its proxy is the only way to the registry, and its own TMPDIR may not exist.
        return [os.environ.get("NEW_NODE", "node"), PACKAGES / "node_modules/.bin/srt",
                "--settings", settings, "--", "env", "NO_PROXY=", "no_proxy=", "TMPDIR=/tmp"]

    return {"bare": lambda _: [],
            "bubblewrap": lambda project: [
                *"bwrap --unshare-all --share-net --ro-bind / / --proc /proc --dev /dev".split(),
                "--tmpfs", "/tmp", "--bind", project, project],
            "sandbox-runtime": with_runtime, "sandboxd": with_us}


def do_work(work: Work, project: Path, wrapper: list[object]) -> None:
    for script in work.steps + short_commands(work.sources):
        finished = subprocess.run([*map(str, wrapper), "sh", "-ec", script], cwd=project,
                                  stdin=subprocess.DEVNULL, capture_output=True)
        require(finished.returncode == 0, finished)


def compare(scene: Scene, registry: Registry, work: Work, rounds: int) -> None:
    times: dict[str, list[float]] = {}
    for number in range(rounds):
        for name, set_up in wrappers(scene, registry).items():
            # It takes minutes, and is far from the others.
            if name == "sandbox-runtime" and number > 0:
                continue
            project = scene.project / f"{work.name}-{name}-{number}"
            project.mkdir()
            work.prepare(project)
            subprocess.run(["sh", "-ec", "git init -q; " + COMMIT], cwd=project, check=True)
            wrapper = set_up(project)
            os.sync()
            times.setdefault(name, []).append(milliseconds(lambda: do_work(work, project, wrapper)))
    for name in "sandboxd", "bubblewrap", "sandbox-runtime":
        print_ratio(f"A day's work, {work.name} project: {name}", times[name], "bare",
                    times["bare"], 1.15 if name == "sandboxd" else None)


if __name__ == "__main__":
    if not os.environ.get("BENCH_UNSHARED"):
        as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        os.execvpe("unshare", ["unshare", "--net", *as_user, "sh", "-ec",
                               'ip link set lo up; exec setpriv --ambient-caps -all "$@"', "-",
                               sys.executable, *sys.argv], os.environ | {"BENCH_UNSHARED": "1"})
    print()
    served = Registry(PACKAGES, {"/include.tar": binutils_part("include")})
    os.environ["REGISTRY"] = served.url
    with new_scene(Path(sys.argv[1]).resolve()) as private:
        for one in (work for work in WORKS if work.name in (sys.argv[3:] or [work.name])):
            compare(private, served, one, int(sys.argv[2]) if sys.argv[2:] else 5)
