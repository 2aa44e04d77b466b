"""The first use of a release's state, and what must hold however that ends."""

import inspect

from release import test_released_state as released

from ..releases import RELEASES
from ..upgrade import Upgrade

# The daemon raises the format, and rolls back an apply. Each record is rewritten at its first use.
SCRIPT = """set -e; sandbox-ctl list
    for name in live clone git-live; do sandbox-run --workspace $name true; done"""
# That one looks at the apply before any daemon has run, and the other comes first each time.
CHECKS = [check for name, check in vars(released).items() if name.startswith("test_")
          and check not in (released.test_an_apply_that_was_cut_short_is_rolled_back,
                            released.test_the_workspaces_and_the_journal_are_listed_as_they_were)]


def unpack(site):
    return Upgrade(site, RELEASES[0] / "user")


def check(site, upgrade, chance):
    """The release's tests change the state, so only one more can follow the listing."""
    assert site.changes("cut") == dict.fromkeys("abc", "modified")
    assert released.on_host(site, "cut") == dict.fromkeys("abc", "first")
    released.test_the_workspaces_and_the_journal_are_listed_as_they_were(site, upgrade)
    for kind in "live", "clone":
        assert site.changes(kind) == released.CHANGES
    test = chance.choice(CHECKS)
    known = {"site": site, "upgrade": upgrade, "kind": chance.choice(["live", "clone"])}
    test(*(known[name] for name in inspect.signature(test).parameters))
