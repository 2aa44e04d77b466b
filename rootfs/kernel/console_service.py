"""The kernel's side of a console. Consoles are other processes, which call as the daemon does."""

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
from .call import TYPE_CHECKING, Call
from .inspection import is_installed
from .magics import MAGICS, run_magic
from .storage import replacing

if TYPE_CHECKING:
    from .call import Record
    from .server import Server

BUNDLE_FILE = "/dev/shm/.sandbox-kernel"
MOST_COMPLETIONS = 500
_ipython: Any = None


def prepare(server: Server, _: Call) -> Record:
    """Gives what a console needs to start, and to find this kernel."""
    address = f"sandbox-kernel-{os.getpid()}"
    if server.consoles is None:
        server.consoles = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        server.consoles.settimeout(None)
        server.consoles.bind(f"\0{address}")
    with replacing(BUNDLE_FILE) as file:
        file.write(bundle.packed)
    has_ipython = is_installed("IPython")
    features = ["shared variables", "completion", "history", *(f"%{name}" for name in MAGICS)]
    return {"console": [sys.executable, BUNDLE_FILE, address, str(os.getpid())],
            "ipython_available": has_ipython,
            "features": features + (["highlighting", "IPython's magics"] if has_ipython else [])}


def _shell(server: Server) -> Any:
    """IPython's engine, without a terminal, over the namespace of the cells."""
    global _ipython
    if _ipython is None:
        interpreter = server.interpreter
        before = dict(interpreter.namespace)
        config = import_module("traitlets.config").Config()
        config.HistoryManager.hist_file = ":memory:"
        _ipython = import_module("IPython.core.interactiveshell").InteractiveShell.instance(
            config=config, user_module=sys.modules["__main__"], user_ns=interpreter.namespace)
        # It has taken the user's variables for its own, and may have replaced some.
        for name in interpreter.variables().keys() & before.keys():
            _ipython.user_ns_hidden.pop(name, None)
        # Cells go on needing the kernel's own.
        for name in ("exit", "quit"):
            interpreter.namespace.pop(name, None)
        vars(builtins)["display"] = interpreter.show
        interpreter.namespace.update(before)
        interpreter.hidden = _ipython.user_ns_hidden
        _ipython.enable_gui = lambda gui=None: None
        _ipython.ask_exit = lambda: None
        for name in MAGICS:
            _ipython.register_magic_function(
                lambda line, body=None, name=name: run_magic(server, f"%{name} {line}", body),
                "line_cell", name)
    return _ipython


def _run_in_ipython(server: Server, call: Call) -> Record:
    shell = _shell(server)
    shell.execution_count = call.request["number"]
    if shell.colors.lower() != call.request["colors"]:
        shell.run_line_magic("colors", call.request["colors"])
    shell.run_cell(call.source, store_history=True)
    return server.interpreter.take_shown()


def _run_plainly(server: Server, call: Call) -> Record:
    result = server.interpreter.run(call.source)
    if error := result.get("error"):
        sys.stderr.write(error["traceback"] or f"{error['message']}; {error['hint']}\n")
    elif result["result"] is not None:
        print(result["result"])
    return result


@contextlib.contextmanager
def _tied_to_console(call: Call) -> Iterator[None]:
    """The daemon does not know of this cell, so nothing else could end it once its console has."""
    reader, writer = os.pipe()

    def watch() -> None:
        either = select.poll()
        either.register(reader, select.POLLIN)
        either.register(call, select.POLLIN)
        if reader not in dict(either.poll()):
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


def run(server: Server, call: Call) -> Record:
    server.daemon.changed_files()
    with _tied_to_console(call):
        result = (_run_in_ipython if "number" in call.request else _run_plainly)(server, call)
    for artifact in result["artifacts"]:
        print(f"[picture: {artifact['path']}]")
    record(server, server.daemon.changed_files().decode(), call.id)
    return {}


def complete(server: Server, call: Call) -> Record:
    text = call.source
    if text.startswith("%"):
        return {"matches": [f"%{name}" for name in MAGICS if name.startswith(text[1:])]}
    completer = rlcompleter.Completer(server.interpreter.namespace)
    matches = completer.attr_matches(text) if "." in text else completer.global_matches(text)
    names = {re.sub(r"[ :()]+$", "", match) for match in matches}
    return {"matches": sorted(names, key=lambda name: (keyword.iskeyword(name), name))
            [:MOST_COMPLETIONS]}
