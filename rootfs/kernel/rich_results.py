"""Runs a cell for a program, which gets each displayed value in all the formats that it has."""

from __future__ import annotations

import base64
import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

from .call import TYPE_CHECKING, Call, shorten, to_json

if TYPE_CHECKING:
    from .call import Record
    from .cells import Interpreter

# The daemon carries an answer of at most 9M.
MAX_RESULTS_SIZE = 8 << 20
MAX_TEXT_LENGTH = 1 << 20
# Each format's name in a result, and in a MIME bundle.
FORMATS = {"html": "text/html", "markdown": "text/markdown", "svg": "image/svg+xml",
           "png": "image/png", "jpeg": "image/jpeg", "pdf": "application/pdf",
           "latex": "text/latex", "json": "application/json",
           "javascript": "application/javascript"}


def _call(value: object, method: str) -> Any:
    # Look the method up on the type, because a mock or a class would only seem to have it.
    if not callable(getattr(type(value), method, None)):
        return None
    content = getattr(value, method)()
    return content[0] if isinstance(content, tuple) else content


def _as_json(value: object) -> object:
    """None unless strict JSON can hold the value."""
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        return None


def _formats_of(value: Any, pictures: dict[str, bytes]) -> Record:
    bundle = _call(value, "_repr_mimebundle_") or {}
    formats: Record = {"text": shorten(repr(value), MAX_TEXT_LENGTH)}
    for name, mime_type in FORMATS.items():
        content = pictures.get(name) or bundle.get(mime_type) or _call(value, f"_repr_{name}_")
        formats[name] = (base64.b64encode(content).decode() if isinstance(content, bytes)
                         else _as_json(content))
    if isinstance(value, (dict, list)):
        formats["json"] = _as_json(value)
    if type(value).__module__.partition(".")[0] == "pandas" and getattr(value, "ndim", 0) == 2:
        table = json.loads(value.to_json(orient="split", date_format="iso", double_precision=15,
                                         default_handler=str))
        formats["data"] = {str(name): [row[place] for row in table["data"]]
                           for place, name in enumerate(table["columns"])}
    else:
        formats["data"] = _call(value, "_sandbox_columns_")
    return {name: content for name, content in formats.items() if content is not None}


class Results:
    def __init__(self) -> None:
        self.kept: list[Record] = []
        self.warnings: list[str] = []
        self._room = MAX_RESULTS_SIZE

    def add(self, value: Any, pictures: dict[str, bytes], is_result: bool) -> None:
        kept: Record = {"is_main_result": is_result}
        for name, content in _formats_of(value, pictures).items():
            size = len(to_json(content)) + 50
            if size <= self._room:
                kept[name] = content
                self._room -= size
            else:
                self.warnings.append(f"a result's {name} is left out, since a cell's results may "
                                     f"take {MAX_RESULTS_SIZE >> 20}M; write it to a file")
        if len(kept) > 1:
            self.kept.append(kept)


@contextlib.contextmanager
def _with_variables(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    try:
        os.environ.update(variables)
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def execute(interpreter: Interpreter, call: Call) -> Record:
    results = Results()
    interpreter.display.observer = results.add
    try:
        if call.request["language"] == "javascript":
            from . import javascript
            outcome = javascript.execute(interpreter, call)
        else:
            with _with_variables(call.request["variables"]):
                outcome = interpreter.run(call.source)
    finally:
        interpreter.display.observer = None
    return {"results": results.kept, "count": interpreter.cells,
            "warnings": outcome.get("warnings", []) + results.warnings[:5],
            **({"error": outcome["error"]} if "error" in outcome else {})}


def start(interpreter: Interpreter, call: Call) -> Record:
    """Fails if the language cannot run here."""
    if call.request["language"] == "javascript":
        from . import javascript
        return javascript.start(interpreter, call)
    return {}
