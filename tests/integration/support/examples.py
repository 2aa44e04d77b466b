"""Reads the shell examples of a Markdown page, and types them at a real prompt."""

import re
import textwrap
from dataclasses import dataclass, field

from .terminal import Terminal

BLOCK = re.compile(r"^ *(```|~~~)(\w*)\n(.*?)^ *\1$", re.M | re.S)
WORKSPACE_ID = re.compile(r"ws-[0-9a-f]{8}")
COLOUR = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")
# Whether this is printed depends on when the supervisor happens to take a sample.
NEAR_THE_LIMIT = re.compile(r"^sandbox-run: used over 80% of the memory limit.*\n", re.M)
DIGEST = re.compile(r"(?<=--digest )[0-9a-f]{32}")
SHOWN_HOME = "/home/you"
LEFT_OUT = "..."


@dataclass
class Example:
    command: str
    # The lines of output that the page shows.
    shown: list = field(default_factory=list)


def examples_of(page):
    """In a `console` block, output follows each "$ " line. In any other, each line is a command."""
    text, examples = page.read_text(), []
    assert not re.search(r"```|~~~", BLOCK.sub("", text)), f"{page} has a block that is not read"
    for _, language, block in BLOCK.findall(text):
        lines = textwrap.dedent(block).splitlines()
        if language != "console":
            examples += [Example(line, [LEFT_OUT]) for line in lines if line]
            continue
        assert lines[0].startswith("$ "), f"{page} shows output of no command: {lines[0]}"
        for line in lines:
            if line.startswith("$ "):
                examples.append(Example(line[2:]))
            else:
                examples[-1].shown.append(line)
    return examples


def without_what_varies(output):
    return DIGEST.sub("DIGEST", NEAR_THE_LIMIT.sub("", output))


class Reader(Terminal):
    """Follows a page in one bash on a terminal, where the programs print what a person sees."""

    def __init__(self, site):
        super().__init__(site, "bash", "--norc", "--noediting")
        self.home = str(site.home)
        # The real workspace id for each one that the page has shown so far.
        self.ids = {}
        self.expect("prompt> ")
        self.enter("export TERM=xterm PAGER=cat; PS1='[status $?] prompt> '")

    def enter(self, command):
        """Gives the command's output and its exit status."""
        self.type(command + "\n")
        self.expect(command + "\n")
        output, _, status = self.expect("] prompt> ").rpartition("[status ")
        return COLOUR.sub("", output).replace(self.home, SHOWN_HOME), int(status)

    def follow(self, example):
        output, status = self.enter(
            WORKSPACE_ID.sub(lambda shown: self.ids.get(shown[0], shown[0]), example.command))
        shown = "".join(line + "\n" for line in example.shown)
        story = f"$ {example.command}\n{output}exited with {status}, and the page shows:\n{shown}"
        found = re.fullmatch(self._pattern(shown), without_what_varies(output))
        assert found, story
        for shown_id, real_id in zip(WORKSPACE_ID.findall(shown), found.groups()):
            assert self.ids.setdefault(shown_id, real_id) == real_id, story
        assert len(set(self.ids.values())) == len(self.ids), story
        # A command may fail only where the page shows its whole complaint.
        assert status == 0 or (example.shown and LEFT_OUT not in example.shown), story

    @staticmethod
    def _pattern(shown):
        """It has a group for each workspace id."""
        return "".join(
            r"(?:.*\n)*" if line == LEFT_OUT else
            f"({WORKSPACE_ID.pattern})".join(map(re.escape, WORKSPACE_ID.split(line))) + "\n"
            for line in without_what_varies(shown).splitlines())
