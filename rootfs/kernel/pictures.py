"""Fits pictures into a message."""

from __future__ import annotations

import base64
import io
from importlib import import_module
from typing import Any

from .call import TYPE_CHECKING

if TYPE_CHECKING:
    from .call import Record

# Models scale down what is larger.
LONGEST_SIDE = 1568
LARGEST_PICTURE = 700_000
SHOWN_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def encode(image: Any, kind: str = "PNG") -> bytes:
    """Of a PIL image."""
    # Converting would clip these to white.
    if image.mode.startswith(("I", "F")):
        image = image.convert("F")
        low, high = image.getextrema()
        scale = 255 / ((high - low) or 1)
        image = image.point(lambda level: level * scale + -low * scale).convert("L")
    if image.mode not in (("RGB",) if kind == "JPEG" else ("1", "L", "LA", "P", "RGB", "RGBA")):
        image = image.convert("RGB")
    file = io.BytesIO()
    image.save(file, kind)
    return file.getvalue()


def _sides(content: bytes, mime_type: str) -> tuple[int, int]:
    """A PNG's are read without Pillow, which takes long to import and may be missing."""
    if mime_type == "image/png":
        return int.from_bytes(content[16:20], "big"), int.from_bytes(content[20:24], "big")
    sides: tuple[int, int] = import_module("PIL.Image").open(io.BytesIO(content)).size
    return sides


def _shrink(content: bytes) -> tuple[bytes, str]:
    image = import_module("PIL.Image").open(io.BytesIO(content))
    side = LONGEST_SIDE
    while True:
        image.thumbnail((side, side))
        for kind in ("PNG", "JPEG"):
            if len(smaller := encode(image, kind)) <= LARGEST_PICTURE:
                return smaller, f"image/{kind.lower()}"
        side = side * 3 // 4


def for_message(content: bytes, mime_type: str) -> Record | None:
    """None if it is too large, or of a type that clients do not show, and Pillow cannot help."""
    can_be_sent = mime_type in SHOWN_TYPES and len(content) <= LARGEST_PICTURE
    try:
        if not can_be_sent or max(_sides(content, mime_type)) > LONGEST_SIDE:
            content, mime_type = _shrink(content)
    except Exception:
        if not can_be_sent:
            return None
    return {"mime_type": mime_type, "data": base64.b64encode(content).decode()}
