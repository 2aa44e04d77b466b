"""Moments to aim at. An offset alone seldom hits a window of a millisecond."""

import contextlib
import ctypes
import os
import select
import struct
import threading

LIBC = ctypes.CDLL(None, use_errno=True)
IN_MOVE, IN_CREATE = 0xc0, 0x100
EVENT = struct.Struct("iIII")
APPLY_PREFIX = ".sandbox-apply-"
# In the order in which they tend to come.
CUES = ["start", "written", "ended", "staging", "swapping"]


class Cues:
    """A command has `written`, a command has `ended`, or an apply is `staging` or `swapping`."""

    def __init__(self):
        self.events = {name: threading.Event() for name in CUES}

    def give(self, *names):
        for name in names:
            self.events[name].set()

    def give_all(self):
        self.give(*self.events)

    def wait(self, name):
        self.events[name].wait()

    @contextlib.contextmanager
    def watching(self, inotify):
        over = os.eventfd(0)
        watcher = threading.Thread(target=self._watch, args=(inotify, over))
        watcher.start()
        try:
            yield
        finally:
            os.eventfd_write(over, 1)
            watcher.join()
            os.close(over)

    def _watch(self, inotify, over):
        while inotify in select.select([inotify, over], [], [])[0]:
            data, place = os.read(inotify, 65536), 0
            while place < len(data):
                _, mask, _, length = EVENT.unpack_from(data, place)
                if data.startswith(APPLY_PREFIX.encode(), place + EVENT.size):
                    self.give("swapping" if mask & IN_MOVE else "staging")
                place += EVENT.size + length


@contextlib.contextmanager
def inotify_on(folders):
    inotify = LIBC.inotify_init1(os.O_CLOEXEC)
    assert inotify >= 0, os.strerror(ctypes.get_errno())
    try:
        for folder in folders:
            watch = LIBC.inotify_add_watch(inotify, bytes(folder), IN_MOVE | IN_CREATE)
            assert watch >= 0, os.strerror(ctypes.get_errno())
        yield inotify
    finally:
        os.close(inotify)
