"""Runs JavaScript cells in a Node.js process, which has node_kernel.js.

Node.js cannot receive a call's descriptors, so this kernel relays its output. Pictures, tables and
artifacts then take the same way as those of a Python cell.
"""

from __future__ import annotations

import base64
import contextlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading

from . import PACKAGE
from .call import TYPE_CHECKING, Call, Refusal, shorten, to_json
from .cells import MAX_RESULT_LENGTH
from .errors import MAX_TRACEBACK_LENGTH, NETWORK_HINT, WRITE_HINT

if TYPE_CHECKING:
    from .call import Record
    from .cells import Interpreter

# With these checks, Node.js would exit when an interrupt ends a timer's callback.
OPTIONS = ["--no-force-async-hooks-checks"]
PIPE_SIZE = 1 << 16
# By an error's `code`, or else its name.
ADVICE = {
    "SyntaxError": ("syntax", "correct the line that the traceback marks"),
    "ReferenceError": ("runtime", "define or import it first"),
    "MODULE_NOT_FOUND": ("import", "install it with npm, or correct the path"),
    "ERR_MODULE_NOT_FOUND": ("import", "install it with npm, or correct the path"),
    "Interrupted": ("runtime", "the cell was interrupted, and the variables are kept"),
    "EROFS": ("security", WRITE_HINT),
    **dict.fromkeys(("EAI_AGAIN", "ENOTFOUND", "ENETUNREACH"), ("security", NETWORK_HINT)),
}


def _write_all(descriptor: int, data: bytes) -> None:
    with contextlib.suppress(OSError):
        while data:
            data = data[os.write(descriptor, data):]


class Value:
    """A JavaScript value, which can be displayed as a Python one is."""

    def __init__(self, shown: Record) -> None:
        self._shown = shown

    def __repr__(self) -> str:
        return str(self._shown["text"])

    def _repr_mimebundle_(self) -> object:
        return self._shown["bundle"]

    def _repr_png_(self) -> bytes:
        return base64.b64decode(self._shown["bundle"].get("image/png", ""))

    def _repr_jpeg_(self) -> bytes:
        return base64.b64decode(self._shown["bundle"].get("image/jpeg", ""))

    def _sandbox_columns_(self) -> object:
        return self._shown.get("columns")


class Node:
    def __init__(self) -> None:
        program = shutil.which("node") or shutil.which("nodejs")
        if not program:
            raise Refusal("NotFoundError", "there is no Node.js in the sandbox",
                          "the user can install version 18 or later, on the PATH")
        self._channel, channel = socket.socketpair()
        self._interrupts, interrupts = socket.socketpair()
        source = vars(sys.modules[PACKAGE])["bundle"].sources[f"{PACKAGE}.node_kernel.js"]
        theirs = [channel.fileno(), interrupts.fileno()]
        with channel, interrupts:
            # Its main thread may be in a loop, so another one watches `interrupts`.
            self.process = subprocess.Popen(
                [program, *OPTIONS, "-e", source, *map(str, theirs)], stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE, stderr=subprocess.PIPE, pass_fds=theirs)
        assert self.process.stdout and self.process.stderr
        self._targets = {self.process.stdout.fileno(): 1, self.process.stderr.fileno(): 2}
        # What it writes between cells is kept for the next one. This is None during a cell.
        self._held: dict[int, bytes] | None = {}
        self._requests = 0
        self._copying = threading.Lock()
        for pipe in self._targets:
            os.set_blocking(pipe, False)
        threading.Thread(target=self._relay, daemon=True).start()

    def ask(self, request: Record) -> Record | None:
        """Returns None if the process ends first."""
        self._requests += 1

        def interrupt(*_: object) -> None:
            with contextlib.suppress(OSError):
                self._interrupts.send(b"%d\n" % self._requests, socket.MSG_NOSIGNAL)

        before = signal.signal(signal.SIGINT, interrupt)
        with self._copying:
            for target, data in (self._held or {}).items():
                _write_all(target, data)
            self._held = None
        try:
            return self._exchange(to_json(request | {"id": self._requests}) + b"\n")
        except OSError:
            return None
        finally:
            for pipe in self._targets:
                self._copy(pipe)
            with self._copying:
                self._held = {}
            signal.signal(signal.SIGINT, before)

    def _exchange(self, line: bytes) -> Record | None:
        self._channel.sendall(line, socket.MSG_NOSIGNAL)
        parts = [b""]
        while not parts[-1].endswith(b"\n"):
            # A process that the cell started may hold the socket open after Node.js has ended.
            if select.select([self._channel], [], [], 0.2)[0]:
                parts.append(self._channel.recv(1 << 20))
                if not parts[-1]:
                    return None
            elif self.process.poll() is not None:
                return None
        answer: Record = json.loads(b"".join(parts))
        return answer

    def _copy(self, pipe: int) -> bool:
        """Passes on what the pipe holds. False at its end."""
        with self._copying:
            try:
                data = os.read(pipe, PIPE_SIZE)
            except BlockingIOError:
                return True
            target = self._targets[pipe]
            if self._held is None:
                _write_all(target, data)
            else:
                self._held[target] = (self._held.get(target, b"") + data)[-PIPE_SIZE:]
            return bool(data)

    def _relay(self) -> None:
        pipes = list(self._targets)
        while pipes:
            for pipe in select.select(pipes, [], [])[0]:
                if not self._copy(pipe):
                    pipes.remove(pipe)


