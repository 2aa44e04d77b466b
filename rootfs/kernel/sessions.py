"""Saved variables. A session is a zip file of header.json and variables.pickle."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import re
import sys
import zipfile
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from . import DATA
from .call import TYPE_CHECKING, Call, Refusal, shorten
from .picklers import Dump, picklers
from .storage import format_time, random_id, replacing

if TYPE_CHECKING:
    from .call import Record
    from .cells import Interpreter
    from .server import Server

FORMAT = 1
FOLDER = f"{DATA}/sessions"
AUTOSAVE = "autosave"
DEFAULT = "default"
MOST_NAMED = 200
PYTHON = "%d.%d" % sys.version_info[:2]


def _path(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise Refusal("InvalidArgumentError", f"{name[:65]!r} is not a valid name",
                      "use up to 64 letters, digits, '-', '_' and '.', starting with one of the "
                      "first two")
    return f"{FOLDER}/{name}.session"


def _existing_path(name: str) -> str:
    if not os.path.exists(path := _path(name)):
        raise Refusal("NotFoundError", f"there is no saved session '{name}'", "list the sessions")
    return path


def _failure_of(dump: Dump, value: object) -> str | None:
    try:
        with open(os.devnull, "wb") as nowhere:
            dump(value, nowhere)
    except Exception as error:
        return shorten(str(error) or type(error).__name__, 200)
    return None


def _choose_pickler(values: Record) -> tuple[str, Dump, dict[str, str]]:
    """Also gives the variables that it cannot save, each with the reason."""
    for library, dump in picklers():
        if _failure_of(dump, values) is None:
            return library, dump, {}
    return library, dump, {name: failure for name, value in values.items()
                           if (failure := _failure_of(dump, value))}


def _summary(done: str, name: str, names: list[str], skipped: dict[str, str]) -> Record:
    return {"name": name, done: sorted(names)[:MOST_NAMED], f"{done}_count": len(names),
            "skipped": sorted(skipped)[:MOST_NAMED],
            "skipped_reasons": dict(sorted(skipped.items())[:40])}


def save(interpreter: Interpreter, name: str) -> Record:
    path = _path(name)
    values = interpreter.variables()
    modules = {key: values.pop(key).__name__ for key in list(values)
               if isinstance(values[key], ModuleType)}
    library, dump, skipped = _choose_pickler(values)
    # In one pickle, so that what was shared stays shared.
    values = {key: value for key, value in values.items() if key not in skipped}
    header = {"format": FORMAT, "python": PYTHON, "pickler": library, "modules": modules,
              "submodules": _submodules(modules), "variables": list(values), "skipped": skipped}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        with archive.open("variables.pickle", "w", force_zip64=True) as member:
            dump(values, member)
    return _summary("saved", name, [*values, *modules], skipped)


def _submodules(modules: dict[str, str]) -> list[str]:
    """`import a.b` binds only `a`, and importing `a` again need not bring `b`."""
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
        missing = isinstance(error, ImportError)
        raise Refusal(
            "NotFoundError" if missing else "InvalidArgumentError",
            f"session '{name}' cannot be loaded: {shorten(repr(error), 300)}",
            "install that package" if missing else "it may be damaged; load another, or delete it",
        ) from None


def load(interpreter: Interpreter, name: str) -> Record:
    with _opened(name) as (archive, header):
        if header["pickler"] != "pickle" and header["python"] != PYTHON:
            raise Refusal("ConflictError",
                          f"session '{name}' has code of Python {header['python']}, and this is "
                          f"{PYTHON}", "load it with that version")
        if archive.testzip():
            raise zipfile.BadZipFile("the checksum is wrong")
        with archive.open("variables.pickle") as member:
            values = pickle.load(member)
        skipped = header["skipped"]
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


def list_saved() -> list[Record]:
    sessions = []
    for file in sorted(os.listdir(FOLDER)) if os.path.isdir(FOLDER) else []:
        name, ending = os.path.splitext(file)
        if ending == ".session":
            status = os.stat(f"{FOLDER}/{file}")
            entry = {"name": name, "size": status.st_size, "created": format_time(status.st_mtime)}
            try:
                with _opened(name) as (_, header):
                    entry["variables"] = len(header["variables"]) + len(header["modules"])
            except Refusal as refusal:
                entry["problem"] = refusal.error["message"]
            sessions.append(entry)
    return sessions


def resume(server: Server, _: Call) -> Record:
    try:
        loaded = load(server.interpreter, AUTOSAVE)
    except Refusal as refusal:
        # The next stop would overwrite it.
        os.replace(_path(AUTOSAVE), _path(kept := random_id(AUTOSAVE)))
        message = f"{refusal.error['message']}; it is kept as the session '{kept}'"
        return {"state_lost": True, "warnings": [message]}
    note = f"this is a new kernel, with the last one's variables ({loaded['loaded_count']})"
    if loaded["skipped"]:
        note += f", except for {', '.join(loaded['skipped'])}"
    return {"warnings": [note]}


def manage(server: Server, call: Call) -> Record:
    action, name = call.request["action"], call.request["name"] or DEFAULT
    if action == "save":
        return save(server.interpreter, name)
    if action == "load":
        return load(server.interpreter, name)
    if action == "delete":
        os.unlink(_existing_path(name))
    return {"sessions": list_saved()[:MOST_NAMED]}
