"""The index of a workspace's artifacts, and a copy of each version."""

from __future__ import annotations

import fcntl
import hashlib
import io
import json
import os
import shutil
import stat
import time
from typing import BinaryIO

from . import DATA_FOLDER
from .call import TYPE_CHECKING, Refusal, to_json
from .file_types import classify
from .storage import format_time, random_id, atomic_write

if TYPE_CHECKING:
    from .call import Record
    from .context import Retention

FORMAT = 1
FOLDER = f"{DATA_FOLDER}/artifacts"
INDEX = f"{FOLDER}/index.json"
MAX_ARTIFACTS = 2000
MAX_VERSIONS = 20
# A larger file is indexed but not copied, so it can be read only while it is unchanged.
MAX_COPY_SIZE = 64 << 20


def open_regular(path: str) -> BinaryIO:
    file = open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb")
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(f"{path} is not a file")
    return file


def hash_of(file: BinaryIO) -> str:
    digest = hashlib.sha256()
    while part := file.read(1 << 20):
        digest.update(part)
    return digest.hexdigest()


def copy_path(artifact: Record, version: Record) -> str:
    return f"{FOLDER}/{artifact['artifact_id']}/{version['version']}/{artifact['name']}"


def describe_artifact(artifact: Record, version: Record | None = None) -> Record:
    """Returns the artifact as tool results show it, by default at its latest version."""
    version = version or artifact["versions"][-1]
    return {**{key: artifact[key] for key in ("artifact_id", "name", "category", "mime_type")},
            **{key: version[key] for key in ("version", "size", "sha256", "call_id")},
            "path": artifact["path"] or copy_path(artifact, version),
            "created": format_time(artifact["created"]), "modified": format_time(version["time"])}


def listing(artifacts: list[Record], budget: int = 6000) -> Record:
    """Describes as many artifacts as fit in `budget` bytes, and always at least one."""
    listed: list[Record] = []
    for entry in map(describe_artifact, artifacts):
        budget -= len(to_json(entry)) + 60
        if budget < 0 and listed:
            return {"artifacts": listed, "artifacts_omitted": len(artifacts) - len(listed)}
        listed.append(entry)
    return {"artifacts": listed}


