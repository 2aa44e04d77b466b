#!/usr/bin/python3
"""Records what a release stores and offers, into tests/released/NAME.

Usage: record.py NAME FOLDER_OF_ITS_PROGRAMS

Run it as root, in a checkout of that release, whose examples and policy schema it reads.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "integration"))

from support import facts, interface, listing, releases  # noqa: E402
from support.site import Site  # noqa: E402
from usage import use  # noqa: E402


def record_state(programs, release):
    for account in "root", "user":
        (folder := release / account).mkdir()
        with closing(Site(account, programs)) as site:
            told = json.dumps(use(site), separators=(",", ":")).replace('},', '},\n') + "\n"
            (folder / "told.json").write_text(listing.with_placeholders(site, told))
            listing.pack(site, folder)


def record_interface(programs, release):
    (folder := release / "interface").mkdir()
    for name, survey in interface.PARTS.items():
        with closing(Site("user", programs)) as site:
            (folder / f"{name}.txt").write_text(facts.as_text(survey(site)))


def main(name, built):
    if os.geteuid() != 0:
        sys.exit("record.py: root's state is recorded too, so run this as root")
    if (release := releases.FOLDER / name).exists():
        sys.exit(f"record.py: {name} is recorded already, and a record never changes")
    with tempfile.TemporaryDirectory(prefix="sandboxd-record-", dir="/var/tmp") as folder:
        # The ordinary user must reach the programs.
        (programs := Path(folder)).chmod(0o755)
        for program in interface.PROGRAMS:
            shutil.copy(Path(built, program), programs)
        shutil.copytree(releases.EXAMPLES, (draft := programs / "draft") / "examples")
        record_state(programs, draft)
        record_interface(programs, draft)
        shutil.move(draft, release)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
