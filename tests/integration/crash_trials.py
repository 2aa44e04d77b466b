"""Kills processes, and cuts the guest's power, in the middle of operations.

A seed fixes what is drawn, but not where in an operation a moment falls.
"""

import argparse
import importlib
import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from support.site import BUILD, TOP

FULL_SIZES = {"kills": 2000, "power": 30}
PROGRAMS = ["sandboxd", "sandbox-run", "sandbox-ctl", "sandbox-mcp"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("trial", nargs="?", choices=FULL_SIZES, help="both by default")
parser.add_argument("--seed", default=secrets.token_hex(4))
parser.add_argument("--count", type=int, help="the kills or cuts that must land")
parser.add_argument("--programs", type=Path, default=BUILD, help="their folder")
options = parser.parse_args()
sys.path.append(str(TOP / "bench"))

# Copies that an ordinary user can reach, wherever the checkout is.
with tempfile.TemporaryDirectory(prefix="sandboxd-programs-", dir="/var/tmp") as folder:
    os.chmod(folder, 0o755)
    for program in PROGRAMS:
        shutil.copy(options.programs / program, folder)
    for name in [options.trial] if options.trial else FULL_SIZES:
        print(f"{name}: seed {options.seed}", flush=True)
        trial = importlib.import_module(f"support.cuts.{name}")
        trial.run(Path(folder), options.seed, options.count or FULL_SIZES[name])
