"""A site's files as text, since git keeps no whiteouts, owners, times or extended attributes.

A listing's first line says when it was made. Each other line is one Entry.
"""

import base64
import json
import os
import sqlite3
import stat
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

JOURNAL = "sandboxd/state/journal.db"
LOG = "sandboxd/state/sandboxd.log"
PRAGMAS = ["page_size", "application_id", "user_version", "journal_mode"]


class Entry(NamedTuple):
    path: str
    # In octal, with the type.
    mode: str
    # 0 for the account itself. Root's workloads have an id of their own.
    owner: int
    inode: int
    # In nanoseconds before the listing was made.
    modified: int
    changed: int
    # A file's content or a link's target.
    content: str = ""
    attributes: dict = {}

    @property
    def type(self):
        return stat.S_IFMT(int(self.mode, 8))


def places(site):
    return {"@TOP@": str(site.top),
            "@BOOT@": Path("/proc/sys/kernel/random/boot_id").read_text().strip()}


def with_placeholders(site, text):
    for placeholder, value in places(site).items():
        text = text.replace(value, placeholder)
    assert site.top.name not in text and str(site.programs) not in text
    return text


def without_placeholders(site, text):
    for placeholder, value in places(site).items():
        text = text.replace(placeholder, value)
    return text


def as_text(data):
    if data.isascii() and b"\0" not in data:
        return data.decode()
    return "base64:" + base64.b64encode(data).decode()


def as_bytes(text):
    return base64.b64decode(text[7:]) if text.startswith("base64:") else text.encode()


def dump_journal(site):
    with closing(sqlite3.connect(site.top / JOURNAL)) as journal:
        lines = [f"PRAGMA {name} = {journal.execute(f'PRAGMA {name}').fetchone()[0]};"
                 for name in PRAGMAS]
        return "\n".join([*lines, *journal.iterdump(), ""])


def read_entry(site, path, now):
    status, name = path.lstat(), str(path.relative_to(site.top))
    content = os.fsencode(os.readlink(path)) if path.is_symlink() else b""
    if stat.S_ISREG(status.st_mode) and name != JOURNAL:
        content = path.read_bytes()
    # No placeholder can be put into binary content.
    assert site.top.name in as_text(content) or site.top.name.encode() not in content, path
    attributes = {key: as_text(os.getxattr(path, key, follow_symlinks=False))
                  for key in os.listxattr(path, follow_symlinks=False) if key.startswith("user.")}
    return Entry(name, f"{status.st_mode:o}", 0 if status.st_uid == site.uid else status.st_uid,
                 status.st_ino, now - status.st_mtime_ns, now - status.st_ctime_ns,
                 as_text(content), attributes)


def pack(site, folder):
    """The daemon must have ended."""
    (folder / "journal.sql").write_text(with_placeholders(site, dump_journal(site)))
    now = time.time_ns()
    lines = [{"made": now}]
    for path in sorted(site.top.rglob("*")):
        if not path.is_socket() and path != site.top / LOG:
            entry = read_entry(site, path, now)
            lines.append(entry if entry.attributes else entry[:-1])
    (folder / "files.jsonl").write_text(with_placeholders(
        site, "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)))


def make_entry(site, entry):
    path = site.top / entry.path
    if entry.type == stat.S_IFDIR:
        path.mkdir(exist_ok=True)
    elif entry.type == stat.S_IFLNK:
        path.symlink_to(entry.content)
    elif entry.type == stat.S_IFREG:
        path.write_bytes(as_bytes(entry.content))
    else:
        os.mknod(path, entry.type)
    for key, value in entry.attributes.items():
        os.setxattr(path, key, as_bytes(value))
    os.lchown(path, entry.owner or site.uid, entry.owner or site.gid)
    if entry.type != stat.S_IFLNK:
        path.chmod(stat.S_IMODE(int(entry.mode, 8)))


def unpack(site, folder):
    """Makes the files, but not their times. Gives the listing's time, and its entries."""
    head, *lines = map(json.loads, without_placeholders(
        site, (folder / "files.jsonl").read_text()).splitlines())
    entries = [Entry(*line) for line in lines]
    first_links = {}
    for entry in entries:
        if (first := first_links.setdefault(entry.inode, entry)) is entry:
            make_entry(site, entry)
        else:
            os.link(site.top / first.path, site.top / entry.path, follow_symlinks=False)
    with closing(sqlite3.connect(site.top / JOURNAL)) as journal:
        journal.executescript(without_placeholders(site, (folder / "journal.sql").read_text()))
    return head["made"], entries
