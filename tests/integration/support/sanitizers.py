"""For tools/dev sanitize."""

import contextlib
import re
import shutil
import subprocess


def with_symbols(report, daemon):
    addresses = sorted(set(re.findall(r"sandboxd\+(0x\w+)", report)))
    places = subprocess.run(["llvm-symbolizer-22", "--pretty-print", "--no-inlines",
                             "--functions=short", f"--obj={daemon}"], input="\n".join(addresses),
                            capture_output=True, text=True, check=True).stdout.split("\n\n")
    place_of = dict(zip(addresses, places))
    return re.sub(r"\(\S*sandboxd\+(0x\w+)\)( \(BuildId: \w+\))?",
                  lambda match: place_of[match[1]], report)


@contextlib.contextmanager
def sanitized(daemon, programs):
    """Puts this daemon in place of the ordinary one. Fails at the end if it reported anything."""
    real, reports = programs / "sanitized", programs / "reports"
    real.mkdir()
    reports.mkdir()
    reports.chmod(0o777)
    shutil.copy(daemon, real)
    # A client starts the daemon with next to no variables, so a script has to set these.
    # Symbols are looked up afterwards, since a daemon that does it itself can hang.
    options = f"log_path={reports}/report:symbolize=0"
    (programs / "sandboxd").write_text(
        f"#!/bin/sh\nexport ASAN_OPTIONS={options}\n"
        f"export TSAN_OPTIONS={options}:second_deadlock_stack=1:atexit_sleep_ms=0\n"
        f'exec {real}/sandboxd "$@"\n')
    yield
    found = "".join(report.read_text(errors="replace") for report in sorted(reports.iterdir()))
    # Some tests run the daemon under strace, where leaks cannot be checked.
    found = re.sub(r"==\d+==LeakSanitizer has .*\n.*\n.*does not work under ptrace.*\n", "", found)
    if found:
        raise AssertionError(with_symbols(found, daemon))
