"""A workspace's changes outlast a killed daemon, a full disk and damaged state."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support.crashes import HeldWorker
from support.mcp import Server
from support.site import kill_and_wait, ok, refused, wait_until

KINDS = pytest.mark.parametrize("kind", [[], ["--live"]], ids=["clone", "live"])


def start_first_run(site, script):
    run = site.start("sh", "-c", f"{script}; echo ready; read line; eval $line", stdin=-1)
    assert run.stdout.readline() == "ready\n"
    return run


def follow_remedy(site, message, **options):
    command = re.search(r"sandbox-ctl cp \S+ DEST", message)[0]
    site.host_sh(command.replace("DEST", str(site.top / "rescued")), **options)
    return site.host_sh("grep -r . | sort", cwd=site.top / "rescued").split()


@pytest.mark.both_accounts
def test_a_new_daemon_waits_for_a_restore_that_the_last_one_began(site):
    """Guard 33."""
    workspace = site.create()
    site.inside(workspace, "echo saved >a")
    ok(site.ctl("snapshot", workspace, "s"))
    site.inside(workspace, "echo undone >a")
    ok(site.ctl("stop"))
    held = HeldWorker(site, "copy_file_range", 1, "restore", workspace, "s")
    kill_and_wait(held.daemon)
    held.client.wait()
    run = site.start("--workspace", workspace, "sh", "-c", "cat a; echo later >b")
    # Each daemon says that it starts, before it waits.
    wait_until(lambda: (site.state / "sandboxd.log").read_text().count(" starting") == 3)
    with pytest.raises(subprocess.TimeoutExpired):
        run.wait(0.5)
    held.signal_workers(signal.SIGCONT)
    assert run.communicate()[0] == "saved\n"
    assert site.inside(workspace, "cat a b") == "saved\nlater\n"


@pytest.mark.both_accounts
def test_a_first_run_outlasts_its_daemon(site):
    site.make_repository()
    site.write("f", "user\n")
    start_first_run(site, "echo w >>f; git commit -qm two --allow-empty")
    start_first_run(site, "true")
    site.kill_daemon()
    workspace, = site.workspaces()
    assert site.changes(workspace) == {"f": "modified"}
    ok(site.ctl("apply", workspace))
    assert site.host_sh(f"cat f; git log -1 --format=%s sandbox-{workspace}") == "user\nw\ntwo\n"


@pytest.mark.parametrize("ending", ["exit", "kill", "stop", "rm"])
def test_a_first_run_is_listed_while_it_runs(site, ending):
    earlier = site.reported("touch", "earlier").report["workspace_id"]
    run = start_first_run(site, "mkdir d; echo 1 >d/f")
    start_first_run(site, "true")
    (workspace, listed), = (item for item in site.workspaces().items() if item[0] != earlier)
    assert listed["running"] and "+1" in ok(site.ctl("diff", workspace))
    assert ok(site.run("--continue", "ls")) == "earlier\n"
    refused(site.run("--workspace", workspace, "true"), "still runs", f"stop {workspace}")
    if ending == "exit":
        assert workspace in run.communicate("echo 2 >d/g\n")[1]
        assert site.inside(workspace, "cat d/*") == "1\n2\n"
        return
    site.kill_daemon() if ending == "kill" else ok(site.ctl(ending, workspace))
    assert run.wait() != 0
    if ending == "rm":
        assert list(site.workspaces()) == [earlier]
    else:
        assert site.inside(workspace, "cat d/f") == "1\n"


def test_an_apply_does_not_remove_a_workspace_that_another_command_has_entered(site):
    gate = site.mkdir(site.top / "gate")
    run = site.start("--apply", "--ro", gate, "sh", "-c",
                     f"touch first; echo; until test -e {gate}/open; do sleep 0.01; done")
    run.stdout.readline()
    run.send_signal(signal.SIGSTOP)
    site.write(gate / "open")
    wait_until(lambda: site.run("--continue", "true").returncode == 0)
    later = site.start("--continue", "sh", "-c", "echo; read line; touch second", stdin=-1)
    later.stdout.readline()
    run.send_signal(signal.SIGCONT)
    assert run.wait() == 0 and os.listdir(site.project) == ["first"]
    later.communicate("\n")
    assert [site.changes(id) for id in site.workspaces()] == [{"second": "added"}]


def test_a_listed_first_run_that_undoes_its_changes_leaves_nothing(site):
    run = start_first_run(site, "touch f")
    assert len(site.workspaces()) == 1
    assert run.communicate("rm f\n")[1] == "" and site.workspaces() == {}


@pytest.mark.both_accounts
@pytest.mark.parametrize("disk, fill", [("size=8m", "head -c 20M /dev/urandom >junk"),
                                        ("nr_inodes=300", "seq -f junk%g 400 | xargs touch")])
def test_a_run_that_fills_the_state_disk_keeps_its_changes(site, disk, fill):
    mount = f"mount -t tmpfs -o {disk},uid={site.uid},gid={site.gid} none {site.mkdir(site.state)}"
    finished = site.with_mounts(mount, f"""
        sandbox-run --report ../report sh -c 'echo work >f; {fill} 2>/dev/null; exit 3'
        echo $?; id=$(grep -o 'ws-[0-9a-f]*' ../report)
        sandbox-run --continue sh -c '{fill.replace("junk", "more")} 2>/dev/null'
        sandbox-ctl diff $id | grep -x +work; sandbox-ctl apply $id f; sandbox-ctl rm $id""")
    assert finished.stdout == "3\n+work\n", finished.stderr
    assert "applied 1 change" in finished.stderr and (site.project / "f").read_text() == "work\n"


def test_changes_wait_in_safety_while_no_workspace_can_be_made(site):
    run = site.start("--report", site.top / "report", "sh", "-c", "echo work >f; echo; read line",
                     stdin=-1)
    run.stdout.readline()
    workspaces = site.state / "workspaces"
    workspaces.rmdir()
    site.write(workspaces)
    assert "its changes are safe in" in run.communicate("\n")[1] and run.returncode == 125
    assert json.loads((site.top / "report").read_text())["exit_code"] == 0
    workspaces.unlink()
    workspace, = site.workspaces()
    assert site.inside(workspace, "cat f") == "work\n"


@pytest.mark.parametrize("damage", [lambda blob: os.truncate(blob, 3), Path.unlink,
                                    lambda blob: blob.write_text("precioux\n")],
                         ids=["truncated", "deleted", "altered"])
def test_a_damaged_snapshot_is_not_restored_and_not_built_on(site, damage):
    workspace = site.create()
    site.inside(workspace, "echo precious >f")
    ok(site.ctl("snapshot", workspace, "first"))
    blob, = site.state.glob("workspaces/*/snapshots/blobs/*")
    damage(blob)
    fork = ok(site.ctl("fork", workspace)).strip()
    ok(site.ctl("snapshot", workspace, "second"))
    site.inside(workspace, "echo later >f")
    ok(site.ctl("restore", workspace, "second"))
    assert site.inside(workspace, "cat f") == site.inside(fork, "cat f") == "precious\n"
    site.inside(workspace, "echo later >f")
    damage(blob)
    refused(site.ctl("restore", workspace, "first"), "project/f", "'first' is damaged")
    assert site.inside(workspace, "cat f") == "later\n"


def test_a_damaged_manifest_blocks_no_other_snapshot(site):
    workspace = site.create()
    site.inside(workspace, "touch f")
    for name in "ab":
        ok(site.ctl("snapshot", workspace, name))
    site.write(site.state / f"workspaces/{workspace}/snapshots/a.json", "{")
    refused(site.ctl("restore", workspace, "a"), "'a' is damaged")
    for name in "ba":
        ok(site.ctl("snapshot", workspace, name, "--delete"))
    assert list(site.state.glob("workspaces/*/snapshots/blobs/*")) == []


@KINDS
@pytest.mark.parametrize("text", ["", "{}", '{"id": "w", "sou', None])
def test_a_damaged_record_gives_way_to_its_backup(site, kind, text):
    site.write("base", "old\n")
    site.create("--name", "w", *kind)
    site.inside("w", "echo work >>base")
    ok(site.ctl("stop"))
    record = site.state / "workspaces/w/workspace.json"
    record.unlink() if text is None else site.write(record, text)
    assert "workspace.json is damaged" in site.workspaces()["w"]["warnings"][0]
    ok(site.ctl("gc"))
    ok(site.ctl("apply", "w"))
    assert (site.project / "base").read_text() == "old\nwork\n"


@KINDS
def test_a_workspace_with_no_readable_record_is_listed_and_can_be_rescued(site, kind):
    site.host_sh("mkdir d; touch base gone d/gone")
    site.create("--name", "w", *kind)
    site.inside("w", "echo work | tee base d/new; rm gone d/gone")
    ok(site.ctl("stop"))
    for record in site.state.glob("workspaces/w/workspace*.json"):
        site.write(record, "\0")
    listed = site.workspaces()["w"]
    assert listed["damaged"] and "damaged" in ok(site.ctl("list"))
    assert Server(site).error("get_changes", workspace_id="w")["type"] == "NotFoundError"
    assert follow_remedy(site, listed["warnings"][0]) == ["base:work", "d/new:work"]
    ok(site.ctl("stop"))
    assert (site.state / "workspaces/w/workspace.json").read_text() == "\0"
    ok(site.ctl("gc"))
    assert len(list(site.state.glob("bases/*"))) == (0 if kind else 1)
    site.host_sh("sandbox-ctl rm w; sandbox-ctl gc")
    assert site.workspaces() == {} and list(site.state.glob("bases/*")) == []


def test_changes_with_no_record_at_all_are_not_swept_away(site):
    site.create("--name", "w", "--live")
    site.inside("w", "echo work >f")
    ok(site.ctl("stop"))
    site.host_sh(f"cd {site.state}/workspaces; rm w/workspace*.json; touch .DS_Store")
    (name, listed), = site.workspaces().items()
    assert name == "w" and follow_remedy(site, listed["warnings"][0]) == ["f:work"]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("command", ["apply", "rm"])
def test_a_damaged_apply_journal_is_explained_and_set_aside(site, command, restarts):
    site.create("--name", "w")
    site.inside("w", "touch f")
    if restarts:
        ok(site.ctl("stop"))
    site.write(site.state / "workspaces/w/apply.json", '{"source": ')
    assert "apply" in site.workspaces()["w"]["warnings"][0]
    finished = site.ctl(command, "w")
    assert finished.returncode == 0
    if command == "apply":
        assert "was damaged" in finished.stderr and os.listdir(site.project) == ["f"]
        assert site.workspaces()["w"]["warnings"] == []


def test_a_damaged_format_file_is_named_with_its_remedy(site):
    workspace = site.create()
    ok(site.ctl("stop"))
    site.write(site.state / "format")
    finished = site.ctl("list")
    refused(finished, "format is damaged")
    site.host_sh(finished.stderr.partition("mend it with: ")[2])
    assert list(site.workspaces()) == [workspace]


@pytest.mark.both_accounts
@pytest.mark.parametrize("kind, rescued", [([], ["base:old", "f:work"]), (["--live"], ["f:work"])])
def test_files_can_be_rescued_once_the_project_is_renamed(site, kind, rescued):
    site.host_sh("echo old | tee base gone")
    workspace = site.create(*kind)
    site.inside(workspace, "echo work >f; rm gone")
    site.project.rename(site.top / "renamed")
    finished = site.ctl("apply", workspace, cwd=site.top)
    refused(finished, "is gone")
    assert "is gone" in site.ctl("list", cwd=site.top).stderr
    assert follow_remedy(site, finished.stderr, cwd=site.top) == rescued
    (site.top / "renamed").rename(site.project)
    assert site.inside(workspace, "cat base f") == "old\nwork\n"
    ok(site.ctl("apply", workspace))
    assert sorted(os.listdir(site.project)) == ["base", "f"]
