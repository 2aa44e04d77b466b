"""Edits on both sides: three-way merges, `revert`, and `merge FROM INTO`."""

import json
from random import Random

import pytest

from support.running import Running, lines, save
from support.site import ok, refused
from support.trees import tree_of

KINDS = pytest.mark.parametrize("kind", [["--live"], []], ids=["live", "clone"])


def text_of(site, path="file"):
    return (site.project / path).read_text()


@pytest.mark.both_accounts
def test_a_command_sees_the_merge(site, server):
    site.write("file", lines())
    server.sh("sed -i 1cinside file")
    for turn in "host", "again":
        save(site, "file", lines(l40=turn))
        result = server.ok("shell_execute", command="cat file")
        assert (result["stdout"], result["merged"]) == (lines(l1="inside", l40=turn), ["file"])
        assert "shadowed" not in result
    assert "merged" not in server.ok("shell_execute", command="true")
    save(site, "file", lines(l20="third", l40="again"))
    assert server.ok("read_file", path="file")["merged"] == ["file"]
    assert text_of(site) == lines(l20="third", l40="again")


@KINDS
def test_an_apply_writes_the_merge_and_the_next_one_too(site, kind):
    site.write("file", lines())
    workspace = site.create(*kind)
    site.inside(workspace, "sed -i 1cinside file")
    site.write("file", lines(l40="host"), mode=0o755)
    ok(site.ctl("apply", workspace))
    assert text_of(site) == lines(l1="inside", l40="host")
    assert (site.project / "file").stat().st_mode & 0o777 == 0o755
    assert site.changes(workspace) == {}

    site.inside(workspace, "sed -i 1csecond file")
    site.write("file", lines(l1="inside", l40="later"), mode=0o755)
    ok(site.ctl("apply", workspace))
    assert text_of(site) == lines(l1="second", l40="later")


@KINDS
def test_the_digest_covers_the_merged_result(site, kind):
    site.write("file", lines())
    workspace = site.create(*kind)
    site.inside(workspace, "sed -i 1cinside file")
    save(site, "file", lines(l40="host"))
    digest = site.listed("diff", workspace)["digest"]
    site.host_sh(f"sandbox-ctl diff {workspace} | git apply --check")
    save(site, "file", lines(l40="later"))
    refused(site.ctl("apply", workspace, "--digest", digest), "no longer those")
    ok(site.ctl("apply", workspace, "--digest", site.listed("diff", workspace)["digest"]))
    assert text_of(site) == lines(l1="inside", l40="later")


def test_a_base_outlasts_the_daemon_and_goes_with_a_snapshot_and_a_fork(site):
    site.write("file", lines())
    workspace = site.create("--live")
    site.inside(workspace, "sed -i 1cinside file")
    ok(site.ctl("snapshot", workspace, "before"))
    fork = ok(site.ctl("fork", workspace)).strip()
    ok(site.ctl("revert", workspace, "file"))
    ok(site.ctl("stop"))
    save(site, "file", lines(l40="host"))
    ok(site.ctl("restore", workspace, "before"))
    for id in workspace, fork:
        assert site.inside(id, "cat file") == lines(l1="inside", l40="host")


@pytest.mark.parametrize("base", [lines(), "\0" + lines()], ids=["overlap", "binary"])
def test_an_overlap_keeps_both_and_its_ways_out_work(site, base):
    theirs = base.replace("line 40", "host") if "\0" in base else lines(l1="host")
    for name in "kept", "dropped":
        site.write(name, base)
    workspace = site.create("--live")
    site.inside(workspace, "sed -i '1s/line/inside/' kept dropped")
    for name in "kept", "dropped":
        save(site, name, theirs)
    finished = site.sh("cat kept", "--workspace", workspace)
    assert ok(finished) == base.replace("line", "inside", 1) and text_of(site, "kept") == theirs
    revert, force = f"revert {workspace} PATH", f"apply {workspace} PATH --force"
    assert all(text in finished.stderr for text in ["dropped, kept", revert, force])

    ok(site.ctl(*revert.replace("PATH", "dropped").split()))
    ok(site.ctl(*force.replace("PATH", "kept").split()))
    finished = site.sh("cat dropped", "--workspace", workspace)
    assert (ok(finished), finished.stderr) == (theirs, "")
    assert text_of(site, "kept") == base.replace("line", "inside", 1)


