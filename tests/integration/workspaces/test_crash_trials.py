"""The short form of the kill trial, and the faults that crash_trials.py has found."""

import itertools
import signal
import subprocess
import sys

import pytest

from support.crashes import HeldWorker, apply_until, kill_held_worker
from support.site import PATIENCE, TOP, ok, refused, wait_until

KINDS = pytest.mark.parametrize("kind", [[], ["--live"]], ids=["clone", "live"])


@pytest.mark.unsanitized(reason="it copies the daemon, and finds it by its name")
def test_a_kill_in_each_operation_loses_and_tears_nothing(programs):
    assert "kills: 8 landed" in ok(subprocess.run(
        [sys.executable, TOP / "tests/integration/crash_trials.py", "kills", "--count", "8",
         "--seed", "1", "--programs", programs],
        capture_output=True, text=True, timeout=5 * PATIENCE))


def kill_only_the_worker(site, call, number, *command):
    held = HeldWorker(site, call, number, *command)
    assert held.workers
    return kill_held_worker(held)


@KINDS
@pytest.mark.parametrize("ending", ["both are killed", "the worker is killed", "the worker fails"])
def test_an_apply_that_was_rolled_back_is_not_the_one_to_undo(site, kind, ending):
    site.host_sh("echo old | tee a b c")
    workspace = site.create(*kind)
    site.inside(workspace, "echo new >a")
    ok(site.ctl("apply", workspace))
    site.inside(workspace, "echo new | tee b c")
    ok(site.ctl("stop"))
    if ending == "both are killed":
        assert apply_until(site, workspace, "renameat2", 1, "both")
    elif ending == "the worker is killed":
        assert kill_only_the_worker(site, "renameat2", 1, "apply", workspace) == 125
    else:
        assert apply_until(site, workspace, "renameat2", 1, "daemon", meanwhile="chmod 600 c")
    ok(site.ctl("undo"))
    assert site.host_sh("cat a b c") == "old\n" * 3
    refused(site.ctl("undo"), "no apply")


@pytest.mark.parametrize("call", ["renameat2", "renameat", "unlinkat"])
@pytest.mark.parametrize("victims", ["both", "the worker"])
def test_an_undo_that_is_killed_at_any_step_leaves_the_workspace_as_it_was(site, call, victims):
    """The workspace has gone back to what the undo restores, so its changes could pass for none."""
    for number in itertools.count(1):
        site.host_sh("rm -rf *; echo old >file")
        workspace = site.create("--live")
        site.inside(workspace, "echo new | tee file added other")
        ok(site.ctl("apply", workspace))
        site.inside(workspace, "echo old >file; rm added")
        ok(site.ctl("stop"))
        held = HeldWorker(site, call, number, "undo", workspace)
        is_cut_short = bool(held.workers)
        if victims == "both":
            held.kill_daemon(signal.SIGKILL)
        else:
            kill_held_worker(held)
        assert site.inside(workspace, "grep -r . | sort").split() == ["file:old", "other:new"]
        ok(site.ctl("apply", workspace))
        assert site.host_sh("grep -r . | sort").split() == ["file:old", "other:new"]
        ok(site.ctl("rm", workspace))
        if not is_cut_short:
            break
    assert number > 1


def test_an_apply_whose_worker_is_killed_after_its_end_can_be_undone(site):
    gone = site.write("gone", "old")
    workspace = site.create()
    site.inside(workspace, "rm gone")
    ok(site.ctl("stop"))
    # That call notes the deletion in the layer of what has been applied.
    assert kill_only_the_worker(site, "mknodat", 1, "apply", workspace) == 125
    assert not gone.exists()
    ok(site.ctl("undo"))
    assert gone.read_text() == "old"


def test_a_recovery_whose_worker_is_killed_is_tried_again(site):
    site.host_sh("echo old | tee a b")
    workspace = site.create()
    site.inside(workspace, "echo new | tee a b")
    ok(site.ctl("stop"))
    assert apply_until(site, workspace, "renameat2", 2, "both")
    site.socket.unlink()
    assert kill_only_the_worker(site, "renameat2", 1, "list") == 0
    assert site.host_sh("ls -A; cat a b").split() == ["a", "b", "old", "old"]


def test_the_first_snapshot_of_a_frozen_copy_syncs_it(site):
    site.write("file")
    first = site.create()
    # A second clone would not share the copy of a file that is only milliseconds old.
    second = ok(site.ctl("fork", first)).strip()
    site.kill_daemon()
    for workspace, syncs in (first, 1), (second, 0):
        site.socket.unlink()
        held = HeldWorker(site, "syncfs", 1, "snapshot", workspace, "s")
        assert held.finish()[0] == 0
        assert held.trace.read_text().count("syncfs(") == syncs


