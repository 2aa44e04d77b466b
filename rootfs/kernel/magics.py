"""The lines that start with % or !, in a cell and at a console."""

from __future__ import annotations

import linecache
import os
import re
import shlex
import subprocess

from . import artifact_tools, inspection, manim_render, sessions
from .artifact_store import Store, described
from .call import TYPE_CHECKING, Refusal
from .compiler import CELL_FILES

if TYPE_CHECKING:
    from .call import Record
    from .server import Server


def _artifacts(server: Server, words: list[str], _: str | None) -> None:
    with Store(server.retention) as store:
        for entry in map(described, store.artifacts):
            if not words or entry["category"] in words:
                print("{artifact_id}  {category:9} {size:>10}  v{version}  {path}".format(**entry))
    print(artifact_tools.report(server, server.call)["summary"])


def _source_of(server: Server, name: str) -> str:
    if name.endswith(".py"):
        with open(name, encoding="utf-8") as file:
            return file.read()
    for filename in reversed(list(linecache.cache)):
        is_cell = filename.startswith((CELL_FILES, "<ipython-input"))
        source = "".join(linecache.getlines(filename)) if is_cell else ""
        if re.search(rf"^class {re.escape(name)}\b", source, re.MULTILINE):
            return re.sub(r"^(%manim|get_ipython).*", "", source, flags=re.MULTILINE)
    raise Refusal("NotFoundError", f"no recent cell defines a class {name}",
                  "write %manim [QUALITY] SCENE or FILE.py, or start a cell with %%manim")


def _manim(server: Server, words: list[str], body: str | None) -> None:
    qualities = [word for word in words if word.removesuffix("_quality") in manim_render.QUALITIES]
    names = [word for word in words if word not in qualities]
    if body is None and not names:
        animations = manim_render.list_animations(server, server.call)["animations"]
        for animation in animations:
            print("{animation_id}  {quality}  {video_path}".format(**animation))
        print(f"{len(animations)} animations; render one with %manim [QUALITY] SCENE or FILE.py")
        return
    scene = "" if not names or names[-1].endswith(".py") else names[-1]
    result = manim_render.render(server, _source_of(server, names[0]) if body is None else body,
                                 qualities[0] if qualities else "", scene)
    if error := result.get("error"):
        print(error.get("traceback", ""), end="")
        raise Refusal(error["type"], error["message"], error["hint"])
    for artifact in result["artifacts"]:
        print(artifact["path"])


def _print_summary(done: str, summary: Record) -> None:
    print(f"{done} '{summary['name']}': {', '.join(summary[done]) or 'no variables'}")
    for name, reason in summary["skipped_reasons"].items():
        print(f"skipped {name}: {reason}")


def _save_session(server: Server, words: list[str], _: str | None) -> None:
    _print_summary("saved", sessions.save(server.interpreter, " ".join(words) or sessions.DEFAULT))


def _load_session(server: Server, words: list[str], _: str | None) -> None:
    _print_summary("loaded", sessions.load(server.interpreter, " ".join(words) or sessions.DEFAULT))


def _clear_cache(server: Server, words: list[str], _: str | None) -> None:
    print(f"cleared {server.interpreter.compiler.clear('important_only' in words)} cached cells")


def _env_info(server: Server, _: list[str], __: str | None) -> None:
    for name, value in inspection.execution_info(server, server.call).items():
        if name != "variable_values":
            print(f"{name}: {value}")


MAGICS = {"artifacts": _artifacts, "manim": _manim, "save_session": _save_session,
          "load_session": _load_session, "clear_cache": _clear_cache, "env_info": _env_info}


def run_magic(server: Server, line: str, body: str | None = None) -> None:
    if line.startswith("!"):
        subprocess.run([os.environ.get("SHELL", "/bin/sh"), "-c", line[1:]])
        return
    name, *words = shlex.split(line.lstrip("%"), comments=True) or [""]
    # Notebooks begin with it, and figures come back without it.
    if name == "matplotlib":
        return
    if name not in MAGICS or (body is not None and name != "manim"):
        raise Refusal("InvalidArgumentError", f"there is no magic {line.split()[0]}",
                      f"the magics are {', '.join(f'%{known}' for known in MAGICS)} and %%manim")
    MAGICS[name](server, words, body)
