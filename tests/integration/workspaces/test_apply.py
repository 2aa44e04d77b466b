"""Only apply changes the source: wholly or not at all, and with a person's yes."""

import itertools
import json
import os
from pathlib import Path

import pytest

from support.crashes import apply_until
from support.mcp import Server, modern_meta
from support.official_clients import CLIENTS, drive
from support.site import descendants, ok, refused, wait_until
from support.trees import tree_of

KINDS = pytest.mark.parametrize("kind", [[], ["--live"]], ids=["clone", "live"])
YES = {"action": "accept", "content": {"confirm": True}}


@pytest.mark.both_accounts
@KINDS
def test_deleted_files_stay_deleted(site, kind):
    site.host_sh("mkdir out && touch out/stale gone")
    workspace = site.create(*kind)
    site.inside(workspace, "rm -r out gone && mkdir out && touch out/fresh")
    ok(site.ctl("apply", workspace))
    assert site.host_sh("ls -A . out") == ".:\nout\n\nout:\nfresh\n"
    assert (site.project / "out/fresh").stat().st_uid == site.uid


@KINDS
def test_apply_by_path_and_ignored_files_by_name(site, kind):
    site.write(".gitignore", "*.o\n")
    workspace = site.create(*kind)
    site.inside(workspace, "mkdir a b c; touch a/f a/f.o b/f c/only.o")
    ok(site.ctl("apply", workspace, "a"))
    assert site.host_sh("find * | sort").split() == ["a", "a/f"]
    assert "left out 2 ignored files" in site.ctl("apply", workspace).stderr
    ok(site.ctl("apply", workspace, "a/f.o"))
    assert site.host_sh("find * | sort").split() == ["a", "a/f", "a/f.o", "b", "b/f"]


@KINDS
@pytest.mark.parametrize("ours, theirs", [
    ("echo ours >d/f", "echo user >d/f"), ("rm d/f", "echo user >d/f"),
    ("echo ours >d/f", "rm d/f"), ("echo ours >new", "echo user >new"),
    ("rm -r d", "echo user >d/f"), ("rm -r d; touch d", "touch d/new"),
    ("touch d/new", "rm -r d; touch d")])
def test_a_conflict_writes_nothing_unless_forced(site, kind, ours, theirs):
    site.write("d/f", "base\n")
    workspace = site.create(*kind)
    site.inside(workspace, ours + "; touch other")
    site.host_sh(theirs)
    before = tree_of(site.project)
    refused(site.ctl("apply", workspace), "changed in the source too", "--force")
    assert tree_of(site.project) == before
    ok(site.ctl("apply", workspace, "--force"))
    assert "user" not in site.host_sh("grep -r . . || :") and (site.project / "other").exists()


@KINDS
def test_the_same_edit_or_an_edit_elsewhere_is_no_conflict(site, kind):
    site.host_sh("echo base | tee same touched theirs")
    workspace = site.create(*kind)
    site.inside(workspace, "echo new | tee same touched")
    site.host_sh("echo new >same; touch touched; echo user >theirs")
    ok(site.ctl("apply", workspace))
    site.inside(workspace, "echo newer >touched")
    ok(site.ctl("apply", workspace))
    assert site.host_sh("cat same touched theirs") == "new\nnewer\nuser\n"


@KINDS
def test_a_folder_that_the_user_moved_in_is_not_deleted(site, kind):
    site.write("d/f")
    site.write(site.top / "notes/thesis", "years of work")
    workspace = site.create(*kind)
    site.inside(workspace, "rm -r d")
    site.host_sh("mv ../notes d")
    assert site.ctl("apply", workspace).returncode == (125 if kind else 0)
    assert (site.project / "d/notes/thesis").exists()


@pytest.mark.parametrize("theirs", ["echo user >d/f", "mv d/f moved", "chmod 700 d",
                                    "mv d before; mv ../older d"])
def test_what_the_user_does_during_a_run_is_a_conflict(site, theirs):
    site.write("d/f", "base")
    site.write(site.top / "older/f", "user")
    run = site.start("--apply", "sh", "-c", "echo ours >>d/f; echo ready; read line", stdin=-1)
    run.stdout.readline()
    site.host_sh(theirs)
    before = tree_of(site.project)
    assert "changed in the source too" in run.communicate("\n")[1]
    assert (run.returncode, tree_of(site.project)) == (125, before)