_node: Node | None = None


def _ask(request: Record) -> Record:
    """If Node.js ends meanwhile, the answer is an error."""
    global _node
    warnings = []
    if _node and _node.process.poll() is not None:
        warnings.append("this is a new kernel: the last one's variables were lost")
        _node = None
    _node = _node or Node()
    if (answer := _node.ask(request)) is not None:
        return answer | {"warnings": warnings}
    _node.process.kill()
    status, _node = _node.process.wait(), None
    how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
    return {"warnings": warnings, "shown": [], "state_lost": True, "error": {
        "type": "CommandExecutionError", "message": f"Node.js {how}, and its variables were lost",
        "code": "", "line": None, "traceback": ""}}


def _describe(error: Record) -> Record:
    category, hint = ADVICE.get(error["code"]) or ADVICE.get(error["type"]) or ("runtime", "")
    return {"type": shorten(error["type"], 100), "message": shorten(error["message"], 1000),
            "traceback": shorten(error["traceback"], MAX_TRACEBACK_LENGTH), "line": error["line"],
            "category": category, "hint": hint}


def start(_: Interpreter, __: Call) -> Record:
    answer = _ask({"source": "", "name": "", "variables": {}, "is_rich": False})
    return {"error": _describe(answer["error"])} if "error" in answer else {}


def execute(interpreter: Interpreter, call: Call) -> Record:
    display = interpreter.display
    interpreter.cells += 1
    answer = _ask({"source": call.source, "name": f"cell-{interpreter.cells}",
                   "variables": call.request.get("variables", {}),
                   "is_rich": display.observer is not None})
    result: Record = {"result": None}
    for shown in answer["shown"]:
        is_shown = display.add(Value(shown), shown["is_result"])
        if columns := shown.get("columns"):
            display.add_rows(list(columns), [list(row) for row in zip(*columns.values())])
        if shown["is_result"] and not (is_shown and call.request.get("is_concise")):
            result["result"] = shorten(shown["text"], MAX_RESULT_LENGTH)
    if "error" in answer:
        result["error"] = _describe(answer["error"])
    if "state_lost" in answer:
        result["state_lost"] = True
    output = interpreter.take_output()
    warnings = answer["warnings"] + output.get("warnings", [])
    return result | output | ({"warnings": warnings} if warnings else {})
