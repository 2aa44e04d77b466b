"""Saved variables. A session is a zip file of header.json, variables.pickle and buffers/N."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import sys
import zipfile
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from . import DATA_FOLDER, LIBRARY_PATH
from .call import TYPE_CHECKING, Call, Refusal, shorten
from .picklers import Dump, picklers
from .storage import check_name, format_time, random_id, atomic_write

if TYPE_CHECKING:
    from .call import Record
    from .cells import Interpreter

FORMAT = 1
FOLDER = f"{DATA_FOLDER}/sessions"
AUTOSAVE = "autosave"
DEFAULT = "default"
MAX_LISTED = 200
CHUNK_SIZE = 1 << 20
PYTHON = "%d.%d" % sys.version_info[:2]


def _path(name: str) -> str:
    return f"{FOLDER}/{check_name(name)}.session"


def _existing_path(name: str) -> str:
    if not os.path.exists(path := _path(name)):
        raise Refusal("NotFoundError", f"there is no saved session '{name}'", "list the sessions")
    return path


def _pickling_error(dump: Dump, value: object) -> str | None:
    try:
        with open(os.devnull, "wb") as sink:
            dump(value, sink, lambda _: None)
    except Exception as error:
        return shorten(str(error) or type(error).__name__, 200)
    return None


def _choose_pickler(values: Record) -> tuple[str, Dump, dict[str, str]]:
    """Returns a pickler's name and function, and why it cannot save each skipped variable."""
    for library, dump in picklers():
        if _pickling_error(dump, values) is None:
            return library, dump, {}
    skipped = {name: failure for name, value in values.items()
               if (failure := _pickling_error(dump, value))}
    # Plain pickle may be enough once the skipped variables are left out.
    if skipped:
        library, dump, _ = _choose_pickler(
            {name: value for name, value in values.items() if name not in skipped})
    return library, dump, skipped


def _summary(done: str, name: str, names: list[str], skipped: dict[str, str]) -> Record:
    return {"name": name, done: sorted(names)[:MAX_LISTED], f"{done}_count": len(names),
            "skipped": sorted(skipped)[:MAX_LISTED],
            "skipped_reasons": dict(sorted(skipped.items())[:40])}


def save(interpreter: Interpreter, name: str) -> Record:
    path = _path(name)
    values = interpreter.variables()
    modules = {key: values.pop(key).__name__ for key in list(values)
               if isinstance(values[key], ModuleType)}
    library, dump, skipped = _choose_pickler(values)
    # All variables go in one pickle, so that objects shared between them stay shared.
    values = {key: value for key, value in values.items() if key not in skipped}
    header = {"format": FORMAT, "python": PYTHON, "pickler": library, "modules": modules,
              "submodules": _submodules(modules), "variables": list(values), "skipped": skipped,
              "path": [each for each in map(str, sys.path) if each and each not in LIBRARY_PATH]}
    buffers: list[pickle.PickleBuffer] = []
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        with archive.open("variables.pickle", "w", force_zip64=True) as member:
            dump(values, member, buffers.append)
        for number, buffer in enumerate(buffers):
            with archive.open(f"buffers/{number}", "w", force_zip64=True) as member:
                member.write(buffer.raw())
    return _summary("saved", name, [*values, *modules], skipped)


def _submodules(modules: dict[str, str]) -> list[str]:
    """Lists submodules to import on loading: `import a.b` binds only `a`, which may not load b."""
    prefixes = tuple(f"{name}." for key, name in modules.items() if key == name)
    return [name for name in list(sys.modules) if name.startswith(prefixes) and "._" not in name]


@contextlib.contextmanager
def _opened(name: str) -> Iterator[tuple[zipfile.ZipFile, Record]]:
    path = _existing_path(name)
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read("header.json"))
            if header["format"] > FORMAT:
                raise Refusal("ConflictError", f"session '{name}' has a newer format",
                              "upgrade sandboxd")
            yield archive, header
    except Refusal:
        raise
    except Exception as error:
        raise Refusal("InvalidArgumentError",
                      f"session '{name}' cannot be loaded: {shorten(repr(error), 300)}",
                      "it may be damaged; load another, or delete it") from None


def _read_buffer(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytearray:
    buffer = bytearray(entry.file_size)
    with archive.open(entry) as member:
        for start in range(0, len(buffer), CHUNK_SIZE):
            buffer[start:start + CHUNK_SIZE] = member.read(CHUNK_SIZE)
    return buffer


def _unpickle(archive: zipfile.ZipFile) -> tuple[Record, dict[str, str]]:
    buffers = [_read_buffer(archive, entry) for entry in archive.infolist()
               if entry.filename.startswith("buffers/")]
    with contextlib.suppress(Exception), archive.open("variables.pickle") as member:
        return pickle.load(member, buffers=buffers), {}
    from .salvage import salvage
    with archive.open("variables.pickle") as member:
        return salvage(member, buffers)


def load(interpreter: Interpreter, name: str) -> Record:
    with _opened(name) as (archive, header):
        if header["pickler"] != "pickle" and header["python"] != PYTHON:
            raise Refusal("ConflictError",
                          f"session '{name}' has code of Python {header['python']}, and this is "
                          f"{PYTHON}", "load it with that version")
        if archive.testzip():
            raise zipfile.BadZipFile("the checksum is wrong")
        sys.path[:0] = [folder for folder in header.get("path", []) if folder not in sys.path]
        values, skipped = _unpickle(archive)
        skipped |= header["skipped"]
        for key, module in header["modules"].items():
            try:
                values[key] = import_module(module)
            except Exception as error:
                skipped[key] = shorten(str(error), 200)
        for module in header["submodules"]:
            with contextlib.suppress(Exception):
                import_module(module)
    interpreter.namespace.update(values)
    return _summary("loaded", name, list(values), skipped)


def _count(name: str) -> int:
    with _opened(name) as (_, header):
        return len(header["variables"]) + len(header["modules"])


def list_saved() -> list[Record]:
    sessions = []
    for file in sorted(os.listdir(FOLDER)) if os.path.isdir(FOLDER) else []:
        name, extension = os.path.splitext(file)
        if extension == ".session":
            status = os.stat(f"{FOLDER}/{file}")
            entry = {"name": name, "size": status.st_size, "created": format_time(status.st_mtime)}
            try:
                entry["variables"] = _count(name)
            except Refusal as refusal:
                entry["problem"] = refusal.error["message"]
            sessions.append(entry)
    return sessions


def resume(interpreter: Interpreter) -> Record:
    # Rename the autosave first, or the next shutdown would overwrite it even if this load fails.
    kept = random_id(AUTOSAVE)
    try:
        os.replace(_path(AUTOSAVE), _path(kept))
        loaded = load(interpreter, kept)
    except (Refusal, OSError) as error:
        return {"state_lost": True, "warnings": [f"the last kernel's variables are gone: {error}"]}
    note = f"this is a new kernel, with the last one's variables ({loaded['loaded_count']})"
    if loaded["skipped"]:
        note += f", except for {', '.join(loaded['skipped'])}"
    if loaded["loaded_count"] < _count(kept):
        note += f"; the session '{kept}' has them"
    else:
        os.replace(_path(kept), _path(AUTOSAVE))
    return {"warnings": [note]}


def manage(interpreter: Interpreter, call: Call) -> Record:
    action, name = call.request["action"], call.request["name"] or DEFAULT
    if action == "save":
        return save(interpreter, name)
    if action == "load":
        return load(interpreter, name)
    if action == "delete":
        os.unlink(_existing_path(name))
    return {"sessions": list_saved()[:MAX_LISTED]}
