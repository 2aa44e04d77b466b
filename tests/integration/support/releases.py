"""What tests/released/record.py has recorded of each release."""

import pytest

from .site import TOP

FOLDER = TOP / "tests/released"
EXAMPLES = TOP / "tools/packaging/examples"
RELEASES = sorted(path for path in FOLDER.iterdir() if path.is_dir() and path.name != "__pycache__")
EACH_RELEASE = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def differing_examples():
    """The releases' folders of examples that are unlike each other and today's."""
    def sources(folder):
        return frozenset((file.name, file.read_bytes()) for file in folder.iterdir())

    folders = {sources(release / "examples"): release / "examples" for release in RELEASES}
    folders.pop(sources(EXAMPLES), None)
    return list(folders.values())
