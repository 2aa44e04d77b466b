"""Prints one line that sums up JUnit XML files. A missing file counts as a failure."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome_of(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main(paths: list[Path]) -> int:
    counts: Counter[str] = Counter()
    for path in paths:
        if path.exists():
            counts.update(map(outcome_of, ElementTree.parse(path).iter("testcase")))
        else:
            counts["failed"] += 1
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