class Store:
    """A context manager that locks and reads the index, and writes any changes on exit."""

    def __init__(self, retention: Retention) -> None:
        # The most recently changed artifact is last.
        self.artifacts: list[Record] = []
        self._max_age, self._max_bytes = retention
        self._changed = False

    def __enter__(self) -> Store:
        os.makedirs(FOLDER, exist_ok=True)
        self._lock = open(f"{FOLDER}/lock", "w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            self._read_index()
            self._expire()
        except BaseException:
            self._lock.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._changed:
                self._trim()
                with atomic_write(INDEX) as file:
                    file.write(json.dumps({"format": FORMAT, "artifacts": self.artifacts}).encode())

    def find(self, artifact_id: str) -> Record:
        for artifact in self.artifacts:
            if artifact["artifact_id"] == artifact_id:
                return artifact
        raise Refusal("NotFoundError", f"there is no artifact {artifact_id[:64]!r}",
                      "list_artifacts shows them")

    def at_path(self, path: str) -> Record | None:
        return next((artifact for artifact in self.artifacts if artifact["path"] == path), None)

    def add_file(self, path: str, is_new: bool, was_changed: int, call_id: str) -> Record | None:
        """Adds a version of the file, or returns None if it matches the latest version.

        `was_changed` is the file's ctime from before the call changed it.
        """
        artifact = self.at_path(path) or self._new_artifact(os.path.basename(path)) | {"path": path}
        with open_regular(path) as file:
            # If anything but a call has written to the file, cleaning up must not delete it.
            only_calls_wrote = artifact["made_by_call"] and artifact.get("changed") == was_changed
            artifact |= {"made_by_call": is_new or only_calls_wrote,
                         "changed": os.fstat(file.fileno()).st_ctime_ns}
            self._changed = True
            return self._add_version(artifact, file, call_id, MAX_COPY_SIZE)

    def add_content(self, content: bytes, extension: str, category: str, call_id: str) -> Record:
        """Stores content that has no file in the workspace, such as a plot."""
        name = f"{random_id(category.rstrip('s'))}.{extension}"
        return self.add_copy(io.BytesIO(content), name, {"category": category}, call_id)

    def add_copy(self, file: BinaryIO, name: str, details: Record, call_id: str) -> Record:
        artifact = self._new_artifact(name) | details
        self._add_version(artifact, file, call_id, None)
        return artifact

    def remove(self, artifact: Record) -> None:
        self.artifacts.remove(artifact)
        shutil.rmtree(f"{FOLDER}/{artifact['artifact_id']}", ignore_errors=True)
        self._changed = True

    @staticmethod
    def _new_artifact(name: str) -> Record:
        category, mime_type = classify(name)
        return {"artifact_id": random_id("art"), "name": name, "path": None, "category": category,
                "mime_type": mime_type, "created": time.time(), "made_by_call": False,
                "versions": []}

    def _add_version(self, artifact: Record, file: BinaryIO, call_id: str,
                     max_copy_size: int | None) -> Record | None:
        versions = artifact["versions"]
        digest, size = hash_of(file), file.tell()
        if versions and versions[-1]["sha256"] == digest:
            return None
        is_copied = max_copy_size is None or size <= min(max_copy_size, self._max_bytes)
        version = {"version": versions[-1]["version"] + 1 if versions else 1, "size": size,
                   "sha256": digest, "time": time.time(), "call_id": call_id,
                   "is_copied": is_copied}
        if is_copied:
            file.seek(0)
            with atomic_write(copy_path(artifact, version)) as copy:
                shutil.copyfileobj(file, copy)
        if versions:
            self.artifacts.remove(artifact)
        versions.append(version)
        self.artifacts.append(artifact)
        self._changed = True
        if len(versions) > MAX_VERSIONS:
            self._drop_oldest_version(artifact)
        return artifact

    def _read_index(self) -> None:
        try:
            with open(INDEX, "rb") as file:
                index = json.load(file)
            if index["format"] > FORMAT:
                raise Refusal("ConflictError", "the artifacts have a newer format",
                              "upgrade sandboxd")
            for artifact in index["artifacts"]:
                describe_artifact(artifact)
            self.artifacts = index["artifacts"]
        except FileNotFoundError:
            pass
        except (ValueError, LookupError, TypeError) as error:
            os.replace(INDEX, backup := f"{INDEX}.damaged-{int(time.time())}")
            raise Refusal("FileSystemAccessError", f"the index of artifacts is damaged: {error!r}",
                          f"it is kept as {backup}, and the next call starts a new one") from None

    def _drop_oldest_version(self, artifact: Record) -> None:
        if len(artifact["versions"]) == 1:
            self.remove(artifact)
        else:
            oldest = artifact["versions"].pop(0)
            shutil.rmtree(os.path.dirname(copy_path(artifact, oldest)), ignore_errors=True)
            self._changed = True

    def _by_age(self) -> list[tuple[Record, Record]]:
        versions = [(artifact, version) for artifact in self.artifacts
                    for version in artifact["versions"]]
        return sorted(versions, key=lambda pair: float(pair[1]["time"]))

    def _expire(self) -> None:
        for artifact, version in self._by_age():
            if time.time() - version["time"] > self._max_age:
                self._drop_oldest_version(artifact)

    def _trim(self) -> None:
        versions = self._by_age()
        total = sum(version["size"] for _, version in versions if version["is_copied"])
        # The newest version is always kept, because the call's result is about to list it.
        for artifact, version in versions[:-1]:
            if total <= self._max_bytes and len(self.artifacts) <= MAX_ARTIFACTS:
                break
            total -= version["size"] if version["is_copied"] else 0
            self._drop_oldest_version(artifact)
