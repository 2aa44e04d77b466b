"""Review at the shell: optional ids, pathspecs, the terminal, `--patch`, `list` and `gc`."""

import json

import pytest

from support.running import Running, lines, save
from support.site import ok, refused
from support.terminal import Terminal


def listed_paths(site, *words, cwd=""):
    listing = json.loads(ok(site.ctl("diff", "--json", *words, cwd=site.project / cwd)))
    return [change["path"] for change in listing["changes"]]


def test_the_id_may_be_left_out_or_cut_short(site):
    refused(site.ctl("diff"), "has a workspace", "sandbox-ctl list")
    for name in "try", "try-2", "other":
        site.inside(site.create("--live", "--name", name), f"echo >{name}.txt")
    assert listed_paths(site, cwd=site.mkdir("sub")) == ["other.txt"]
    assert "in workspace other" in site.ctl("diff").stderr
    assert listed_paths(site, "try") == ["try.txt"]
    assert listed_paths(site, "try-") == ["try-2.txt"]
    refused(site.ctl("diff", "tr"), "try, try-2")
    assert "no workspace 'typo'" in site.ctl("apply", "typo").stderr
    ok(site.ctl("restore", ok(site.ctl("snapshot")).strip()))

    ok(site.ctl("rm", "try"))
    refused(site.ctl("rm", "try"), "no workspace")
    ok(site.ctl("rm", site.create("--live")[:-2]))
    assert set(site.workspaces()) == {"try-2", "other"}


@pytest.mark.parametrize("cwd, words, expected", [
    ("", ["*.js"], "a.js src/[id]/c.js src/a.js"),
    ("", ["src", ":!*.js"], "src/b.css"),
    ("", [":^src", ":(exclude)*.js"], "notes"),
    ("", ["src/[id]"], "src/[id]/c.js"),
    ("", ["out/*.js"], "out/d.js"),
    ("src", ["."], "src/[id]/c.js src/a.js src/b.css"),
    ("src", ["a.js"], "src/a.js"),
    ("src", ["*.js"], "src/[id]/c.js src/a.js"),
    ("src", ["../notes", "b.css"], "notes src/b.css"),
    ("src", [":/a.js"], "a.js"),
    ("src/[id]", ["*.js"], "src/[id]/c.js"),
    ("src", ["ID", "a.js"], "a.js"),
    ("src", ["ID", "b.css", "./a.js"], "src/a.js src/b.css"),
])
def test_paths(site, cwd, words, expected):
    site.write(".gitignore", "out\n")
    site.host_sh("mkdir -p 'src/[id]'; touch a.js src/a.js")
    workspace = site.create("--live")
    site.inside(workspace, "mkdir out; echo | tee a.js notes src/a.js src/b.css"
                " 'src/[id]/c.js' out/d.js")
    words = [workspace if word == "ID" else word for word in words]
    assert listed_paths(site, *words, cwd=cwd) == expected.split()


def test_a_dot_in_an_unchanged_folder_is_not_the_whole_project(site):
    site.inside(site.create("--live"), "echo >file")
    assert "nothing has changed at 'sub'" in site.ctl("apply", ".", cwd=site.mkdir("sub")).stderr
    assert not (site.project / "file").exists()


def test_a_terminal_gets_colour_counts_renames_and_a_pager(site):
    site.write("old name", lines())
    site.write("file", lines())
    site.inside(site.create("--live"), "mv 'old name' new; sed -i 1cx new; sed -i '1,2cy' file")
    script = "TERM=xterm PAGER='sed s/^/paged:/' sandbox-ctl diff %s; echo END"
    with Terminal(site, "sh", "-c", script % "--stat") as terminal:
        shown = terminal.expect("END")
    assert "paged:modified  +1 -2  file" in shown and "renamed   +1 -1  old name => new" in shown
    assert "2 changes, \x1b[32m+2" in shown
    with Terminal(site, "sh", "-c", script % "--no-pager") as terminal:
        shown = terminal.expect("END")
    assert "rename from old name" in shown and "\x1b[32m+x" in shown and "paged" not in shown
    assert "rename" not in ok(site.ctl("diff")) + ok(site.ctl("diff", "--stat"))


