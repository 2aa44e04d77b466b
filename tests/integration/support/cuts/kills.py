"""Random kills in the middle of each operation. What is left is checked after every one."""

import collections
import os
from pathlib import Path
from random import Random

from processes import adopt_orphans, descendants

from ..site import Site, ok, wait_until
from . import migration
from .killer import NAMES, Killer, kill, ours, reap_orphans
from .ledger import Ledger, old_or_new
from .shell_trees import differences

# Each has this share of 20 kills.
SHARES = {"run": 2, "run --apply": 1, "apply": 5, "undo": 3, "merge": 2, "snapshot": 3,
          "restore": 3, "migration": 1}
ROUNDS_PER_PROJECT = 30
MOST_ROUNDS_PER_KILL = 40
CONFLICT = "nothing was applied, because these have changed in the source too"


def wait_for_requests(site):
    """The daemon may go on with the request of a client that was killed. One socket listens."""
    wait_until(lambda: Path("/proc/net/unix").read_text().count(f" {site.socket}\n") <= 1)


class Trial:
    def __init__(self, programs, seed):
        self.programs, self.chance = programs, Random(seed)
        self.killer = Killer(Random(f"{seed}/moments"))
        self.kills = collections.defaultdict(collections.Counter)
        self.victims = collections.Counter()
        self.needless_conflicts = 0
        self.site = self.ledger = None
        self.story = collections.deque(maxlen=12)

    def open_site(self):
        self.close_site()
        self.site = Site("user", self.programs)
        self.site.env["PATH"] = f"{self.programs}:{self.site.env['PATH']}"

    def close_site(self):
        if self.site:
            for server in self.site.children:
                server.kill()
                server.wait()
            # A clean stop would sync the whole disk.
            kill([pid for pid, _ in ours(NAMES["daemon"])], lambda: False)
            wait_until(lambda: not descendants(os.getpid()))
            self.site.close()
            reap_orphans()
        self.site = self.ledger = None

    def open_project(self):
        self.open_site()
        # Then each init belongs to the operation.
        self.site.configure(pool_size=0)
        self.ledger = Ledger(lambda script: self.site.host("sh", "-c", script), "w", self.chance)
        self.ledger.sh(self.ledger.new_workspace(is_live=self.chance.random() < 0.5))
        self.story.append(f"a new {'live workspace' if self.ledger.is_live else 'clone'}")
        self.rounds_left = ROUNDS_PER_PROJECT

    def strike(self, name, script, **options):
        kind = self.chance.choice([kind for kind in NAMES if name != "run" or "worker" not in kind])
        landed, acknowledged = self.killer.run(self.site, name, script, kind, **options)
        self.story.append(f"{name}: {kind} {'killed' if landed else 'missed'}, {acknowledged=}")
        if kind == "client":
            wait_for_requests(self.site)
        self.victims[kind] += landed
        self.kills[name]["kills"] += landed
        self.kills[name]["acknowledged"] += landed and acknowledged
        return landed, acknowledged

    def migrate(self):
        self.open_site()
        upgrade = migration.unpack(self.site)
        self.strike("migration", migration.SCRIPT, has_begun=lambda _: ours(NAMES["daemon"]))
        migration.check(self.site, upgrade, self.chance)
        self.close_site()

    def play(self, name):
        if not self.ledger:
            self.open_project()
        ledger = self.ledger
        operation = getattr(ledger, name.replace(" --", "_and_"))()
        ledger.sh(ledger.note())
        old = ledger.project
        new = {"apply": ledger.work, "undo": (ledger.earlier or [old])[-1]}.get(name, old)
        shared = [path for path, sides in differences(old, new).items()
                  if all(side and side[0] == "f" for side in sides)]
        contested = self.chance.choice(shared) if shared and self.chance.random() < 0.3 else None

        def after_kill():
            journals = self.site.state.glob("workspaces/*/apply.json")
            self.kills[name]["with a journal"] += any(journals)
            ledger.sh(ledger.note() + (f"; echo precious >>{contested}" if contested else ""))

        landed, acknowledged = self.strike(name, ledger.in_project(f"exec {operation.command}"),
                                           after_kill=after_kill)
        if landed or not acknowledged:
            # This waits for the next daemon, if one is needed, and so for its recovery.
            ok(self.site.ctl("list"))
        if landed and contested:
            self.kills[name][self.check_contested(contested, old, new, acknowledged)] += 1
            self.kills[name]["with an edit on top"] += 1
            return self.close_site()
        outcome = operation.settle(acknowledged)
        self.story[-1] += f", {outcome}"
        self.kills[name][outcome] += landed
        if landed or not acknowledged:
            self.check_the_rest(operation, outcome, acknowledged)
        self.rounds_left -= 1
        if name == "run --apply" or not self.rounds_left:
            self.close_site()

    def play_unless_refused(self, name):
        """After a kill, a workspace may doubt what the source had. That loses nothing."""
        try:
            self.play(name)
        except AssertionError as error:
            if CONFLICT not in str(error):
                raise
            self.ledger.check_project()
            self.needless_conflicts += 1
            print("  a needless conflict, after:", *self.story, sep="\n    ")
            assert self.needless_conflicts <= 2 + self.victims.total() // 100, "there are too many"
            self.close_site()

    def check_contested(self, path, old, new, acknowledged):
        """The user has added to one of the operation's files, between the kill and the recovery."""
        versions = {path, f"{path}.before-apply", f"{path}.during-apply"}
        found = self.ledger.read_project()
        assert any("precious" in (self.site.project / "w" / name).read_text()
                   for name in versions & found.keys()), f"the user's edit of {path} was lost"
        found, old, new = ({name: tree[name] for name in tree.keys() - versions}
                           for tree in (found, old, new))
        return old_or_new("the project", found, old, new, acknowledged)

    def check_the_rest(self, operation, outcome, acknowledged):
        ledger = self.ledger
        if operation.name in ("run", "merge", "snapshot", "restore"):
            ledger.check_project()
        if operation.name in ("apply", "undo", "snapshot"):
            ledger.check_workspace()
        # The user tries again. Until then, later changes of the same files may count as conflicts.
        if operation.name in ("apply", "undo") and outcome == "old":
            undoes_the_one_before = operation.name == "apply" and self.chance.random() < 0.5
            ledger.complete(ledger.undo() if undoes_the_one_before and ledger.earlier
                            else operation)
        elif operation.name == "apply" and not acknowledged:
            ledger.sh(operation.command)
            ledger.check_project()
        if operation.name != "run --apply" or not ledger.is_live:
            ledger.check_snapshots()

    def run(self, count):
        turns = [name for turn in range(max(SHARES.values()))
                 for name, share in SHARES.items() if turn < share]
        wanted = [turns[number % len(turns)] for number in range(count)]
        self.chance.shuffle(wanted)
        # Migrations need a site of their own, which would keep every project short.
        for name in sorted(wanted, key=lambda name: name == "migration"):
            before = self.kills[name]["kills"]
            for _ in range(MOST_ROUNDS_PER_KILL):
                self.migrate() if name == "migration" else self.play_unless_refused(name)
                if self.kills[name]["kills"] > before:
                    break
            else:
                raise AssertionError(f"no kill lands in {name}")
            if self.victims.total() % 100 == 0:
                print(f"  {self.victims.total()} kills so far", flush=True)


def describe(counts):
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count)


def run(programs, seed, count):
    adopt_orphans()
    trial = Trial(programs, seed)
    try:
        trial.run(count)
    except BaseException:
        print(f"after {trial.victims.total()} kills:", *trial.story, sep="\n  ")
        raise
    finally:
        trial.close_site()
    for name in SHARES:
        print(f"  {name}: {describe(trial.kills[name])}")
    print(f"  victims: {describe(trial.victims)}")
    print(f"  applies that were refused for a needless conflict: {trial.needless_conflicts}")
    print(f"kills: {trial.victims.total()} landed in an operation, and nothing was lost or torn")
