"""Taking applies back."""

from pathlib import Path

import pytest

from support import trees
from support.crashes import HeldWorker
from support.running import Running, lines, save
from support.site import ok, refused, wait_until
from support.trees import tree_of

KINDS = pytest.mark.parametrize("kind", [["--live"], []], ids=["live", "clone"])


@KINDS
@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.both_accounts),
                                  *trees.seeds(5)[1:]])
def test_each_undo_gives_the_tree_from_before_its_apply(site, kind, seed):
    script = site.write(site.top / "tool/trees.py", Path(trees.__file__).read_text())
    flags = ["--ro", script.parent]
    site.host_sh(f"python3 {script} mutate start{seed} 150")
    workspace = site.create(*kind)
    program = Running(site, "--workspace", workspace, *flags) if seed % 2 else None
    earlier = []
    for round in range(3):
        earlier.append(tree_of(site.project))
        site.inside(workspace, f"python3 {script} mutate {seed}-{round} 60; echo >{round}", *flags)
        ok(site.ctl("apply", workspace))
    final = tree_of(site.project)

    for tree in reversed(earlier):
        ok(site.ctl("undo", workspace))
        assert tree_of(site.project) == tree
        assert site.inside(workspace, f"python3 {script} describe", *flags) == final
    refused(site.ctl("undo", workspace), "no apply")
    if program:
        program.finish()
    ok(site.ctl("apply", workspace))
    assert tree_of(site.project) == final


def test_special_mode_bits_come_back(site):
    site.host_sh("mkdir shared; echo 1 | tee tool shared/file; chmod 4755 tool; chmod 3770 shared")
    before = tree_of(site.project)
    ok(site.sh("rm -r tool shared", "--apply"))
    ok(site.ctl("undo"))
    assert tree_of(site.project) == before


@KINDS
def test_a_forced_apply_is_undone_and_is_a_conflict_again(site, kind):
    site.write("file", "base")
    workspace = site.create(*kind)
    site.inside(workspace, "printf inside >file")
    save(site, "file", "the user's")
    assert "sandbox-ctl undo" in site.ctl("apply", workspace, "--force").stderr
    ok(site.ctl("undo"))
    assert (site.project / "file").read_text() == "the user's"
    assert site.inside(workspace, "cat file") == "inside"
    assert site.changes(workspace) == {"file": "modified conflict"}


@pytest.mark.parametrize("edit, path", [("echo later >>file", "file"), ("chmod +x file", "file"),
                                        ("echo later >made/more", "made"), ("echo >gone", "gone")])
def test_a_later_edit_is_never_destroyed(site, edit, path):
    site.host_sh("echo 1 | tee file gone")
    before = tree_of(site.project)
    ok(site.sh("echo 2 >file; rm gone; mkdir made; echo 3 >made/file", "--apply"))
    site.host_sh(f"cp -a . ../applied; {edit}")
    edited = tree_of(site.project)
    refused(site.ctl("undo"), "nothing was undone", f"apply: {path};")
    assert tree_of(site.project) == edited and site.workspaces() == {}

    site.host_sh("mkdir ../aside; mv * ../aside; cp -a ../applied/* .")
    ok(site.ctl("undo"))
    assert tree_of(site.project) == before


@pytest.mark.both_accounts
def test_the_changes_of_removed_workspaces_come_back_in_order(site):
    site.write("sub/file", lines())
    for line in "1cfirst", "40csecond":
        ok(site.sh(f"sed -i {line} sub/file", "--apply"))
    ok(site.ctl("stop"))
    second = site.listed("undo")["workspace_id"]
    assert (site.project / "sub/file").read_text() == lines(l1="first")
    ok(site.ctl("undo", cwd=site.project / "sub"))
    assert (site.project / "sub/file").read_text() == lines()
    assert site.inside(second, "cat sub/file") == lines(l40="second")
    refused(site.ctl("undo"), "no apply to undo", "7d")
    assert "undid sub/file" in ok(site.ctl("history", "--type", "apply"))


def test_work_since_the_apply_stays_in_the_workspace(site):
    site.write("file", lines())
    workspace = site.create("--live")
    ok(site.sh("sed -i 1capplied file", "--workspace", workspace, "--apply"))
    site.inside(workspace, "sed -i 20clater file")
    ok(site.ctl("undo"))
    save(site, "file", lines(l40="host"))
    assert site.inside(workspace, "cat file") == lines(l1="applied", l20="later", l40="host")


def test_a_dry_run_and_a_refused_apply_leave_nothing_to_undo(site):
    site.write("file", "base")
    workspace = site.create("--live")
    site.inside(workspace, "echo inside >file")
    assert ok(site.ctl("apply", workspace, "--dry-run")) == "file\n"
    assert (site.project / "file").read_text() == "base"
    save(site, "file", "host")
    refused(site.ctl("apply", workspace, "--dry-run"), "nothing would be applied")
    refused(site.ctl("apply", workspace), "nothing was applied")
    refused(site.ctl("undo"), "no apply")
    assert list((site.state / "undo").iterdir()) == []


def test_the_disk_limit(site):
    site.configure(max_undo_disk="1M")
    for name, size in ("a", 600), ("b", 600), ("large", 2000), ("forced", 2000):
        site.write(name, b"x" * 1024 * size)
    for name in "a", "b":
        ok(site.sh(f"rm {name}", "--apply"))
    ok(site.ctl("undo"))
    refused(site.ctl("undo"), "max_undo_disk")

    assert "cannot be undone" in site.sh("rm large", "--apply").stderr
    refused(site.ctl("undo"), "cannot be undone", "max_undo_disk")

    workspace = site.create("--live")
    site.inside(workspace, "echo inside >forced")
    site.host_sh("echo edit >>forced")
    refused(site.ctl("apply", workspace, "--force"), "your edits could not be kept")
    assert (site.project / "forced").read_text().endswith("edit\n")


def test_the_retention(site):
    site.configure(undo_retention="100ms")
    site.write("file", "1")
    ok(site.sh("rm file", "--apply"))
    wait_until(lambda: ok(site.ctl("gc")) and not list((site.state / "undo").iterdir()))
    refused(site.ctl("undo"), "100ms")


def test_an_undo_that_waited_for_an_apply_takes_back_that_one(site):
    """Out of order, the second undo would leave a clone taking the first file for applied."""
    workspace = site.create()
    site.inside(workspace, "touch first second")
    ok(site.ctl("apply", workspace, "first"))
    ok(site.ctl("stop"))
    held = HeldWorker(site, "flock", 1, "apply", workspace)
    undo = site.spawn(site.programs / "sandbox-ctl", "undo", workspace)
    # One socket listens, and two are connected.
    wait_until(lambda: Path("/proc/net/unix").read_text().count(f" {site.socket}\n") == 3)
    site.status()
    wait_until(lambda: held.release_all() or undo.poll() is not None)
    assert held.finish()[0] == 0 and "took back second" in undo.stderr.read()
    ok(site.ctl("undo", workspace))
    assert site.changes(workspace) == {"first": "added", "second": "added"}
