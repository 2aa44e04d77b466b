"""Holds a quiet project and its workspaces against the ledger."""

import os
from pathlib import Path

from support.races.cues import APPLY_PREFIX
from support.races.ledger import removals_in
from support.site import ok

COMMITS_INSIDE = "git log --grep=^inside --format=%x00%s --no-renames -U0"


def token_of(commit):
    return commit.split()[1]


class Oracle:
    def __init__(self, site, ledger):
        self.site, self.ledger = site, ledger
        self.branches = set()

    def faults(self, workspaces, listed, was_killed):
        """Gives each as a kind and its details, and brings the ledger up to date."""
        present, litter = self.read_project()
        if litter:
            yield "an apply left its files behind", litter
        excused = self.ledger.overwritten.union(*(workspace.removed for workspace in workspaces))
        self.give_back_undone(present | excused)
        yield from self.in_project(present, excused)
        unclaimed = set(listed) - {workspace.id for workspace in workspaces}
        patches = {}
        for workspace in workspaces:
            workspace.pending = {
                token: path for token, path in workspace.pending.items()
                if token not in present and token not in self.ledger.overwritten
                and not (token in excused and path.startswith("scrap/"))
                and not (token in workspace.removed and path == "undone")}
            yield from self.in_workspace(workspace, listed, unclaimed, patches)
            if workspace.id in listed and (workspace.staged or workspace.commits):
                yield from self.in_git_of(workspace)
            elif workspace.staged and workspace.meant and not was_killed:
                yield "staged work is lost with its workspace", [*workspace.staged]
        self.ledger.overwritten.clear()

        branches = set((self.site.project / ".git/refs/heads").glob("sandbox-*"))
        if was_killed or branches != self.branches or self.ledger.owed_commits:
            self.branches = branches
            yield from self.in_repository()

    def give_back_undone(self, accounted):
        """An undo may take a command's write out of the project, but never one of the user's."""
        workspace, self.ledger.undone_in = self.ledger.undone_in, None
        for token in self.ledger.owed.keys() - accounted if workspace else []:
            if not token.startswith(("h", "base")):
                del self.ledger.owed[token]
                workspace.pending[token] = "undone"

    def read_project(self):
        """A token counts in any file, so also in NAME.before-apply and NAME.during-apply."""
        tokens, litter = set(), []
        for folder, folders, files in os.walk(self.site.project):
            if ".git" in folders:
                folders.remove(".git")
            litter += [f"{folder}/{name}" for name in folders + files
                       if name.startswith(APPLY_PREFIX)]
            # The editor's empty folders are named by their tokens.
            tokens.update(name for name in folders if name.startswith("h"))
            for name in files:
                tokens.update(Path(folder, name).read_text().split())
        return tokens, litter

    def in_project(self, present, excused):
        lost = {}
        for token in self.ledger.owed.keys() - present - excused:
            lost.setdefault(self.ledger.owed[token], []).append(token)
        yield from lost.items()
        # Whoever wrote it, it is the user's from now on.
        self.ledger.owed = dict.fromkeys(present, "what an earlier round left is lost")

    def in_workspace(self, workspace, listed, unclaimed, patches):
        if not workspace.pending:
            return
        lost = set(workspace.pending)
        names = {workspace.id} & set(listed) if workspace.id else unclaimed
        for name in names - patches.keys():
            patches[name] = {line[1:] for line in ok(self.site.ctl("diff", name)).splitlines()
                             if line.startswith(("+", " "))}
        # Another workspace has some too, if it copied a file that an apply then took back.
        holders = [name for name in names if lost <= patches[name]]
        if len(holders) == 1:
            workspace.id = holders[0]
        lost = lost.difference(*(patches[name] for name in names))
        if lost:
            yield (f"a {'workspace' if workspace.id else 'first run'}'s write is lost",
                   [workspace.id, *(f"{token} in {workspace.pending[token]}" for token in lost)])

    def in_git_of(self, workspace):
        shown = self.site.sh(f"git ls-files && git grep --cached -h '' && {COMMITS_INSIDE}",
                             "--workspace", workspace.id)
        if shown.returncode != 0:
            yield "git is broken inside", [workspace.id, shown.stderr]
            return
        index, *commits = shown.stdout.split("\0")
        words = set(index.split())
        undone = [path for path, token in workspace.staged.items()
                  if (token not in words if token else path in words)]
        if undone:
            yield "staged work is lost", [workspace.id, *undone]
        if lost := workspace.commits - set(map(token_of, commits)):
            yield "a commit inside is no longer under HEAD", [workspace.id, *lost]
        # A conflict may keep these from ever being delivered.
        yield from self.in_commits(commits)

    def in_commits(self, commits):
        for commit in commits:
            reverted = [f"{line} in {path}" for path, line
                        in removals_in(commit) - self.ledger.unstaged_by_host
                        if path not in self.ledger.meant[token_of(commit)]]
            if reverted:
                yield "a commit inside reverts other work", [token_of(commit), *reverted]

    def in_repository(self):
        checked = self.site.host("git", "fsck", "--no-dangling")
        if checked.returncode != 0:
            yield "git fsck fails", [checked.stdout, checked.stderr]
            return
        history = ok(self.site.host(*COMMITS_INSIDE.split(), "--branches=sandbox-*"))
        commits = history.split("\0")[1:]
        yield from self.in_commits(commits)
        self.ledger.owed_commits -= set(map(token_of, commits))
        if self.ledger.owed_commits:
            yield "an apply exited 0, but its commit is on no branch", [*self.ledger.owed_commits]
