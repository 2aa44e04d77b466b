"""Prepares Flask and Streamlit code to be run as a job, or exports it to run by itself."""

from __future__ import annotations

import ast
import os
import re
import shutil
import socket
import sys
from importlib import metadata
from importlib.machinery import PathFinder

from . import DATA_FOLDER, PACKAGE, bundle
from .call import TYPE_CHECKING, Call, Refusal
from .errors import describe
from .storage import check_name, random_id

if TYPE_CHECKING:
    from .call import Record

FOLDER = f"{DATA_FOLDER}/apps"
MAX_APPS = 50
STREAMLIT_OPTIONS = ["--server.headless=true", "--server.address=127.0.0.1",
                     "--browser.gatherUsageStats=false", "--server.fileWatcherType=none"]
README = """# {name}

A {kind} app, made with Python {python}. To run it at http://127.0.0.1:8000/:

```sh
python3 -m venv .venv
.venv/bin/pip install -r requirements.txt
.venv/bin/python {command}
```

Data files that it opens are not included.
"""


def _imports(source: str | bytes) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(source, "app.py")):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}


def _kind_of(call: Call) -> str:
    try:
        imported = _imports(call.source)
    except (SyntaxError, ValueError) as error:
        refusal = Refusal("", "")
        refusal.error = describe(error)
        raise refusal from None
    kind: str = call.request["app_type"] or ("streamlit" if "streamlit" in imported else "flask")
    if not PathFinder.find_spec(kind):
        raise Refusal("NotFoundError", f"{kind} is not installed for {sys.executable}",
                      "install it with install_package")
    return kind


def _write_app(folder: str, kind: str, source: str, entry: str = "app.py") -> None:
    os.makedirs(folder, exist_ok=True)
    files = {entry: source.encode()}
    if kind == "flask":
        files["serve_flask.py"] = bundle.sources[f"{PACKAGE}.flask_runner"]
    for name, content in files.items():
        with open(f"{folder}/{name}", "wb") as file:
            file.write(content)


def _arguments(kind: str, folder: str, port: int, entry: str = "app.py") -> list[str]:
    if kind == "flask":
        return [f"{folder}serve_flask.py", folder + entry, str(port)]
    return ["-m", "streamlit", "run", folder + entry, f"--server.port={port}",
            *STREAMLIT_OPTIONS]


def prepare(_: str, call: Call) -> Record:
    kind = _kind_of(call)
    _write_app(folder := f"{FOLDER}/{random_id('app')}", kind, call.source)
    for old in sorted(os.scandir(FOLDER), key=lambda entry: entry.stat().st_mtime)[:-MAX_APPS]:
        shutil.rmtree(old, ignore_errors=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = call.request["port"] or probe.getsockname()[1]
    return {"app_type": kind, "port": port,
            "command": [sys.executable, *_arguments(kind, f"{folder}/", port)]}


def _copy_local_modules(names: set[str], project: str, folder: str) -> set[str]:
    """Copies the project modules that the app imports. Returns the other imported modules."""
    waiting, seen, others = list(names), set(), set()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        if os.path.isfile(f"{project}/{name}.py"):
            copied = [shutil.copy(f"{project}/{name}.py", folder)]
        elif os.path.isdir(f"{project}/{name}") and name != "exports" and not _is_installed(name):
            package = shutil.copytree(f"{project}/{name}", f"{folder}/{name}", symlinks=True,
                                      ignore=shutil.ignore_patterns("__pycache__", ".*"))
            copied = [f"{path}/{file}" for path, _, files in os.walk(package) for file in files
                      if file.endswith(".py")]
        else:
            others.add(name)
            continue
        for path in copied:
            with open(path, "rb") as file:
                waiting += _imports(file.read())
    return others


def _is_installed(module: str) -> bool:
    return module in sys.builtin_module_names or PathFinder.find_spec(module) is not None


def _normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _pinned(modules: set[str]) -> list[str]:
    """Pins the installed versions of these modules' packages, and of their dependencies."""
    installed = {_normalize(each.metadata["Name"]): each
                 for each in reversed(list(metadata.distributions())) if each.metadata["Name"]}
    waiting = [name for name, each in installed.items()
               if name in modules or modules & {file.parts[0].partition(".")[0]
                                                for file in each.files or []}]
    pinned = {}
    while waiting:
        if (name := waiting.pop()) in installed and name not in pinned:
            pinned[name] = installed[name].version
            waiting += [_normalize(re.split(r"[^\w.-]", need)[0])
                        for need in installed[name].requires
                        or [] if "extra" not in need.partition(";")[2]]
    return [f"{name}=={version}" for name, version in sorted(pinned.items())]


def export(project: str, call: Call) -> Record:
    # Drop the current folder from the path, so that project modules do not count as installed.
    sys.path[:] = filter(None, sys.path)
    kind = _kind_of(call)
    name = check_name(call.request["name"] or random_id(kind))
    if os.path.lexists(folder := f"{project}/exports/{name}"):
        raise Refusal("ConflictError", f"{folder} exists already", "choose another export_name")
    try:
        os.makedirs(folder)
        modules = _copy_local_modules(_imports(call.source), project, folder) | {kind}
        entry = "start_app.py" if {"app", "app.py"} & {*os.listdir(folder)} else "app.py"
        _write_app(folder, kind, call.source, entry)
        for assets in ("templates", "static") if kind == "flask" else ():
            if os.path.isdir(f"{project}/{assets}"):
                shutil.copytree(f"{project}/{assets}", f"{folder}/{assets}", symlinks=True)
        requirements = _pinned(modules)
        readme = README.format(name=name, kind=kind.title(), python="%d.%d" % sys.version_info[:2],
                               command=" ".join(_arguments(kind, "", 8000, entry)))
        for file_name, lines in (("requirements.txt", requirements),
                                 ("README.md", [readme.strip()])):
            with open(f"{folder}/{file_name}", "w") as file:
                file.writelines(f"{line}\n" for line in lines)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return {"export_dir": folder, "app_type": kind, "files": sorted(os.listdir(folder)),
            "requirements": requirements,
            "warnings": [f"{module} is not installed, so requirements.txt lacks it"
                         for module in sorted(modules) if not _is_installed(module)]}
