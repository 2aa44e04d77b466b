"""What /proc says of the processes that a benchmark has started."""

import contextlib
import ctypes
import os
import time
from pathlib import Path


def adopt_orphans() -> None:
    """The daemon detaches, and so would an orphan. After this, both stay among our descendants."""
    set_child_subreaper = 36
    if ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0) != 0:
        raise OSError("cannot become a subreaper")


def proc_text(pid: int, name: str) -> str:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""


def children(pid: int) -> list[int]:
    """Without those that have ended."""
    found = []
    with contextlib.suppress(OSError):
        for task in os.listdir(f"/proc/{pid}/task"):
            found += [int(child) for child in proc_text(pid, f"task/{task}/children").split()]
    return [child for child in found if proc_text(child, "cmdline")]


def descendants(pid: int) -> list[int]:
    return [found for child in children(pid) for found in [child, *descendants(child)]]


def named(pids: list[int]) -> list[str]:
    return [proc_text(pid, "cmdline").replace("\0", " ") for pid in pids]


def figure(pid: int, name: str, file: str = "status") -> int:
    """Sizes are in kilobytes."""
    return sum(int(line.split()[1]) for line in proc_text(pid, file).splitlines()
               if line.startswith(name + ":"))


def cpu_seconds(pid: int) -> float:
    """Of all its threads, those that have ended too."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)
