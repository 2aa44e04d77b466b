#!/usr/bin/env python3
"""Checks the direction of dependencies, and the size of folders. docs/architecture.md says why."""

import ast
import graphlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

MOST_FILES_IN_A_FOLDER = 40
MOST_LINES_IN_THE_DAEMON = 2999

# What each layer may include besides itself. It may also include all that those layers may.
USES: dict[str, list[str]] = {
    "base": [],
    "compression": ["base"],
    "model": ["base"],
    "seccomp": ["base"],
    "git": ["base"],
    "oci": ["base"],
    "policy": ["seccomp"],
    "host": ["git", "model", "policy"],
    "ipc": ["model", "policy"],
    "client": ["ipc"],
    "cli": ["client", "host"],
    "registry": ["host", "ipc", "oci"],
    "store": ["model", "policy"],
    "telemetry": ["ipc"],
    "threads": ["telemetry"],
    "limits": ["policy"],
    "egress/setup": ["ipc"],
    "init": ["egress/setup"],
    "view": ["egress/setup", "host"],
    "spawn": ["view"],
    "egress": ["compression", "spawn", "threads"],
    "sandbox": ["egress", "limits"],
    "workspace": ["oci", "sandbox", "store"],
    "daemon": ["workspace"],
    "mcp/http": ["base"],
    "mcp/protocol": ["mcp/http"],
    "mcp/python": ["ipc"],
    "mcp/analysis": ["client", "git"],
    "mcp/plans": ["client", "store"],
    "mcp/tools": ["mcp/analysis", "mcp/plans", "mcp/protocol", "mcp/python"],
    "mcp/e2b/files": ["compression"],
    "mcp/e2b": ["mcp/e2b/files", "mcp/tools"],
    "mcp/cluster": ["mcp/e2b"],
    "mcp/server": ["cli", "mcp/cluster"],
    "tools": ["cli", "mcp/tools", "registry", "view"],
}


def layer_of(header: str) -> str | None:
    """Takes a path as an #include spells it."""
    layers = [name for name in USES if header.startswith(name + "/")]
    return max(layers, key=len) if layers else None


def allowed_for(layer: str) -> set[str]:
    return {layer}.union(*(allowed_for(used) for used in USES[layer]))


def sources_in(top: Path, *folders: str) -> list[Path]:
    return sorted(
        path.relative_to(top) for folder in folders for path in (top / folder).rglob("*")
        if path.suffix in (".cpp", ".h", ".py") and "node_modules" not in path.parts)


def wrong_includes(top: Path) -> Iterator[str]:
    for path in sources_in(top, "runtime", "mcp", "tools"):
        # The examples include the installed headers.
        if path.suffix == ".py" or "examples" in path.parts:
            continue
        layer = layer_of(str(path).removeprefix("runtime/"))
        if layer is None:
            yield f"{path} is in no layer; add its folder to USES in tools/check_layers.py"
            continue
        for header in re.findall(r'^\s*#\s*include\s*"(.*)"', (top / path).read_text(), re.M):
            is_generated = header.endswith("_stamp.h")
            if not is_generated and (".." in header or layer_of(header) not in allowed_for(layer)):
                yield f"{path} includes {header}, which is not below {layer}"


def imported_modules(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.level > 0:
            yield from [node.module] if node.module else (alias.name for alias in node.names)


def kernel_cycles(top: Path) -> Iterator[str]:
    graph = {path.stem: set(imported_modules(path.read_text()))
             for path in (top / "rootfs/kernel").glob("*.py")}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "the Python kernel's modules import each other: " + " <- ".join(error.args[1])


def oversized(top: Path) -> Iterator[str]:
    sources = sources_in(top, "runtime", "mcp", "tools", "rootfs", "bench", "tests")
    for folder, count in Counter(path.parent for path in sources).items():
        if count > MOST_FILES_IN_A_FOLDER:
            yield f"{folder} has {count} source files, over {MOST_FILES_IN_A_FOLDER}; split it"
    lines = sum((top / path).read_text().count("\n") for path in sources_in(top, "runtime/daemon"))
    if lines > MOST_LINES_IN_THE_DAEMON:
        yield f"runtime/daemon has {lines} lines, over {MOST_LINES_IN_THE_DAEMON}; move work out"


def main() -> int:
    top = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    problems = [*wrong_includes(top), *kernel_cycles(top), *oversized(top)]
    for problem in problems:
        print(f"check_layers: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
