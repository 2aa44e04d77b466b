"""Loads what can be loaded of a pickled namespace of which a part cannot be."""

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
    """Stands for an object that could not be made, and takes whatever the pickle does to it."""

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
            # Others may hold the half-built object already.
            if opcode == pickle.BUILD:
                unpickler.spoilt[id(first)] = (first, missing)
            unpickler.stack[size:] = [missing]

    return load


class _Unpickler(pickle._Unpickler):
    dispatch = pickle._Unpickler.dispatch | {
        opcode[0]: _tolerating(opcode, operands) for opcode, operands in
        ((pickle.REDUCE, 2), (pickle.NEWOBJ, 2), (pickle.NEWOBJ_EX, 3), (pickle.BUILD, 2))}
    spoilt: dict[int, tuple[object, _Missing]]

    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except Exception as error:
            return _Missing(error)


def _flaw_in(value: object, spoilt: dict[int, tuple[object, _Missing]]) -> _Missing | None:
    # What was there before the load has none, and leads to everything.
    seen = {id(getattr(module, "__dict__", None)) for module in list(sys.modules.values())}
    waiting = [value]
    while waiting:
        current = waiting.pop()
        if isinstance(current, _Missing):
            return current
        if id(current) in spoilt:
            return spoilt[id(current)][1]
        is_library = isinstance(current, ModuleType) or (
            isinstance(current, type) and current.__module__ != "__main__")
        if id(current) not in seen and not is_library:
            seen.add(id(current))
            waiting += gc.get_referents(current)
    return None


def salvage(file: IO[bytes], buffers: list[bytearray]) -> tuple[Record, dict[str, str]]:
    """Gives the variables that are whole, and the reason for each of the others."""
    unpickler = _Unpickler(file, buffers=buffers)
    unpickler.spoilt = {}
    values = unpickler.load()
    flaws = {name: flaw.reason for name, value in values.items()
             if (flaw := _flaw_in(value, unpickler.spoilt))}
    return {name: value for name, value in values.items() if name not in flaws}, flaws
