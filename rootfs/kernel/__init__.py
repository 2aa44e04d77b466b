"""The Python kernel. It runs inside a sandbox, on Python 3.9 or later, and needs no packages.

The kernel arrives as one message, the bundle, which holds each module's name and source, each
followed by a NUL. This module comes first, and imports the others from the bundle on demand.
"""

from __future__ import annotations

import sys

# A project's own types.py or random.py must not shadow the standard library's.
LIBRARY_PATH = [folder for folder in sys.path if folder]
_original_path, sys.path = sys.path, LIBRARY_PATH
from importlib import import_module  # noqa: E402
from importlib.machinery import ModuleSpec  # noqa: E402
from types import ModuleType  # noqa: E402

sys.path = _original_path

PACKAGE = "_sandbox_kernel"
# Kernel code is compiled under file names with this prefix, so that tracebacks can omit it.
KERNEL_FILE_PREFIX = "<sandbox kernel"
# The workspace's data folder. It outlives the workspace's processes and is outside the project.
DATA_FOLDER = "/.sandbox"


def _is_outside_library_path(module: object) -> bool:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return (isinstance(file, str) and module is not sys.modules["__main__"]
            and not file.startswith(tuple(LIBRARY_PATH)))


class Bundle:
    """The import finder and loader for the modules in the bundle."""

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
        filename = f"{KERNEL_FILE_PREFIX} {module.__name__}>"
        code = compile(self.sources[module.__name__], filename, "exec")
        path, sys.path = sys.path, LIBRARY_PATH
        project_modules = {name: sys.modules.pop(name) for name, other in list(sys.modules.items())
                           if "." not in name and _is_outside_library_path(other)}
        try:
            exec(code, vars(module))
        finally:
            sys.modules.update(project_modules)
            sys.path = path


bundle: Bundle


def start(packed: bytes, entry: str) -> None:
    package = sys.modules[PACKAGE] = ModuleType(PACKAGE)
    vars(package).update(globals(), __name__=PACKAGE, __path__=[], bundle=Bundle(packed))
    sys.meta_path.append(package.bundle)
    import_module(f"{PACKAGE}.{entry}").main()
