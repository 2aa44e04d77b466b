"""Installs pip and npm packages for this workspace only."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from importlib import invalidate_caches, metadata
from importlib.machinery import PathFinder

from . import DATA_FOLDER
from .call import TYPE_CHECKING, Call, Refusal

if TYPE_CHECKING:
    from .call import Record

# Every command has this folder's `packages` on its PYTHONPATH, and its `bin` on its PATH.
WORKSPACE_VENV = f"{DATA_FOLDER}/python"
NAMES = {"pip": r"[A-Za-z0-9][A-Za-z0-9._-]*(\[[A-Za-z0-9._, -]+\])?([<>=!~][^;@\s]*)?",
         "npm": r"(@[\w.-]+/)?\w[\w.-]*(@[\w.^~<>=*-]+)?"}


def _run(*command: str) -> None:
    status = subprocess.run(command, stdin=subprocess.DEVNULL).returncode
    if status != 0:
        raise Refusal("CommandExecutionError", f"the installer ended with status {status}",
                      "see stdout and stderr")


def _create_venv() -> tuple[str, str]:
    """Creates a virtualenv that inherits the interpreter's packages, so that pip reuses them."""
    packages = f"{WORKSPACE_VENV}/lib/python%d.%d/site-packages" % sys.version_info[:2]
    link = f"{WORKSPACE_VENV}/packages"
    # Recreate the links, because the interpreter may have changed since the last install.
    for made in (link, *glob.glob(f"{WORKSPACE_VENV}/bin/python*")):
        if os.path.islink(made):
            os.unlink(made)
    venv.create(WORKSPACE_VENV, symlinks=True)
    with open(f"{packages}/inherited.pth", "w") as file:
        file.writelines(f"{folder}\n" for folder in site.getsitepackages())
    os.symlink(packages, link)
    return f"{WORKSPACE_VENV}/bin/python", packages


def _versions(folder: str) -> dict[str, str]:
    return {each.metadata["Name"] or "": each.version
            for each in metadata.distributions(path=[folder])}


def _find_pip(project: str) -> tuple[str, str]:
    """The interpreter whose pip installs for this workspace, and the folder that it installs to."""
    python, folder = sys.executable, sysconfig.get_path("purelib")
    if not folder.startswith(f"{project}/"):
        python, folder = _create_venv()
    if not PathFinder.find_spec("pip", [folder, *sys.path]):
        if not PathFinder.find_spec("ensurepip"):
            raise Refusal("NotFoundError", f"{sys.executable} has neither pip nor ensurepip",
                          "the user can install python3-venv on the host")
        _run(python, "-m", "ensurepip")
    return python, folder


def run_pip(project: str, arguments: list[str]) -> None:
    _run(_find_pip(project)[0], "-m", "pip", "--no-input", "--disable-pip-version-check",
         *arguments)
    invalidate_caches()


def _with_pip(project: str, name: str, version: str) -> Record:
    python, folder = _find_pip(project)
    before = _versions(folder)
    had = {package.lower() for path in (folder, *sys.path) for package in _versions(path)}
    requirement = name + ("==" if version[:1].isalnum() else "") + version
    _run(python, "-m", "pip", "install", "--no-input", "--disable-pip-version-check",
         "--progress-bar=off", "--no-cache-dir", "--no-warn-script-location", "--upgrade", "--",
         requirement)
    new = {package: now for package, now in sorted(_versions(folder).items())
           if before.get(package) != now}
    return {"installed": [f"{package}=={now}" for package, now in new.items()], "location": folder,
            "warnings": [f"a kernel that has imported {package} keeps the old version until the "
                         "session is reset" for package in new if package.lower() in had]}


def _with_npm(project: str, name: str, version: str) -> Record:
    if not shutil.which("npm"):
        raise Refusal("NotFoundError", "npm is not installed",
                      "the user can install it on the host")
    _run("npm", "install", "--no-audit", "--no-fund", "--no-update-notifier",
         f"--prefix={project}", "--", f"{name}@{version}" if version else name)
    package, folder = name[0] + name[1:].partition("@")[0], f"{project}/node_modules"
    with open(f"{folder}/{package}/package.json", "rb") as file:
        return {"installed": [f"{package}@{json.load(file)['version']}"], "location": folder}


def install(project: str, call: Call) -> Record:
    name, version, manager = (call.request[key].strip() for key in ("name", "version", "manager"))
    if not re.fullmatch(NAMES[manager], name) or not re.fullmatch(r"[\w.+!,<>=~^*| -]*", version):
        raise Refusal("InvalidArgumentError", "that is not a package's name and version",
                      "for a URL, a path or an option, use shell_execute")
    return (_with_pip if manager == "pip" else _with_npm)(project, name, version)
