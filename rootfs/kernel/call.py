"""The service's side of one call. docs/architecture.md has the protocol."""

from __future__ import annotations

import _socket
import json
import os
import re
import select
import struct

# Importing typing would add about 10% to the kernel's start-up time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]

DESCRIPTORS = struct.Struct("4i")
# Each packet starts with its length. It is skipped, because the socket keeps packet boundaries.
PACKET_HEADER_SIZE = 4
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Refusal(Exception):
    """A failure of a tool, not of the user's code. `kind` is one of the documented error types."""

    def __init__(self, kind: str, message: str, hint: str = "") -> None:
        super().__init__(f"{message}; {hint}" if hint else message)
        self.error = {"type": kind, "message": message, "hint": hint}


def to_json(value: object) -> bytes:
    text = _encode(value)
    try:
        return text.encode()
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", lambda lone: f"\\\\u{ord(lone[0]):x}", text).encode()


def shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [... {len(text) - limit} characters left out ...] {text[-half:]}"


def wrap_socket(descriptor: int) -> _socket.socket:
    socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, descriptor)
    # A cell may have called socket.setdefaulttimeout.
    if socket.gettimeout() is not None:
        socket.settimeout(None)
    return socket


def receive_descriptors(socket: _socket.socket) -> tuple[bytes, list[int]]:
    text, control, _, _ = socket.recvmsg(
        256, _socket.CMSG_SPACE(DESCRIPTORS.size), _socket.MSG_CMSG_CLOEXEC)
    return text[PACKET_HEADER_SIZE:], list(memoryview(control[0][2]).cast("i")) if control else []


class Call:
    def __init__(self, token: bytes, channel: int, streams: list[int]) -> None:
        self.id = token.decode()
        self.streams = streams
        self.request: Record = {}
        self.source = ""
        self._prefix = b"\n" + token + b" "
        self._channel = wrap_socket(channel)

    def read(self) -> bool:
        try:
            sizes, _, start = self._channel.recv(1 << 16).partition(b"\n")
            request_size, source_size = map(int, sizes.split())
            message = self._receive(start, request_size + source_size)
            self.request = json.loads(message[:request_size].decode())
            self.source = message[request_size:].decode()
        except (OSError, ValueError):
            return False
        return True

    def begin(self) -> bool:
        """Reports that the call has started. False if the caller cancelled it in the queue."""
        return self._say(b"started")

    def fileno(self) -> int:
        return self._channel.fileno()

    def report_progress(self, text: str) -> None:
        self._say(b"progress " + " ".join(text.split()).encode(errors="replace"))

    def answer(self, result: Record) -> None:
        self._say(b"answer %d %b" % ("error" in result, to_json(result)))

    def changed_files(self) -> bytes:
        """Reads the list of changed files that the daemon sends after the first answer.

        If the list is not empty, the caller waits for a second answer.
        """
        try:
            return self._receive(b"", 1 << 30)
        except OSError:
            return b""

    def close(self) -> None:
        try:
            self._channel.close()
        except OSError:
            pass

    def _receive(self, start: bytes, limit: int) -> bytes:
        parts = [start]
        missing = limit - len(start)
        while missing > 0 and (part := self._channel.recv(min(missing, 1 << 16))):
            parts.append(part)
            missing -= len(part)
        return b"".join(parts)

    def _say(self, line: bytes) -> bool:
        try:
            self._channel.sendall(self._prefix + line + b"\n", _socket.MSG_NOSIGNAL)
        except OSError:
            return False
        return True


class Listener:
    """The sockets on which calls arrive: the daemon's, and one that all consoles share."""

    def __init__(self, control: _socket.socket) -> None:
        self.control = control
        # None until the first console is opened.
        self.consoles: _socket.socket | None = None

    def next_caller(self) -> _socket.socket:
        if self.consoles is None:
            return self.control
        sockets = select.poll()
        sockets.register(self.control, select.POLLIN)
        sockets.register(self.consoles, select.POLLIN)
        return self.control if sockets.poll()[0][0] == self.control.fileno() else self.consoles


class Daemon:
    """Asks the daemon about the workspace."""

    def __init__(self, questions: _socket.socket) -> None:
        self._questions = questions

    def changed_files(self) -> bytes:
        """Returns the files that have changed since the daemon last checked, as JSON."""
        return self._ask(b"changes")

    def is_addition(self, path: str) -> bool:
        """True if the file was created in the workspace and is not in the project's source."""
        return self._ask(b"added " + os.fsencode(path)) == b"yes"

    def _ask(self, question: bytes) -> bytes:
        self._questions.send(question)
        return self._questions.recv(1 << 18)[PACKET_HEADER_SIZE:]
