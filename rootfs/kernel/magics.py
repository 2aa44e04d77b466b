"""Runs magics: the lines of a cell or a console that start with % or !."""

from __future__ import annotations

import linecache
import os
import re
import shlex
import subprocess
import time

from . import artifact_tools, inspection, manim_render, sessions
from .artifact_store import Store, describe_artifact
from .call import TYPE_CHECKING, Refusal
from .compiler import CELL_FILE_PREFIX

if TYPE_CHECKING:
    from .call import Record
    from .cells import Interpreter


def _artifacts(interpreter: Interpreter, words: list[str], _: str | None) -> None:
    context = interpreter.context
    with Store(context.retention) as store:
        for entry in map(describe_artifact, store.artifacts):
            if not words or entry["category"] in words:
                print("{artifact_id}  {category:9} {size:>10}  v{version}  {path}".format(**entry))
    print(artifact_tools.report(context, context.call)["summary"])


def _source_of(name: str) -> str:
    if name.endswith(".py"):
        with open(name, encoding="utf-8") as file:
            return file.read()
    for filename in reversed(list(linecache.cache)):
        is_cell = filename.startswith((CELL_FILE_PREFIX, "<ipython-input"))
        source = "".join(linecache.getlines(filename)) if is_cell else ""
        if re.search(rf"^class {re.escape(name)}\b", source, re.MULTILINE):
            return re.sub(r"^(%manim|get_ipython).*", "", source, flags=re.MULTILINE)
    raise Refusal("NotFoundError", f"no recent cell defines a class {name}",
                  "write %manim [QUALITY] SCENE or FILE.py, or start a cell with %%manim")


def _manim(interpreter: Interpreter, words: list[str], body: str | None) -> None:
    context = interpreter.context
    qualities = [word for word in words if word.removesuffix("_quality") in manim_render.QUALITIES]
    names = [word for word in words if word not in qualities]
    if body is None and not names:
        animations = manim_render.list_animations(context, context.call)["animations"]
        for animation in animations:
            print("{animation_id}  {quality}  {video_path}".format(**animation))
        print(f"{len(animations)} animations; render one with %manim [QUALITY] SCENE or FILE.py")
        return
    scene = "" if not names or names[-1].endswith(".py") else names[-1]
    result = manim_render.render(context, _source_of(names[0]) if body is None else body,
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


def _save_session(interpreter: Interpreter, words: list[str], _: str | None) -> None:
    _print_summary("saved", sessions.save(interpreter, " ".join(words) or sessions.DEFAULT))


def _load_session(interpreter: Interpreter, words: list[str], _: str | None) -> None:
    _print_summary("loaded", sessions.load(interpreter, " ".join(words) or sessions.DEFAULT))


def _clear_cache(interpreter: Interpreter, words: list[str], _: str | None) -> None:
    print(f"cleared {interpreter.compiler.clear('important_only' in words)} cached cells")


def _env_info(interpreter: Interpreter, _: list[str], __: str | None) -> None:
    for name, value in inspection.execution_info(interpreter, interpreter.context.call).items():
        if name != "variable_values":
            print(f"{name}: {value}")


def _pip(interpreter: Interpreter, words: list[str], _: str | None) -> None:
    from .packages import run_pip
    run_pip(interpreter.context.project, words)


def _time(interpreter: Interpreter, source: str) -> object:
    wall, cpu = time.perf_counter(), time.process_time()
    value = interpreter.evaluate(source)
    print(f"CPU time: {time.process_time() - cpu:.4g} s")
    print(f"Wall time: {time.perf_counter() - wall:.4g} s")
    return value


MAGICS = {"artifacts": _artifacts, "manim": _manim, "pip": _pip, "save_session": _save_session,
          "load_session": _load_session, "clear_cache": _clear_cache, "env_info": _env_info}


def run_magic(interpreter: Interpreter, line: str, body: str | None = None) -> object:
    if line.startswith("!"):
        subprocess.run([os.environ.get("SHELL", "/bin/sh"), "-c", line[1:]])
        return None
    # What follows %time is Python, and no list of words.
    if timed := re.match(r"%%?time(\s+|$)", line):
        return _time(interpreter, line[timed.end():] if body is None else body)
    name, *words = shlex.split(line.lstrip("%"), comments=True) or [""]
    # Notebooks often start with %matplotlib. It is ignored, because figures are returned anyway.
    if name == "matplotlib":
        return None
    if name not in MAGICS or (body is not None and name != "manim"):
        raise Refusal("InvalidArgumentError", f"there is no magic {line.split()[0]}",
                      f"the magics are {', '.join(f'%{known}' for known in MAGICS)}, %time, "
                      "%%time and %%manim")
    MAGICS[name](interpreter, words, body)
    return None
