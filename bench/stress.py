#!/usr/bin/env python3
"""Loads and faults, each bounded, and each with a daemon of its own. Exits 1 at the first failure.

Usage: stress.py FOLDER_OF_PROGRAMS [--short] [NAME...]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import faults
import loads
from processes import adopt_orphans
from scene import new_scene

# With the full size, and the tests' size.
TRIALS = {"live": (loads.live, 2000, 30), "churn": (loads.churn, 20_000, 400),
          "hog": (loads.hog, 500, 50), "scaling": (loads.scaling, 3000, 60),
          "kills": (faults.kills, 200, 20), "full_disk": (faults.full_disk, 64, 16),
          "stalled_reader": (faults.stalled_reader, 2000, 200)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(TRIALS))
    parser.add_argument("--short", action="store_true")
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    adopt_orphans()
    for name in options.names or TRIALS:
        if name not in TRIALS:
            parser.error(f"there is no trial '{name}'")
        if name == "full_disk" and not options.unshared:
            as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
            subprocess.run(["unshare", "--mount", *as_user, sys.executable, __file__, "--unshared",
                            options.programs, name, *["--short"] * options.short], check=True)
            continue
        trial, full, short = TRIALS[name]
        with new_scene(options.programs.resolve()) as scene:
            print(f"{name}: {trial(scene, short if options.short else full)}", flush=True)


if __name__ == "__main__":
    main()
