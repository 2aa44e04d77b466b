"""HEAD, the index and the branch all follow the host, or are all the workspace's."""

import json
import re

import pytest
from support.mcp import Server
from support.site import ok

# The folder that the workspace is made of, the one that git runs in, and what makes them.
LAYOUTS = {
    "top": (".", ".", ""),
    "subfolder": ("app", "app", ""),
    "worktree": ("../linked", "../linked", "git worktree add -q ../linked"),
    "nested": (".", "nested", "git clone -q . nested; echo nested >.git/info/exclude"),
    "submodule": (".", "module", "git clone -q . ../origin; git -c protocol.file.allow=always"
                                 " submodule -q add ../origin module; git commit -qm module"),
}
HOST_MOVES = ["echo user >a; touch made; git add -A; git commit -qm user",
              "git checkout -qb other; echo user >a; git commit -qam user; git pack-refs --all"]
LAST_COMMIT = "git show --format= --name-status --relative"


def lay_out(site, layout):
    source, work, script = LAYOUTS[layout]
    for path in "a", "b", "app/a", "app/b":
        site.write(path, path + "\n")
    site.make_repository()
    site.host_sh(script)
    return (site.project / source).resolve(), (site.project / work).resolve()


@pytest.mark.parametrize("host", [pytest.param(HOST_MOVES[0], marks=pytest.mark.both_accounts),
                                  HOST_MOVES[1]], ids=["commit", "branch"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_commit_inside_does_not_revert_the_users(site, layout, host):
    source, work = lay_out(site, layout)
    state = "git rev-parse HEAD; git branch --show-current"
    before, workspace = site.host_sh(state, cwd=work), site.create(source, "--live")
    site.inside(workspace, f"cd {work}; touch s; git add s")
    site.host_sh(host, cwd=work)
    assert site.inside(workspace, f"cd {work}; {state}") == before
    assert site.inside(workspace, f"cd {work}; git commit -qm s; {LAST_COMMIT}") == "A\ts\n"
    ok(site.ctl("apply", workspace))
    branch = site.host_sh("git branch --list 'sandbox-*'", cwd=work).strip()
    assert site.host_sh(f"cat a; {LAST_COMMIT} {branch}", cwd=work) == "user\nA\ts\n"


@pytest.mark.parametrize("host", HOST_MOVES, ids=["commit", "branch"])
@pytest.mark.parametrize("layout",
                         ["top", pytest.param("subfolder", marks=pytest.mark.both_accounts)])
@pytest.mark.parametrize("killed", [False, True], ids=["in one command", "across a kill"])
def test_nor_does_one_in_a_first_run(site, layout, host, killed):
    _, work = lay_out(site, layout)
    commit = f"git commit -qm s; {LAST_COMMIT}"
    run = site.start("sh", "-c", f"touch s; git add s; echo; read line; {commit}", stdin=-1,
                     cwd=work)
    run.stdout.readline()
    site.host_sh(host, cwd=work)
    if killed:
        site.kill_daemon()
    shown = ok(site.sh(commit, "--continue", cwd=work)) if killed else run.communicate("\n")[0]
    assert shown == "A\ts\n"


@pytest.mark.parametrize("host", HOST_MOVES, ids=["commit", "branch"])
@pytest.mark.parametrize("staging, shown", [("touch s; git add s", "A\ts\n"),
                                            ("git rm -q --cached b", "D\tb\n")])
def test_an_index_with_no_copy_finds_its_head_in_the_hosts_log(site, staging, shown, host):
    """That is so for a nested repository, and in a workspace of version 0.1.0."""
    _, work = lay_out(site, "nested")
    run = site.start("sh", "-c", f"cd {work}; {staging}; echo; read line", stdin=-1)
    run.stdout.readline()
    site.host_sh(host, cwd=work)
    run.communicate("\n")
    assert ok(site.sh(f"cd {work}; git commit -qm s; {LAST_COMMIT}; git branch --show-current",
                      "--continue")) == shown + "main\n"


@pytest.mark.parametrize("then", [":", "git reset -q --hard"])
def test_a_branch_that_the_workspace_changed_to_does_not_follow_the_host(site, then):
    lay_out(site, "top")
    site.host_sh("git branch dev")
    workspace = site.create("--live")
    site.inside(workspace, f"git checkout -q dev; {then}; touch s; git add s")
    site.host_sh(f"git checkout -q dev; {HOST_MOVES[0]}; git branch -f main")
    assert site.inside(workspace, f"git commit -qm s; {LAST_COMMIT};"
                                  " git log -1 --format=%s main") == "A\ts\nuser\n"


@pytest.mark.parametrize("then", [":", "git gc -q"])
def test_the_workspaces_commits_stay_when_the_host_changes_to_their_branch(site, then):
    lay_out(site, "top")
    site.host_sh("git branch dev")
    workspace = site.create("--live")
    site.inside(workspace, f"git checkout -q dev; touch w; git add w; git commit -qm w; {then};"
                           " git checkout -q main")
    site.host_sh("git checkout -q dev")
    assert site.inside(workspace, f"touch s; git add s; git commit -qm s; {LAST_COMMIT};"
                                  " git log -1 --format=%s @{-1}") == "A\ts\nw\n"


def test_the_reflog_outlasts_a_return_to_the_hosts_checkout(site):
    lay_out(site, "top")
    workspace = site.create("--live")
    site.inside(workspace, "git commit -qm ours --allow-empty; git reset -q --hard HEAD~")
    site.host_sh("touch a; git status")
    assert site.inside(workspace, "git log -1 --format=%s HEAD@{1}") == "ours\n"


def test_a_workspace_is_told_once_that_it_is_behind(site):
    lay_out(site, "top")
    workspace = site.create("--live")
    site.inside(workspace, "touch s; git add s")
    site.host_sh(HOST_MOVES[0])
    assert ["show as unstaged" in site.run("--workspace", workspace, "true").stderr
            for _ in range(2)] == [True, False]


def test_the_hosts_merge_does_not_join_a_commit_inside(site):
    lay_out(site, "top")
    workspace = site.create("--live")
    site.inside(workspace, "touch s; git add s")
    site.host_sh(f"{HOST_MOVES[1]}; git checkout -q main; git merge -q --no-ff --no-commit other")
    assert site.inside(workspace, "git commit -qm s; git log --format=%s") == "s\none\n"


@pytest.mark.parametrize("staging", ["rm -q --cached a", "mv a c", "rm -q a",
                                     "update-index --chmod=+x a", "add -N new"])
@pytest.mark.parametrize("layout", ["top", "subfolder", "submodule"])
def test_staged_work_outlasts_the_hosts_git_status(site, layout, staging):
    source, work = lay_out(site, layout)
    site.write(work / "new")
    finished = site.reported("sh", "-c", f"cd {work}; git {staging}; git ls-files -s", cwd=source)
    assert ok(finished) != site.host_sh("touch b; git status >&2; git ls-files -s", cwd=work)
    workspace = finished.report["workspace_id"]
    assert site.inside(workspace, f"cd {work}; git ls-files -s") == finished.stdout


def test_an_apply_keeps_a_workspace_that_has_staged_work(site):
    lay_out(site, "top")
    ok(site.sh("git status", "--apply"))
    assert site.workspaces() == {}
    ok(site.sh("git rm -q --cached a", "--apply"))
    assert ok(site.sh("git status -s", "--continue")) == "D  a\n?? a\n"


@pytest.mark.parametrize("work", ["git status", "git rm -q --cached a; git read-tree -m HEAD"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_git_follows_the_host_beside_a_job_unless_it_holds_work(site, layout, work):
    source, folder = lay_out(site, layout)
    server = Server(site, cwd=source)
    server.ok("shell_execute", command="sleep 100", background=True)
    for host in HOST_MOVES[0], "git checkout -qb next HEAD~":
        server.sh(work, working_directory=str(folder))
        site.host_sh(host, cwd=folder)
        state = "git status -sb .; git log --format=%s"
        assert server.sh(state, working_directory=str(folder)) == site.host_sh(state, cwd=folder)


def test_a_gc_inside_hides_no_object_that_the_host_adds_later(site):
    """With so many, each of git's 256 folders for loose objects is in use."""
    site.host_sh("seq 2000 | split -l 1 -a 3")
    site.make_repository()
    workspace = site.create("--live")
    site.inside(workspace, "git gc -q")
    blob = site.host_sh("echo later | git hash-object -w --stdin").strip()
    finished = site.sh(f"git cat-file -p {blob}", "--workspace", workspace)
    assert (ok(finished), finished.stderr) == ("later\n", "")


@pytest.mark.parametrize("branch", ["main", "topic/x"])
def test_git_follows_the_host_after_a_gc_inside(site, branch):
    lay_out(site, "top")
    site.host_sh(f"git checkout -qB {branch}")
    workspace = site.create("--live")
    site.inside(workspace, "git gc -q")
    site.host_sh(HOST_MOVES[0])
    assert site.inside(workspace, "git status -s; git log --format=%s") == "user\none\n"


def merge_command(site, workspace):
    return json.loads(ok(site.ctl("apply", workspace, "--json")))["merge_command"]


@pytest.mark.parametrize("how", ["-m two", "-m two --amend"])
def test_the_merge_command_spares_a_commit_that_came_after_it_was_printed(site, how):
    lay_out(site, "top")
    workspace = site.create("--live")
    site.inside(workspace, f"echo ours >b; git commit -qa {how}")
    command = merge_command(site, workspace)
    assert site.host_sh(f"echo user >a; git commit -qm user a; ! ({command});"
                        " git log -1 --format=%s; git diff --cached") == "user\n"


def test_a_commit_that_the_user_once_left_does_not_pass_for_rewritten(site):
    lay_out(site, "top")
    site.host_sh(f"{HOST_MOVES[1]}; git checkout -q main")
    workspace = site.create("--live")
    site.inside(workspace, "echo ours >b; git commit -qam ours")
    site.host_sh("git merge -q other")
    site.host_sh(merge_command(site, workspace))
    assert sorted(site.host_sh("git log --no-merges --format=%s").split()) == [
        "one", "ours", "user"]


def test_staging_the_reverse_of_a_fresh_commit_is_work(site):
    _, work = lay_out(site, "nested")
    site.host_sh("touch k; git add k; git commit -qm two", cwd=work)
    ok(site.sh(f"cd {work}; git rm -q --cached k"))
    assert ok(site.sh(f"cd {work}; git status -s", "--continue")) == "D  k\n?? k\n"


@pytest.mark.parametrize("kind", [[], ["--live"]], ids=["clone", "live"])
@pytest.mark.parametrize("host", ["", "echo user >a; git commit -qm user a"])
def test_what_an_amend_took_out_does_not_come_back(site, kind, host):
    lay_out(site, "top")
    site.host_sh("touch oops good; git add -A; git commit -qm two")
    workspace = site.create(*kind)
    site.inside(workspace, "git rm -q oops; git commit -q --amend -m amended")
    site.host_sh(host)
    said = site.ctl("apply", workspace).stderr
    site.host_sh(re.search("(?:run:|use) (.*)", said)[1].replace(", and then", ";"))
    assert site.host_sh("git log --format=%s; git status -s; git ls-files oops").split() == [
        *["user"] * bool(host), "amended", "one"]


@pytest.mark.parametrize("host, left", [
    ("", ""), ("echo staged >b; git add b; echo edited >b", "MM b\n"),
    ("echo user >b; git commit -qam user", "")], ids=["behind", "staged", "diverged"])
@pytest.mark.parametrize("layout", ["top", "subfolder", "worktree"])
def test_an_apply_names_the_command_that_takes_the_commits(site, layout, host, left):
    _, work = lay_out(site, layout)
    workspace = site.create(work, "--live")
    site.inside(workspace, "echo ours | tee a new; git add -A; git commit -qm ours")
    site.host_sh(host, cwd=work)
    site.host_sh(re.search("run: (.*)", site.ctl("apply", workspace).stderr)[1], cwd=work)
    assert site.host_sh(f"git merge-base --is-ancestor sandbox-{workspace} HEAD; git status -s;"
                        " cat a", cwd=work) == left + "ours\n"
    if not host:
        site.inside(workspace, "true")
        site.host_sh(HOST_MOVES[0], cwd=work)
        assert site.inside(workspace, "git status -s; git log --format=%s") == "user\nours\none\n"


@pytest.mark.parametrize("where", ["app", "."])
def test_git_applies_a_subfolders_patch_from_anywhere(site, where):
    _, work = lay_out(site, "subfolder")
    workspace = site.reported("sh", "-c", "echo new >a; rm b", cwd=work).report["workspace_id"]
    site.host_sh(f"sandbox-ctl diff {workspace} | git apply", cwd=site.project / where)
    assert site.host_sh("git status -s") == " M app/a\n D app/b\n"


INDEXES = {
    "split": "git update-index --split-index; git rm -q --cached app/b; echo 2 >app/a; git add -u",
    "sparse": "git sparse-checkout set --sparse-index app",
    "version 4": "git update-index --index-version 4",
    "no checksum": "truncate -s -20 .git/index; truncate -s +20 .git/index",
    "SHA-256": "rm -rf .git; git init -q --object-format=sha256; git add -Af; git commit -qm one",
}


@pytest.mark.parametrize("kind", [[], ["--live"]], ids=["clone", "live"])
@pytest.mark.parametrize("source", [".", "app"])
@pytest.mark.parametrize("index", INDEXES)
def test_each_kind_of_index_says_what_is_tracked(site, index, source, kind):
    site.host_sh("mkdir app far; touch app/tracked.log far/f; seq -f app/%g 200 | xargs touch")
    lay_out(site, "top")
    site.host_sh(f"echo '*.log' >.gitignore; git add .gitignore; {INDEXES[index]}")
    workspace, app = site.create(source, *kind), site.project / "app"
    state = f"cd {app}; git status -s .; git ls-files -s"
    assert site.inside(workspace, state + "; git diff --name-only") == site.host_sh(state)
    site.inside(workspace, f"cd {app}; echo x | tee tracked.log ignored.log")
    listed = json.loads(ok(site.ctl("diff", workspace, "--json")))
    assert [change["path"].removeprefix("app/") for change in listed["changes"]] == ["tracked.log"]
    # Reading a sparse index can write a tree.
    assert listed["warnings"] == [] and (index == "sparse" or ".git" not in listed["summary"])
