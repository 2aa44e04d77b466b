"""Runs cells in the real __main__."""

from __future__ import annotations

import atexit
import builtins
import gc
import os
import sys
import time
from types import CodeType

from .call import TYPE_CHECKING, Call, shorten
from .compiler import MAGIC_RUNNER, Compiler
from .import_hooks import install_import_hooks

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from typing import Any, Callable

    from .call import Record
    from .display import Display
    from .server import Server

CO_COROUTINE = 0x80
LONGEST_RESULT = 4000
PLAIN_TYPES = (int, float, str, bytes, bool, list, tuple, dict, set)


class Interpreter:
    def __init__(self, server: Server) -> None:
        self.namespace = vars(sys.modules["__main__"])
        # What IPython has put in the namespace for itself.
        self.hidden: Record = {}
        self.compiler = Compiler()
        self.cells = 0
        self.failures = 0
        self.seconds = 0.0
        self._server = server
        self._display: Display | None = None
        self._loop: AbstractEventLoop | None = None
        vars(builtins).update({MAGIC_RUNNER: self._run_magic, "display": self.show})
        install_import_hooks(self)

    def variables(self) -> Record:
        return {name: value for name, value in list(self.namespace.items())
                if isinstance(name, str) and not (name.startswith("__") and name.endswith("__"))
                and self.hidden.get(name, self) is not value}

    @property
    def display(self) -> Display:
        if self._display is None:
            from .display import Display
            self._display = Display(self._server)
        return self._display

    def run(self, source: str, on_error: Callable[[BaseException], None] | None = None) -> Record:
        result: Record = {"result": None}
        start = time.perf_counter()
        try:
            value = self._evaluate(source)
            if value is not None:
                builtins._ = value  # type: ignore[attr-defined]
                if type(value) not in PLAIN_TYPES:
                    self.display.add(value)
                result["result"] = shorten(repr(value), LONGEST_RESULT)
        except BaseException as error:
            self._server.exit_if_forked(error)
            if not isinstance(error, SystemExit) or error.code not in (None, 0):
                self.failures += 1
                result["error"] = self._describe(error)
                if on_error:
                    on_error(error)
        self._server.exit_if_forked()
        self.cells += 1
        self.seconds += time.perf_counter() - start
        return result | self.take_shown()

    def show(self, *values: object, **_: object) -> None:
        for value in values:
            if not self.display.add(value):
                print(repr(value))

    def take_shown(self) -> Record:
        return self._display.take() if self._display else {"artifacts": []}

    def shut_down(self) -> None:
        """Flushes the files that cells left open. It waits for no thread."""
        atexit._run_exitfuncs()
        self.namespace.clear()
        gc.collect()
        os._exit(0)

    def _evaluate(self, source: str) -> Any:
        cell = self.compiler.compile(source)
        if "import" in source:
            self._forget_folder_listings()
        self._run_code(cell.statements)
        return self._run_code(cell.last) if cell.last else None

    @staticmethod
    def _forget_folder_listings() -> None:
        # Python goes by a folder's time, which an overlay does not change for a new lower file.
        for folder, finder in list(sys.path_importer_cache.items()):
            # It did not exist, until a package was installed.
            if finder is None:
                del sys.path_importer_cache[folder]
            elif hasattr(finder, "_path_mtime"):
                finder.invalidate_caches()

    def _run_code(self, code: CodeType) -> Any:
        value = eval(code, self.namespace)
        if not code.co_flags & CO_COROUTINE:
            return value
        from .awaiting import new_loop, run_to_the_end
        if self._loop is None or self._loop.is_closed():
            self._loop = new_loop()
        return run_to_the_end(self._loop, value)

    @staticmethod
    def _describe(error: BaseException) -> Record:
        try:
            from .errors import describe
            return describe(error)
        except Exception as second:
            # The cell may have used up the memory, or the descriptors.
            return {"type": type(error).__name__, "message": f"no details, for {second!r}",
                    "hint": "", "category": "runtime", "line": None, "traceback": ""}

    def _run_magic(self, line: str, body: str | None = None) -> None:
        from .magics import run_magic
        run_magic(self._server, line, body)


def execute(server: Server, call: Call) -> Record:
    result = server.interpreter.run(call.source)
    if call.request.get("report_artifacts"):
        from .artifact_tools import report
        result["artifact_report"] = report(server, call)
    return result
