"""A program that stays in a sandbox, watches with inotify, and evaluates what the test sends."""

import ast
import subprocess

from .site import wait_until

PROGRAM = r"""
import ctypes, mmap, os, struct, sys
libc = ctypes.CDLL(None)
instance = libc.inotify_init1(os.O_NONBLOCK)
KINDS = {2: "modify", 4: "attrib", 8: "close_write", 0x40: "moved_from", 0x80: "moved_to",
         0x100: "create", 0x200: "delete", 0x400: "delete_self"}
watches, seen, held = {}, [], []

def watch(*paths):
    for path in paths:
        watches[libc.inotify_add_watch(instance, path.encode(), sum(KINDS))] = path
    return -1 not in watches

def watch_all(with_files):
    for folder, _, files in os.walk("."):
        for name in [".", *files * with_files]:
            libc.inotify_add_watch(instance, os.fsencode(os.path.join(folder, name)), sum(KINDS))

def events():
    try:
        data = os.read(instance, 1 << 20)
    except BlockingIOError:
        data = b""
    while data:
        number, mask, _, size = struct.unpack_from("iIII", data)
        name, data = data[16:16 + size].rstrip(b"\0").decode(), data[16 + size:]
        path = os.path.normpath(os.path.join(watches[number], name))
        seen.extend((path, kind) for bit, kind in KINDS.items() if mask & bit)
    return seen

def read(path):
    try:
        return sorted(os.listdir(path)) if os.path.isdir(path) else open(path).read()
    except FileNotFoundError:
        return None

def write(path, text):
    with open(path, "w") as file:
        file.write(text)

for line in sys.stdin:
    print(repr(eval(line)), flush=True)
"""


class Running:
    def __init__(self, site, *flags):
        self.process = site.start(*flags, "--", "python3", "-c", PROGRAM, stdin=subprocess.PIPE)
        assert self.eval("1") == 1

    def eval(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, self.process.stderr.read()
        return ast.literal_eval(answer)

    def watch(self, *paths):
        assert self.eval(f"watch(*{paths!r})")

    def read(self, path):
        """A file's text, a folder's names, or None."""
        return self.eval(f"read({path!r})")

    def write(self, path, text):
        self.eval(f"write({path!r}, {text!r})")

    def expect(self, path, kind, content):
        """Waits for the event. From then on, the path must read as `content`."""
        wait_until(lambda: (path, kind) in self.eval("events()"))
        assert self.read(path) == content
        self.eval("seen.clear()")

    def wait_for(self, path, content):
        wait_until(lambda: self.read(path) == content)

    def finish(self):
        """Gives the notes of sandbox-run."""
        self.process.stdin.close()
        notes = self.process.stderr.read()
        assert self.process.wait() == 0, notes
        return notes


def save(site, path, text):
    """As most editors do: a new file takes the old one's place."""
    site.write(site.top / "saved", text).replace(site.project / path)


def lines(count=40, **changed):
    """Numbered lines. `l3="x"` changes the third."""
    return "".join(changed.get(f"l{number}", f"line {number}") + "\n"
                   for number in range(1, count + 1))
