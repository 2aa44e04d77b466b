"""Serves a Flask app on a given port, however its code would start it. It stands alone.

Usage: python serve_flask.py APP_FILE PORT
"""

import os
import sys
from importlib import import_module
from types import ModuleType
from typing import Any


def main(file: str, port: int) -> None:
    flask: Any = import_module("flask")
    run = flask.Flask.run

    def run_here(app: Any, *_: object, **__: object) -> None:
        run(app, "127.0.0.1", port, debug=False, use_reloader=False)
        sys.exit()

    flask.Flask.run = run_here
    module = sys.modules["__main__"] = ModuleType("__main__")
    # Flask looks for templates and static files beside this.
    module.__file__ = os.path.abspath("app.py")
    sys.path.insert(0, os.getcwd())
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), vars(module))
    apps = [value for value in vars(module).values() if isinstance(value, flask.Flask)]
    if not apps and not hasattr(module, "create_app"):
        sys.exit("the code has no Flask app, and no create_app()")
    run_here(apps[-1] if apps else module.create_app())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
