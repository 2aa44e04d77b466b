"""Helpers for the files that the kernel stores."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from typing import BinaryIO

from .call import Refusal


@contextlib.contextmanager
def atomic_write(path: str) -> Iterator[BinaryIO]:
    """Replaces a file atomically, so that readers never see partial content."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary = f"{path}.draft"
    try:
        with open(temporary, "wb") as file:
            yield file
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)


def format_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def random_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(4).hex()}"


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise Refusal("InvalidArgumentError", f"{name[:65]!r} is not a valid name",
                      "use up to 64 letters, digits, '-', '_' and '.', starting with a letter or "
                      "digit")
    return name
