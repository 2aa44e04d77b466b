"""Reports the kernel's variables and statistics, and debugs and profiles a cell."""

from __future__ import annotations

import cProfile
import os
import platform
import reprlib
import sys
import traceback
from importlib.machinery import PathFinder
from types import CodeType, ModuleType

from . import KERNEL_FILE_PREFIX
from .call import TYPE_CHECKING, Call, shorten
from .compiler import CELL_FILE_PREFIX, MAX_CELLS
from .manim_render import find_manim

if TYPE_CHECKING:
    from .call import Record
    from .cells import Interpreter

MAX_NAMES = 300
MAX_DESCRIBED = 40
MAX_FRAMES = 8
MAX_PROFILED = 10

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80
_brief.maxlevel = 2


def is_installed(module: str) -> bool:
    return PathFinder.find_spec(module) is not None


def _short_reprs(variables: Record, limit: int) -> dict[str, str]:
    """Returns short reprs of the newest variables, which come last in a namespace."""
    wanted = [(name, value) for name, value in variables.items()
              if not isinstance(value, ModuleType)]
    reprs = {}
    for name, value in wanted[-limit:]:
        try:
            reprs[name] = shorten(_brief.repr(value), 100)
        except Exception:
            reprs[name] = f"<{type(value).__name__}>"
    return reprs


def execution_info(interpreter: Interpreter, _: Call) -> Record:
    cache = interpreter.compiler
    variables = interpreter.variables()
    return {
        "sys_executable": sys.executable,
        "python_version": platform.python_version(),
        "virtual_env": sys.prefix if sys.prefix != sys.base_prefix else None,
        "working_directory": os.getcwd(),
        "manim_available": find_manim(interpreter.context.project) is not None,
        "ipython_available": is_installed("IPython"),
        "global_variables": sorted(variables)[:MAX_NAMES],
        "total_variables": len(variables),
        "variable_values": _short_reprs(variables, MAX_DESCRIBED),
        "total_executions": interpreter.cells,
        "failed_executions": interpreter.failures,
        "average_execution_time": round(interpreter.seconds / max(interpreter.cells, 1), 6),
        "cache_hits": cache.hits,
        "cache_misses": cache.misses,
        "cache_hit_ratio": round(cache.hits / max(cache.hits + cache.misses, 1), 4),
        "cached_cells": len(cache),
        "cache_capacity": MAX_CELLS,
    }


def clear_cache(interpreter: Interpreter, call: Call) -> Record:
    cache = interpreter.compiler
    return {"cleared": cache.clear(call.request["important_only"]), "cached_cells": len(cache)}


def _frames(interpreter: Interpreter, error: BaseException) -> list[Record]:
    frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__)
              if not frame.f_code.co_filename.startswith(KERNEL_FILE_PREFIX)]
    while frames and not frames[0][0].f_code.co_filename.startswith(CELL_FILE_PREFIX):
        del frames[0]
    del frames[MAX_FRAMES // 2:-MAX_FRAMES // 2]
    return [{"function": frame.f_code.co_name, "file": frame.f_code.co_filename, "line": line,
             "variables": _short_reprs(
                 interpreter.variables() if frame.f_locals is interpreter.namespace
                 else dict(frame.f_locals), 15)}
            for frame, line in frames]


def _profile(profiler: cProfile.Profile) -> list[Record]:
    """Returns the slowest of the functions that a cell called, directly or indirectly."""
    entries = {entry.code: entry for entry in profiler.getstats()}  # type: ignore[attr-defined]
    reached = [code for code in entries
               if isinstance(code, CodeType) and code.co_filename.startswith(CELL_FILE_PREFIX)]
    seen: set[object] = set(reached)
    for code in reached:
        for callee in entries[code].calls or []:
            is_kernel_code = getattr(callee.code, "co_filename", "").startswith(KERNEL_FILE_PREFIX)
            if callee.code in entries and callee.code not in seen and not is_kernel_code:
                seen.add(callee.code)
                reached.append(callee.code)
    slowest = sorted(map(entries.__getitem__, reached), key=lambda entry: -float(entry.totaltime))
    return [{"function": getattr(entry.code, "co_name", entry.code),
             "file": getattr(entry.code, "co_filename", None),
             "line": getattr(entry.code, "co_firstlineno", None), "calls": entry.callcount,
             "own_seconds": round(entry.inlinetime, 6), "total_seconds": round(entry.totaltime, 6)}
            for entry in slowest[:MAX_PROFILED]]


def debug_execute(interpreter: Interpreter, call: Call) -> Record:
    frames: list[Record] = []
    with cProfile.Profile() as profiler:
        result = interpreter.run(
            call.source, lambda error: frames.extend(_frames(interpreter, error)))
    return result | {"frames": frames, "profile": _profile(profiler),
                     "variables": _short_reprs(interpreter.variables(), MAX_DESCRIBED)}
