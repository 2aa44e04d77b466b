"""Sets a site up as the machine that a release ran on, a moment after the upgrade.

Unpacked files have new inodes and change times, and the clock has moved on. So the values that name
those are translated, and nothing else is. The fields are those that the releases wrote, and must
not follow the source. A base's `stamps` are hashes, so they stay, and match no file.
"""

import json
import os
import sqlite3
import stat
import time
from contextlib import closing

from .listing import JOURNAL, unpack, without_placeholders

CLOCK_REALTIME_COARSE = 5
MILLISECOND = 10**6
SECOND = 10**9


def read(path):
    return json.loads(path.read_text())


def translate(record, **fields):
    """A release leaves out a field that has its default."""
    record |= {name: convert(record[name]) for name, convert in fields.items() if name in record}


class Upgrade:
    def __init__(self, site, folder):
        self.site = site
        self.made, self.entries = unpack(site, folder)
        self.told = json.loads(without_placeholders(site, (folder / "told.json").read_text()))
        self.seconds_later = (time.time_ns() - self.made) // SECOND
        self.by_inode = {entry.inode: entry for entry in self.entries}
        self.moments = {}

        manifests = list(site.state.glob("workspaces/*/snapshots/*.json"))
        baselines = {*site.state.glob("workspaces/*/changes/baseline.json")} | {
            path.parent / "blobs" / item["text"] for path in manifests
            if (item := read(path).get("items", {}).get("baseline.json"))}
        records = list(site.state.glob("workspaces/*/workspace.json"))
        self.replay(self.moments_in(baselines, records))

        # A rewrite gives a baseline a new change time, which the manifests name.
        self.rewrite(baselines, self.baseline)
        self.rewrite(manifests, self.manifest)
        self.rewrite(records, self.workspace)
        for pattern, edit in (("workspaces/*/snapshots/restored", self.restored),
                              ("workspaces/*/apply.json", self.apply),
                              ("workspaces/*/data/artifacts/index.json", self.artifacts),
                              ("bases/*/base.json", self.base)):
            self.rewrite(site.state.glob(pattern), edit)
        # All names are found first, since a blob may have the inode that another's name has.
        names = {blob: self.blob_name(blob.name)
                 for blob in site.state.glob("workspaces/*/snapshots/blobs/*")}
        for blob, name in names.items():
            blob.rename(blob.with_name(name))
        with closing(sqlite3.connect(site.top / JOURNAL)) as journal, journal:
            journal.execute("UPDATE events SET time = time + ?", [self.seconds_later * 1000])

    @staticmethod
    def moments_in(baselines, records):
        """The times that a release compares with change times."""
        for baseline in map(read, baselines):
            yield baseline["looked"]
            yield from (note["since"] for note in baseline["notes"].values())
        for record in map(read, records):
            yield from (record[name] * MILLISECOND for name in ("created", "last_used"))

    def replay(self, moments):
        """A change time cannot be set. So files are touched in their old order, and each moment
        becomes the time at which its turn comes."""
        waiting = sorted(self.entries, key=lambda entry: entry.changed)
        for moment in sorted({*moments, self.made}):
            while waiting and self.made - waiting[-1].changed <= moment:
                self.touch(waiting.pop())
            self.moments[moment] = (time.time_ns() // MILLISECOND + 1) * MILLISECOND
            # Files get their times from this clock, which lags.
            while time.clock_gettime_ns(CLOCK_REALTIME_COARSE) <= self.moments[moment]:
                time.sleep(0.001)

    def touch(self, entry):
        path = self.site.top / entry.path
        # Otherwise the folder would look as if it had been moved.
        if entry.type == stat.S_IFDIR and entry.modified == entry.changed:
            os.utime(path)
        else:
            os.utime(path, ns=(self.later(self.made - entry.modified),) * 2, follow_symlinks=False)

    @staticmethod
    def rewrite(paths, edit):
        for path in paths:
            status, record = path.stat(), read(path)
            edit(record)
            path.write_text(json.dumps(record))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def later(self, nanoseconds):
        return nanoseconds + self.seconds_later * SECOND

    def version(self, inode, changed):
        """A file's inode and change time. One that was out of date stays so."""
        if not (entry := self.by_inode.get(inode)):
            return inode + (1 << 48), self.later(changed)
        status = (self.site.top / entry.path).lstat()
        is_current = changed == self.made - entry.changed
        return status.st_ino, status.st_ctime_ns if is_current else self.later(changed)

    def translate_version(self, record):
        inode, changed = self.version(record.get("inode", 0), record.get("changed", 0))
        translate(record, inode=lambda _: inode, changed=lambda _: changed)

    def blob_name(self, name):
        return "{}-{}".format(*self.version(*map(int, name.split("-"))))

    def baseline(self, record):
        translate(record, looked=self.moments.get)
        for note in record["notes"].values():
            translate(note, since=self.moments.get)
            self.translate_version(note)

    def manifest(self, record):
        for item in record.get("items", {}).values():
            translate(item, modified=self.later)
            if stat.S_ISREG(item["mode"]):
                translate(item, text=self.blob_name)
                self.translate_version(item)

    def restored(self, record):
        translate(record, blob_of=lambda blobs: {
            self.blob_name(file): self.blob_name(blob) for file, blob in blobs.items()})

    def workspace(self, record):
        for name in "created", "last_used":
            record[name] = self.moments[record[name] * MILLISECOND] // MILLISECOND

    def apply(self, record):
        translate(record, staged_at=self.later)

    def base(self, record):
        record["created"] += self.seconds_later * 1000

    def artifacts(self, index):
        for artifact in index["artifacts"]:
            artifact["created"] += self.seconds_later
            for version in artifact["versions"]:
                version["time"] += self.seconds_later
            # It names a change time, but no inode.
            for entry in self.entries:
                if (self.made - entry.changed == artifact.get("changed")
                        and "/changes/" in entry.path and entry.path.endswith(artifact["name"])):
                    artifact["changed"] = self.version(entry.inode, artifact["changed"])[1]
