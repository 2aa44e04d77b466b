"""Cuts the guest's power in the middle of applies and snapshots. Each boot checks the last cut.

A cut is a SIGKILL of QEMU. The guest loses its page cache, and what ext4 had yet to commit. All
that it had sent to the disk stays, flushed or not. So this is a disk with no volatile cache: it
neither drops, reorders nor tears a write.
"""

import base64
import collections
import json
import os
import select
import shlex
import tempfile
import time
from pathlib import Path
from random import Random

from ..guest import PATIENCE, Guest
from ..site import USER_ID, ok
from .ledger import Ledger

CUTS_PER_WORKSPACE = 3
MOST_TRIES_PER_CUT = 20
SERIAL = "/dev/ttyS1"


class Machine:
    def __init__(self, folder, programs):
        self.folder, self.programs, self.guest = folder, programs, None

    def boot(self):
        self.guest = Guest(self.folder, self.programs, cores=1)
        assert self.guest.read_line() == "ready"
        ok(self.guest.as_root(f"""set -e; chmod 666 {SERIAL}; test -d /disk/home && exit
            mkdir -p /disk/home/project /disk/home/sandboxd
            echo '{{"cgroup": "off", "pool_size": 0}}' >/disk/home/sandboxd/config.json
            chown -R {USER_ID}:{USER_ID} /disk/home"""))

    @staticmethod
    def as_user(script):
        return ("cd /disk/home/project; HOME=/disk/home SANDBOX_HOME=/disk/home/sandboxd exec"
                f" setpriv --reuid {USER_ID} --regid {USER_ID} --clear-groups"
                f" sh -c {shlex.quote(script)}")

    def shell(self, script):
        return self.guest.as_root(self.as_user(script))

    def read_line(self, patience):
        """Byte by byte, since a buffer could hide an acknowledgement from select."""
        serial, line = self.guest.qemu.stdout.fileno(), b""
        while select.select([serial], [], [], PATIENCE if line else patience)[0]:
            if (byte := os.read(serial, 1)) in (b"\n", b""):
                return line.decode()
            line += byte
        assert not line, line
        return None

    def attempt(self, ledger, command, seconds):
        """Cuts the power if the command runs that long. Gives its time if it is acknowledged."""
        script = self.as_user(ledger.in_project(
            f"echo begun >{SERIAL}; {command}; echo done >{SERIAL}"))
        print(base64.b64encode(script.encode()).decode(), file=self.guest.qemu.stdin, flush=True)
        assert self.read_line(PATIENCE) == "begun"
        begun = time.monotonic()
        if (line := self.read_line(seconds)) is None:
            self.guest.qemu.kill()
            # It may have come in the last moment.
            line = self.read_line(PATIENCE)
            self.close()
            return time.monotonic() - begun if line and "done".startswith(line) else None
        taken = time.monotonic() - begun
        assert line == "done", [base64.b64decode(stream) for stream in line.split(",")[1:]]
        assert self.read_line(PATIENCE).startswith("0,")
        return taken

    def close(self):
        if self.guest:
            self.guest.close()
        self.guest = None


class Trial:
    """Each operation has a project, since a live workspace's snapshots follow its source."""

    def __init__(self, machine, seed):
        self.machine, self.chance = machine, Random(seed)
        self.moments = Random(f"{seed}/moments")
        self.counts = collections.defaultdict(collections.Counter)
        self.durations = collections.defaultdict(lambda: collections.deque(maxlen=4))
        machine.boot()
        self.ledgers = {name: Ledger(machine.shell, name, self.chance)
                        for name in ("apply", "snapshot")}

    def renew(self, kinds):
        """Only the user's own files are synced, so it comes before all else in a boot."""
        commands = {name: self.ledgers[name].new_workspace(is_live)
                    for name, is_live in kinds.items()}
        ok(self.machine.shell("sync"))
        for name, command in commands.items():
            self.ledgers[name].sh(command)

    def attempt(self, name, may_cut):
        """Gives the operation if the power was cut, and whether it was acknowledged even so."""
        ledger, durations = self.ledgers[name], self.durations[name]
        operation = getattr(ledger, name)()
        ledger.sh(f"{ledger.note()}; sync notes")
        seconds = self.moments.uniform(0, self.moments.choice(durations)) if may_cut else PATIENCE
        taken = self.machine.attempt(ledger, operation.command, seconds)
        self.counts[name]["acknowledged"] += taken is not None
        if not self.machine.guest:
            assert may_cut, f"{name} hangs"
            return operation, taken is not None
        if not may_cut:
            durations.append(taken)
        operation.settle(True)
        return None

    def cut(self, name):
        # So each cut also comes just after both were acknowledged.
        for first in self.moments.sample(list(self.ledgers), 2):
            self.attempt(first, may_cut=False)
        for _ in range(MOST_TRIES_PER_CUT):
            if cut := self.attempt(name, may_cut=True):
                return cut
        raise AssertionError(f"no cut lands in {name}")

    def check(self, operation, acknowledged):
        applies, snapshots = self.ledgers.values()
        journals, _, listing = ok(self.machine.shell(
            "find ../sandboxd/state/workspaces -name apply.json; echo @; sandbox-ctl list --json"
        )).partition("@")
        listed = {item["workspace_id"]: item for item in json.loads(listing)["workspaces"]}
        for name in self.ledgers:
            assert "may be incomplete" in str(listed[name]["warnings"]), listed
        outcome = operation.settle(acknowledged)
        applies.check_project()
        snapshots.check_project()
        snapshots.check_snapshots()
        self.counts["snapshot"]["restored after a cut"] += len(snapshots.snapshots)
        # The old files must have reached the disk too.
        applies.complete(applies.undo())
        counts = self.counts[operation.name]
        counts.update({"cuts": 1, outcome: 1, "with a journal": bool(journals)}
                      if not acknowledged else {"cuts that came too late": 1})
        return outcome

    def landed(self):
        return sum(counts["cuts"] for counts in self.counts.values())

    def run(self, count):
        for boot in range(2 * count):
            if self.landed() == count:
                return
            kinds = {"apply": self.chance.random() < 0.5}
            if boot % CUTS_PER_WORKSPACE == 0:
                kinds["snapshot"] = boot // CUTS_PER_WORKSPACE % 2 == 1
            self.renew(kinds)
            name = "snapshot" if self.landed() % 3 == 1 else "apply"
            cut = self.cut(name)
            kind = "live workspace" if self.ledgers[name].is_live else "clone"
            print(f"  cut {boot + 1}, in the {name} of a {kind}: ", end="", flush=True)
            self.machine.boot()
            print(self.check(*cut), flush=True)
        assert self.landed() == count, "too many cuts came too late"


def run(programs, seed, count):
    with tempfile.TemporaryDirectory(prefix="sandboxd-guest-", dir="/var/tmp") as folder:
        machine = Machine(Path(folder), programs)
        try:
            trial = Trial(machine, seed)
            trial.run(count)
        finally:
            machine.close()
    for name, counts in trial.counts.items():
        print(f"  {name}:", ", ".join(f"{number} {what}" for what, number in (+counts).items()))
    print(f"power: {trial.landed()} cuts landed in an operation, and nothing was lost or torn")
