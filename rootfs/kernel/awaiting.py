"""Top-level await. All cells share one event loop, which runs only while a cell awaits."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import Any


def run_until_complete(loop: asyncio.AbstractEventLoop, cell: Coroutine[Any, Any, Any]) -> Any:
    task = loop.create_task(cell)
    try:
        return loop.run_until_complete(task)
    finally:
        # Cancel an interrupted cell, or it would resume when a later cell runs the loop.
        if task.cancel():
            loop.run_until_complete(asyncio.wait([task]))
