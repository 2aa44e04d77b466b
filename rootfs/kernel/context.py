"""The state that operations share, apart from the interpreter."""

from __future__ import annotations

from .call import TYPE_CHECKING

if TYPE_CHECKING:
    from .call import Call, Daemon

    # How many seconds artifacts are kept for, and how many bytes they may take in total.
    Retention = tuple[float, int]


class Context:
    def __init__(self, project: str, retention: Retention, daemon: Daemon) -> None:
        self.project = project
        self.retention = retention
        self.daemon = daemon
        # The current call, which the server sets. Magics and display() are called from a cell's
        # code, so they cannot get it as an argument.
        self.call: Call
