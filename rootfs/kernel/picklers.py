"""Pickles a namespace, with whatever is installed, so that it means the same in another kernel."""

from __future__ import annotations

import io
import pickle
import socket
import sys
from collections.abc import Iterator
from importlib import import_module
from types import FunctionType, ModuleType
from typing import IO, Any, Callable

# Of Python 3.8 and later.
PROTOCOL = 5

# Its last argument takes the memory of each array, which then needs no copy.
Dump = Callable[[object, IO[bytes], Callable[[pickle.PickleBuffer], None]], None]


class _MainNamespace:
    def __reduce__(self) -> tuple[Any, ...]:
        return vars, (sys.modules["__main__"],)


def _reduce(value: object) -> Any:
    # dill would open the file again as it loads, and so empty it.
    if isinstance(value, (io.IOBase, socket.socket)) and not isinstance(
            value, (io.BytesIO, io.StringIO)):
        raise pickle.PicklingError("an open file or socket cannot be saved")
    if isinstance(value, ModuleType):
        return import_module, (value.__name__,)
    return NotImplemented


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        # pickle would store only the name, which the next kernel does not have.
        if isinstance(value, (type, FunctionType)) and value.__module__ == "__main__":
            raise pickle.PicklingError("functions and classes need dill or cloudpickle")
        return _reduce(value)


def _dump_with(library: ModuleType) -> Dump:
    class Pickler(library.Pickler):  # type: ignore[misc, name-defined]
        def reducer_override(self, value: object) -> Any:
            inherited = getattr(super(), "reducer_override", None)
            reduced = _reduce(value)
            return inherited(value) if reduced is NotImplemented and inherited else reduced

    def dump(value: object, file: IO[bytes], take_buffer: object) -> None:
        pickler = Pickler(file, protocol=PROTOCOL, buffer_callback=take_buffer)
        if hasattr(pickler, "globals_ref"):
            # cloudpickle would give the functions a copy of the variables, not the real ones.
            pickler.globals_ref[id(vars(sys.modules["__main__"]))] = _MainNamespace()
        pickler.dump(value)

    return dump


def picklers() -> Iterator[tuple[str, Dump]]:
    """The plain one, which is the fastest and the most portable, and then one that can do more."""
    yield "pickle", lambda value, file, take_buffer: _PlainPickler(
        file, PROTOCOL, buffer_callback=take_buffer).dump(value)
    for name in ("cloudpickle", "dill"):
        try:
            library = import_module(name)
        except ImportError:
            continue
        yield name, _dump_with(library)
        return