def edited(chance, base):
    result = list(base)
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(result))
        result[start:start + chance.choice([0, 1, 1, 3])] = [
            chance.choice(["}", "", "new", f"new {chance.randrange(9)}"])
            for _ in range(chance.choice([0, 1, 1, 2]))]
    return result


def merge_case(seed):
    """The base, ours and theirs. Repeated lines make the diffs ambiguous."""
    chance = Random(seed)
    base = [chance.choice(["}", "", f"line {number}", f"line {number}"])
            for number in range(chance.choice([0, 3, 20, 60]))]
    ending, has_last = chance.choice(["\n", "\n", "\r\n"]), chance.random() < 0.7
    return [(ending.join(version) + ending * (has_last != (chance.random() < 0.1))).encode()
            for version in (base, edited(chance, base), edited(chance, base))]


@KINDS
def test_merges_agree_with_git_merge_file(site, kind):
    cases = {str(seed): merge_case(seed) for seed in range(1000)}
    for name, versions in cases.items():
        for folder, content in zip(["project", "base", "ours", "theirs"], [versions[0], *versions]):
            site.write(site.top / folder / name, content)
    workspace = site.create(*kind)
    site.inside(workspace, f"cp {site.top}/ours/* .", "--ro", site.top / "ours")
    site.host_sh("cp ../theirs/* .")
    conflicts = site.host_sh("for n in *; do git merge-file -q ../ours/$n ../base/$n ../theirs/$n"
                             " || echo $n; done").split()
    assert 200 < len(conflicts) < 800

    changes = site.changes(workspace)
    assert sorted(name for name in changes if "conflict" in changes[name]) == sorted(conflicts)
    ok(site.ctl("apply", workspace, *(f":!{name}" for name in conflicts)))
    for name, (_, _, theirs) in cases.items():
        expected = theirs if name in conflicts else (site.top / "ours" / name).read_bytes()
        assert (site.project / name).read_bytes() == expected, name


@KINDS
@pytest.mark.parametrize("is_running", [False, True], ids=["at rest", "running"])
def test_revert_brings_back_each_kind_of_path(site, kind, is_running):
    site.host_sh("mkdir -p gone/deep remade mode; echo 1 | tee file kept gone/a gone/deep/b"
                 " remade/a remade/b retyped >/dev/null; ln -s file link")
    before = tree_of(site.project)
    workspace = site.create(*kind)
    program = Running(site, "--workspace", workspace) if is_running else None
    site.inside(workspace, "echo 2 | tee file kept; rm -r gone remade retyped link; chmod 700 mode;"
                " mkdir -p remade retyped/x new/deep; echo 3 | tee remade/c new/deep/d new/stays")
    ok(site.ctl("revert", workspace, "gone/deep/b", "remade/a"))
    assert site.inside(workspace, "find gone remade -type f | sort").split() == [
        "gone/deep/b", "remade/a", "remade/c"]
    ok(site.ctl("revert", workspace, ".", ":!kept", ":!new/stays"))
    assert site.changes(workspace) == {"kept": "modified", "new/stays": "added"}
    ok(site.ctl("revert", workspace, "."))
    assert site.changes(workspace) == {} and tree_of(site.project) == before
    listing = "find . -printf '%p %y %m\\n' | sort; cat file kept link gone/a retyped"
    assert site.inside(workspace, listing) == site.host_sh(listing)
    refused(site.ctl("revert", workspace, "file"), "nothing has changed at 'file'")
    refused(site.ctl("revert", workspace), "no path")
    if kind:
        for path in "file", "remade/a", "gone/deep/b", "gone/added":
            save(site, path, "later")
            assert site.inside(workspace, f"cat {path}") == "later"
        assert site.changes(workspace) == {}
    if program:
        program.finish()


def test_make_rebuilds_after_a_revert(site):
    site.write("in", "old")
    site.write("Makefile", "out: in\n\tcp in out\n")
    workspace = site.create("--live")
    site.inside(workspace, "printf new >in; make; touch -d '1 second ago' out")
    site.host_sh("touch -d '1 hour ago' in")
    ok(site.ctl("revert", workspace, "in"))
    assert site.inside(workspace, "make -s; cat out") == "old"


