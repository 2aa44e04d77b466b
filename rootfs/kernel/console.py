"""The console process. It reads input on its terminal, and the kernel runs it on that terminal."""

from __future__ import annotations

import atexit
import code
import contextlib
import json
import os
import re
import select
import signal
import socket
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from . import DATA_FOLDER, LIBRARY_PATH
from .call import DESCRIPTORS, PACKET_HEADER_SIZE, TYPE_CHECKING, to_json
from .storage import random_id

if TYPE_CHECKING:
    from .call import Record

# This exit status tells the parent that it may start another console on a new kernel.
KERNEL_ENDED = 75
BANNER = "Python %d.%d in the sandbox. Its variables are shared with the workspace's cells." % (
    sys.version_info[:2])


class Kernel:
    def __init__(self, address: str, pid: int) -> None:
        self._address = f"\0{address}"
        self._pid = pid
        self._has_started = False

    def run(self, source: str, **details: object) -> None:
        self._call({"operation": "console_service.run", "has_input": True, **details}, source)

    def complete(self, text: str) -> list[str]:
        # A completion is not worth waiting for another caller's cell.
        answer = self._call({"operation": "console_service.complete"}, text, timeout=2)
        return list(answer.get("matches", []))

    def _call(self, header: Record, source: str, timeout: float | None = None) -> Record:
        token = random_id("console").encode()
        request = to_json(header)
        body = source.encode(errors="replace")
        channel, kernel_end = socket.socketpair()
        try:
            with channel, self._forwarding_interrupts(channel):
                with kernel_end, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as caller:
                    descriptors = DESCRIPTORS.pack(kernel_end.fileno(), 0, 1, 2)
                    caller.sendmsg([bytes(PACKET_HEADER_SIZE), token],
                                   [(socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptors)], 0,
                                   self._address)
                channel.sendall(b"%d %d\n%b%b" % (len(request), len(body), request, body))
                return self._await_answer(channel, token, timeout)
        except KeyboardInterrupt:
            return {}
        except (OSError, EOFError):
            print("\nThe kernel has ended.", file=sys.stderr)
            atexit._run_exitfuncs()
            os._exit(KERNEL_ENDED)

    @contextlib.contextmanager
    def _forwarding_interrupts(self, channel: socket.socket) -> Iterator[None]:
        """Forwards Ctrl-C to the kernel once the call has started.

        Before that, Ctrl-C cancels the call, because a signal would hit another caller's cell.
        """
        def on_interrupt(*_: object) -> None:
            # KeyboardInterrupt can abort the `finally` below, so this handler may outlive its call.
            if channel.fileno() < 0 or not (self._has_started or _is_readable(channel, 0)):
                raise KeyboardInterrupt
            os.killpg(self._pid, signal.SIGINT)

        self._has_started = False
        previous = signal.signal(signal.SIGINT, on_interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

    def _await_answer(self, channel: socket.socket, token: bytes, timeout: float | None) -> Record:
        self._has_started = _is_readable(channel, timeout)
        if not self._has_started:
            return {}
        with channel.makefile("rb") as lines:
            for line in lines:
                if line.startswith(token + b" answer "):
                    answer: Record = json.loads(line.split(b" ", 3)[3])
                    if "error" in answer:
                        print(answer["error"]["message"], file=sys.stderr)
                    return answer
        raise EOFError


def _is_readable(channel: socket.socket, timeout: float | None) -> bool:
    return bool(select.select([channel], [], [], timeout)[0])


def _is_exit_command(source: str) -> bool:
    return bool(re.fullmatch(r"(exit|quit)(\(\))?", source.strip()))


class PlainConsole(code.InteractiveConsole):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__()
        self._kernel = kernel
        self._matches: list[str | None] = []
        with contextlib.suppress(ImportError):
            readline = import_module("readline")
            history = f"{DATA_FOLDER}/console-history"
            with contextlib.suppress(OSError):
                readline.read_history_file(history)
            readline.set_history_length(1000)
            atexit.register(readline.write_history_file, history)
            readline.set_completer_delims(readline.get_completer_delims().replace("%", ""))
            readline.set_completer(self._complete)
            readline.parse_and_bind("tab: complete")

    def runsource(self, source: str, filename: str = "<input>", symbol: str = "single") -> bool:
        if _is_exit_command(source):
            raise SystemExit
        if source.startswith("%%") and not source.endswith("\n"):
            return True
        # Invalid input goes to the kernel too, because it reports errors and handles magics.
        with contextlib.suppress(SyntaxError, ValueError, OverflowError):
            if self.compile(source, filename, symbol) is None:
                return True
        if source.strip():
            self._kernel.run(source)
        return False

    def _complete(self, text: str, index: int) -> str | None:
        if index == 0:
            self._matches = [*(self._kernel.complete(text) if text else ["    "]), None]
        return self._matches[index]


def _run_ipython(terminal: Any, kernel: Kernel, for_a_program: bool) -> None:
    colors = "nocolor" if for_a_program else "neutral"

    class Shell(terminal.TerminalInteractiveShell):  # type: ignore[misc]
        def run_cell(self, raw_cell: str, *_: object, **__: object) -> None:
            if _is_exit_command(raw_cell):
                self.ask_exit()
            elif raw_cell.strip():
                self.history_manager.store_inputs(self.execution_count, raw_cell)
                kernel.run(raw_cell, number=self.execution_count, colors=colors)
                self.execution_count += 1

    shell = Shell.instance(simple_prompt=for_a_program, colors=colors, confirm_exit=False)
    shell.Completer.use_jedi = False
    shell.Completer.custom_matchers.append(kernel.complete)
    shell.mainloop()


def main() -> None:
    address, pid, user = sys.argv[1:]
    sys.path[:] = LIBRARY_PATH
    os.environ["IPYTHONDIR"] = f"{DATA_FOLDER}/ipython"
    kernel = Kernel(address, int(pid))
    print(BANNER)
    try:
        terminal = import_module("IPython.terminal.interactiveshell")
    except ImportError:
        PlainConsole(kernel).interact("", "")
    else:
        _run_ipython(terminal, kernel, user == "program" or not sys.stdin.isatty())
