"""What has been acknowledged in one project, and so must be found."""

import collections
import dataclasses


@dataclasses.dataclass(eq=False)
class Workspace:
    # A first run's comes from its report. After a kill, its tokens show which it is.
    id: str | None = None
    # The path of each token that has not been seen in the project yet.
    pending: dict = dataclasses.field(default_factory=dict)
    # The tokens that its commands saw and removed on purpose.
    removed: set = dataclasses.field(default_factory=set)
    # By path, a token that the index must have, or None if the index must lack the path.
    staged: dict = dataclasses.field(default_factory=dict)
    # The paths that its next commit is meant to change.
    meant: set = dataclasses.field(default_factory=set)
    commits: set = dataclasses.field(default_factory=set)
    # It has a conflict or a stale lock, so it would refuse most further work.
    is_stuck: bool = False


@dataclasses.dataclass
class Ledger:
    outcomes: collections.Counter
    # The tokens that the project must have, each with the name of the fault if it does not.
    owed: dict = dataclasses.field(default_factory=dict)
    # The tokens that the editor itself saved over in this round.
    overwritten: set = dataclasses.field(default_factory=set)
    # The workspace whose last apply this round tries to take back.
    undone_in: Workspace | None = None
    # The commits that a sandbox-* branch must have.
    owed_commits: set = dataclasses.field(default_factory=set)
    # The paths that each commit inside was meant to change.
    meant: dict = dataclasses.field(default_factory=dict)
    # Each (path, line) whose removal the host staged. A commit inside may inherit that.
    unstaged_by_host: set = dataclasses.field(default_factory=set)


def removals_in(patch):
    """Each (path, line) that a patch without context or renames removes."""
    found, path = set(), None
    for line in patch.splitlines():
        if line.startswith("--- "):
            path = line.removeprefix("--- a/")
        elif line.startswith("-"):
            found.add((path, line[1:]))
    return found