@KINDS
def test_a_fork_is_merged_from_where_it_parted(site, kind):
    for name in "both", "deleted", "folder/file":
        site.write(name, lines())
    main = site.create(*kind)
    site.inside(main, "sed -i 10cearly both; echo 1 >added-early; echo 1 >edited-early")
    fork = ok(site.ctl("fork", main)).strip()
    site.inside(fork, "sed -i 10cfork both; rm -r added-early deleted folder; echo 2 >edited-early;"
                " mkdir new; echo 3 >new/file")
    site.inside(main, "sed -i 30cmain both; echo 4 >own")
    result = site.listed("merge", fork, main)
    assert (result["total_changed"], result["merged"]) == (6, ["both"])
    assert site.inside(main, "cat both") == lines(l10="fork", l30="main")
    assert site.inside(main, "ls; cat edited-early new/file").split() == [
        "both", "edited-early", "new", "own", "2", "3"]

    site.inside(fork, "sed -i 10csecond both")
    ok(site.ctl("merge", fork, main))
    save(site, "both", lines(l40="host"))
    ok(site.ctl("apply", main))
    assert text_of(site, "both") == lines(l10="second", l30="main", l40="host")
    assert sorted(path.name for path in site.project.iterdir()) == [
        "both", "edited-early", "new", "own"]


@pytest.mark.parametrize("removal", ["rm -r sub", "rm -r sub; mkdir sub"])
def test_an_edit_in_a_folder_that_the_workspace_removed_is_named(site, removal):
    site.write("sub/deep/old", "old")
    site.write("sub/untouched", "old")
    workspace = site.create("--live")
    site.inside(workspace, removal)
    assert site.sh("true", "--workspace", workspace).stderr == ""
    site.host_sh("echo new >sub/new; echo more >>sub/deep/old")
    assert "its own: sub/deep/old, sub/new;" in site.sh("true", "--workspace", workspace).stderr


def test_a_merge_with_a_conflict_changes_nothing(site):
    site.write("file", lines())
    site.write("folder/file", "1")
    first, second = site.create("--live"), site.create("--live")
    site.inside(first, "sed -i 1cfirst file; echo 1 >clean; rm -r folder")
    site.inside(second, "sed -i 1csecond file; echo 2 >folder/added")
    before = site.listed("diff", second)
    refused(site.ctl("merge", first, second), "file, folder", "until the two agree")
    assert site.listed("diff", second) == before
    ok(site.ctl("revert", second, "file", "folder"))
    ok(site.ctl("merge", first, second))
    assert site.listed("diff", second)["digest"] == site.listed("diff", first)["digest"]

    refused(site.ctl("merge", first, first), "itself")
    refused(site.ctl("merge", first, site.create(site.mkdir(site.top / "other"))), "sources")


def test_a_merge_never_hides_a_conflict_with_the_source(site):
    site.write("file", lines())
    first, second = site.create("--live"), site.create("--live")
    site.inside(first, "sed -i 1cfirst file")
    save(site, "file", lines(l1="host"))
    refused(site.ctl("merge", first, second), "file")


def test_siblings_merge_and_commits_are_named_as_left_behind(site):
    site.write("file", lines())
    site.make_repository()
    main = site.create("--live")
    site.inside(main, "sed -i 1cmain file")
    first, second = (ok(site.ctl("fork", main)).strip() for _ in range(2))
    site.inside(first, "sed -i 1cfirst file; git commit -qam first")
    ok(site.ctl("merge", first, main))
    assert "not merged" in site.ctl("merge", first, second).stderr
    assert site.inside(second, "cat file") == lines(l1="first")


def test_manage_changes(site, server):
    site.write("file", "one")
    main = server.ok("shell_execute", command="echo two >file")["workspace_id"]
    save(site, "file", "three")
    result = server.ok("shell_execute", command="true")
    assert result["shadowed"] == ["file"] and "manage_changes" in result["warnings"][0]
    assert server.ok("manage_changes", action="revert", paths=["file"])["changed"] == ["file"]
    assert server.sh("cat file") == "three"

    fork = server.ok("create_sandbox_workspace", from_workspace=main)["workspace_id"]
    server.sh("echo made >made", workspace_id=fork)
    assert server.ok("manage_changes", action="merge", from_workspace=fork)["changed"] == ["made"]
    assert server.sh("cat made") == "made\n"
    assert "from_workspace" in server.error("manage_changes", action="merge")["message"]
    outside = site.create(site.mkdir(site.top / "outside"))
    assert "no workspace" in json.dumps(
        server.error("manage_changes", action="merge", from_workspace=outside))
