"""Fits pictures into a message."""

from __future__ import annotations

import base64
import io
from importlib import import_module
from typing import Any

from .call import TYPE_CHECKING

if TYPE_CHECKING:
    from .call import Record

# Models scale larger images down, so sending more pixels is wasteful.
MAX_SIDE = 1568
MAX_PICTURE_SIZE = 700_000
SHOWN_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def encode(image: Any, kind: str = "PNG") -> bytes:
    """Encodes a PIL image in the given file format."""
    # Rescale integer and float images to 0-255, because convert() would clip them to white.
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


def _dimensions(content: bytes, mime_type: str) -> tuple[int, int]:
    """Returns width and height. PNGs avoid Pillow, which is slow to import and may be missing."""
    if mime_type == "image/png":
        return int.from_bytes(content[16:20], "big"), int.from_bytes(content[20:24], "big")
    size: tuple[int, int] = import_module("PIL.Image").open(io.BytesIO(content)).size
    return size


def _shrink(content: bytes) -> tuple[bytes, str]:
    image = import_module("PIL.Image").open(io.BytesIO(content))
    side = MAX_SIDE
    while True:
        image.thumbnail((side, side))
        for kind in ("PNG", "JPEG"):
            if len(smaller := encode(image, kind)) <= MAX_PICTURE_SIZE:
                return smaller, f"image/{kind.lower()}"
        side = side * 3 // 4


def for_message(content: bytes, mime_type: str) -> Record | None:
    """Encodes a picture for a result, and shrinks or converts it with Pillow if necessary.

    Returns None if the picture is too large or of an unsupported type, and Pillow cannot fix that.
    """
    can_be_sent = mime_type in SHOWN_TYPES and len(content) <= MAX_PICTURE_SIZE
    try:
        if not can_be_sent or max(_dimensions(content, mime_type)) > MAX_SIDE:
            content, mime_type = _shrink(content)
    except Exception:
        if not can_be_sent:
            return None
    return {"mime_type": mime_type, "data": base64.b64encode(content).decode()}
