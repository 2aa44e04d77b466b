"""Adapts a few libraries to a kernel with no screen, each only once a cell has imported it."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from .call import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable

    from .cells import Interpreter


class AfterImport:
    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self._hooks = hooks

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in self._hooks else None
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    self._hooks[name](module)

            loader.exec_module = execute_and_adapt
        return spec


def install_import_hooks(interpreter: Interpreter) -> None:
    def adapt_pyplot(pyplot: Any) -> None:
        display = interpreter.display

        def show(*_: object, **__: object) -> None:
            display.add_open_figures()

        pyplot.show = show

    def adapt_pillow(image_module: Any) -> None:
        image_module.Image.show = lambda image, *_, **__: interpreter.display.add(image) and None

    def adapt_multiprocessing(context: Any) -> None:
        # From Python 3.14 on the default starts a new interpreter, which has no cell's functions.
        context._default_context._default_context = context.ForkContext()

    def adapt_ipython(display_module: Any) -> None:
        display_module.display = interpreter.show

    hooks = {"matplotlib.pyplot": adapt_pyplot, "PIL.Image": adapt_pillow,
             "IPython.display": adapt_ipython}
    if sys.version_info >= (3, 14):
        hooks["multiprocessing.context"] = adapt_multiprocessing
    sys.meta_path.insert(0, AfterImport(hooks))
