"""Collects the pictures and tables that one cell shows. It never imports their libraries."""

from __future__ import annotations

import base64
import io
import math
import sys
from typing import Any

from . import pictures
from .call import TYPE_CHECKING, shorten, to_json

if TYPE_CHECKING:
    from typing import Callable

    from .call import Record
    from .context import Context

MAX_IMAGES = 8
MAX_ROWS = 50
MAX_COLUMNS = 30
TABLES_BUDGET = 10_000


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _json_value(value: Any) -> object:
    if _is_instance(value, "numpy", "number") or _is_instance(value, "numpy", "bool_"):
        value = value.item()
    if type(value).__name__ in ("NaTType", "NAType"):
        return None
    if value is None or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, float) and not math.isinf(value):
        return None if math.isnan(value) else value
    return shorten(str(value), 100)


def _table(frame: Any, rows: int) -> Record:
    part = frame.iloc[:rows, :MAX_COLUMNS]
    return {"columns": [_json_value(name) for name in part.columns],
            "index": [_json_value(label) for label in part.index],
            "rows": [list(map(_json_value, row)) for row in part.itertuples(False, None)],
            "total_rows": frame.shape[0], "total_columns": frame.shape[1]}


def _repr_picture(value: object) -> tuple[bytes, str] | None:
    for kind in ("png", "jpeg"):
        # Look the method up on the type, because a mock or a class would only seem to have it.
        method = getattr(type(value), f"_repr_{kind}_", None)
        content = method(value) if callable(method) else None
        if isinstance(content, tuple):
            content = content[0]
        if isinstance(content, str):
            content = base64.b64decode(content)
        if isinstance(content, bytes) and content.startswith((b"\x89PNG", b"\xff\xd8")):
            return content, kind
    return None


class Display:
    def __init__(self, context: Context) -> None:
        self._context = context
        # Each picture's content, its file type, and its category as an artifact.
        self._pictures: list[tuple[bytes, str, str]] = []
        self._tables: list[Record] = []
        self._warnings: list[str] = []
        # If set, it gets each value, its pictures by file type, and whether it is the result.
        self.observer: Callable[[Any, dict[str, bytes], bool], None] | None = None

    def add(self, value: Any, is_result: bool = False) -> bool:
        """Adds the value as a picture or a table. False if it can be shown only by its repr."""
        try:
            known = len(self._pictures)
            is_added = self._add(value)
            if self.observer:
                added = {kind: content for content, kind, _ in self._pictures[known:]}
                self.observer(value, added, is_result)
            return is_added or self.observer is not None
        except Exception as error:
            self._warnings.append(shorten(f"cannot show a {type(value).__name__}: {error!r}", 500))
            return False

    def add_rows(self, columns: list[str], rows: list[list[object]]) -> None:
        """Adds a table that is no DataFrame."""
        def table(count: int) -> Record:
            return {"columns": columns[:MAX_COLUMNS], "index": list(range(len(rows[:count]))),
                    "rows": [list(map(_json_value, row[:MAX_COLUMNS])) for row in rows[:count]],
                    "total_rows": len(rows), "total_columns": len(columns)}

        self._add_table(table)

    def add_open_figures(self) -> None:
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot:
            for number in pyplot.get_fignums():
                figure = pyplot.figure(number)
                if figure.axes or figure.texts or figure.images or figure.artists:
                    self.add(figure)
            pyplot.close("all")

    def take(self) -> Record:
        self.add_open_figures()
        result: Record = {"artifacts": []}
        try:
            if self._pictures:
                self._take_pictures(result)
            if self._tables:
                result["tables"] = self._tables
            if self._warnings:
                result["warnings"] = self._warnings[:10]
        finally:
            self._pictures, self._tables, self._warnings = [], [], []
        return result

    def _add(self, value: Any) -> bool:
        if _is_instance(value, "matplotlib.figure", "Figure"):
            file = io.BytesIO()
            value.savefig(file, format="png", bbox_inches="tight")
            self._pictures.append((file.getvalue(), "png", "plots"))
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                pyplot.close(value)
        elif _is_instance(value, "PIL.Image", "Image"):
            self._pictures.append((pictures.encode(value), "png", "images"))
        elif _is_instance(value, "pandas", "DataFrame") or _is_instance(value, "pandas", "Series"):
            frame = value if value.ndim == 2 else value.to_frame()
            return self._add_table(lambda rows: _table(frame, rows))
        elif picture := _repr_picture(value):
            self._pictures.append((*picture, "images"))
        else:
            return False
        return True

    def _add_table(self, with_rows: Callable[[int], Record]) -> bool:
        """Adds a table with as many rows as fit. False if there is no room left."""
        room = TABLES_BUDGET - len(to_json(self._tables))
        if room <= 0:
            return False
        rows = MAX_ROWS
        while len(to_json(table := with_rows(rows))) > room and rows > 0:
            rows //= 2
        self._tables.append(table)
        return True

    def _take_pictures(self, result: Record) -> None:
        from .artifact_store import Store, listing
        call_id = self._context.call.id
        images = [{"call_id": call_id} for _ in self._pictures]
        try:
            with Store(self._context.retention) as store:
                kept = [store.add_content(content, kind, category, call_id)
                        for content, kind, category in self._pictures]
            result |= listing(kept)
            for image, artifact in zip(images, kept):
                image["artifact_id"] = artifact["artifact_id"]
        except Exception as error:
            self._warnings.append(f"the pictures were not kept as artifacts: {error}")
        result["images"] = [
            image | shown for image, (content, kind, _) in zip(images[:MAX_IMAGES], self._pictures)
            if (shown := pictures.for_message(content, f"image/{kind}"))]
        if missing := len(images) - len(result["images"]):
            self._warnings.append(f"{missing} of the pictures did not fit; they are artifacts")
