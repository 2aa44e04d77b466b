"""Programs that are running see the host's edits, and get inotify events for them."""

import os

import pytest

from support.running import Running, lines, save
from support.site import ok, wait_until


def flags_for(site, kind):
    if kind == "live":
        return ["--workspace", site.create("--live")]
    return ["--discard"] if kind == "discard" else []


@pytest.mark.parametrize("kind", [pytest.param("live", marks=pytest.mark.both_accounts),
                                  pytest.param("first", marks=pytest.mark.both_accounts),
                                  "discard"])
def test_each_kind_of_edit_raises_an_event_and_is_no_change(site, kind):
    for path in "src/app", "src/old", "src/gone", "src/dir/file":
        site.write(path, "one")
    program = Running(site, *flags_for(site, kind))
    program.watch(".", "src")
    assert [program.read(f"src/{name}") for name in ("app", "new", "gone")] == ["one", None, "one"]

    save(site, "src/app", "saved")
    program.expect("src/app", "close_write", "saved")
    site.host_sh("printf ' in place' >>src/app")
    program.expect("src/app", "modify", "saved in place")
    save(site, "src/new", "")
    program.expect("src/new", "close_write", "")
    site.host_sh(": >src/touched")
    program.expect("src/touched", "create", "")
    site.host_sh("rm src/gone")
    program.expect("src/gone", "delete", None)
    site.host_sh("mv src/old src/renamed")
    program.expect("src/old", "delete", None)
    assert program.read("src/renamed") == "one"
    site.host_sh("mkdir -p ../made/deep; echo x >../made/deep/file; mv ../made src")
    program.expect("src/made", "create", ["deep"])
    program.watch("src/made/deep")
    save(site, "src/made/deep/file", "again")
    program.expect("src/made/deep/file", "close_write", "again")
    site.host_sh("mv src/made ../away")
    program.expect("src/made", "delete", None)
    site.host_sh("mv src/dir ../dir")
    program.expect("src/dir", "delete", None)

    assert program.read("src") == sorted(os.listdir(site.project / "src"))
    assert program.finish() == ""
    assert [site.changes(id) for id in site.workspaces()] == ([{}] if kind == "live" else [])


def test_a_program_that_watches_nothing_sees_edits_too(site):
    site.write("file", "one")
    program = Running(site)
    assert [program.read("file"), program.read("new")] == ["one", None]
    save(site, "file", "two")
    save(site, "new", "here")
    program.wait_for("file", "two")
    program.wait_for("new", "here")
    assert site.workspaces() == {}


@pytest.mark.parametrize("hold", ["open('file')", "mmap.mmap(os.open('file', 0), 0, prot=1)"])
def test_a_file_in_use_is_replaced_as_on_the_host(site, hold):
    site.write("file", "one")
    program = Running(site, "--workspace", site.create("--live"))
    program.eval(f"held.append({hold})")
    save(site, "file", "two")
    program.wait_for("file", "two")
    assert program.eval("held[0].read()") in ("one", b"one")


def test_a_watch_on_a_file_alone_gets_its_events(site):
    site.write("log", "one\n")
    site.write("deep/config", "old")
    workspace = site.create("--live")
    program = Running(site, "--workspace", workspace)
    program.watch("log", "deep/config")
    for text in "one\ntwo\n", "one\ntwo\nthree\n":
        site.host_sh(f"echo {text.split()[-1]} >>log")
        program.expect("log", "modify", text)
    # This costs a remount, which must not cut the other watch off.
    site.mkdir("unrelated")
    program.wait_for("unrelated", [])
    save(site, "deep/config", "new")
    program.expect("deep/config", "attrib", "new")
    assert site.changes(workspace) == {}


def test_a_followed_file_that_a_program_then_writes_back_is_a_conflict(site):
    """It may have read the file before the user's edit."""
    site.write("file", lines())
    workspace = site.create("--live")
    program = Running(site, "--workspace", workspace)
    program.watch("file")
    site.host_sh("echo more >>file")
    program.expect("file", "modify", lines() + "more\n")
    program.write("file", lines(l1="stale"))
    assert site.changes(workspace) == {"file": "modified conflict"}


def test_a_write_from_before_a_merge_is_merged_again(site):
    site.write("file", lines())
    workspace = site.create("--live")
    site.inside(workspace, "sed -i 1cinside file")
    program = Running(site, "--workspace", workspace)
    program.watch(".")
    save(site, "file", lines(l40="host"))
    program.expect("file", "close_write", lines(l1="inside", l40="host"))
    program.write("file", lines(l1="inside", l20="late"))
    ok(site.ctl("apply", workspace))
    assert (site.project / "file").read_text() == lines(l1="inside", l20="late", l40="host")


def test_a_file_that_is_open_for_writing_is_left_alone_until_it_is_closed(site):
    site.write("file", lines())
    workspace = site.create("--live")
    program = Running(site, "--workspace", workspace)
    program.eval("held.append(open('file', 'a', buffering=1)) or held[0].write('first\\n')")
    site.inside(workspace, "true")
    save(site, "file", lines(l1="host"))
    assert site.inside(workspace, "head -1 file") == "line 1\n"
    program.eval("(held[0].write('second\\n'), held.pop().close())")
    assert site.inside(workspace, "cat file") == lines(l1="host") + "first\nsecond\n"


