"""Compiles cells, and keeps them in an LRU cache."""

from __future__ import annotations

import __future__
import _ast
import linecache
from types import CodeType

MAX_CELLS = 256
MAX_CHARACTERS = 8 << 20
# Tracebacks and inspect can show the source of this many cells.
MAX_SOURCES = 4096
CELL_FILE_PREFIX = "<cell "
# A line such as "%artifacts" is compiled into a call to the builtin of this name.
MAGIC_RUNNER = "__run_magic__"


class CompiledCell:
    def __init__(self, filename: str, statements: CodeType, last: CodeType | None) -> None:
        self.filename = filename
        self.statements = statements
        # The cell's final expression, whose value is the cell's result.
        self.last = last
        self.hits = 0


def _parse(source: str, filename: str, flags: int) -> _ast.Module:
    if source.lstrip().startswith("%%"):
        line, _, body = source.lstrip().partition("\n")
        source = f"{MAGIC_RUNNER}({line!r}, {body!r})"
    while True:
        try:
            tree = compile(source, filename, "exec", flags | _ast.PyCF_ONLY_AST, True)
            assert isinstance(tree, _ast.Module)
            return tree
        except SyntaxError as error:
            # Only a line that Python rejects can be a magic, so strings and `a \n % b` are safe.
            lines = source.split("\n")
            index = (error.lineno or 0) - 1
            line = lines[index] if 0 <= index < len(lines) else ""
            magic = line.lstrip()
            if not magic.startswith(("%", "!")):
                raise
            lines[index] = f"{line[:-len(magic)]}{MAGIC_RUNNER}({magic!r})"
            source = "\n".join(lines)


def _is_silenced(statement: _ast.stmt, lines: list[str]) -> bool:
    line = lines[(statement.end_lineno or 1) - 1].encode(errors="replace")
    return line[statement.end_col_offset:].lstrip().startswith(b";")


class Compiler:
    def __init__(self) -> None:
        self.hits = 0
        self.misses = 0
        # The most recently used cell is last.
        self._cache: dict[tuple[str, int], CompiledCell] = {}
        self._characters = 0
        self._flags: int = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

    def __len__(self) -> int:
        return len(self._cache)

    def compile(self, source: str) -> CompiledCell:
        key = (source, self._flags)
        cell = self._cache.pop(key, None)
        if cell:
            self.hits += 1
            cell.hits += 1
        else:
            self.misses += 1
            cell = self._compile_uncached(source)
            self._characters += len(source)
        self._cache[key] = cell
        while len(self._cache) > MAX_CELLS or self._characters > MAX_CHARACTERS:
            self._drop(next(iter(self._cache)))
        self._flags |= cell.statements.co_flags & __future__.annotations.compiler_flag
        return cell

    def clear(self, keep_reused: bool) -> int:
        dropped = [key for key, cell in self._cache.items() if not (keep_reused and cell.hits)]
        for key in dropped:
            self._drop(key)
        return len(dropped)

    def _drop(self, key: tuple[str, int]) -> None:
        del self._cache[key]
        self._characters -= len(key[0])

    def _compile_uncached(self, source: str) -> CompiledCell:
        filename = f"{CELL_FILE_PREFIX}{self.misses}>"
        source = source.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        lines = [line + "\n" for line in source.split("\n")]
        linecache.cache[filename] = (len(source), None, lines, filename)
        linecache.cache.pop(f"{CELL_FILE_PREFIX}{self.misses - MAX_SOURCES}>", None)
        tree = _parse(source, filename, self._flags)
        last = None
        final = tree.body[-1] if tree.body else None
        if isinstance(final, _ast.Expr) and not _is_silenced(final, lines):
            tree.body.pop()
            last = compile(_ast.Expression(final.value), filename, "eval", self._flags, True)
        return CompiledCell(filename, compile(tree, filename, "exec", self._flags, True), last)
