"""What the manual points to exists."""

import re

from support.site import TOP

PAGES = [TOP / "README.md", *(TOP / "docs").glob("*.md")]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, target)


def test_each_guards_test_exists():
    sources = "".join(file.read_text() for file in (TOP / "tests/integration").rglob("*.py"))
    named = re.findall(r"`(test_\w+)`", (TOP / "docs/security.md").read_text())
    assert len(named) > 30 and [name for name in named if f"def {name}(" not in sources] == []
