"""A program on a pty of the test's own, with the test at the keyboard."""

import fcntl
import os
import select
import struct
import termios

from .site import PATIENCE


class Terminal:
    def __init__(self, site, *command):
        self.master, self.slave = os.openpty()
        self.resize(30, 100)
        self.unread = ""
        self.process = site.spawn(
            *command, stdin=self.slave, stdout=self.slave, stderr=self.slave,
            env={"PS1": "prompt> ", "TERM": "dumb", "PATH": f"{site.programs}:{site.env['PATH']}"},
            start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.close(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """Gives what came before `text`."""
        while text not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], (text, self.unread)
            self.unread += os.read(self.master, 4096).decode().replace("\r", "")
        before, _, self.unread = self.unread.partition(text)
        return before
