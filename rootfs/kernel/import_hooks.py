"""Patches a few libraries to work in a headless kernel, each when a cell first imports it."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from .call import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any, Callable

    from .display import Display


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


def install_import_hooks(get_display: Callable[[], Display], show_values: Callable[..., None],
                         share_loop: Callable[[Any], None]) -> None:
    """`get_display` is a function so that the display module is imported only when needed."""
    def adapt_pyplot(pyplot: Any) -> None:
        display = get_display()

        def show(*_: object, **__: object) -> None:
            display.add_open_figures()

        pyplot.show = show

    def adapt_pillow(image_module: Any) -> None:
        image_module.Image.show = lambda image, *_, **__: get_display().add(image) and None

    def adapt_multiprocessing(context: Any) -> None:
        # Since Python 3.14, workers start in a new interpreter, which lacks the cells' functions.
        context._default_context._default_context = context.ForkContext()

    def adapt_ipython(display_module: Any) -> None:
        display_module.display = show_values

    hooks = {"matplotlib.pyplot": adapt_pyplot, "PIL.Image": adapt_pillow,
             "IPython.display": adapt_ipython, "asyncio": share_loop}
    if sys.version_info >= (3, 14):
        hooks["multiprocessing.context"] = adapt_multiprocessing
    sys.meta_path.insert(0, AfterImport(hooks))
