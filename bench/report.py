#!/usr/bin/env python3
"""Gathers the benchmarks' lines of JSON into one document, and draws the chart of a day's work.

Usage: report.py LINES RESULTS.json CHART.svg
"""

import json
import math
import os
import platform
import sys
from html import escape
from pathlib import Path
from typing import Any

Row = dict[str, Any]
PREFIX = "A day's work, "
LEFT, WIDTH, STEP = 150, 430, 26


def chart(rows: list[Row]) -> str:
    """Bars from "bare", on a logarithmic scale, since one peer is far from the others."""
    most = math.log(max(2, *(row["ratio"] for row in rows)))
    shapes = ["<text x='10' y='22' font-weight='bold'>A day's work: time against no sandbox"
              " (lower is better, logarithmic)</text>"]
    top, last = 22, ""
    for row in rows:
        project, name = row["measure"].removeprefix(PREFIX).split(": ")
        if project != last:
            top, last = top + STEP + 4, project
            shapes.append(f"<text x='10' y='{top}' fill='#555'>{escape(project)},"
                          f" {row['peer'] / 1000:.1f} s with no sandbox</text>")
        top += STEP
        width = 2 + WIDTH * max(0, math.log(row["ratio"])) / most
        colour = "#1a7f5a" if name == "sandboxd" else "#9aa3ab"
        shapes += [f"<text x='{LEFT - 8}' y='{top}' text-anchor='end'>{escape(name)}</text>",
                   f"<rect x='{LEFT}' y='{top - 14}' width='{width:.0f}' height='18'"
                   f" fill='{colour}'/>",
                   f"<text x='{LEFT + width + 6:.0f}' y='{top}'>{row['ratio']:.2f}×</text>"]
    return "\n".join([
        f"<svg xmlns='http://www.w3.org/2000/svg' width='{LEFT + WIDTH + 70}' height='{top + 16}'"
        " font-family='sans-serif' font-size='14'>",
        "<rect width='100%' height='100%' fill='white'/>", *shapes, "</svg>\n"])


if __name__ == "__main__":
    lines, results, picture = map(Path, sys.argv[1:])
    measured = [json.loads(line) for line in lines.read_text().splitlines()]
    machine = {"linux": platform.release().split("-")[0], "architecture": platform.machine(),
               "cores": os.cpu_count(), "as_root": os.geteuid() == 0}
    results.write_text(json.dumps({"machine": machine, "results": measured}, indent=1) + "\n")
    picture.write_text(chart([row for row in measured if row["measure"].startswith(PREFIX)]))
