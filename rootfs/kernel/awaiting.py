"""Top-level await. One loop lasts from cell to cell, and runs only while a cell awaits."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import Any


def new_loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()


def run_to_the_end(loop: asyncio.AbstractEventLoop, cell: Coroutine[Any, Any, Any]) -> Any:
    asyncio.set_event_loop(loop)
    task = loop.create_task(cell)
    try:
        return loop.run_until_complete(task)
    finally:
        # After an interrupt, the cell must not carry on during the next one that awaits.
        if task.cancel():
            loop.run_until_complete(asyncio.wait([task]))
