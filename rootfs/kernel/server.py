"""The main loop: takes calls from the daemon and from consoles, one at a time."""

from __future__ import annotations

import _socket
import faulthandler
import os
import select
import sys
from importlib import import_module

from . import DATA, PACKAGE
from .call import TYPE_CHECKING, Call, Daemon, Refusal, adopt_socket, receive_descriptors
from .cells import Interpreter
from .interrupts import interruptibly, listen_for_interrupts
from .streams import Streams

if TYPE_CHECKING:
    from typing import Callable

    from .call import Record

# Present while a kernel has variables that are not on disk.
UNSAVED_MARK = f"{DATA}/unsaved"
# Present when the last kernel saved its variables for the next.
RESUME_MARK = f"{DATA}/resume"


def take_mark(path: str) -> bool:
    try:
        os.unlink(path)
    except OSError:
        return False
    return True


def leave_mark(path: str) -> None:
    try:
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        pass


def _close_all(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


class Server:
    """An operation is named MODULE.FUNCTION, and takes the server and the call."""

    def __init__(self, keeps_variables: bool, retention: tuple[float, int]) -> None:
        self.control = adopt_socket(os.dup(0))
        self.daemon = Daemon(adopt_socket(receive_descriptors(self.control)[1][0]))
        self.consoles: _socket.socket | None = None
        self.interpreter = Interpreter(self)
        self.project = os.getcwd()
        # How long artifacts are kept, in seconds, and how many bytes of them.
        self.retention = retention
        self.call: Call
        self._must_resume = self._keeps_variables = keeps_variables
        self._notes: Record = {}
        self._streams = Streams()
        self._pid = os.getpid()

    def serve(self) -> None:
        while True:
            caller = self._next_caller()
            token, descriptors = receive_descriptors(caller)
            if not token and caller is self.control:
                break
            if len(descriptors) == 4:
                self.call = Call(token, descriptors[0], descriptors[1:])
                self._serve_call(self.call)
                self.call.close()
            else:
                _close_all(descriptors)

    def save_for_next_kernel(self) -> None:
        if self._keeps_variables and not self._must_resume:
            if self.interpreter.variables():
                from .sessions import AUTOSAVE, save
                save(self.interpreter, AUTOSAVE)
                leave_mark(RESUME_MARK)
            take_mark(UNSAVED_MARK)

    def exit_if_forked(self, error: BaseException | None = None) -> None:
        """The child of an os.fork() ends with its cell, as it would with a script."""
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

    def _next_caller(self) -> _socket.socket:
        if self.consoles is None:
            return self.control
        sockets = select.poll()
        sockets.register(self.control, select.POLLIN)
        sockets.register(self.consoles, select.POLLIN)
        return self.control if sockets.poll()[0][0] == self.control.fileno() else self.consoles

    def _serve_call(self, call: Call) -> None:
        listen_for_interrupts()
        is_whole = call.read()
        # Before the call's own time begins.
        if is_whole and self._must_resume:
            self._notes = self._resume(call)
        if not is_whole or not call.begin():
            _close_all(call.streams)
            return
        self._streams.lend(call.streams, call.request.get("has_input", False))
        result = self._perform(call.request["operation"], call)
        if self._notes:
            warnings = self._notes["warnings"] + result.get("warnings", [])
            result, self._notes = result | self._notes | {"warnings": warnings}, {}
        self.exit_if_forked()
        self._streams.take_back()
        call.answer(result)
        if changes := call.changed_files():
            call.source = changes.decode()
            call.answer(self._perform("artifact_tools.record_changes", call))

    def _perform(self, operation: str, call: Call) -> Record:
        module, _, function = operation.partition(".")
        try:
            name = f"{PACKAGE}.{module}"
            work: Callable[[Server, Call], Record] = getattr(
                sys.modules.get(name) or import_module(name), function)
            return interruptibly(lambda: work(self, call))
        except Refusal as refusal:
            return {"error": refusal.error}
        except BaseException as error:
            is_of_files = isinstance(error, OSError)
            kind = "FileSystemAccessError" if is_of_files else "CommandExecutionError"
            return {"error": Refusal(kind, f"{function}: {error!r}").error}

    def _resume(self, call: Call) -> Record:
        self._must_resume = False
        was_lost, was_saved = take_mark(UNSAVED_MARK), take_mark(RESUME_MARK)
        leave_mark(UNSAVED_MARK)
        if call.request.get("afresh"):
            return {}
        if was_saved:
            from .sessions import resume
            return resume(self.interpreter)
        if was_lost:
            return {"warnings": ["this is a new kernel: the last one's variables were lost"]}
        return {}


def main() -> None:
    role, seconds, size = sys.argv[1:]
    sys.argv[:] = [""]
    os.environ.setdefault("MPLBACKEND", "Agg")
    os.environ.setdefault("MPLCONFIGDIR", f"{DATA}/matplotlib")
    # So that a crash in C code says which line led to it.
    faulthandler.enable(2)
    server = Server(role == "kernel", (float(seconds), int(size)))
    try:
        server.serve()
    except OSError as error:
        print(f"a cell closed the kernel's own descriptors: {error}", file=sys.__stderr__)
        os._exit(1)
    server.save_for_next_kernel()
    server.interpreter.shut_down()
