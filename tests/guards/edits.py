"""Edits that take a guard out of the source. Each has an effect only while OUT is true.

All removals are compiled into one build. OUT compares a mark in the program with its removal's
number, so rewriting that mark chooses one, also in the programs and scripts that are embedded.
"""

import re
from dataclasses import dataclass

MARK = "GUARD-TAKEN-OUT-"
ALL_IN = 0


@dataclass(frozen=True)
class Edit:
    path: str
    # It must occur once. Spacing does not count.
    anchor: str
    before: str = ""
    after: str = ""

    def find_in(self, text):
        words = map(re.escape, re.findall(r"\w+|\S", self.anchor))
        found = list(re.finditer(r"\s*".join(words), text))
        assert len(found) == 1, f"{self.path} has {len(found)} of: {self.anchor}"
        return found[0]


def skip(path, statement):
    return Edit(path, statement, before="if (!OUT) ")


def before(path, anchor, code):
    return Edit(path, anchor, before=f"if (OUT) {{ {code} }} ")


def after(path, anchor, code):
    return Edit(path, anchor, after=f" if (OUT) {{ {code} }}")


def swap(path, expression, other):
    return Edit(path, expression, before=f"(OUT ? ({other}) : (", after="))")


def always(path, condition):
    return Edit(path, condition, before="(OUT || ", after=")")


def never(path, condition):
    return Edit(path, condition, before="(!OUT && ", after=")")


def mark(number):
    return f"{MARK}{number:03}"


def is_out(path, number):
    if path.endswith(".js"):
        return f'"{mark(ALL_IN)}".endsWith("{number:03}")'
    digits = " && ".join(f"mark[{len(MARK) + place}] == '{digit}'"
                         for place, digit in enumerate(f"{number:03}"))
    return f'([] {{ static const volatile char mark[] = "{mark(ALL_IN)}"; return {digits}; }}())'


def edited_sources(top, removals):
    """Maps each path to its text with all edits. The removals are numbered from 1."""
    insertions = {}
    for number, removal in enumerate(removals, 1):
        for edit in removal.edits:
            found = edit.find_in((top / edit.path).read_text())
            insertions.setdefault(edit.path, []).extend(
                (place, re.sub(r"\bOUT\b", is_out(edit.path, number), text))
                for place, text in ((found.start(), edit.before), (found.end(), edit.after)))
    sources = {}
    for path, found in insertions.items():
        sources[path] = (top / path).read_text()
        for place, text in sorted(found, key=lambda insertion: -insertion[0]):
            sources[path] = sources[path][:place] + text + sources[path][place:]
    return sources