@KINDS
@pytest.mark.both_accounts
def test_no_file_from_before_a_power_cut_is_taken_to_match_a_snapshot(site, kind):
    """A test cannot empty a file and keep its ctime, so it looks at what is kept and shared."""
    site.create("--name", "w", *kind)
    site.inside("w", "echo precious >f")
    ok(site.ctl("snapshot", "w", "before"))
    folder = site.state / "workspaces/w"

    def is_kept_by_a_restore():
        inode = (folder / "changes/project/f").stat().st_ino
        ok(site.ctl("restore", "w", "before"))
        return (folder / "changes/project/f").stat().st_ino == inode

    for _ in range(2):
        site.feign_power_cut()
        assert not is_kept_by_a_restore()
        assert is_kept_by_a_restore()
    site.feign_power_cut()
    ok(site.ctl("snapshot", "w", "after"))
    assert [blob.read_bytes() for blob in folder.glob("snapshots/blobs/*")].count(
        b"precious\n") == 2


@pytest.mark.parametrize("edited", [None, "d/gone", "d/sub/gone"])
def test_a_merged_deletion_is_a_conflict_only_after_an_edit(site, edited):
    site.host_sh("mkdir -p d/sub; echo old | tee d/a d/gone d/sub/gone")
    site.create("--name", "w", "--live")
    ok(site.ctl("fork", "w", "--name", "fork"))
    site.inside("fork", "rm -r d; mkdir d; echo new >d/a")
    if edited:
        site.write(edited, "precious")
    site.inside("w", "true")
    ok(site.ctl("merge", "fork", "w"))
    assert [path for path, status in site.changes("w").items() if "conflict" in status] == (
        [edited] if edited else [])


@pytest.mark.parametrize("way", ["restore", "fork", "merge"])
def test_a_deleted_file_is_not_listed_once_the_source_loses_its_folder(site, way):
    site.host_sh("mkdir d; touch d/gone")
    for name in "w", "merge":
        site.create("--name", name, "--live")
    site.inside("w", "rm d/gone; touch d/new")
    ok(site.ctl("snapshot", "w", "s"))
    ok(site.ctl(way, "w", *{"restore": ["s"], "fork": ["--name", "fork"], "merge": ["merge"]}[way]))
    site.host_sh("rm -r d")
    assert site.inside("w" if way == "restore" else way, "ls d") == "new\n"


@KINDS
@pytest.mark.parametrize("change", [
    "rm -r d", "rm -r d; echo new >d", "rm -r d; mkdir d; echo new >d/other",
    "rm -r d; mkdir -p d/e; echo new >d/e/other", "mv d moved", "echo new >>d/large", "rm d/large"])
def test_an_apply_that_was_rolled_back_can_be_made_again(site, kind, change):
    """Moving a file aside and back gives it a new change time, as an edit would."""
    site.host_sh("mkdir -p d/e; echo old | tee d/f d/e/g z; truncate -s 9M d/large")
    workspace = site.create(*kind)
    listing = "find . -type f | sort | xargs cksum"
    wanted = site.inside(workspace, f"{change}; echo new >z; {listing}")
    for number in itertools.count(1):
        ok(site.ctl("stop"))
        if not apply_until(site, workspace, "renameat2", number, "both"):
            break
        ok(site.ctl("list"))
        assert site.inside(workspace, listing) == wanted
        assert site.conflicts(workspace) == []
    assert number > 2 and site.host_sh(listing) == wanted


@pytest.mark.parametrize("path", ["d/f", "d/e/g", "large"])
@pytest.mark.parametrize("is_forced", [False, True], ids=["edited after", "edited before"])
def test_a_rollback_does_not_hide_an_edit_of_what_it_moved(site, path, is_forced):
    site.host_sh("mkdir -p d/e; echo old | tee d/f d/e/g z; truncate -s 9M large")
    workspace = site.create("--live")
    site.inside(workspace, "rm -r d large; mkdir d; echo new | tee d/other z")
    ok(site.ctl("stop"))
    edit = f"printf x | dd of={path} conv=notrunc"
    site.host_sh(edit if is_forced else ":")
    held = HeldWorker(site, "renameat2", 5, "apply", workspace, *["--force"] * is_forced)
    assert not (site.project / path).exists() and kill_held_worker(held) == 125
    site.host_sh(":" if is_forced else edit)
    # An apply that overwrites an edit trusts nothing that it finds, so the rest is in doubt too.
    assert site.conflicts(workspace) == (["d/e/g", "d/f", "large"] if is_forced else [path])


def test_a_worker_that_is_killed_while_it_replaces_a_file_leaves_no_temporary_one(site):
    """It dies in place of the rename. The file is binary, or the daemon would rename its base."""
    site.write("d/f", "old\0")
    tracer = site.spawn(
        "strace", "-f", "-o", site.top / "trace", "-e", "trace=renameat",
        "-e", "inject=renameat:error=EIO:signal=KILL", site.programs / "sandboxd",
        stderr=subprocess.DEVNULL)
    wait_until(site.socket.exists)
    workspace = site.create("--live")
    site.inside(workspace, "echo new >d/f")
    assert site.ctl("revert", workspace, "d/f").returncode == 125
    assert '".sandbox-follow' in (site.top / "trace").read_text()
    ok(site.ctl("stop"))
    tracer.wait(PATIENCE)
    assert site.inside(workspace, "ls -A d; cat d/f") == "f\nold\0"
