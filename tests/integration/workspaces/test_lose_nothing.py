"""An editor, git, commands, applies, undos and kills run against each other. No write is lost.

Each write adds a unique token, so a lost write is a missing token. A seed fixes what is drawn
for each round, but not how the actors interleave.

LOSE_NOTHING_ROUNDS  The rounds for each account.
LOSE_NOTHING_SEED    Any text.
LOSE_NOTHING_FAULTS  Stop after this many failed rounds. A fresh project follows each.

    LOSE_NOTHING_ROUNDS=2000 python3 -m pytest -s -k 'lose_nothing and user'
"""

import collections
import os
import time
from random import Random

import pytest

from support.races.cues import inotify_on
from support.races.project import Project

ROUNDS = int(os.environ.get("LOSE_NOTHING_ROUNDS", 40))
SEED = os.environ.get("LOSE_NOTHING_SEED", "1")
MOST_FAULTS = int(os.environ.get("LOSE_NOTHING_FAULTS", 1))
ROUNDS_PER_PROJECT = 40


def describe(faults, number, stories):
    return "\n".join([f"seed {SEED}, round {number}:",
                      *(f"  FAULT {kind}: {details}" for kind, details in faults), *stories])


def play_project(project, numbers):
    """Gives the last round that was played, and the report if it failed."""
    # The cause may lie a few rounds back, in a workspace that is applied only now.
    stories = collections.deque(maxlen=4)
    with inotify_on(project.folders) as inotify:
        for number in numbers:
            try:
                faults = project.play(number, Random(f"{SEED}/{number}"), inotify)
                if not faults and number == numbers[-1]:
                    faults = project.last_faults()
            except Exception as error:
                lines = project.round.lines if project.round else []
                raise AssertionError(describe([], number, [*stories, *lines])) from error
            stories.append("\n".join([f"round {number}:", *project.round.lines]))
            if faults:
                return number, describe(faults, number, stories)
    return number, None


@pytest.mark.both_accounts
def test_every_acknowledged_write_is_found(site):
    outcomes, reports, played, started = collections.Counter(), [], 0, time.monotonic()
    while played < ROUNDS and len(reports) < MOST_FAULTS:
        project = Project(site, f"project{played}", outcomes)
        last, report = play_project(project, range(played, ROUNDS)[:ROUNDS_PER_PROJECT])
        played = last + 1
        if report:
            reports.append(report)
        project.close()
    print(f"\n{played} rounds, {(time.monotonic() - started) / played:.2f} s each")
    print(*(f"{count:6} {outcome}" for outcome, count in sorted(outcomes.items())), sep="\n")
    if reports:
        pytest.fail("\n\n".join(reports), pytrace=False)

    # Refusing everything would lose nothing too. Merges and undos need luck, and so many rounds.
    assert played < 200 or (outcomes["merges"] and outcomes["undo: succeeded"])
    for kinds, good, bad, share in [
            (["apply", "run --apply"], "delivered", ["conflict", "failed"], 0.2),
            (["run", "job"], "succeeded", ["failed"], 0.5),
            (["edit"], "acknowledged", ["overtaken"], 0.9)]:
        counts = [sum(outcomes[f"{kind}: {end}"] for kind in kinds) for end in (good, *bad)]
        assert counts[0] >= share * sum(counts), (kinds, outcomes)
