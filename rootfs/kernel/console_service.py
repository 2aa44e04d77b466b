"""The kernel's side of a console. A console is a process that sends calls as the daemon does."""

from __future__ import annotations

import builtins
import contextlib
import keyword
import os
import re
import rlcompleter
import select
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from . import bundle
from .artifact_tools import record
from .call import TYPE_CHECKING, Call, Listener
from .inspection import is_installed
from .magics import MAGICS, run_magic
from .storage import atomic_write

if TYPE_CHECKING:
    from .call import Record
    from .cells import Interpreter

BUNDLE_FILE = "/dev/shm/.sandbox-kernel"
MAX_COMPLETIONS = 500
_ipython: Any = None


def prepare(listener: Listener, _: Call) -> Record:
    """Listens for consoles, and returns what a console needs to start and connect."""
    address = f"sandbox-kernel-{os.getpid()}"
    if listener.consoles is None:
        listener.consoles = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        listener.consoles.settimeout(None)
        listener.consoles.bind(f"\0{address}")
    with atomic_write(BUNDLE_FILE) as file:
        file.write(bundle.packed)
    has_ipython = is_installed("IPython")
    features = ["shared variables", "completion", "history", *(f"%{name}" for name in MAGICS)]
    return {"console": [sys.executable, BUNDLE_FILE, address, str(os.getpid())],
            "ipython_available": has_ipython,
            "features": features + (["highlighting", "IPython's magics"] if has_ipython else [])}


def _shell(interpreter: Interpreter) -> Any:
    """Returns an IPython shell that has no terminal and shares the cells' namespace."""
    global _ipython
    if _ipython is None:
        before = dict(interpreter.namespace)
        config = import_module("traitlets.config").Config()
        config.HistoryManager.hist_file = ":memory:"
        _ipython = import_module("IPython.core.interactiveshell").InteractiveShell.instance(
            config=config, user_module=sys.modules["__main__"], user_ns=interpreter.namespace)
        # IPython marks the existing variables as hidden, and may overwrite some. Undo both.
        for name in interpreter.variables().keys() & before.keys():
            _ipython.user_ns_hidden.pop(name, None)
        # Cells still need the original exit, quit and display, not IPython's.
        for name in ("exit", "quit"):
            interpreter.namespace.pop(name, None)
        vars(builtins)["display"] = interpreter.show
        interpreter.namespace.update(before)
        interpreter.hidden = _ipython.user_ns_hidden
        _ipython.enable_gui = lambda gui=None: None
        _ipython.ask_exit = lambda: None
        for name in MAGICS:
            _ipython.register_magic_function(
                lambda line, body=None, name=name: run_magic(interpreter, f"%{name} {line}", body),
                "line_cell", name)
    return _ipython


def _run_in_ipython(interpreter: Interpreter, call: Call) -> Record:
    shell = _shell(interpreter)
    shell.execution_count = call.request["number"]
    if shell.colors.lower() != call.request["colors"]:
        shell.run_line_magic("colors", call.request["colors"])
    shell.run_cell(call.source, store_history=True)
    return interpreter.take_output()


def _run_without_ipython(interpreter: Interpreter, call: Call) -> Record:
    result = interpreter.run(call.source)
    if error := result.get("error"):
        sys.stderr.write(error["traceback"] or f"{error['message']}; {error['hint']}\n")
    elif result["result"] is not None:
        print(result["result"])
    return result


@contextlib.contextmanager
def _interrupt_on_disconnect(call: Call) -> Iterator[None]:
    """Interrupts the cell if its console exits. The daemon cannot: it never sees this call."""
    reader, writer = os.pipe()

    def watch() -> None:
        poller = select.poll()
        poller.register(reader, select.POLLIN)
        poller.register(call, select.POLLIN)
        if reader not in dict(poller.poll()):
            os.killpg(0, signal.SIGINT)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        os.write(writer, b".")
        watcher.join()
        os.close(reader)
        os.close(writer)


def run(interpreter: Interpreter, call: Call) -> Record:
    context = interpreter.context
    context.daemon.changed_files()
    with _interrupt_on_disconnect(call):
        run_cell = _run_in_ipython if "number" in call.request else _run_without_ipython
        result = run_cell(interpreter, call)
    for artifact in result["artifacts"]:
        print(f"[picture: {artifact['path']}]")
    record(context.retention, context.daemon.changed_files().decode(), call.id)
    return {}


def complete(interpreter: Interpreter, call: Call) -> Record:
    text = call.source
    if text.startswith("%"):
        return {"matches": [f"%{name}" for name in MAGICS if name.startswith(text[1:])]}
    completer = rlcompleter.Completer(interpreter.namespace)
    matches = completer.attr_matches(text) if "." in text else completer.global_matches(text)
    names = {re.sub(r"[ :()]+$", "", match) for match in matches}
    return {"matches": sorted(names, key=lambda name: (keyword.iskeyword(name), name))
            [:MAX_COMPLETIONS]}