@pytest.mark.parametrize("how", ["touched", "applied"])
def test_a_file_with_no_real_change_follows_while_a_job_runs(site, how):
    site.write("file", "one")
    site.write("doomed", "one")
    workspace = site.create("--live")
    program = Running(site, "--workspace", workspace)
    if how == "touched":
        site.inside(workspace, "touch file doomed")
    else:
        site.inside(workspace, "printf two | tee file doomed")
        ok(site.ctl("apply", workspace))
    for text in "three", "four":
        save(site, "file", text)
        program.wait_for("file", text)
    site.host_sh("rm doomed")
    program.wait_for("doomed", None)
    assert site.sh("true", "--workspace", workspace).stderr == ""
    assert site.changes(workspace) == {}


def test_an_applied_folder_keeps_its_watch_and_shows_the_users_files(site):
    workspace = site.create("--live")
    program = Running(site, "--workspace", workspace)
    site.inside(workspace, "mkdir -p made/deep; printf a >made/a")
    program.watch(".", "made", "made/deep")
    ok(site.ctl("apply", workspace))
    save(site, "made/b", "b")
    program.expect("made/b", "create", "b")
    save(site, "made/deep/c", "c")
    program.expect("made/deep/c", "create", "c")
    save(site, "made/a", "edited")
    program.expect("made/a", "close_write", "edited")
    site.inside(workspace, "rm made/b")
    program.expect("made/b", "delete", None)
    assert site.changes(workspace) == {"made/b": "deleted"}
    program.finish()
    assert site.inside(workspace, "find made -type f | sort") == "made/a\nmade/deep/c\n"
    assert site.changes(workspace) == {"made/b": "deleted"}


def test_a_replaced_folder_follows_once_it_is_applied_and_not_before(site):
    site.write("dist/old", "old")
    workspace = site.create("--live")
    program = Running(site, "--workspace", workspace)
    rebuild = "rm -r dist; mkdir dist; echo >dist/new"
    site.inside(workspace, rebuild)
    assert site.changes(workspace) == {"dist/new": "added", "dist/old": "deleted"}
    ok(site.ctl("apply", workspace))
    save(site, "dist/users", "mine")
    program.wait_for("dist/users", "mine")
    site.inside(workspace, rebuild)
    assert site.changes(workspace) == {"dist/users": "deleted"}


def test_past_4096_folders(site):
    site.host_sh("seq 70 | while read a; do seq -f $a/%g 70; done | xargs mkdir -p")
    corners = ["1/1", "35/35", "70/70", "9/70", "70/9"]
    program = Running(site)
    program.watch(*corners)
    for folder in corners:
        save(site, f"{folder}/file", "new")
        program.expect(f"{folder}/file", "close_write", "new")


def test_a_burst_of_edits_ends_with_the_hosts_tree(site):
    site.host_sh("mkdir src; cd src; seq 500 | xargs touch")
    workspace = site.create("--live")
    program = Running(site, "--workspace", workspace)
    program.watch("src")
    program.eval("[read(f'src/{name}') for name in range(1000)]")
    site.host_sh("cd src; for n in $(seq 250 750); do echo $n >t; mv t $n; done; rm ?; echo >end")
    program.wait_for("src/end", "\n")
    expected = {path.name: path.read_text() for path in (site.project / "src").iterdir()}
    wait_until(lambda: program.eval(
        "{name: read('src/' + name) for name in read('src')}") == expected)
    assert site.changes(workspace) == {}


def test_following_never_uncovers_a_hidden_path(site):
    site.write("secrets/key", "old")
    site.write("file", "one")
    policy = site.policy(filesystem={"hide": ["secrets", ".env", "later/key"]})
    workspace = site.create("--live")
    program = Running(site, "--workspace", workspace, "--policy", policy)
    program.watch(".")
    assert program.read(".env") is None
    site.host_sh("echo new >secrets/key; chmod 700 secrets")
    save(site, "file", "two")
    program.expect("file", "close_write", "two")
    assert program.read("secrets") == []

    site.write(".env", "token")
    site.mkdir("forces-a-remount")
    program.expect("forces-a-remount", "create", [])
    assert program.read(".env") is None and ".env" not in program.read(".")

    assert program.read("later") is None
    site.host_sh("mkdir ../later; echo token >../later/key; mv ../later .")
    # A diff takes in all edits so far.
    assert site.changes(workspace) == {}
    assert program.read("later/key") is None


def test_an_update_that_was_cut_short_is_finished_by_the_next_daemon(site):
    site.write("followed", "the user's")
    workspace = site.create("--live")
    site.inside(workspace, "echo own >own")
    ok(site.ctl("stop"))
    folder = site.state / "workspaces" / workspace
    site.write(folder / "changes/project/followed", "a stand-in")
    site.write(folder / "incoming/1", "merged\n")
    site.write(folder / "incoming/steps.json", """{"version": 1, "steps": [
        {"path": "followed", "action": "drop"}, {"path": "own", "action": "put"}]}""")
    assert site.inside(workspace, "cat followed own") == "the user'smerged\n"
    assert site.changes(workspace) == {"own": "added"}


@pytest.mark.parametrize("use", ["read('log')", "held.append(open('log'))"])
def test_a_copy_of_a_file_that_the_host_has_appended_to_is_whole(site, use):
    site.write("log", "one\n")
    site.write("script", "#!/bin/sh\n")
    program = Running(site)
    program.eval(f"[read('script'), {use}] and 0")
    for text in "one\ntwo\n", "one\ntwo\ntwo\n":
        site.host_sh("echo two >>log; chmod +x script")
        wait_until(lambda: program.eval("[os.system('cp log copy'), read('copy')]") == [0, text], 5)
    assert program.eval("os.system('./script')") == 0
    program.finish()
    assert list(site.changes(*site.workspaces())) == ["copy"]
