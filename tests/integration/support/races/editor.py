"""The user's editor. It runs in this process, since a new one would miss its moment."""

import contextlib
import ctypes
import os

LIBC = ctypes.CDLL(None, use_errno=True)
AT_FDCWD, RENAME_NOREPLACE, RENAME_EXCHANGE = -100, 1, 2


@contextlib.contextmanager
def opened(path, flags):
    descriptor = os.open(path, flags, 0o644)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_still_at(path, descriptor):
    return os.path.samestat(os.stat(path), os.fstat(descriptor))


def rename(source, folder, name, flags):
    if LIBC.renameat2(AT_FDCWD, bytes(source), folder, name.encode(), flags) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), name)


class Editor:
    """A write counts only if the file or folder that it went to is still in place afterwards.

    No program that replaces files can save a later write through a descriptor of the old one.
    """

    def __init__(self, site, ledger):
        self.site, self.ledger = site, ledger
        # Outside the project, so that only the editor ever sees half a save.
        self.draft = site.top / "draft"

    def edit(self, way, path, token):
        # These hold for the calling thread alone.
        LIBC.setfsgid(self.site.gid)
        LIBC.setfsuid(self.site.uid)
        path = self.site.project / path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            counts = getattr(self, way)(path, token)
        except (FileNotFoundError, FileExistsError):
            # An apply has just removed or added it. The user would see the error.
            counts = False
        if counts:
            self.ledger.owed[token] = f"the host's {way} is lost"
        return "acknowledged" if counts else "overtaken"

    def append(self, path, token):
        with opened(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT) as file:
            os.write(file, f"{token}\n".encode())
            return is_still_at(path, file)

    def prepend(self, path, token):
        """Commands append, so this is an edit that merges with theirs."""
        return self.save(path, token, "{token}\n{text}")

    def save(self, path, token, shape="{text}{token}\n"):
        exists = path.exists()
        text = path.read_text() if exists else ""
        self.draft.write_text(shape.format(text=text, token=token))
        with opened(path.parent, os.O_DIRECTORY) as folder:
            # An exchange shows exactly what a save from a stale read has dropped.
            rename(self.draft, folder, path.name, RENAME_EXCHANGE if exists else RENAME_NOREPLACE)
            if exists:
                self.ledger.overwritten |= set(self.draft.read_text().split()) - set(text.split())
                self.draft.unlink()
            return is_still_at(path.parent, folder)

    def mkdir(self, path, token):
        """The token is the name of an empty folder beside the path."""
        with opened(path.parent, os.O_DIRECTORY) as folder:
            os.mkdir(token, dir_fd=folder)
            return is_still_at(path.parent, folder)
