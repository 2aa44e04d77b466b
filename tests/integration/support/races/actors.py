"""Commands, applies, host git and kills. Each notes what was acknowledged, and gives an outcome."""

import contextlib
import json
import os
import select
import signal
import subprocess
import threading
import time
from pathlib import Path

from support.races.ledger import removals_in
from support.site import PATIENCE, descendants, ok

# A rename takes a file at one instant, so what is printed is exactly what is removed.
PRELUDE = """
put() { echo $2 >>$1; echo wrote $1 $2; }
stage() { put $1 $2; git add $1; echo staged $1 $2; }
untrack() { git rm -qf --cached $1; echo untracked $1; }
commit() { git commit -qm "inside $1"; echo committed $1; }
remove() {
  test -d $1 || return 0
  for file in $(find $1 -type f); do mv $file $2; echo removes $(cat $2); rm $2; done
  for folder in $(find $1 -depth -type d); do echo removes ${folder##*/}; rmdir $folder; done
}
"""


class Actors:
    def __init__(self, site, ledger, cues, log):
        self.site, self.ledger, self.cues, self.log = site, ledger, cues, log

    def command(self, workspace, script, applies=False, resume=None):
        """With `resume`, a cue and an offset, the script's `read` waits for that moment."""
        report = self.site.top / f"report{threading.current_thread().name}"
        flags = ["--workspace", workspace.id] if workspace.id else ["--report", report]
        due, commits = set(workspace.pending), set(workspace.commits)
        with self.site.start(*flags, *["--apply"] * applies, "--", "sh", "-ec", PRELUDE + script,
                             stdin=subprocess.PIPE) as run:
            for line in run.stdout:
                match line.split():
                    case ["waiting"]:
                        self.cues.wait(resume[0])
                        time.sleep(resume[1])
                        run.stdin.close()
                    case ["wrote", path, token]:
                        workspace.pending[token] = path
                        due.add(token)
                        self.cues.give("written")
                    case ["staged", path, token]:
                        workspace.staged[path] = token
                    case ["untracked", path]:
                        workspace.staged[path] = None
                    case ["committed", token]:
                        workspace.commits.add(token)
                        workspace.meant.clear()
                        commits.add(token)
                    case ["removes", *tokens]:
                        workspace.removed.update(tokens)
            notes = run.stderr.read()
        self.cues.give("ended")
        if not workspace.id:
            workspace.id = json.loads(report.read_text() or "{}").get("workspace_id")
        if applies:
            return self._applied(workspace, run.returncode, notes, due, commits)
        self.log(notes)
        workspace.is_stuck |= ".lock" in notes
        return "succeeded" if run.returncode == 0 else "failed"

    def apply(self, workspace, *paths):
        due = {token for token, path in workspace.pending.copy().items()
               if not paths or path.split("/")[0] in paths}
        commits = set() if paths else set(workspace.commits)
        finished = self.site.ctl("apply", workspace.id, *paths)
        return self._applied(workspace, finished.returncode, finished.stderr, due, commits)

    def _applied(self, workspace, status, notes, due, commits):
        self.log(notes)
        # Another apply may have come first. What is pending is still looked for.
        if status != 0 and "nothing has changed at" in notes:
            return "had nothing due"
        if status != 0:
            workspace.is_stuck = True
            return "conflict" if status == 125 and "changed" in notes else "failed"
        for token in due:
            self.ledger.owed[token] = "an apply exited 0, but its write is not in the project"
        if "were not applied" not in notes:
            self.ledger.owed_commits |= commits
        return "delivered" if due else "had nothing due"

    def undo(self, workspace):
        self.ledger.undone_in = workspace
        finished = self.site.ctl("undo", workspace.id)
        self.log(finished.stderr)
        return "succeeded" if finished.returncode == 0 else "refused"

    def snapshot(self, workspace):
        finished = self.site.ctl("snapshot", workspace.id)
        self.log(finished.stderr)
        return "succeeded" if finished.returncode == 0 else "failed"

    def host_git(self, *arguments):
        """It may fail, as when an apply takes a file from under it."""
        finished = self.site.host("git", *arguments)
        self.log(finished.stderr)
        if arguments[0] == "add":
            self.ledger.unstaged_by_host |= removals_in(
                ok(self.site.host("git", "diff", "--cached", "--no-renames", "-U0")))
        return "succeeded" if finished.returncode == 0 else "failed"


class Killer:
    """It takes hold of the site's daemon while all is quiet, so it can hit no other process."""

    def __init__(self, site):
        self.pid = site.daemon_pid()
        self.daemon = os.pidfd_open(self.pid)
        self.workers = []

    def kill(self, victims):
        for child in descendants(self.pid, levels=1):
            with contextlib.suppress(OSError):
                self._hold_if_worker(child)
        for process in [self.daemon, *(self.workers if victims == "both" else [])]:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(process, signal.SIGKILL)
        return "beside a worker" if self.workers else "with no worker"

    def _hold_if_worker(self, pid):
        with contextlib.ExitStack() as undo:
            process = os.pidfd_open(pid)
            undo.callback(os.close, process)
            # Read after the pidfd is open, in case the number has been used again.
            status = Path(f"/proc/{pid}/status").read_text()
            if "worker" in status and f"PPid:\t{self.pid}\n" in status:
                self.workers.append(process)
                undo.pop_all()

    def wait(self):
        """A worker that was spared finishes its apply, and until then the round is not quiet."""
        for process in self.daemon, *self.workers:
            assert select.select([process], [], [], PATIENCE)[0], "a process outlived the kill"
            os.close(process)
