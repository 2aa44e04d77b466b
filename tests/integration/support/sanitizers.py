"""For tools/dev sanitize."""

import contextlib
import shutil


@contextlib.contextmanager
def sanitized(daemon, programs):
    """Puts this daemon in place of the ordinary one. Fails at the end if it reported anything."""
    real, reports = programs / "sanitized", programs / "reports"
    real.mkdir()
    reports.mkdir()
    reports.chmod(0o777)
    shutil.copy(daemon, real)
    # A client starts the daemon with next to no variables, so a script has to set these.
    options = f"log_path={reports}/report:external_symbolizer_path=/usr/bin/llvm-symbolizer-22"
    (programs / "sandboxd").write_text(
        f"#!/bin/sh\nexport ASAN_OPTIONS={options} TSAN_OPTIONS={options}:second_deadlock_stack=1\n"
        f'exec {real}/sandboxd "$@"\n')
    yield
    found = [report.read_text(errors="replace") for report in sorted(reports.iterdir())]
    assert not found, "\n".join(found)
