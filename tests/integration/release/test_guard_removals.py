"""tools/dev guards runs outside CI. These keep its table in step with the source and the manual."""

import re

from edits import edited_sources
from removals import REMOVALS
from support.site import TOP, ok


def test_each_guards_test_has_a_removal():
    named = set(re.findall(r"`(test_\w+)`", (TOP / "docs/security.md").read_text()))
    assert named == {test for removal in REMOVALS for test in removal.tests}


def test_each_removal_fits_the_source():
    for path, text in edited_sources(TOP, REMOVALS).items():
        assert text != (TOP / path).read_text()


def test_a_command_runs_and_its_change_is_applied(site):
    ok(site.sh("echo new >file", "--apply"))
    assert (site.project / "file").read_text() == "new\n"
