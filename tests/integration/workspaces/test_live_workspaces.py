"""A live workspace follows its source."""

import pytest

from support.mcp import Server
from support.site import ok, wait_until


def test_each_call_sees_the_hosts_latest_files(site):
    site.host_sh("mkdir d; echo 1 >edited; echo 1 >d/saved; touch gone")
    server = Server(site)
    look = "cat edited d/saved made d/made 2>/dev/null; ls"
    assert server.sh("touch d/own; " + look).split() == "1 1 d edited gone".split()
    site.host_sh("echo 2 >edited; echo 3 >new; mv new d/saved; echo 4 >made;"
                 " echo 5 >d/made; rm gone")
    assert server.sh(look).split() == "2 3 4 5 d edited made".split()
    assert server.ok("read_file", path="made")["content"] == "4\n"


@pytest.mark.parametrize("change", [
    "echo more >>d/e/file", "rm d/e/file", "mv d/e/file ..", "mv d/e d/moved", "chmod +x d/e/file",
    "echo new >d/e/missing", "echo more >>../link"])
def test_one_change_shows_after_calls_that_found_none(site, change):
    site.write("d/e/file", "old\n")
    if "link" in change:
        site.host_sh("ln d/e/file ../link")
    # FIONREAD gives the size that the overlay remembers, as copy_file_range uses it.
    look = """find d -type f -executable; find d | sort; cat d/e/missing 2>&1 || :
python3 -c '
import fcntl, termios
print(fcntl.ioctl(open("d/e/file"), termios.FIONREAD, b"1234"))' 2>&1 | tail -n 1"""
    server = Server(site)
    before = [server.sh(look) for _ in range(3)]
    site.host_sh(change)
    assert server.sh(look) == site.host_sh(look) != before[-1]


def test_a_file_that_was_open_when_it_was_replaced_shows_once_it_is_closed(site):
    site.write("file", "old\n")
    server = Server(site)
    server.cell("held = open('file')")
    site.host_sh("sed -i s/old/new/ file")
    server.cell("held.close()")
    assert server.sh("cat file") == "new\n"


@pytest.mark.parametrize("edit, change, text", [
    ("sed -i s/old/new/ file", "modified", "new\nmore\n"), ("rm file", "added", "more\n"),
    ("echo new >>file", "modified", "old\nnew\nmore\n"),
    ("touch other", "modified", "old\nmore\n")])
def test_a_command_writes_to_the_hosts_version_of_an_open_file(site, edit, change, text):
    site.write("file", "old\n")
    server = Server(site)
    workspace = server.cell("held = open('file')")["workspace_id"]
    site.host_sh(edit)
    server.sh("true")
    assert server.sh("echo more >>file; cat file") == text
    assert site.changes(workspace) == {"file": change}


def test_edits_show_in_a_folder_that_has_its_forerunners_inode(site):
    site.configure(pool_size=0)
    inodes = set()
    while len(inodes) < 20:
        site.write("file", "old\n")
        server = Server(site)
        first = server.ok("shell_execute", command="cat file")
        site.host_sh("sed -i s/old/new/ file")
        assert (first["stdout"], server.sh("cat file")) == ("old\n", "new\n")
        server.ok("cleanup_workspace", workspace_id=first["workspace_id"])
        server.close()
        if site.project.stat().st_ino in inodes:
            break
        inodes.add(site.project.stat().st_ino)
        site.host_sh("rm -r project; mkdir project", cwd=site.top)


def test_a_file_changed_on_both_sides_is_shadowed(site):
    site.host_sh("echo old | tee both deleted earlier >/dev/null")
    server = Server(site)
    server.sh("true")
    site.write("earlier", "host\n")
    assert "shadowed" not in server.ok("shell_execute", command="sed -i s/^/my/ *; touch new")
    site.host_sh("echo host >both; rm deleted; echo host >new")
    data = server.ok("shell_execute", command="sed -i s/$/!/ both; cat both earlier")
    assert (data["stdout"], data["shadowed"]) == ("myold!\nmyhost\n", ["both", "deleted", "new"])
    assert site.changes(data["workspace_id"]) == {
        "both": "modified conflict", "deleted": "added conflict", "earlier": "modified",
        "new": "modified conflict"}


