"""The main loop: takes calls from the daemon and from consoles, one at a time."""

from __future__ import annotations

import faulthandler
import os
import sys
from importlib import import_module

from . import DATA_FOLDER, PACKAGE
from .call import TYPE_CHECKING, Call, Daemon, Listener, Refusal, wrap_socket, receive_descriptors
from .cells import Interpreter
from .context import Context
from .interrupts import interruptibly, listen_for_interrupts
from .streams import Streams

if TYPE_CHECKING:
    from typing import Callable

    from .call import Record
    from .context import Retention

# The kernel that saves its variables for the next one. The others only tell of their loss.
MAIN_KERNEL = "python"
# This file exists while that kernel has variables that are not on disk. The others add their names.
UNSAVED_MARKER = f"{DATA_FOLDER}/unsaved"
# This file exists if the last kernel saved its variables for the next.
RESUME_MARKER = f"{DATA_FOLDER}/resume"


def remove_marker(path: str) -> bool:
    try:
        os.unlink(path)
    except OSError:
        return False
    return True


def create_marker(path: str) -> None:
    try:
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        pass


def _close_all(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


class Server:
    """Runs operations. An operation's name is MODULE.FUNCTION, and the client sends it.

    The function takes two arguments: the part of the kernel that it needs, and the call. No module
    imports this one.
    """

    def __init__(self, name: str, retention: Retention) -> None:
        """A helper, which serves one call, has no name."""
        control = wrap_socket(os.dup(0))
        daemon = Daemon(wrap_socket(receive_descriptors(control)[1][0]))
        self._listener = Listener(control)
        self._context = Context(os.getcwd(), retention, daemon)
        self.interpreter = Interpreter(self._context, self._run_magic)
        # Each operation's first argument, by the operation's full name or else by its module.
        self._dependencies: dict[str, object] = {
            "artifact_tools": self._context,
            "cells": self.interpreter,
            "console_service": self.interpreter,
            "console_service.prepare": self._listener,
            "inspection": self.interpreter,
            "javascript": self.interpreter,
            "manim_render": self._context,
            "packages": self._context.project,
            "rich_results": self.interpreter,
            "sessions": self.interpreter,
            "web_apps": self._context.project,
        }
        self.call: Call
        self._name = name
        self._must_resume = bool(name)
        self._notes: Record = {}
        self._streams = Streams()

    def serve(self) -> None:
        while True:
            caller = self._listener.next_caller()
            token, descriptors = receive_descriptors(caller)
            if not token and caller is self._listener.control:
                break
            if len(descriptors) == 4:
                self.call = self._context.call = Call(token, descriptors[0], descriptors[1:])
                self._serve_call(self.call)
                self.call.close()
            else:
                _close_all(descriptors)

    def save_for_next_kernel(self) -> None:
        if self._name == MAIN_KERNEL and not self._must_resume:
            if self.interpreter.variables():
                from .sessions import AUTOSAVE, save
                save(self.interpreter, AUTOSAVE)
                create_marker(RESUME_MARKER)
            remove_marker(UNSAVED_MARKER)

    def _run_magic(self, line: str, body: str | None = None) -> object:
        from .magics import run_magic
        return run_magic(self.interpreter, line, body)

    def _serve_call(self, call: Call) -> None:
        listen_for_interrupts()
        is_complete = call.read()
        # Restore the variables before begin(), so that it does not count towards the timeout.
        if is_complete and self._must_resume:
            self._notes = self._resume(call)
        if not is_complete or not call.begin():
            _close_all(call.streams)
            return
        self._streams.redirect(call.streams, call.request.get("has_input", False))
        result = self._perform(call.request["operation"], call)
        if self._notes:
            warnings = self._notes["warnings"] + result.get("warnings", [])
            result, self._notes = result | self._notes | {"warnings": warnings}, {}
        self.interpreter.exit_if_forked()
        self._streams.restore()
        call.answer(result)
        if changes := call.changed_files():
            call.source = changes.decode()
            call.answer(self._perform("artifact_tools.record_changes", call))

    def _perform(self, operation: str, call: Call) -> Record:
        module, _, function = operation.partition(".")
        try:
            name = f"{PACKAGE}.{module}"
            work: Callable[[object, Call], Record] = getattr(
                sys.modules.get(name) or import_module(name), function)
            dependency = self._dependencies.get(operation) or self._dependencies[module]
            return interruptibly(lambda: work(dependency, call))
        except Refusal as refusal:
            return {"error": refusal.error}
        except BaseException as error:
            is_os_error = isinstance(error, OSError)
            kind = "FileSystemAccessError" if is_os_error else "CommandExecutionError"
            return {"error": Refusal(kind, f"{function}: {error!r}").error}

    def _resume(self, call: Call) -> Record:
        self._must_resume = False
        is_main = self._name == MAIN_KERNEL
        marker = UNSAVED_MARKER if is_main else f"{UNSAVED_MARKER}-{self._name}"
        was_lost, was_saved = remove_marker(marker), is_main and remove_marker(RESUME_MARKER)
        create_marker(marker)
        if call.request.get("afresh"):
            return {}
        if was_saved:
            from .sessions import resume
            return resume(self.interpreter)
        if was_lost:
            return {"warnings": ["this is a new kernel: the last one's variables were lost"]}
        return {}


def main() -> None:
    name, seconds, size = sys.argv[1:]
    sys.argv[:] = [""]
    os.environ.setdefault("MPLBACKEND", "Agg")
    os.environ.setdefault("MPLCONFIGDIR", f"{DATA_FOLDER}/matplotlib")
    # With faulthandler, a crash in C code prints the Python line that led to it.
    faulthandler.enable(2)
    server = Server(name, (float(seconds), int(size)))
    try:
        server.serve()
    except OSError as error:
        print(f"a cell closed the kernel's own descriptors: {error}", file=sys.__stderr__)
        os._exit(1)
    server.save_for_next_kernel()
    server.interpreter.shut_down()