def test_an_edit_saved_during_an_apply_fails_it(site):
    site.write("file", "old")
    workspace = site.create()
    site.inside(workspace, "echo new >file")
    ok(site.ctl("stop"))
    assert apply_until(site, workspace, "rename", 3, "daemon",
                       meanwhile="echo user >file")
    assert site.host_sh("ls -A; cat file") == "file\nuser\n"


@KINDS
def test_a_move_to_an_ignored_name_loses_nothing(site, kind):
    site.write(".gitignore", "build/\n*.log\n")
    site.make_repository()
    site.write("data", "only copy")
    workspace = site.create(*kind)
    site.inside(workspace, "mkdir build; mv data build; touch build/out a.log; git add -f a.log")
    ok(site.ctl("apply", workspace))
    assert site.host_sh("ls a.log build/*").split() == ["a.log", "build/data"]


def test_a_forced_apply_overwrites_only_what_was_reviewed(site):
    """Guard 18."""
    site.write("file", "old")
    workspace = site.create()
    site.inside(workspace, "echo new >file")
    digest = json.loads(ok(site.ctl("diff", workspace, "--json")))["digest"]
    site.write("file", "user")
    refused(site.ctl("apply", workspace, "--force", "--digest", digest), "no longer those")


@pytest.mark.parametrize("mode", ["--apply", "--write"])
def test_what_runs_under_a_protected_name_is_protected(site, mode):
    """Guard 17."""
    site.make_repository()
    site.host_sh("mkdir tools hk; touch tools/env tools/hook; ln -s tools/env .envrc;"
                 " ln -s ../../tools/hook .git/hooks/pre-commit; git config core.hooksPath hk;"
                 " touch tools/git; git config include.path ../tools/git")
    site.sh("for f in .envrc .git/hooks/pre-commit hk/pre-push tools/git tools/other; do"
            " echo new >>$f; done", mode)
    assert site.host_sh("grep -rl new tools hk") == "tools/other\n"


@pytest.mark.both_accounts
def test_an_apply_is_undone_by_applying_an_earlier_snapshot(site):
    site.write("file", "old")
    before, workspace = tree_of(site.project), site.create()
    ok(site.ctl("snapshot", workspace, "start"))
    site.inside(workspace, "echo new >file; mkdir d; touch d/added")
    site.host_sh(f"sandbox-ctl apply {workspace}; grep new file;"
                 f" sandbox-ctl restore {workspace} start; sandbox-ctl apply {workspace}")
    assert tree_of(site.project) == before


@pytest.mark.both_accounts
def test_protected_paths_are_held_back(site):
    """Guard 17."""
    site.make_repository()
    protected = [".envrc", ".git/config", ".git/hooks/pre-commit", ".mcp.json",
                 ".vscode/tasks.json", "Makefile", "nested/.git", "sub/.ENVRC", "sub/.git"]
    before, workspace = tree_of(site.project), site.create()
    policy = site.policy(filesystem={"protect_on_apply": ["Makefile", "!.envrc"]})
    site.inside(workspace, "mkdir .vscode sub; git init -q nested; for f in %s; do"
                " test -d $f || echo '#' >>$f; done" % " ".join(protected), "--policy", policy)
    assert json.loads(ok(site.ctl("apply", workspace, "--json")))["skipped"] == protected
    assert "held back" in site.ctl("apply", workspace, ".envrc").stderr
    assert tree_of(site.project) == before
    ok(site.ctl("apply", workspace, "--include-protected"))
    assert all((site.project / path).exists() for path in protected)
    site.host_sh("git -C nested status")


@pytest.mark.both_accounts
@pytest.mark.parametrize("option", ["--write", "--rw"])
def test_direct_writes_spare_protected_paths(site, option):
    """Guard 17."""
    site.write("sub/.envrc", "old")
    site.make_repository()
    flags = [option] if option == "--write" else [option, site.project]
    script = ("echo x >sub/.envrc; rm sub/.envrc; echo x >.git/hooks/pre-commit; mv .git moved;"
              " git config a.b c; touch .mcp.json; git commit -qm two --allow-empty")
    finished = site.sh(script, *flags, cwd=site.project)
    assert f"programs on the host may run: {site.project}/.mcp.json\n" in finished.stderr
    assert sorted(os.listdir(site.project)) == [".git", ".mcp.json", "sub"]
    assert site.host_sh("cat sub/.envrc; git config a.b || git log --format=%s") == "oldtwo\none\n"
    assert not (site.project / ".git/hooks/pre-commit").exists()