def test_a_file_that_was_only_touched_goes_on_following(site):
    site.write("file", "old")
    server = Server(site)
    server.sh("touch file")
    site.write("file", "new")
    assert server.ok("get_changes")["changes"] == []
    data = server.ok("shell_execute", command="cat file")
    assert data["stdout"] == "new" and "shadowed" not in data


@pytest.mark.both_accounts
def test_applied_files_follow_the_source_again(site):
    site.host_sh("mkdir out; touch out/stale gone")
    server = Server(site, "--allow-apply")
    server.sh("rm -r out gone; mkdir out new; echo 1 | tee out/f new/f; echo tmp >/tmp/kept")
    server.ok("apply_changes")
    site.host_sh("echo 2 >out/f; echo 3 >out/g; echo 4 >gone; rm -r new")
    assert server.sh("cat out/* gone /tmp/kept; ls").split() == "2 3 4 tmp gone out".split()


def test_git_status_does_not_hide_the_hosts_next_commit(site):
    site.write("file", "old")
    site.make_repository()
    server = Server(site)
    assert server.sh("git status --short") == ""
    site.host_sh("echo new >file; git commit -qam two")
    assert server.sh("git status --short; git log --format=%s") == "two\none\n"


@pytest.mark.both_accounts
def test_a_hidden_file_stays_hidden_from_every_tool(site):
    server = Server(site, "--hide", "late", "--hide", "keys")
    site.write("keys/id", "secret")
    clone = site.create()
    server.sh("true")
    site.write("late", "secret")
    for workspace in "", clone:
        assert server.sh("cat late keys/*; rm -rf keys; :", workspace_id=workspace) == ""
        assert server.ok("search_files", pattern="secret", workspace_id=workspace)["matches"] == []
        assert server.ok("get_changes", patch=True, workspace_id=workspace)["patch"] == ""


@pytest.mark.both_accounts
def test_a_snapshot_pauses_and_a_restore_stops(site):
    server = Server(site)
    counting = "for i in $(seq 20000); do echo $i >>a; echo $i >>z; sleep 0.001; done"
    job = server.ok("shell_execute", command=counting, background=True)["job_id"]
    # Copying this takes long enough for a writer that was not paused to get ahead.
    server.sh("head -c 100M /dev/urandom >m")
    assert server.ok("manage_snapshot", action="create")["name"] == "1"
    server.sh("n=$(wc -l <z); while [ $(wc -l <z) = $n ]; do sleep 0.01; done", timeout=30)
    restored = server.ok("manage_snapshot", action="restore", name="1")
    assert restored["stopped"] == [f"{job}: {counting}"]
    first, last = map(int, server.sh("wc -l <a; wc -l <z").split())
    assert first - last in (0, 1)


def test_a_pause_waits_for_a_folder_that_is_being_renamed(site):
    site.host_sh("mkdir big; cd big; seq 40000 | xargs touch")
    server = Server(site)
    server.ok("shell_execute", command="mv big moved", background=True)
    wait_until(lambda: list(site.state.glob("workspaces/*/changes/project/.sandbox-lift*")))
    assert ".sandbox-lift" not in str(server.ok("get_changes"))


def test_a_job_is_told_why_a_newly_hidden_file_ended_it(site):
    server = Server(site, "--hide", "late")
    job = server.ok("shell_execute", command="sleep 100", background=True)["job_id"]
    site.write("late", "secret")
    server.sh("true")
    assert "hidden file" in server.error("manage_job", action="wait", job_id=job)["message"]


@pytest.mark.parametrize("files, first_blobs", [(20, 20), (50, 1)])
def test_a_snapshot_stores_only_what_changed(site, files, first_blobs):
    def blobs():
        return {path.name for path in site.state.glob("workspaces/*/snapshots/blobs/*")}

    workspace = site.create()
    site.inside(workspace, f"for i in $(seq {files}); do echo $i >$i; done")
    ok(site.ctl("snapshot", workspace, "first"))
    first = blobs()
    site.inside(workspace, "echo x >1")
    ok(site.ctl("snapshot", workspace, "second"))
    ok(site.ctl("restore", workspace, "first"))
    ok(site.ctl("snapshot", workspace, "third"))
    assert len(first) == first_blobs and len(blobs()) == first_blobs + 1
    for name in "first", "second":
        ok(site.ctl("snapshot", workspace, name, "--delete"))
    assert blobs() == first
    assert ok(site.ctl("snapshot", workspace, "--list")).split()[0] == "third"
