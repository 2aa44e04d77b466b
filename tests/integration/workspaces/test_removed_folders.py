"""A live workspace has removed a folder, and so sees nothing of what the user does in it."""

import pytest

from support.crashes import HeldWorker, kill_held_worker
from support.site import ok


@pytest.fixture
def workspace(site):
    """`mine` is older than the workspace, and its files keep their times when it is moved."""
    site.host_sh("mkdir -p d/e mine/sub; echo old | tee d/f d/e/g z; "
                 "echo precious | tee mine/f mine/sub/f")
    return site.create("--live")


@pytest.mark.parametrize("folder", ["d", "d/e", "d/new"])
@pytest.mark.parametrize("afterwards", [":", "touch x; rm x"], ids=["moved", "moved and used"])
@pytest.mark.parametrize("then", [":", "echo agent >f"], ids=["made", "made and filled"])
@pytest.mark.parametrize("first", ["rm -r d", "rm -r d; mkdir -p d/e"])
def test_a_folder_that_the_user_moved_in_stays_a_conflict(site, workspace, first, folder,
                                                          afterwards, then):
    site.inside(workspace, first)
    site.host_sh(f"mkdir -p {folder}; mv {folder} ../away; mv mine {folder}; "
                 f"cd {folder}; {afterwards}")
    site.inside(workspace, f"mkdir -p {folder}; cd {folder}; {then}")
    assert {f"{folder}/f", f"{folder}/sub/f"} <= set(site.conflicts(workspace))
    assert site.ctl("apply", workspace).returncode == 125
    assert (site.project / folder / "f").read_text() == "precious\n"


def test_a_folder_that_the_user_moved_in_stays_a_conflict_after_a_rollback(site, workspace):
    site.inside(workspace, "rm -r d; mkdir d; echo new >z")
    site.host_sh("mv d ../away; mv mine d")
    ok(site.ctl("stop"))
    assert kill_held_worker(HeldWorker(site, "renameat2", 2, "apply", workspace, "--force")) == 125
    site.inside(workspace, "echo agent >d/f")
    assert site.conflicts(workspace) == ["d/f", "d/sub/f"]


@pytest.mark.parametrize("removal", ["rm -r d", "rm -r d; mkdir d", "rm -r d; mkdir -p d/e"])
def test_its_deletions_can_be_applied_one_by_one(site, removal):
    site.host_sh("mkdir -p d/e/f; touch d/1 d/e/2 d/e/3 d/e/f/4 d/e/f/5")
    workspace = site.create("--live")
    site.inside(workspace, removal)
    for path in "d/e/f/4", "d/e/2", "d/1", "d/e/f/5", "d/e/3":
        ok(site.ctl("apply", workspace, path))
        assert site.conflicts(workspace) == []
    assert site.host_sh("find . -type f") == ""


@pytest.mark.parametrize("first", [":", "echo edited >d/f"], ids=["unread", "edited"])
class TestAfterOneDeletionIsApplied:
    @pytest.fixture(autouse=True)
    def applied(self, site, workspace, first):
        site.inside(workspace, first)
        site.inside(workspace, "rm -r d")
        ok(site.ctl("apply", workspace, "d/f"))

    def test_a_file_that_the_user_puts_back_is_a_conflict(self, site, workspace):
        site.write("d/f", "old\n")
        assert site.conflicts(workspace) == ["d/f"]

    @pytest.mark.parametrize("text", ["old", "new"])
    def test_a_file_that_the_workspace_makes_again_is_new(self, site, workspace, text):
        site.inside(workspace, f"mkdir d; echo {text} >d/f")
        assert site.inside(workspace, "cat d/f") == f"{text}\n"
        assert site.changes(workspace) == {"d/f": "added", "d/e/g": "deleted"}


@pytest.mark.parametrize("then", [":", "mkdir d; echo again >d/new"])
def test_a_file_that_both_sides_added_stays_a_conflict(site, workspace, then):
    site.inside(workspace, "echo agent >d/new")
    site.write("d/new", "precious")
    site.inside(workspace, "rm -r d")
    site.inside(workspace, then)
    assert site.conflicts(workspace) == ["d/new"]
    ok(site.ctl("revert", workspace, "d/new"))
    ok(site.ctl("apply", workspace))
    assert site.host_sh("grep -r . d") == "d/new:precious\n"


def test_a_folder_that_the_user_moved_in_stays_a_conflict_after_an_undo(site, workspace):
    site.inside(workspace, "rm d/e/g")
    ok(site.ctl("apply", workspace))
    site.inside(workspace, "rm -r d")
    site.host_sh("rmdir d/e; mv mine d/e")
    ok(site.ctl("undo", workspace))
    assert {"d/e/f", "d/e/sub/f"} <= set(site.conflicts(workspace))


def test_the_doubt_ends_once_both_sides_have_built_the_same(site, workspace):
    build = "rm -rf d; mkdir -p d/e; echo built >d/e/g"
    site.inside(workspace, "rm -r d")
    site.host_sh(build)
    site.inside(workspace, build)
    assert site.changes(workspace) == {}
    site.inside(workspace, "rm -r d")
    assert site.changes(workspace) == {"d/e/g": "deleted"}
