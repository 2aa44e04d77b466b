"""diff and get_changes."""

import json

import pytest

from support.mcp import Server
from support.site import ok, refused
from support.terminal import Terminal


@pytest.mark.both_accounts
def test_every_kind_of_change(site):
    site.host_sh("mkdir folder; echo x | tee edited gone mode retyped touched same folder/f")
    workspace = site.create()
    site.inside(workspace, "echo y >edited; rm -r gone retyped folder; chmod +x mode;"
                           " touch touched; ln -s x retyped; echo x >same;"
                           " printf '\\0\\1' >binary; mkdir empty")
    assert site.changes(workspace) == {
        "binary": "added", "edited": "modified", "empty": "added", "folder/f": "deleted",
        "gone": "deleted", "mode": "mode_changed", "retyped": "type_changed"}
    assert site.changes(workspace, "./folder/", site.project / "gone") == {
        "folder/f": "deleted", "gone": "deleted"}
    assert "GIT binary patch" in ok(site.ctl("diff", workspace))
    assert "mode_changed" in ok(site.ctl("diff", workspace, "--stat"))
    refused(site.ctl("diff", workspace, "same"), "nothing has changed at 'same'")
    refused(site.ctl("diff", workspace, "../x"), "outside the project")


def test_ignored_files_are_those_that_git_ignores(site):
    site.write(".gitignore",
               "*.o\n!keep.o\n/top\nbuild/\na/**/deep\n\\#x\nt[0-9] \r\n# c\nlogs/**\n")
    site.write("a/.gitignore", "local\n!again.o\n")
    site.write("tracked.o", "old")
    site.make_repository()
    site.host_sh("git add -f tracked.o; git commit -qm two; echo private >>.git/info/exclude")
    workspace = site.create()
    paths = ("x.o keep.o top a/top build/f a/build a/deep a/b/c/deep deep #x t1 tx local a/local"
             " a/again.o private logs/x/y tracked.o").split()
    by_git = site.inside(workspace, "".join(f"mkdir -p $(dirname './{path}'); echo new >'./{path}';"
                                            for path in paths) + "git add -A; git diff --cached"
                         " --name-only").split()
    listing = json.loads(ok(site.ctl("diff", workspace, "--json")))
    assert [change["path"] for change in listing["changes"]] == by_git and len(by_git) == 8
    assert listing["summary"] == "not listed: 10 ignored files, changes in .git"


def test_odd_names_survive_diff_and_apply(site):
    names = [b"a b", b"-rf", b"x\ny", b"q,r:s", b".wh.keep", b"\xff.bin", "\u56fe.csv".encode()]
    server = Server(site, "--allow-apply")
    code = f"""import os; os.mkdir("odd")
for name in {names}: open(b"odd/" + name, "wb").write(b"x")
print(sorted(os.listdir(b"odd")) == sorted({names}))"""
    assert server.sh("python3", stdin=code) == "True\n"
    listing = server.ok("get_changes")
    assert server.ok("read_file", path="odd/\\xff.bin")["content"] == "x"
    site.host_sh("mkdir ../copy; cd ../copy;"
                 f" sandbox-ctl diff {listing['workspace_id']} | git apply")
    server.ok("apply_changes", paths=[change["path"] for change in listing["changes"]])
    for folder in site.project, site.top / "copy":
        assert sorted(bytes(path).rpartition(b"/")[2] for path in folder.glob("odd/*")) == (
            sorted(names))


def test_a_long_patch_comes_in_pages(site):
    server = Server(site)
    server.sh("seq 9000 >long; mkdir many; cd many; seq 2000 | xargs touch")
    data = server.ok("get_changes", patch=True)
    assert len(json.dumps(data)) < 36_000 and data["total_changes"] == 2001
    patch, offset = "", 0
    while offset is not None:
        page = server.ok("get_changes", paths=["long"], patch=True, patch_offset=offset)
        patch, offset = patch + page["patch"], page.get("next_patch_offset")
    assert patch == ok(site.ctl("diff", data["workspace_id"], "long"))


def test_workload_text_cannot_drive_the_terminal(site):
    """Guard 27."""
    workspace = site.create()
    site.inside(workspace, "printf 'a\\033]0;title\\007\\n' >\"$(printf 'n\\033[2J')\" # \x1b[2J")
    script = (f"sandbox-ctl diff {workspace}; sandbox-ctl diff {workspace} --stat;"
              " sandbox-ctl history; echo finished; sleep 30")
    with Terminal(site, "sh", "-c", script) as terminal:
        shown = terminal.expect("finished")
    assert "\x1b[32m+a\\x1b]0;title\\x07\x1b[m" in shown and shown.count("\\x1b[2J") == 2
    assert "\x1b[2J" not in shown and "\x1b]" not in shown
