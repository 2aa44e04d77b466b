"""One project, and the workspaces that last from round to round."""

import itertools

from support.races.ledger import Ledger, Workspace
from support.races.oracle import Oracle
from support.races.rounds import BULK, SCRAP, TRACKED, Round
from support.site import ok


class Project:
    def __init__(self, site, name, outcomes):
        self.site, self.ledger = site, Ledger(outcomes)
        site.project = site.mkdir(site.top / name)
        for number, path in enumerate(TRACKED + SCRAP + BULK):
            site.write(path, f"base{number}\n")
            self.ledger.owed[f"base{number}"] = "what was there at first is lost"
        site.make_repository(site.project)
        self.folders = {(site.project / path).parent for path in TRACKED + BULK}
        self.oracle = Oracle(site, self.ledger)
        # A live one, a clone, and at times one that a first run left.
        self.workspaces = {}
        self.serials = itertools.count()
        self.round = None

    def play(self, number, random, inotify):
        """Plays one round, and gives its faults."""
        for kind, flags in ("live", ["--live"]), ("clone", []):
            if kind not in self.workspaces:
                name = f"{kind}{next(self.serials)}"
                self.workspaces[kind] = Workspace(self.site.create("--name", name, *flags))
        self.round = Round(self.site, self.ledger, self.workspaces.values(), number, random)
        self.round.play(inotify)
        was_killed = self.round.killer is not None
        listed = self.site.workspaces()
        faults = [("a workspace is no longer listed", [workspace.id])
                  for workspace in self.workspaces.values() if workspace.id not in listed]
        faults += self.oracle.faults([*self.workspaces.values(), *self.round.first_runs], listed,
                                     was_killed)
        if not faults:
            self.thin_out(listed, random)
        return faults

    def thin_out(self, listed, random):
        """What these workspaces hold has just been checked, and is now given up on purpose."""
        for workspace in self.round.first_runs:
            if workspace.id in listed:
                self.workspaces.setdefault("kept", workspace)
        self.workspaces = {kind: workspace for kind, workspace in self.workspaces.items()
                           if random.random() > (0.8 if workspace.is_stuck else 0.1)}
        self.remove(set(listed) - {workspace.id for workspace in self.workspaces.values()})

    def remove(self, names):
        if names:
            ok(self.site.ctl("rm", *names))

    def last_faults(self):
        return list(self.oracle.in_repository())

    def close(self):
        self.remove(self.site.workspaces())
