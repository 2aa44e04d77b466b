"""What a project, its workspace and its snapshots must hold, by what has been acknowledged."""

import json
from typing import Callable, NamedTuple

from ..site import ok
from .shell_trees import FOLDER, LIST, Change, differences, file_with, parse

MOST_SNAPSHOTS = 2


class Operation(NamedTuple):
    name: str
    command: str
    # Told whether the command was acknowledged, it checks the result, and gives "old" or "new".
    settle: Callable[[bool], str]


def old_or_new(what, found, old, new, acknowledged):
    if found == new:
        return "new"
    assert not acknowledged, f"{what} lacks what was acknowledged: {differences(found, new)}"
    assert found == old, (f"{what} is neither old nor new:\n against old {differences(found, old)}"
                          f"\n against new {differences(found, new)}")
    return "old"


def assert_same(what, found, expected):
    assert found == expected, f"{what} has (found, expected): {differences(found, expected)}"


class Ledger:
    """`shell` runs a script as the user. The project is the folder `name` where that starts."""

    def __init__(self, shell, name, chance):
        self.shell, self.name, self.chance = shell, name, chance
        self.project, self.notes = {"tree": FOLDER}, ""
        self.work, self.is_live = None, False
        self.snapshots, self.snapshots_begun = {}, 0
        # The project as it was before each apply that can be undone.
        self.earlier = []
        ok(shell(f"mkdir -p {name}/tree; touch {name}/notes"))

    def in_project(self, script):
        return f"set -e; umask 22; cd {self.name}; {script}"

    def sh(self, script):
        return ok(self.shell(self.in_project(script)))

    def change_of(self, tree):
        """With more than 32 steps, an apply syncs in another way."""
        return Change(tree, self.chance, self.chance.choice([2, 4, 8, 8, 16, 60]))

    def run_command(self, script, options=None):
        return f'sandbox-run {options or "--workspace " + self.name} sh -ec "{script}"'

    def new_workspace(self, is_live):
        """The user first changes the project, so that a clone has something to copy."""
        change = Change(self.project, self.chance, 12)
        self.sh(f"sandbox-ctl rm {self.name}; " * bool(self.work) + change.script)
        self.project = self.work = change.tree
        self.is_live, self.snapshots, self.earlier = is_live, {}, []
        return f"sandbox-ctl create --name {self.name}" + " --live" * is_live

    def note(self):
        """Gives the script of an edit by the user, to a file that no workspace changes."""
        line = f"note{len(self.notes)}"
        self.notes += line + "\n"
        return f"echo {line} >>notes"

    def read_project(self):
        tree = parse(self.sh(LIST.format(".")))
        assert tree.pop("notes", None) == file_with(self.notes), "an edit of the user's was lost"
        return tree

    def read_workspace(self, name=None, first=":"):
        command = self.run_command(LIST.format("tree"), name and f"--workspace {name}")
        return parse(self.sh(f"{first} >/dev/null; {command}"))

    def check_project(self):
        assert_same("the project", self.read_project(), self.project)

    def check_workspace(self):
        assert_same("the workspace", self.read_workspace(), self.work)

    def listed_snapshots(self):
        listed = json.loads(self.sh(f"sandbox-ctl snapshot {self.name} --list --json"))
        return {snapshot["name"] for snapshot in listed["snapshots"]}

    def check_snapshots(self):
        """The newest comes first, while the workspace still has the files that it was made of."""
        for name, tree in reversed(self.snapshots.items()):
            found = self.read_workspace(first=f"sandbox-ctl restore {self.name} {name}")
            assert_same(f"the snapshot {name}", found, tree)
            self.work = tree

    def keep_snapshots(self, count):
        for name in list(self.snapshots)[::-1][count:]:
            self.sh(f"sandbox-ctl snapshot {self.name} {name} --delete")
            del self.snapshots[name]

    def edit(self):
        change = self.change_of(self.work)
        self.sh(self.run_command(change.script))
        self.work = change.tree

    def complete(self, operation):
        self.sh(operation.command)
        operation.settle(True)

    def run(self):
        change = self.change_of(self.work)

        def settle(acknowledged):
            old, self.work = self.work, self.read_workspace()
            if acknowledged:
                assert_same("the workspace", self.work, change.tree)
            others = differences(self.work, old).keys() - change.touched
            assert not others, f"a run changed paths that it never named: {others}"
            return "old" if self.work == old else "new" if self.work == change.tree else "part"
        return Operation("run", self.run_command(change.script), settle)

    def settle_project(self, new, acknowledged):
        found = self.read_project()
        outcome = old_or_new("the project", found, self.project, new, acknowledged)
        self.project = found
        return outcome

    def run_and_apply(self):
        """The workspace is behind afterwards."""
        change = self.change_of(self.project)
        return Operation("run --apply", self.run_command(change.script, "--apply"),
                         lambda acknowledged: self.settle_project(change.tree, acknowledged))

    def apply(self):
        # A live workspace shows its snapshots over the project as it is now.
        if self.is_live:
            self.keep_snapshots(0)
        self.edit()
        old = self.project

        def settle(acknowledged):
            outcome = self.settle_project(self.work, acknowledged)
            self.earlier += [old] * (outcome == "new")
            return outcome
        return Operation("apply", f"sandbox-ctl apply {self.name}", settle)

    def undo(self):
        if self.is_live:
            self.keep_snapshots(0)
        if not self.earlier:
            self.complete(self.apply())

        def settle(acknowledged):
            outcome = self.settle_project(self.earlier[-1], acknowledged)
            if outcome == "new":
                # Unacknowledged, it may be offered once more, and then finds nothing to do.
                self.earlier = self.earlier[:-1] if acknowledged else []
            return outcome
        return Operation("undo", f"sandbox-ctl undo {self.name}", settle)

    def snapshot(self):
        self.keep_snapshots(MOST_SNAPSHOTS - 1)
        self.edit()
        self.snapshots_begun += 1
        name = f"s{self.snapshots_begun}"

        def settle(acknowledged):
            if not acknowledged and name not in self.listed_snapshots():
                return "old"
            self.snapshots[name] = self.work
            return "new"
        return Operation("snapshot", f"sandbox-ctl snapshot {self.name} {name}", settle)

    def settle_workspace(self, new, acknowledged):
        old, self.work = self.work, self.read_workspace()
        return old_or_new("the workspace", self.work, old, new, acknowledged)

    def restore(self):
        if not self.snapshots:
            self.complete(self.snapshot())
        self.edit()
        name, tree = self.chance.choice(list(self.snapshots.items()))
        return Operation("restore", f"sandbox-ctl restore {self.name} {name}",
                         lambda acknowledged: self.settle_workspace(tree, acknowledged))

    def merge(self):
        self.edit()
        change, fork = self.change_of(self.work), f"{self.name}-fork"
        self.sh(f"sandbox-ctl fork {self.name} --name {fork}; "
                + self.run_command(change.script, f"--workspace {fork}"))
        command = f"sandbox-ctl merge {fork} {self.name}"

        def settle(acknowledged):
            outcome = self.settle_workspace(change.tree, acknowledged)
            assert_same("the fork", self.read_workspace(fork), change.tree)
            self.sh(f"{command}; sandbox-ctl rm {fork}")
            self.work = change.tree
            return outcome
        return Operation("merge", command, settle)
