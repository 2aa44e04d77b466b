"""What a caller can learn of the kernel: its variables and statistics, and one cell in detail."""

from __future__ import annotations

import cProfile
import os
import platform
import reprlib
import sys
import traceback
from importlib.machinery import PathFinder
from types import CodeType, ModuleType

from . import OWN_FILES
from .call import TYPE_CHECKING, Call, shorten
from .compiler import CELL_FILES, MOST_CELLS
from .manim_render import find_manim

if TYPE_CHECKING:
    from .call import Record
    from .server import Server

MOST_NAMES = 300
MOST_DESCRIBED = 40
MOST_FRAMES = 8
MOST_PROFILED = 10

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80
_brief.maxlevel = 2


def is_installed(module: str) -> bool:
    return PathFinder.find_spec(module) is not None


def _described(variables: Record, most: int) -> dict[str, str]:
    """The newest, since a namespace keeps its order."""
    wanted = [(name, value) for name, value in variables.items()
              if not isinstance(value, ModuleType)]
    described = {}
    for name, value in wanted[-most:]:
        try:
            described[name] = shorten(_brief.repr(value), 100)
        except Exception:
            described[name] = f"<{type(value).__name__}>"
    return described


def execution_info(server: Server, _: Call) -> Record:
    interpreter = server.interpreter
    cache = interpreter.compiler
    variables = interpreter.variables()
    return {
        "sys_executable": sys.executable,
        "python_version": platform.python_version(),
        "virtual_env": sys.prefix if sys.prefix != sys.base_prefix else None,
        "working_directory": os.getcwd(),
        "manim_available": find_manim(server.project) is not None,
        "ipython_available": is_installed("IPython"),
        "global_variables": sorted(variables)[:MOST_NAMES],
        "total_variables": len(variables),
        "variable_values": _described(variables, MOST_DESCRIBED),
        "total_executions": interpreter.cells,
        "failed_executions": interpreter.failures,
        "average_execution_time": round(interpreter.seconds / max(interpreter.cells, 1), 6),
        "cache_hits": cache.hits,
        "cache_misses": cache.misses,
        "cache_hit_ratio": round(cache.hits / max(cache.hits + cache.misses, 1), 4),
        "cached_cells": len(cache),
        "cache_capacity": MOST_CELLS,
    }


def clear_cache(server: Server, call: Call) -> Record:
    cache = server.interpreter.compiler
    return {"cleared": cache.clear(call.request["important_only"]), "cached_cells": len(cache)}


def _frames(server: Server, error: BaseException) -> list[Record]:
    frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__)
              if not frame.f_code.co_filename.startswith(OWN_FILES)]
    while frames and not frames[0][0].f_code.co_filename.startswith(CELL_FILES):
        del frames[0]
    del frames[MOST_FRAMES // 2:-MOST_FRAMES // 2]
    interpreter = server.interpreter
    return [{"function": frame.f_code.co_name, "file": frame.f_code.co_filename, "line": line,
             "variables": _described(
                 interpreter.variables() if frame.f_locals is interpreter.namespace
                 else dict(frame.f_locals), 15)}
            for frame, line in frames]


def _profile(profiler: cProfile.Profile) -> list[Record]:
    """Only what a cell called, by whatever path."""
    entries = {entry.code: entry for entry in profiler.getstats()}  # type: ignore[attr-defined]
    reached = [code for code in entries
               if isinstance(code, CodeType) and code.co_filename.startswith(CELL_FILES)]
    seen: set[object] = set(reached)
    for code in reached:
        for callee in entries[code].calls or []:
            is_ours = getattr(callee.code, "co_filename", "").startswith(OWN_FILES)
            if callee.code in entries and callee.code not in seen and not is_ours:
                seen.add(callee.code)
                reached.append(callee.code)
    slowest = sorted(map(entries.__getitem__, reached), key=lambda entry: -float(entry.totaltime))
    return [{"function": getattr(entry.code, "co_name", entry.code),
             "file": getattr(entry.code, "co_filename", None),
             "line": getattr(entry.code, "co_firstlineno", None), "calls": entry.callcount,
             "own_seconds": round(entry.inlinetime, 6), "total_seconds": round(entry.totaltime, 6)}
            for entry in slowest[:MOST_PROFILED]]


def debug_execute(server: Server, call: Call) -> Record:
    frames: list[Record] = []
    with cProfile.Profile() as profiler:
        result = server.interpreter.run(
            call.source, lambda error: frames.extend(_frames(server, error)))
    return result | {"frames": frames, "profile": _profile(profiler),
                     "variables": _described(server.interpreter.variables(), MOST_DESCRIBED)}
