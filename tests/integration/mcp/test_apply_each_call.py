"""`sandbox-mcp --apply`."""

import pytest

from support.mcp import Server
from support.running import Running, save
from support.site import ok, refused


@pytest.fixture
def server(site):
    return Server(site, "--apply")


@pytest.mark.both_accounts
def test_each_call_is_applied_as_it_ends_and_can_be_undone(site, server):
    assert "reach the user's files as it ends" in server.greeting["instructions"]
    assert server.ok("write_file", path="a", content="1")["applied"] == ["a"]
    assert server.call("shell_execute", command="echo 2 >b; false")["applied"] == ["b"]
    assert server.cell("open('c', 'w').close()")["applied"] == ["c"]
    assert server.ok("shell_execute", command="true")["applied"] == []
    assert "applied" not in server.ok("read_file", path="a")
    assert site.listed("history", "--type", "apply")["total_actions"] == 3
    for left in "a b", "a", "":
        ok(site.ctl("undo"))
        assert site.host_sh("ls").split() == left.split()


def test_protected_and_ignored_paths_are_held_back(site, server):
    site.write(".gitignore", "out\n")
    site.make_repository()
    result = server.ok("shell_execute", command="mkdir out; touch out/o .envrc file")
    assert (result["applied"], result["skipped"]) == (["file"], [".envrc"])
    assert site.host_sh("ls -A").split() == [".git", ".gitignore", "file"]
    assert server.ok("shell_execute", command="git add -f out/o")["applied"] == ["out/o"]


def test_a_file_that_is_moved_into_an_ignored_folder_is_not_lost(site, server):
    site.write(".gitignore", "out\n")
    site.write("file", "precious")
    server.sh("mkdir out; mv file out")
    assert (site.project / "out/file").read_text() == "precious"


def test_other_workspaces_are_not_applied(site, server):
    server.sh("true")
    other = server.ok("create_sandbox_workspace")["workspace_id"]
    assert "applied" not in server.ok("shell_execute", command="touch file", workspace_id=other)
    assert not (site.project / "file").exists()


def test_a_conflict_applies_nothing_and_names_the_way_out(site, server):
    site.write("file", "base")
    workspace = server.ok("shell_execute", command="true")["workspace_id"]
    program = Running(site, "--workspace", workspace)
    program.write("file", "inside")
    program.finish()
    save(site, "file", "the user's")
    result = server.ok("shell_execute", command="touch other")
    assert (result["applied"], result["conflicts"]) == ([], ["file"])
    assert server.ok("manage_changes", action="revert", paths=["file"])["applied"] == ["other"]
    assert (site.project / "file").read_text() == "the user's"


def test_keys_cannot_have_it(site):
    ok(site.ctl("key", "add", "dev", "--role", "developer"))
    refused(site.host(site.programs / "sandbox-mcp", "--apply", "--http", "0"), "--apply")


def test_git_is_not_shadowed_once_the_host_has_taken_a_commit(site, server):
    site.make_repository()
    result = server.ok("shell_execute", command="touch file; git add file; git commit -qm two")
    site.host_sh(result["merge_command"])
    assert not server.ok("shell_execute", command="git status").get("shadowed")
    assert "empty" in server.error("manage_changes", action="revert", paths=[""])["message"]
