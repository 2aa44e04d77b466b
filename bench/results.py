"""How the Python benchmarks report: a line for the reader, and one of JSON in $BENCH_RESULTS."""

import json
import os
import statistics


def _report(line: str, value: float, target: float | None, **row: object) -> None:
    verdict = "" if target is None else f"{target:8.2f} {'met' if value <= target else 'MISSED'}"
    print(f"{row['measure']:62}{line}{verdict}", flush=True)
    if path := os.environ.get("BENCH_RESULTS"):
        with open(path, "a") as file:
            print(json.dumps(row | {"target": target}), file=file)


def print_ratio(measure: str, ours: list[float], against: str, peer: list[float],
                target: float | None = None) -> None:
    """Compares the medians of two lists of milliseconds."""
    one, other = statistics.median(ours), statistics.median(peer)
    _report(f"{one:10.2f} ms{other:10.2f} ms{one / other:8.3f}", one / other, target,
            measure=measure, ours=one, peer=other, unit="ms", against=against, ratio=one / other)


def print_figure(measure: str, value: float, unit: str, target: float | None = None) -> None:
    _report(f"{value:10.2f} {unit:23}", value, target, measure=measure, ours=value, unit=unit)
