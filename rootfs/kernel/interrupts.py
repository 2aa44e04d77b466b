"""SIGINT interrupts the work of a call, and never the loop that serves the calls."""

from __future__ import annotations

from types import FrameType

from .call import TYPE_CHECKING

if TYPE_CHECKING:
    import signal
    from typing import Callable, TypeVar

    T = TypeVar("T")
else:
    # _signal has the same functions, without the enum conversions that slow down each call.
    import _signal as signal


def interruptibly(work: Callable[[], T]) -> T:
    return work()


def _on_interrupt(_: int, frame: FrameType | None) -> None:
    # Look for interruptibly() on the stack, because a flag would race with the end of the work.
    while frame:
        if frame.f_code is interruptibly.__code__:
            raise KeyboardInterrupt
        frame = frame.f_back


def listen_for_interrupts() -> None:
    signal.signal(signal.SIGINT, _on_interrupt)