@pytest.mark.parametrize("kind", [["--live"], []], ids=["live", "clone"])
def test_apply_patch_takes_some_hunks_and_leaves_the_rest(site, kind):
    site.write("a", lines().rstrip())
    site.write("c", "doomed\n")
    workspace = site.create(*kind)
    site.inside(workspace, "sed -i -e '1cone\\nmore' -e 20d -e '40s/line/last/' a; echo >b; rm c")
    whole = site.inside(workspace, "cat a")
    save(site, "a", lines(l10="host").rstrip())
    shown = ok(site.ctl("apply", "--patch", input="n\nwhat\ny\ny\nn\nq\n"))
    assert "(3/3) Apply this to a" in shown and "leave this in the workspace" in shown
    expected = lines(l10="host", l40="last 40").replace("line 20\n", "").rstrip()
    assert (site.project / "a").read_text() == expected
    assert site.changes(workspace) == {"a": "modified", "b": "added", "c": "deleted"}
    assert ok(site.ctl("diff", workspace, "a")).count("\n@@ ") == 1

    assert "nothing was applied" in site.ctl("apply", "--patch", input="").stderr
    ok(site.ctl("apply", "-p", input="a\ny\ny\n"))
    assert (site.project / "a").read_text() == whole.replace("line 10", "host")
    assert site.changes(workspace) == {}


def test_apply_patch_binds_to_what_was_shown(site):
    workspace = site.create("--live")
    site.inside(workspace, "echo shown >file")
    with Terminal(site, site.programs / "sandbox-ctl", "apply", "--patch") as terminal:
        terminal.expect("Apply this")
        site.inside(workspace, "echo swapped >file")
        terminal.type("y\n")
        terminal.expect("no longer those that were reviewed")
    assert not (site.project / "file").exists()


def test_list_tells_workspaces_apart_and_gc_clears_what_is_done(site):
    site.write(".gitignore", "build\n")
    names = "done", "partly", "never", "saved", "busy"
    for name in names:
        site.inside(site.create("--live", "--name", name), f"mkdir build; touch build/o {name}")
        if name != "never":
            ok(site.ctl("apply", name))
    site.inside("partly", "echo more >x2")
    ok(site.ctl("snapshot", "saved"))
    Running(site, "--workspace", "busy")
    site.create("--name", "elsewhere", site.mkdir(site.top / "other"))

    before = site.workspaces()
    assert [before[name]["applied"] for name in names] == [True, False, False, True, True]
    assert before["partly"]["total_changes"] == 1
    assert before["partly"]["last_command"] == "sh -c echo more >x2"
    table = ok(site.ctl("list", "--here", cwd=site.mkdir("sub")))
    assert "elsewhere" not in table and "s ago" in table and "echo more >x2" in table
    assert {name: site.workspaces()[name]["last_used"] for name in names} == {
        name: before[name]["last_used"] for name in names}

    assert site.listed("gc", "--applied")["removed"] == ["done"]
    ok(site.ctl("stop"))
    assert site.workspaces()["partly"]["last_command"] == "sh -c echo more >x2"


@pytest.mark.parametrize("word, left", [
    ("./a", "a new src/new"), ("a", "a new src/new"), ("./a*", "a new src/new"),
    ("new", "a new"), ("*", "a new"), (":/a", "new src/new")])
def test_revert_in_a_subfolder_drops_nothing_above_it_by_mistake(site, word, left):
    site.host_sh("mkdir src; touch a src/a")
    workspace = site.create("--live")
    site.inside(workspace, "echo | tee a new src/new")
    site.ctl("revert", word, cwd=site.project / "src")
    assert list(site.changes(workspace)) == left.split()


def test_a_changed_path_is_not_taken_for_the_start_of_an_id(site):
    site.inside(site.create("--live", "--name", "docs1"), "mkdir docs; touch docs/page other")
    assert listed_paths(site, "docs") == ["docs/page"]
    assert listed_paths(site, "doc") == ["docs/page", "other"]


def test_apply_patch_says_what_it_leaves_out_or_cannot_show(site):
    site.write("both", lines())
    site.write("mode", "x")
    workspace = site.create("--live")
    site.inside(workspace, "sed -i 1cinside both; chmod 666 mode; touch .envrc;"
                           " printf 'a\\342\\200\\213b\\n' >text")
    save(site, "both", lines(l1="host"))
    finished = site.ctl("apply", "--patch", input="n\ny\n")
    assert "its mode goes from 644 to 666" in ok(finished) and "\u200b" not in finished.stdout
    assert "both is left out" in finished.stderr and ".envrc is held back" in finished.stderr
    assert "--patch --include-protected" in finished.stderr
    assert list(site.changes(workspace)) == [".envrc", "both", "mode"]
