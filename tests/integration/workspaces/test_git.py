"""git works inside, and the real repository only ever gains a branch."""

import json

import pytest

from support.site import ok
from support.trees import tree_of

LAYOUTS = {
    "top": (".", ""),
    "subfolder": ("app", ""),
    "worktree": ("../linked", "git worktree add -q ../linked"),
    "subfolder of a worktree": ("../linked/app", "git worktree add -q ../linked"),
    "submodule": ("module", "git clone -q . ../origin; git -c protocol.file.allow=always"
                            " submodule -q add ../origin module; git commit -qm module"),
}


def lay_out(site, layout):
    folder, script = LAYOUTS[layout]
    for path in "old/f", "app/old/f", "beside":
        site.write(path, path)
    site.make_repository()
    site.host_sh(script)
    return (site.project / folder).resolve()


def test_no_phantom_files(site):
    script = ("ls -A; git init -q . && echo hi >a.txt && git add . && git commit -qm one"
              " && git ls-files && git status --porcelain; echo ready; read line")
    run = site.start("sh", "-c", script, stdin=-1)
    assert [run.stdout.readline() for _ in range(2)] == ["a.txt\n", "ready\n"]
    assert list(site.project.iterdir()) == []


@pytest.mark.parametrize("kind", [pytest.param("run", marks=pytest.mark.both_accounts), "clone",
                                  "live"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_commits_arrive_as_a_branch(site, layout, kind):
    folder = lay_out(site, layout)
    before = tree_of(site.project / ".git")
    flags = [] if kind == "run" else [
        "--workspace", site.create(folder, *(["--live"] if kind == "live" else []))]
    script = ("git status --short; git mv old new && git add -A && git commit -qam moved"
              " && git show --format=%an --name-status --relative"
              " && git show --shortstat --format=")
    finished = site.reported(*flags, "sh", "-c", script, cwd=folder)
    assert ok(finished).split()[:6] == ["Tess", "R100", "old/f", "new/f", "1", "file"]
    assert tree_of(site.project / ".git") == before

    workspace, state = finished.report["workspace_id"], "git rev-parse HEAD; git ls-files -s"
    state_before = site.host_sh(state, cwd=folder)
    assert json.loads(ok(site.ctl("apply", workspace, "--json")))["branches"] == [
        f"sandbox-{workspace}"]
    assert site.host_sh(f"git fsck --no-dangling; git log -1 --format=%s sandbox-{workspace};"
                        " ls new", cwd=folder) == "moved\nf\n"
    assert site.host_sh(state, cwd=folder) == state_before


@pytest.mark.both_accounts
def test_commits_in_a_submodule_and_on_other_branches(site):
    lay_out(site, "submodule")
    site.host_sh("git branch sandbox-w")
    site.create("--name", "w")
    site.inside("w", "c='git commit -q --allow-empty -m'; git checkout -qb side/x; $c side;"
                     " git checkout -q main; $c main; git gc -q; cd module; $c inner")
    ok(site.ctl("apply", "w"))
    assert site.host_sh("for b in w w-2 w-side-x; do git log -1 --format=%s sandbox-$b; done;"
                        " git -C module log -1 --format=%s sandbox-w").split() == [
        "module", "main", "side", "inner"]
    assert json.loads(ok(site.ctl("apply", "w", "--json")))["branches"] == []


def test_a_stash_and_a_tag_are_not_lost(site):
    site.make_repository()
    site.write("untracked", "wip")
    script = ("git checkout -q --detach; git commit -qm tagged --allow-empty; git tag -am t v1;"
              " git checkout -q main; git stash -qu")
    workspace = site.reported("--apply", "sh", "-c", script).report["workspace_id"]
    assert site.host_sh(f"git log -1 --format=%s sandbox-{workspace}-tags-v1; git stash apply -q"
                        f" sandbox-{workspace}-stash >/dev/null; cat untracked") == "tagged\nwip"


def test_a_failed_import_can_be_tried_again(site):
    site.make_repository()
    site.create("--name", "w")
    site.inside("w", "git commit -qm two --allow-empty")
    lock = site.write(".git/refs/heads/sandbox-w.lock")
    assert "were not applied" in site.ctl("apply", "w").stderr
    lock.unlink()
    assert "branch sandbox-w" in site.ctl("apply", "w").stderr


@pytest.mark.both_accounts
def test_a_subfolder_shows_no_other_files_and_follows_the_index(site):
    folder = lay_out(site, "subfolder")
    site.write(".gitignore", "*.o\n")
    workspace = site.create(folder, "--live")
    assert site.inside(workspace, "ls -A ..; git status -s; touch x.o").split() == [".git", "app"]
    site.host_sh("echo more >>beside; git add -A; git commit -qm two")
    assert site.inside(workspace, "git status -s; git log --format=%s") == "two\none\n"
    assert site.changes(workspace) == {}


@pytest.mark.both_accounts
def test_a_project_cannot_point_at_another_repository(site):
    """Guard 20."""
    site.make_repository(site.top / "private")
    site.write(".git", f"gitdir: {site.top}/private/.git\n")
    assert site.run("ls", site.top / "private/.git").returncode == 2


def test_the_users_git_settings_stay_outside(site):
    site.write(site.home / ".gitconfig", "[user]\n\tname = Tess\n[github]\n\ttoken = hunter2\n")
    settings = ok(site.run("git", "config", "--list"))
    assert "user.name=Tess" in settings and "hunter2" not in settings


@pytest.mark.both_accounts
def test_the_host_runs_nothing_of_the_workspaces(site):
    """Guard 19."""
    site.make_repository()
    workspace, marker = site.create(), site.top / "ran"
    site.inside(workspace, f"""echo x >file; git add -A; git commit -qm two
        printf '#!/bin/sh\\ntouch {marker}' >git; chmod +x git
        echo '* diff=x filter=x' >.gitattributes
        cp git .git/hooks/reference-transaction
        for key in core.fsmonitor core.pager diff.external diff.x.textconv filter.x.clean; do
          git config $key $PWD/git; done""")
    site.host_sh(f"sandbox-ctl stop; PATH=.:$PATH; for c in diff snapshot apply diff; do"
                 f" sandbox-ctl $c {workspace}; done")
    site.host_sh(f"git status; git diff main sandbox-{workspace}")
    assert not marker.exists()


def test_a_forged_object_does_not_reach_the_repository(site):
    site.make_repository()
    workspace = site.create()
    site.inside(workspace, """echo a >a; echo b >b; git add -A; git commit -qm two
        place() { git hash-object $1 | sed 's|..|.git/objects/&/|'; }
        cp -f $(place a) $(place b)""")
    result = json.loads(ok(site.ctl("apply", workspace, "--json")))
    assert result["branches"] == [] and "were not applied" in result["warnings"][0]
    site.host_sh("git fsck")
