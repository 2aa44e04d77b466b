"""The Python kernel. It runs inside a sandbox, on Python 3.9 or later, with no other package.

It arrives as one message, the bundle: the name and the source of each module, all ended by NULs.
This module is the first, and imports the others from there, each when it is first needed.
"""

from __future__ import annotations

import sys

# A project's own types.py or random.py must not stand in for the standard library's.
LIBRARY_PATH = [folder for folder in sys.path if folder]
_whole_path, sys.path = sys.path, LIBRARY_PATH
from importlib import import_module  # noqa: E402
from importlib.machinery import ModuleSpec  # noqa: E402
from types import ModuleType  # noqa: E402

sys.path = _whole_path

PACKAGE = "_sandbox_kernel"
# The start of the file name of each of our frames.
OWN_FILES = "<sandbox kernel"
# The workspace's own folder, which outlasts its processes and is no part of the project.
DATA = "/.sandbox"


def _is_from_elsewhere(module: object) -> bool:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return (isinstance(file, str) and module is not sys.modules["__main__"]
            and not file.startswith(tuple(LIBRARY_PATH)))


class Bundle:
    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        parts = packed.split(b"\0")
        self.sources = {f"{PACKAGE}.{name.decode()}": source
                        for name, source in zip(parts[::2], parts[1::2])}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.sources else None  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        code = compile(self.sources[module.__name__], f"{OWN_FILES} {module.__name__}>", "exec")
        path, sys.path = sys.path, LIBRARY_PATH
        projects_own = {name: sys.modules.pop(name) for name, other in list(sys.modules.items())
                        if "." not in name and _is_from_elsewhere(other)}
        try:
            exec(code, vars(module))
        finally:
            sys.modules.update(projects_own)
            sys.path = path


bundle: Bundle


def start(packed: bytes, entry: str) -> None:
    package = sys.modules[PACKAGE] = ModuleType(PACKAGE)
    vars(package).update(globals(), __name__=PACKAGE, __path__=[], bundle=Bundle(packed))
    sys.meta_path.append(package.bundle)
    import_module(f"{PACKAGE}.{entry}").main()
