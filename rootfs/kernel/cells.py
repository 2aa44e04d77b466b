"""Runs cells in the real __main__."""

from __future__ import annotations

import atexit
import builtins
import gc
import os
import sys
import time
from importlib import import_module
from types import CodeType

from .call import TYPE_CHECKING, Call, shorten
from .compiler import MAGIC_RUNNER, Compiler
from .import_hooks import install_import_hooks

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from typing import Any, Callable

    from .call import Record
    from .context import Context
    from .display import Display

CO_COROUTINE = 0x80
MAX_RESULT_LENGTH = 4000
PLAIN_TYPES = (int, float, str, bytes, bool, list, tuple, dict, set)


class Interpreter:
    def __init__(self, context: Context, run_magic: Callable[[str, str | None], Any]) -> None:
        """`run_magic` is a callback because the magics themselves use the interpreter."""
        self.namespace = vars(sys.modules["__main__"])
        # The names that IPython adds for its own use. They do not count as variables.
        self.hidden: Record = {}
        self.compiler = Compiler()
        self.cells = 0
        self.failures = 0
        self.seconds = 0.0
        self.context = context
        self._pid = os.getpid()
        self._display: Display | None = None
        self._loop: AbstractEventLoop | None = None
        vars(builtins).update({MAGIC_RUNNER: run_magic, "display": self.show})
        install_import_hooks(lambda: self.display, self.show, self._share_loop)

    def variables(self) -> Record:
        return {name: value for name, value in list(self.namespace.items())
                if isinstance(name, str) and not (name.startswith("__") and name.endswith("__"))
                and self.hidden.get(name, self) is not value}

    @property
    def display(self) -> Display:
        if self._display is None:
            from .display import Display
            self._display = Display(self.context)
        return self._display

    def run(self, source: str, on_error: Callable[[BaseException], None] | None = None,
            is_concise: bool = False) -> Record:
        result: Record = {"result": None}
        start = time.perf_counter()
        try:
            value = self.evaluate(source)
            if value is not None:
                builtins._ = value  # type: ignore[attr-defined]
                result["result"] = self._present(value, is_concise)
        except BaseException as error:
            self.exit_if_forked(error)
            if not isinstance(error, SystemExit) or error.code not in (None, 0):
                self.failures += 1
                result["error"] = self._describe(error)
                if on_error:
                    on_error(error)
        self.exit_if_forked()
        self.cells += 1
        self.seconds += time.perf_counter() - start
        return result | self.take_output()

    def _present(self, value: object, is_concise: bool) -> str | None:
        """Displays a cell's last value, and returns its text unless that is not wanted."""
        if self._display and self._display.observer:
            self._display.add(value, is_result=True)
            return None
        is_shown = type(value) not in PLAIN_TYPES and self.display.add(value)
        return None if is_shown and is_concise else shorten(repr(value), MAX_RESULT_LENGTH)

    def show(self, *values: object, **_: object) -> None:
        for value in values:
            if not self.display.add(value):
                print(repr(value))

    def take_output(self) -> Record:
        return self._display.take() if self._display else {"artifacts": []}

    def exit_if_forked(self, error: BaseException | None = None) -> None:
        """Ends a child of os.fork() when its cell ends, as it would at the end of a script."""
        if os.getpid() == self._pid:
            return
        status = error.code if isinstance(error, SystemExit) else error
        try:
            if isinstance(status, BaseException):
                import_module("traceback").print_exception(type(error), error, status.__traceback__)
            elif not isinstance(status, (int, type(None))):
                print(status, file=sys.stderr)
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status & 255 if isinstance(status, int) else int(status is not None))

    def shut_down(self) -> None:
        """Flushes the files that cells left open, and exits without waiting for threads."""
        atexit._run_exitfuncs()
        self.namespace.clear()
        gc.collect()
        os._exit(0)

    def evaluate(self, source: str) -> Any:
        cell = self.compiler.compile(source)
        if self._loop is not None:
            self._share_loop(import_module("asyncio"))
        if "import" in source:
            self._invalidate_import_caches()
        parts = [cell.statements, cell.last] if cell.last else [cell.statements]
        if not any(part.co_flags & CO_COROUTINE for part in parts):
            return [eval(part, self.namespace) for part in parts][-1]
        from .awaiting import run_until_complete
        self._share_loop(import_module("asyncio"))
        assert self._loop
        return run_until_complete(self._loop, self._await_parts(parts))

    @staticmethod
    def _invalidate_import_caches() -> None:
        # Python refreshes a cached listing when the folder's mtime changes, but overlayfs does not
        # change the mtime when a file appears in a lower layer.
        for folder, finder in list(sys.path_importer_cache.items()):
            # The folder was missing, but installing a package may have created it since.
            if finder is None:
                del sys.path_importer_cache[folder]
            elif hasattr(finder, "_path_mtime"):
                finder.invalidate_caches()

    async def _await_parts(self, parts: list[CodeType]) -> Any:
        """All of a cell that awaits runs on the loop, so that any of its lines can start a task."""
        for part in parts:
            value = eval(part, self.namespace)
            if part.co_flags & CO_COROUTINE:
                value = await value
        return value

    def _share_loop(self, asyncio: Any) -> None:
        """Makes the cells' loop the current one. asyncio.run() leaves none behind."""
        if self._loop is None or self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)

    @staticmethod
    def _describe(error: BaseException) -> Record:
        try:
            from .errors import describe
            return describe(error)
        except Exception as second:
            # The cell may have used up the memory or the file descriptors.
            return {"type": type(error).__name__, "message": f"no details, for {second!r}",
                    "hint": "", "category": "runtime", "line": None, "traceback": ""}


def execute(interpreter: Interpreter, call: Call) -> Record:
    result = interpreter.run(call.source, is_concise=bool(call.request.get("is_concise")))
    if call.request.get("report_artifacts"):
        from .artifact_tools import report
        result["artifact_report"] = report(interpreter.context, call)
    return result
