"""Redirects descriptors 0, 1 and 2 for each call, which also covers C code and child processes."""

from __future__ import annotations

import io
import os
import sys

NAMES = ("stdin", "stdout", "stderr")


def _reopen(descriptor: int) -> None:
    name = NAMES[descriptor]
    file = open(descriptor, "wb" if descriptor else "rb", 0 if descriptor else -1, closefd=False)
    stream = io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True)
    vars(stream)["mode"] = "w" if descriptor else "r"
    if getattr(sys, name, None) is getattr(sys, f"__{name}__", None):
        setattr(sys, name, stream)
    setattr(sys, f"__{name}__", stream)


def _is_usable(stream: object) -> bool:
    try:
        return stream is not None and not getattr(stream, "closed", False)
    except ValueError:
        return False


class Streams:
    def __init__(self) -> None:
        # Output from threads between calls goes to the kernel's own job.
        self._between_calls = [os.open(os.devnull, os.O_RDONLY), os.dup(1), os.dup(2)]
        os.dup2(self._between_calls[0], 0)
        for descriptor in range(3):
            _reopen(descriptor)
        self._had_input = False

    def redirect(self, descriptors: list[int], has_input: bool) -> None:
        for number, descriptor in enumerate(descriptors):
            os.dup2(descriptor, number)
            os.close(descriptor)
        # Discard buffered input that the previous call left unread.
        if self._had_input:
            _reopen(0)
        self._had_input = has_input
        for number, name in enumerate(NAMES):
            if not _is_usable(getattr(sys, name, None)):
                _reopen(number)
                setattr(sys, name, getattr(sys, f"__{name}__"))

    def restore(self) -> None:
        for name in NAMES[1:]:
            try:
                getattr(sys, name).flush()
            except Exception:
                pass
        for number, descriptor in enumerate(self._between_calls):
            os.dup2(descriptor, number)
