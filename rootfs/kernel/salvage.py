"""Recovers the intact variables from a pickled namespace that fails to load as a whole."""

from __future__ import annotations

import gc
import pickle
import sys
from types import ModuleType
from typing import IO, Any, Callable

from .call import TYPE_CHECKING, shorten

if TYPE_CHECKING:
    from .call import Record


class _Missing:
    """A placeholder for an object that failed to load. It ignores all unpickling operations."""

    def __init__(self, error: Exception) -> None:
        self.reason = shorten(f"{type(error).__name__}: {error}", 200)

    def __call__(self, *_: object, **__: object) -> _Missing:
        return self

    __setstate__ = __setitem__ = append = extend = add = __call__


def _tolerating(opcode: bytes, operands: int) -> Callable[[Any], None]:
    step = pickle._Unpickler.dispatch[opcode[0]]

    def load(unpickler: Any) -> None:
        first, *_ = taken = unpickler.stack[-operands:]
        size = len(unpickler.stack) - operands
        try:
            step(unpickler)
        except Exception as error:
            missing = next((each for each in taken if isinstance(each, _Missing)), _Missing(error))
            # Other objects may already refer to the half-built object, so record it as broken.
            if opcode == pickle.BUILD:
                unpickler.broken[id(first)] = (first, missing)
            unpickler.stack[size:] = [missing]

    return load


class _Unpickler(pickle._Unpickler):
    dispatch = pickle._Unpickler.dispatch | {
        opcode[0]: _tolerating(opcode, operands) for opcode, operands in
        ((pickle.REDUCE, 2), (pickle.NEWOBJ, 2), (pickle.NEWOBJ_EX, 3), (pickle.BUILD, 2))}
    broken: dict[int, tuple[object, _Missing]]

    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except Exception as error:
            return _Missing(error)


def _find_missing(value: object, broken: dict[int, tuple[object, _Missing]]) -> _Missing | None:
    # Skip module globals: they predate the load, and nearly every object is reachable from them.
    seen = {id(getattr(module, "__dict__", None)) for module in list(sys.modules.values())}
    waiting = [value]
    while waiting:
        current = waiting.pop()
        if isinstance(current, _Missing):
            return current
        if id(current) in broken:
            return broken[id(current)][1]
        is_library = isinstance(current, ModuleType) or (
            isinstance(current, type) and current.__module__ != "__main__")
        if id(current) not in seen and not is_library:
            seen.add(id(current))
            waiting += gc.get_referents(current)
    return None


def salvage(file: IO[bytes], buffers: list[bytearray]) -> tuple[Record, dict[str, str]]:
    """Returns the intact variables, and the reason why each of the others failed to load."""
    unpickler = _Unpickler(file, buffers=buffers)
    unpickler.broken = {}
    values = unpickler.load()
    failures = {name: missing.reason for name, value in values.items()
                if (missing := _find_missing(value, unpickler.broken))}
    return {name: value for name, value in values.items() if name not in failures}, failures
