"""Making workspaces, keeping them and removing them."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.mcp import Server
from support.site import ok, refused, sleepers, unique_seconds, wait_until
from support.trees import tree_of

LISTING = "find . ! -name . -printf '%p %m %T@ %l\\n' | sort"


@pytest.mark.both_accounts
def test_a_clone_is_faithful_and_frozen(site):
    site.write(os.fsdecode(b"deep/\xff name"), "old", 0o640)
    site.host_sh("ln -s nowhere link; truncate -s 1G sparse; echo end >>sparse;"
                 " mkdir -m 500 locked; touch -d 2001-02-03 sparse deep; mkfifo fifo")
    before = site.host_sh(LISTING, text=False)
    workspace = site.create()
    assert [path.stat().st_nlink for path in (site.project / "deep").iterdir()] == [1]
    site.host_sh("for f in deep/*; do echo new >\"$f\"; done; rm link; touch later")
    assert ok(site.sh(LISTING, "--workspace", workspace, text=False)) == before
    content, end, kilobytes, _ = site.inside(
        workspace, "cat deep/*; echo; tail -c 4 sparse; du -k sparse").split()
    assert (content, end) == ("old", "end") and int(kilobytes) < 100


def test_a_repeat_clone_sees_an_edit_that_keeps_size_and_time(site):
    site.host_sh("seq 20 | xargs touch; echo one >f; touch -d 2001-01-01 f; sleep 0.05")
    first = site.create()
    site.host_sh("echo two >f; touch -d 2001-01-01 f")
    assert [site.inside(id, "cat f") for id in (first, site.create())] == ["one\n", "two\n"]


def test_a_long_clone_shows_progress(site):
    site.host_sh("echo x | tee $(seq 20)")
    # Each file is made to take a tenth of a second.
    site.spawn("strace", "-f", "-o", os.devnull, "-e", "inject=copy_file_range:delay_enter=100000",
               site.programs / "sandboxd")
    wait_until(lambda: site.status()["status"] == "running")
    assert "cloned 20 of 20 files" in site.ctl("create").stderr
    ok(site.ctl("stop"))


def test_a_clone_outlives_its_source(site):
    source = site.write(site.top / "other/file", "kept").parent
    workspace = site.create(source)
    site.host_sh(f"rm -r {source}")
    assert site.inside(workspace, "pwd; cat file; touch new") == f"{source}\nkept"
    assert site.changes(workspace) == {"new": "added"}
    refused(site.ctl("apply", workspace), "sandbox-ctl cp")


def test_what_cannot_be_read_is_named(site):
    if not site.switched:
        pytest.skip("start tools/dev test as root: this case makes another user's file")
    os.chown(site.write("secret", "x", 0o600), 0, 0)
    assert "unreadable path could not be cloned, such as secret" in site.ctl("create").stderr


@pytest.mark.both_accounts
def test_a_run_keeps_its_changes_to_continue_with(site):
    site.write("a.c", "int main(void) { return 42; }")
    finished = site.reported("gcc", "a.c", "-o", "app")
    workspace = finished.report["workspace_id"]
    assert finished.stderr.count("\n") == 1 and f"sandbox-ctl apply {workspace}" in finished.stderr
    assert os.listdir(site.project) == ["a.c"] and site.workspaces()[workspace]["expires"]
    assert site.run("--continue", "./app").returncode == 42
    refused(site.run("--continue", "true", cwd=site.mkdir(site.top / "other")), "no workspace")


@pytest.mark.parametrize("script", ["touch file", "touch new; rm new", "git status >/dev/null"])
def test_a_run_that_changes_nothing_keeps_nothing(site, script):
    site.write("file", "same")
    site.make_repository()
    finished = site.sh(script)
    assert (ok(finished), finished.stderr, site.workspaces()) == ("", "", {})


def test_a_run_applies_only_after_success(site):
    assert site.sh("echo no >failed; false", "--apply").returncode == 1
    ok(site.sh("echo yes >done", "--apply"))
    assert os.listdir(site.project) == ["done"]
    assert [site.changes(id) for id in site.workspaces()] == [{"failed": "added"}]


def test_start_up_does_not_grow_with_hidden_files(site):
    site.mkdir("big")
    count = "wc -l </proc/self/mounts; ls big"
    few = ok(site.sh(count, "--hide", "big"))
    site.host_sh("cd big; seq 50000 | xargs touch")
    assert ok(site.sh(count, "--hide", "big")) == few


@pytest.mark.both_accounts
def test_files_are_copied_out_and_in(site):
    workspace = site.create()
    site.inside(workspace, "mkdir -p out/d; echo x >out/d/f; ln -s /etc out/l; echo t >/tmp/t;"
                           " touch out/run; chmod 4755 out/run")
    ok(site.ctl("cp", f"{workspace}:out", "../got"))
    ok(site.ctl("cp", f"{workspace}:/tmp/t", "../got/"))
    got = site.top / "got"
    assert ((got / "d/f").read_text(), (got / "t").read_text()) == ("x\n", "t\n")
    assert (os.readlink(got / "l"), (got / "run").stat().st_mode) == ("/etc", 0o100755)
    ok(site.ctl("cp", "../got", f"{workspace}:"))
    assert site.inside(workspace, "cat got/d/f got/t") == "x\nt\n"
    refused(site.ctl("cp", f"{workspace}:absent", "../got"), "absent", "No such file")
    refused(site.ctl("cp", "../got", f"{workspace}:/usr/x"), "Read-only")
    refused(site.ctl("cp", "a", "b"), "ID:PATH")
    assert os.listdir(site.project) == []


@pytest.mark.both_accounts
def test_bad_requests_leave_nothing_behind(site):
    """Guard 26, among others."""
    outside = site.write(site.top / "outside/file").parent
    os.symlink(outside, site.project / "link")
    site.write("secrets/key")
    server = Server(site, "--policy", site.policy(filesystem={"hide": ["secrets"]}))
    server.ok("create_sandbox_workspace", workspace_id="taken")
    before = tree_of(site.state / "workspaces"), tree_of(site.state / "bases")
    for arguments, type, phrase in [
        ({"source_path": "missing"}, "NotFoundError", "missing"),
        ({"source_path": str(outside)}, "SecurityViolationError", "outside the server's roots"),
        ({"source_path": "link"}, "SecurityViolationError", "outside the server's roots"),
        ({"source_path": "link/absent"}, "SecurityViolationError", "outside the server's roots"),
        ({"source_path": "secrets"}, "SecurityViolationError", "hidden"),
        ({"workspace_id": "../x"}, "InvalidArgumentError", "not a valid name"),
        ({"workspace_id": "taken"}, "ConflictError", "exists already"),
        ({"from_workspace": "absent"}, "NotFoundError", "no workspace"),
    ]:
        error = server.error("create_sandbox_workspace", **arguments)
        assert error["type"] == type and phrase in error["message"], error
    assert (tree_of(site.state / "workspaces"), tree_of(site.state / "bases")) == before
    refused(site.ctl("snapshot", "taken", "../x"), "not a valid name")
    refused(site.ctl("rm", ".."), "not a valid name")


@pytest.mark.parametrize("live", [False, True])
def test_a_name_that_is_said_to_exist_can_be_used(site, live):
    servers = [Server(site) for _ in range(4)]

    def create_and_use(server, name):
        made = server.call("create_sandbox_workspace", workspace_id=name, live=live)
        assert made["success"] or "exists already" in made["error"]["message"]
        server.sh("true", workspace_id=name)
        return made["success"]

    with ThreadPoolExecutor(len(servers)) as pool:
        for number in range(10):
            site.write("changed", str(number))
            assert sum(pool.map(create_and_use, servers, [f"name{number}"] * len(servers))) == 1


def test_a_server_cannot_use_a_workspace_outside_its_roots(site):
    workspace = site.create(site.mkdir(site.top / "outside"))
    server = Server(site)
    assert server.error("get_changes", workspace_id=workspace)["type"] == "NotFoundError"
    assert server.ok("get_execution_history", workspace_id=workspace)["total_actions"] == 0


def test_a_clone_larger_than_the_free_disk(site):
    site.write("large", os.urandom(9 << 20))
    site.mkdir(site.state)
    finished = site.with_mounts(
        f"mount -t tmpfs -o size=8m,uid={site.uid} none {site.state}",
        f"sandbox-ctl create; find {site.state}/bases {site.state}/workspaces -mindepth 1")
    assert finished.stdout == "" and "needs 9M, and the disk has" in finished.stderr


def test_the_total_disk_is_a_setting(site):
    site.configure(max_total_disk="3M")
    site.write("file", os.urandom(2 << 20))
    workspace = site.create()
    refused(site.ctl("create", site.write("sub/file", os.urandom(2 << 20)).parent), "max_total")
    site.inside(workspace, "cp file copy")
    refused(site.ctl("fork", workspace), "max_total_disk", "sandbox-ctl rm")


def test_an_unused_copy_gives_way_to_a_new_clone(site):
    site.configure(max_total_disk="3M")
    for name in "ab":
        source = site.write(f"{name}/file", os.urandom(2 << 20)).parent
        ok(site.ctl("rm", site.create(source)))


def test_an_empty_id_is_not_taken_for_the_current_folder(site):
    refused(site.ctl("fork", ""), "id is empty")


@pytest.mark.both_accounts
def test_cleanup_leaves_nothing(site):
    site.write("file")
    server, seconds = Server(site), unique_seconds()
    id = server.ok("create_workspace")["workspace_id"]
    server.sh(f"mkdir -p a/b; touch a/b/c; chmod 0 a/b a; sleep {seconds} &", workspace_id=id)
    server.ok("manage_snapshot", action="create", workspace_id=id)
    server.ok("cleanup_workspace", workspace_id=id)
    ok(site.ctl("gc"))
    assert not sleepers(seconds)
    assert os.listdir(site.state / "workspaces") == os.listdir(site.state / "bases") == []
    server.sh("touch new")
    server.ok("cleanup_workspace")
    assert server.sh("ls") == "file\n"


def test_workspaces_expire(site):
    kept = site.create()
    ok(site.run("--lifetime", "1ms", "touch", "file"))
    ok(site.ctl("gc"))
    assert list(site.workspaces()) == [kept]


def test_processes_stop_when_idle_and_files_stay(site):
    site.configure(workspace_idle_timeout="200ms")
    server, seconds = Server(site), unique_seconds()
    server.sh(f"touch kept; sleep {seconds} &")
    server.sh("sleep 1")
    assert sleepers(seconds)
    server.close()
    wait_until(lambda: not sleepers(seconds), 30)
    assert Server(site).sh("ls") == "kept\n"


def test_the_number_of_live_workspaces_is_a_setting(site):
    site.configure(max_live_workspaces=1)
    first, second = site.create(), site.create()
    site.inside(first, "true")
    run = site.start("--workspace", second, "sh", "-c", "echo ready; sleep 60")
    assert run.stdout.readline() == "ready\n"
    refused(site.run("--workspace", first, "true"), "max_live_workspaces")
    run.send_signal(signal.SIGTERM)


def test_a_new_daemon_reclaims_orphans_and_keeps_the_rest(site):
    workspace = site.create()
    site.inside(workspace, "echo kept >file")
    site.kill_daemon()
    orphans = [site.write(site.state / path) for path in ("workspaces/half/x", "bases/half/x")]
    assert site.inside(workspace, "cat file") == "kept\n"
    wait_until(lambda: not any(orphan.parent.exists() for orphan in orphans))


def test_a_power_cut_is_reported_and_drops_nothing(site):
    workspace = site.create()
    site.inside(workspace, "echo kept >file")
    site.feign_power_cut()
    finished = site.run("--workspace", workspace, "cat", "file")
    assert ok(finished) == "kept\n" and "may be incomplete" in finished.stderr
    ok(site.ctl("stop"))
    assert not (site.state / "unsynced").exists()


def test_a_workspace_whose_removal_failed_does_not_come_back(site):
    if os.geteuid() != 0:
        pytest.skip("start tools/dev test as root: this case needs a file of another owner")
    workspace = site.create()
    # The second command leaves a time of use that is not saved yet.
    for name in "ab":
        site.inside(workspace, f"touch {name}")
    (site.state / "workspaces" / workspace / "not-ours/file").mkdir(parents=True)
    refused(site.ctl("rm", workspace), "remain")
    ok(site.ctl("stop"))
    assert site.workspaces() == {}


def test_state_of_a_newer_version_is_refused_untouched(site):
    site.create()
    ok(site.ctl("stop"))
    site.write(site.state / "format", "3\n")
    before = tree_of(site.state)
    refused(site.ctl("list"), "format '3'", "upgrade sandboxd")
    assert tree_of(site.state) == before


def test_format_1_records_load(site):
    """This text is what the first release wrote. It must load in every later one."""
    folder = site.state / "workspaces/old"
    site.write(site.state / "format", "1\n")
    site.write(folder / "changes/project/made", "kept")
    site.write(folder / "workspace.json", json.dumps({
        "id": "old", "source": str(site.project), "started_in": str(site.project),
        "default_for": "client", "protect_on_apply": [".envrc"], "created": 1798000000000,
        "last_used": 1798000000000, "bytes": 4096}))
    site.write(folder / "snapshots/blobs/7-8", "earlier")
    site.write(folder / "snapshots/one.json", json.dumps({"items": {
        "project": {"mode": 0o40755, "modified": 1},
        "project/made": {"mode": 0o100644, "modified": 1, "text": "7-8",
                         "inode": 7, "changed": 8}}}))
    assert site.changes("old") == {"made": "added"}
    ok(site.ctl("restore", "old", "one"))
    assert site.inside("old", "cat made") == "earlier"
