"""Draws one round's actions from its seed, and runs them against each other."""

import itertools
import threading
import time

from support.races.actors import Actors, Killer
from support.races.cues import CUES, Cues
from support.races.editor import Editor
from support.races.ledger import Workspace
from support.site import PATIENCE

TRACKED = ["notes", "todo", "src/main", "src/util", "src/deep/leaf", "text/guide"]
# Commands remove this folder.
SCRAP = ["scrap/one", "scrap/inner/two"]
# These are swapped first, which holds an apply open for long enough to be hit.
BULK = [f"bulk/{number}" for number in range(24)]


class Round:
    def __init__(self, site, ledger, workspaces, number, random):
        self.site, self.ledger, self.number, self.random = site, ledger, number, random
        self.named = list(workspaces)
        self.first_runs = []
        self.cues, self.lines, self.errors = Cues(), [], []
        self.actors = Actors(site, ledger, self.cues, self.log)
        self.serials = itertools.count()
        self.killer = None
        self.written = []
        # Drivers need no cue, so the round always moves on. Followers may wait for them.
        self.drivers, self.followers = [], []
        # Races need actors to meet, so a round favours one file and one workspace.
        self.hot_workspace = random.choice(self.named)
        self.fresh = [f"new{number}", f"made{number}/a", f"made{number}/b", f"src/made{number}/c"]
        self.hot_path = random.choice(TRACKED * 2 + SCRAP + self.fresh)
        self.started = time.monotonic()
        self.draw()

    def chance(self, share):
        return self.random.random() < share

    def token(self, side):
        return f"{side}{self.number}x{next(self.serials)}"

    def path(self, with_scrap=True):
        path = (self.hot_path if self.chance(0.4)
                else self.random.choice(TRACKED + SCRAP + self.fresh))
        return path if with_scrap or path not in SCRAP else self.random.choice(TRACKED)

    def workspace(self):
        return self.hot_workspace if self.chance(0.6) else self.random.choice(self.named)

    def moment(self, *cues):
        cue = self.random.choice(cues)
        longest = 0.04 if cue == "start" else self.random.choice([0, 0.001, 0.005])
        return cue, round(self.random.uniform(0, longest), 4)

    def any_moment(self):
        return self.moment(*CUES, "swapping")

    def draw(self):
        # A write beside a removal in the same workspace would be the commands' own race.
        self.removes_in = self.workspace() if self.chance(0.1) else None
        self.without_git = list(self.named)
        if self.removes_in:
            self.draw_command(self.removes_in, self.removal())
        for _ in range(self.random.randint(1, 3)):
            self.draw_work()
        if self.chance(0.3):
            self.draw_job()
        if self.chance(0.3):
            self.drivers.append([self.apply_step(self.workspace())])
        if self.chance(0.3):
            workspace = self.workspace()
            self.followers.append([(self.moment("start", "written", "ended"), "undo", workspace.id,
                                    self.actors.undo, workspace)])
        if self.chance(0.2):
            workspace = self.workspace()
            self.followers.append([(self.any_moment(), "snapshot", workspace.id,
                                    self.actors.snapshot, workspace)])
        # One editor, since two would lose each other's writes.
        edits = [self.edit_step() for _ in range(self.random.randint(1, 3))]
        self.followers.append(sorted(edits, key=lambda step: CUES.index(step[0][0])))
        if self.chance(0.6):
            self.followers.append([self.git_step() for _ in range(self.random.randint(1, 2))])
        if self.chance(0.2):
            self.killer, victims = Killer(self.site), self.random.choice(["daemon", "both"])
            self.followers.append([(self.any_moment(), "kill", victims, self.killer.kill, victims)])

    def draw_work(self):
        is_first = self.chance(0.45)
        workspace = Workspace() if is_first else self.workspace()
        if is_first:
            self.first_runs.append(workspace)
        # What was staged in an earlier round is the most likely to meet a commit of the host's.
        uses_git = self.chance(0.7 if workspace.meant else 0.3)
        if uses_git and (is_first or workspace in self.without_git):
            # One at a time in each workspace, so that the order of its git commands is known.
            self.without_git = [other for other in self.without_git if other is not workspace]
            script = self.git_work(workspace)
        elif is_first and self.chance(0.15):
            script = self.removal()
        else:
            script = self.writes(workspace)
            if self.chance(0.4):
                script += "".join(f"; put {path} {self.token('s')}" for path in BULK)
        self.draw_command(workspace, script)

    def draw_command(self, workspace, script):
        applies = self.chance(0.2 if workspace.id else 0.7)
        steps = [(self.moment("start"), "run --apply" if applies else "run",
                  f"{workspace.id or 'first'}: {script}",
                  self.actors.command, workspace, script, applies)]
        if workspace.id and not applies and self.chance(0.6):
            steps.append(self.apply_step(workspace, after_command=True))
        self.drivers.append(steps)

    def draw_job(self):
        workspace, resume = self.workspace(), self.any_moment()
        # It looks at the files first, so that it could go on with stale ones.
        script = (f"cat {' '.join(TRACKED)} >/dev/null || :; echo waiting; read line || :; "
                  + self.writes(workspace))
        self.followers.append([(("start", 0), "job", f"{workspace.id}, until {resume}: {script}",
                                self.actors.command, workspace, script, False, resume)])

    def put(self, path, verb="put"):
        self.written.append(path)
        folder = path.rpartition("/")[0]
        prefix = f"mkdir -p {folder}; " if folder and path not in TRACKED else ""
        return f"{prefix}{verb} {path} {self.token('s')}"

    def writes(self, workspace):
        return "; ".join(self.put(self.path(with_scrap=workspace is not self.removes_in))
                         for _ in range(self.random.randint(1, 2)))

    def removal(self):
        return f"{self.put(self.token('file'))}; remove scrap {self.token('removed')}"

    def git_work(self, workspace):
        if self.chance(0.3):
            path = self.random.choice(TRACKED)
            script = f"{self.put(self.token('file'))}; untrack {path}"
        else:
            path = self.token("file") if self.chance(0.6) else self.path(with_scrap=False)
            script = self.put(path, "stage")
        # A kill may come between the change and its acknowledgement.
        workspace.staged.pop(path, None)
        workspace.meant.add(path)
        if self.chance(0.5):
            token = self.token("c")
            self.ledger.meant[token] = set(workspace.meant)
            script += f"; commit {token}"
        return script

    def apply_step(self, workspace, after_command=False):
        # Never half of a removal, whose files pass through the top folder.
        top = self.written[-1].split("/")[0]
        paths = [top] if self.chance(0.25) and top != "scrap" else []
        return (("start", 0) if after_command else self.moment("start"), "apply",
                " ".join([workspace.id, *paths]), self.actors.apply, workspace, *paths)

    def edit_step(self):
        way = self.random.choice(["append"] * 3 + ["save"] * 2 + ["prepend"] * 4 + ["mkdir"])
        aims = SCRAP if way == "mkdir" else self.written
        path = self.random.choice(aims) if self.chance(0.5) else self.path()
        token = self.token("h")
        return (self.any_moment(), "edit", f"{way} {path} {token}",
                Editor(self.site, self.ledger).edit, way, path, token)

    def git_step(self):
        line = self.random.choice(["status -s", "add -A", "add -A", "commit -qm host",
                                   "commit -qam host", "commit -qam host",
                                   f"switch -qc {self.token('branch')}"])
        return (self.moment("start", "written", "ended"), "host git", line,
                self.actors.host_git, *line.split())

    def log(self, text):
        self.ledger.outcomes["merges"] += text.count(": merged ")
        for line in text.splitlines():
            self.lines.append(f"{1000 * (time.monotonic() - self.started):7.1f} ms  "
                              f"{threading.current_thread().name}  {line[:400]}")

    def perform(self, steps, outcomes):
        try:
            for (cue, offset), kind, detail, act, *arguments in steps:
                self.cues.wait(cue)
                if offset:
                    time.sleep(offset)
                self.log(f"{kind} {detail}  (at {cue} + {offset})")
                outcomes.append(f"{kind}: {act(*arguments)}")
                self.log(outcomes[-1])
        except Exception as error:
            self.errors.append(error)

    def play(self, inotify):
        outcomes = []
        threads = [threading.Thread(target=self.perform, args=(steps, outcomes), daemon=True,
                                    name=f"#{number}")
                   for number, steps in enumerate(self.drivers + self.followers)]
        with self.cues.watching(inotify):
            for thread in threads:
                thread.start()
            self.cues.give("start")
            for number, thread in enumerate(threads):
                if number == len(self.drivers):
                    self.cues.give_all()
                thread.join(PATIENCE)
                assert not thread.is_alive(), f"actor {thread.name} hangs"
        if self.errors:
            raise self.errors[0]
        if self.killer:
            self.killer.wait()
        self.ledger.outcomes.update(outcomes)
