"""Turns an exception into an error that says what went wrong, where, and what to do."""

from __future__ import annotations

import errno
import linecache
import sys
import traceback
from collections.abc import Iterator

from . import KERNEL_FILE_PREFIX
from .call import TYPE_CHECKING, Refusal, shorten
from .compiler import CELL_FILE_PREFIX

if TYPE_CHECKING:
    from .call import Record

MAX_TRACEBACK_LENGTH = 5000
# The package to install, for each module whose package has a different name.
PACKAGES = {
    "attr": "attrs", "bs4": "beautifulsoup4", "Crypto": "pycryptodome", "cv2": "opencv-python",
    "dateutil": "python-dateutil", "docx": "python-docx", "dotenv": "python-dotenv",
    "fitz": "pymupdf", "git": "GitPython", "google": "google-api-core",
    "jwt": "PyJWT", "mpl_toolkits": "matplotlib",
    "OpenSSL": "pyOpenSSL", "PIL": "pillow", "pptx": "python-pptx", "serial": "pyserial",
    "skimage": "scikit-image", "sklearn": "scikit-learn", "yaml": "PyYAML", "zmq": "pyzmq",
}
NETWORK_HINT = ("the sandbox reaches only the hosts in the policy's network.allow; the user can "
                "add one with sandbox-mcp --allow-host")
WRITE_HINT = ("only the project, /tmp and the home folder are writable; the user can add a path "
              "with sandbox-mcp --rw, or the policy's filesystem.read_write")
LIMIT_HINTS = {
    errno.ENOSPC: "the disk limit is reached; delete files, or the user can raise --disk",
    errno.EFBIG: "a file reached the size limit; the user can raise --file-size",
    errno.ENOENT: "of the host's files, the sandbox has only the project and the system's folders",
}
HINTS = (
    (NameError, "define or import it first; get_execution_info lists the variables"),
    (EOFError, "a cell has no input, unless it is run with interactive"),
    (MemoryError, "use less memory, or the user can raise --memory"),
    (KeyboardInterrupt, "the cell was interrupted, and the variables are kept"),
    (SystemExit, "it ended only this cell, and the variables are kept"),
)


def _causes(error: BaseException) -> Iterator[BaseException]:
    cause: object = error
    for _ in range(20):
        if not isinstance(cause, BaseException):
            return
        yield cause
        cause = cause.__cause__ or cause.__context__ or getattr(cause, "reason", None)


def _denial(error: BaseException) -> str | None:
    for cause in _causes(error):
        if isinstance(cause, OSError):
            if type(cause).__name__ == "gaierror" or cause.errno == errno.ENETUNREACH:
                return NETWORK_HINT
            if cause.errno == errno.EROFS:
                return WRITE_HINT
    return None


def _import_advice(error: ImportError) -> Record:
    top = (error.name or "").partition(".")[0]
    if not isinstance(error, ModuleNotFoundError) or not top or top in sys.modules:
        return {"category": "import", "hint": "check the name against the installed version"}
    package = PACKAGES.get(top, top)
    return {"category": "import", "package": package,
            "searched_paths": list(map(str, sys.path))[:40],
            "hint": f"install {package} for {sys.executable}, with install_package"}


def _advice(error: BaseException) -> Record:
    if isinstance(error, SyntaxError):
        return {"category": "syntax", "hint": "correct the line that the traceback marks"}
    if isinstance(error, ImportError):
        return _import_advice(error)
    if denial := _denial(error):
        return {"category": "security", "hint": denial}
    hints = [hint for kind, hint in HINTS if isinstance(error, kind)]
    if isinstance(error, OSError) and error.errno in LIMIT_HINTS:
        hints.append(LIMIT_HINTS[error.errno])
    return {"category": "runtime",
            "hint": hints[0] if hints else "debug_execute shows each frame's variables"}


def _drop_kernel_frames(summary: traceback.TracebackException) -> None:
    waiting = [summary]
    while waiting:
        current = waiting.pop()
        current.stack[:] = [frame for frame in current.stack
                            if not frame.filename.startswith(KERNEL_FILE_PREFIX)]
        waiting += filter(None, [current.__cause__, current.__context__])
        waiting += getattr(current, "exceptions", None) or []
    # Also drop the frames before the first cell frame, such as asyncio's or the profiler's.
    in_cells = [frame.filename.startswith(CELL_FILE_PREFIX) for frame in summary.stack]
    del summary.stack[:in_cells.index(True) if True in in_cells else None]


def _line(error: BaseException, stack: traceback.StackSummary) -> int | None:
    """Returns the line number of the innermost frame in the cell that was running."""
    if not stack:
        return error.lineno if isinstance(error, SyntaxError) else None
    return [frame.lineno for frame in stack if frame.filename == stack[0].filename][-1]


def describe(error: BaseException) -> Record:
    if isinstance(error, SyntaxError) and not error.text and error.filename and error.lineno:
        error.text = linecache.getline(error.filename, error.lineno)
    summary = traceback.TracebackException.from_exception(error)
    _drop_kernel_frames(summary)
    where = {"line": _line(error, summary.stack)}
    if isinstance(error, Refusal):
        return {**error.error, **where, "category": "runtime", "traceback": ""}
    return {"type": type(error).__name__, "message": shorten(str(summary), 1000),
            "traceback": shorten("".join(summary.format()), MAX_TRACEBACK_LENGTH),
            **where, **_advice(error)}