def test_a_running_workspace_keeps_up_with_protected_paths(site):
    """Guard 17."""
    shared = site.write(site.top / "shared/.envrc", "old").parent
    server = Server(site, "--rw", shared)
    written = server.cell(f"open('{shared}/.mcp.json', 'w').close()")
    assert f"may run: {shared}/.mcp.json" in written["warnings"][0]
    assert ".mcp.json" in str(server.ok("get_execution_history", type="security"))
    site.host_sh("echo mine >new; mv new .envrc", cwd=shared)
    later = server.call("shell_execute", command=f"echo theirs >{shared}/.envrc")
    assert (shared / ".envrc").read_text() == "mine\n" and "restarted" in later["warnings"][0]
    site.host_sh("mkdir .vscode", cwd=shared)
    assert "restarted" in str(server.cell("1")["warnings"])


@pytest.mark.parametrize("mode", ["--apply", "--write"])
def test_what_gits_includes_lead_to_is_protected(site, mode):
    """Guard 17."""
    site.make_repository()
    site.write("tools/team", "[includeIf \"onbranch:other\"] path = deeper\n")
    site.write("tools/deeper", "[core]\nhooksPath = \"tools/hk\" ; ours\n[include]path=team\n")
    site.host_sh("mkdir tools/hk; echo '[include] path = ../tools/team # shared' >>.git/config")
    site.sh("cd tools; for f in team deeper hk/pre-push other; do echo '#new' >>$f; done", mode)
    assert site.host_sh("grep -rl new tools") == "tools/other\n"


def test_the_search_for_protected_paths_keeps_up_from_run_to_run(site):
    """Guard 17."""
    def writable(*paths):
        script = f"for path in {' '.join(paths)}; do echo 2>/dev/null >>$path && echo $path; done"
        return site.sh(script, "--write").stdout.split()

    site.write("old/deep/file")
    assert writable("old/deep/file") == ["old/deep/file"]
    site.write("old/deep/.envrc")
    site.make_repository("nested")
    assert writable("old/deep/.envrc", "nested/.git/config") == []
    site.host_sh("mv old moved; mv nested moved/nested")
    assert writable("moved/deep/.envrc", "moved/nested/.git/config") == []
    notes = site.sh("mkdir -p a/b; touch a/b/x; mv a/b/x a/b/.envrc; mv a c", "--write").stderr
    assert f"may run: {site.project}/c/b/.envrc\n" in notes
    site.host_sh("rm -rf moved")
    assert site.sh("true", "--write").stderr == ""


def test_a_search_for_protected_paths_that_falls_short_says_so(site):
    finished = site.sh("mkdir locked; touch locked/.envrc; chmod 0 locked", "--write")
    assert "could not be searched whole" in finished.stderr


def test_a_caller_who_joins_adds_its_protected_paths(site):
    workspace = Server(site).ok("shell_execute", command="true")["workspace_id"]
    policy = site.policy(filesystem={"protect_on_apply": ["Makefile"]})
    site.inside(workspace, "touch Makefile", "--policy", policy)
    assert site.changes(workspace) == {"Makefile": "added protected"}


@pytest.mark.both_accounts
@KINDS
def test_links_stay_links_and_nothing_gains_privilege(site, kind):
    """Guard 18."""
    outside = site.write(site.top / "outside/file", "secret").parent
    os.symlink(outside, site.project / "was-link")
    site.write("swapped/file")
    workspace = site.create(*kind)
    site.inside(workspace, f"ln -s {outside}/file link; rm was-link; mkdir was-link; mkfifo fifo;"
                           " echo x | tee was-link/file swapped/file run; chmod 6755 run")
    site.host_sh(f"rm -r swapped; ln -s {outside} swapped")
    assert "secret" not in ok(site.ctl("diff", workspace))
    ok(site.ctl("apply", workspace, "--force"))
    assert site.host_sh(f"cat {outside}/*; stat -c ' %n %A' * | cut -c -20").split() == (
        "secret link lrwxrwxrwx run -rwxr-xr-x swapped drwxr-xr-x was-link drwxr-xr-x".split())


def test_a_yes_binds_to_the_changes_that_were_shown(site):
    """Guard 18."""
    server = Server(site)
    server.sh("echo harmless >\"it's\"")
    refusal = server.call("apply_changes", paths=["it's"])
    assert refusal["error"]["type"] == "SecurityViolationError" and refusal["applied"] == []
    server.sh("echo harmful! >\"it's\"")
    assert "no longer those that were reviewed" in site.host_sh(
        f"! {refusal['apply_command']} 2>&1")
    assert os.listdir(site.project) == []
    site.host_sh(server.call("apply_changes", paths=["it's"])["apply_command"])
    assert os.listdir(site.project) == ["it's"]


