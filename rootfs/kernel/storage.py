"""What the kernel's stored files have in common."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from typing import BinaryIO

from .call import Refusal


@contextlib.contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Readers see the old content or the new, never a part."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.draft"
    try:
        with open(draft, "wb") as file:
            yield file
        os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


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
