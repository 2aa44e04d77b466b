"""Pickles variables with pickle, cloudpickle or dill, so that another kernel can load them."""

from __future__ import annotations

import io
import pickle
import socket
import sys
from collections.abc import Iterator
from importlib import import_module
from types import FunctionType, ModuleType
from typing import IO, Any, Callable

# Protocol 5 has out-of-band buffers, and needs Python 3.8 or later.
PROTOCOL = 5

# The last argument receives each array's buffer out of band, which avoids copying the array.
Dump = Callable[[object, IO[bytes], Callable[[pickle.PickleBuffer], None]], None]


class _MainNamespace:
    def __reduce__(self) -> tuple[Any, ...]:
        return vars, (sys.modules["__main__"],)


def _reduce(value: object) -> Any:
    # dill would reopen the file on loading, which can truncate it.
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
            # By default, cloudpickle gives loaded functions a copy of __main__'s globals.
            pickler.globals_ref[id(vars(sys.modules["__main__"]))] = _MainNamespace()
        pickler.dump(value)

    return dump


def picklers() -> Iterator[tuple[str, Dump]]:
    """Yields pickle, the fastest and most portable, and then cloudpickle or dill if installed."""
    yield "pickle", lambda value, file, take_buffer: _PlainPickler(
        file, PROTOCOL, buffer_callback=take_buffer).dump(value)
    for name in ("cloudpickle", "dill"):
        try:
            library = import_module(name)
        except ImportError:
            continue
        yield name, _dump_with(library)
        return