@pytest.mark.parametrize("client", CLIENTS)
def test_official_clients_ask_the_person(site, client):
    for answer in {"action": "decline"}, {"action": "accept", "content": {"confirm": False}}, YES:
        seen = drive(site, client, ("write_file", {"path": "file", "content": "x"}),
                     ("apply_changes", {}), answer=answer)
        assert len(seen["questions"]) == 1 and "added: file" in seen["questions"][0]
        assert seen["results"][1]["isError"] is (answer is not YES)
        assert (site.project / "file").exists() is (answer is YES)


def test_an_answer_cannot_be_forged_or_reused(site):
    """Guard 18."""
    server = Server(site, version=None)
    meta = modern_meta(capabilities={"elicitation": {}})

    def call(name, state=None, **arguments):
        answer = {"requestState": state, "inputResponses": {"confirm": YES}} if state else {}
        return server.request("tools/call", {"name": name, "arguments": arguments, **meta,
                                             **answer})["result"]

    call("write_file", path="file", content="first")
    state = call("apply_changes", "forged")["requestState"]
    call("write_file", path="file", content="second")
    again = call("apply_changes", state)
    assert again["resultType"] == "input_required" and os.listdir(site.project) == []
    assert call("apply_changes", again["requestState"])["structuredContent"]["applied"] == ["file"]


@pytest.mark.both_accounts
def test_a_full_disk_leaves_the_source_as_it_was(site):
    finished = site.with_mounts(
        f"mount -t tmpfs -o size=2m,uid={site.uid},gid={site.gid} none {site.project}",
        f"cd {site.project}; echo old >a; sandbox-ctl create --name w; sandbox-run --workspace w"
        " sh -c 'echo new >a; head -c 3M /dev/urandom >z'; sandbox-ctl apply w; ls -A; cat a")
    assert finished.stdout == "w\na\nold\n"
    assert "nothing was applied" in finished.stderr and "No space left" in finished.stderr


@pytest.mark.parametrize("victims",
                         ["daemon", pytest.param("both", marks=pytest.mark.both_accounts)])
@pytest.mark.parametrize("call", ["rename", "renameat2", "unlinkat", "copy_file_range", "fchmod"])
def test_a_kill_at_any_step_leaves_the_source_wholly_old_or_new(site, call, victims):
    """`both` takes the worker too, as a power cut would."""
    old = "rm -rf *; mkdir -m 755 d mode tree; echo old | tee edited gone d/f tree/f"
    change = ("echo new | tee edited added d/f; rm -r gone tree; echo file >tree; chmod 700 mode;"
              " mkdir n; echo new >n/f")
    site.host_sh(f"{old}; {change}")
    new_tree = tree_of(site.project)
    for number in itertools.count(1):
        site.host_sh(old)
        old_tree, workspace = tree_of(site.project), site.create()
        site.inside(workspace, change)
        ok(site.ctl("stop"))
        was_stopped = apply_until(site, workspace, call, number, victims)
        site.workspaces()
        assert tree_of(site.project) in (old_tree, new_tree), number
        ok(site.ctl("apply", workspace))
        assert tree_of(site.project) == new_tree
        if not was_stopped:
            break
    assert number > 2


@pytest.mark.both_accounts
def test_a_rollback_spares_what_the_user_wrote_after_the_crash(site):
    site.host_sh("echo old | tee a b")
    workspace = site.create()
    site.inside(workspace, "echo new | tee a b")
    ok(site.ctl("stop"))
    assert apply_until(site, workspace, "renameat2", 3, "both")
    site.host_sh("echo user >a")
    site.workspaces()
    assert site.host_sh("ls -A; cat *").split() == "a a.before-apply b user old old".split()


@pytest.mark.both_accounts
def test_the_worker_is_confined(site):
    workspace = site.create()
    site.inside(workspace, "touch file")
    # It waits for this lock, by then behind its walls.
    holder = site.spawn("flock", "-F", site.state / "workspaces" / workspace,
                        "sh", "-c", "echo held; exec sleep 60")
    holder.stdout.readline()
    site.spawn(site.programs / "sandbox-ctl", "apply", workspace)
    status = wait_until(lambda: [
        text for pid in descendants(site.daemon_pid(), levels=1)
        if "worker" in (text := Path(f"/proc/{pid}/status").read_text()) and "Seccomp:\t2" in text])
    assert "NoNewPrivs:\t1" in status[0] and "CapEff:\t000000000000000b" in status[0]
