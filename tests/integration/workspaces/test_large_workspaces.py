"""Workspaces with enough files for packs, partial manifests, and a baseline that is appended to."""

import json
import os

import pytest

from support.mcp import Server
from support.running import lines, save
from support.site import ok, refused

MANY = """for d in $(seq 40); do mkdir -p out/$d; seq 30 | split -l 1 - out/$d/; done
    head -c 100000 /dev/urandom >out/large; ln out/1/aa out/link; ln -s 1 out/symlink"""
STATE = "find . -printf '%p %y %m %n %l\\n' | sort; find . -type f | sort | xargs cksum"
EDITS = ["echo more >>out/1/aa", "rm -r out/2; chmod 700 out/3", "mv out/4 out/5/moved",
         "rm -r out/6; echo file >out/6", "rm out/6; mkdir out/6 out/2; seq 99 | split -l 1 - new"]


def folder_of(site, workspace):
    return site.state / "workspaces" / workspace


@pytest.mark.both_accounts
def test_each_snapshot_comes_back_whole_though_later_ones_store_little(site):
    workspace = site.create("--live")
    states = []
    for script in MANY, *EDITS:
        states.append(site.inside(workspace, f"{script}; {STATE}"))
        ok(site.ctl("snapshot", workspace))
    snapshots = folder_of(site, workspace) / "snapshots"
    counts = [len(json.loads((snapshots / f"{name}.json").read_text())["items"]) for name in "12"]
    assert counts[0] > 1200 and counts[1] < 100 and len(list(snapshots.glob("blobs/*"))) < 60
    for number in 1, 6, 2, 5, 3, 4:
        ok(site.ctl("restore", workspace, str(number)))
        assert site.inside(workspace, STATE) == states[number - 1], number
        ok(site.ctl("snapshot", workspace, str(number), "--delete"))
    assert list(snapshots.glob("blobs/*")) == []


@pytest.mark.parametrize("blob", ["pack-*", "manifest-*"])
def test_nothing_is_built_on_a_damaged_pack(site, blob):
    workspace = site.create("--live")
    state = site.inside(workspace, f"{MANY}; {STATE}")
    ok(site.ctl("snapshot", workspace, "first"))
    with open(next(folder_of(site, workspace).glob(f"snapshots/blobs/{blob}")), "r+b") as file:
        file.write(b"damage")
    fork = ok(site.ctl("fork", workspace)).strip()
    ok(site.ctl("snapshot", workspace, "second"))
    site.inside(workspace, "rm -r out")
    refused(site.ctl("restore", workspace, "first"), "'first' is damaged")
    ok(site.ctl("restore", workspace, "second"))
    assert site.inside(workspace, STATE) == site.inside(fork, STATE) == state


@pytest.mark.both_accounts
@pytest.mark.parametrize("after_snapshot", [":", EDITS[0], None])
def test_a_fork_shares_nothing_writable_and_outlives_its_parent(site, after_snapshot):
    def inodes(workspace):
        return {path.lstat().st_ino for path in folder_of(site, workspace).glob("changes/**/*")}

    parent = site.create("--live")
    site.inside(parent, MANY)
    if after_snapshot:
        ok(site.ctl("snapshot", parent))
    state = site.inside(parent, f"{after_snapshot or ':'}; {STATE}")
    fork, other = (ok(site.ctl("fork", parent)).strip() for _ in range(2))
    assert site.inside(fork, STATE) == state
    assert not inodes(parent) & inodes(fork)
    site.inside(fork, "; ".join(EDITS))
    assert site.inside(parent, STATE) == site.inside(other, STATE) == state
    ok(site.ctl("rm", parent))
    site.inside(other, "echo own >out/40/own")
    ok(site.ctl("merge", fork, other))
    # A merge does not keep hard links.
    sums = "find . -type f | sort | xargs cksum"
    assert site.inside(other, f"rm out/40/own; {sums}") == site.inside(fork, sums)


def test_a_fork_that_was_still_packed_when_the_daemon_died_is_whole(site):
    parent = site.create("--live")
    state = site.inside(parent, f"{MANY}; {STATE}")
    fork = ok(site.ctl("fork", parent)).strip()
    site.workspaces()
    site.kill_daemon()
    changes = folder_of(site, fork) / "changes"
    changes.rename(changes.with_suffix(".new"))
    assert site.workspaces()[fork]["total_changes"] == 1203
    assert site.inside(fork, STATE) == state


def test_a_fork_has_what_a_kernel_wrote_through_a_mapping_after_the_snapshot(site):
    server = Server(site)
    server.sh(f"{MANY}; printf old >mapped")
    parent = server.cell("import mmap; file = open('mapped', 'r+b');"
                         " memory = mmap.mmap(file.fileno(), 0);"
                         " memory[:] = b'one'")["workspace_id"]
    ok(site.ctl("snapshot", parent))
    server.cell("memory[:] = b'two'")
    assert site.inside(ok(site.ctl("fork", parent)).strip(), "cat mapped") == "two"


@pytest.mark.parametrize("opening, writing", [
    ("file = open('db', 'r+b')", "with mmap.mmap(file.fileno(), 0) as memory: memory[:] = b'new'"),
    ("os.link('db', 't'); file = open('t', 'r+b'); os.unlink('t')", "file.write(b'new'); file = 0")
])
def test_a_fork_has_a_write_that_raised_no_event_under_its_name(site, opening, writing):
    server = Server(site)
    server.sh(f"{MANY}; printf old >db")
    parent = server.cell(f"import mmap, os; {opening}")["workspace_id"]
    ok(site.ctl("snapshot", parent))
    server.cell(writing)
    assert site.inside(ok(site.ctl("fork", parent)).strip(), "cat db") == "new"


def test_a_cells_write_through_a_mapping_makes_a_new_version(server):
    server.cell("import mmap; open('m.csv', 'w').write('old')")
    server.cell("file = open('m.csv', 'r+b')")
    written = server.cell("memory = mmap.mmap(file.fileno(), 0); memory[:] = b'new'")
    assert [artifact["version"] for artifact in written["artifacts"]] == [2]


def test_a_fork_of_a_rotten_pack_says_how_to_get_a_whole_one(site):
    parent = site.create("--live")
    state = site.inside(parent, f"{MANY}; {STATE}")
    ok(site.ctl("snapshot", parent))
    pack = next(site.state.rglob("pack-*"))
    before = pack.stat()
    with pack.open("r+b") as file:
        file.write(b"\xff")
    os.utime(pack, ns=(before.st_atime_ns, before.st_mtime_ns))
    refused(site.run("--workspace", ok(site.ctl("fork", parent)).strip(), "true"), "its parent")
    assert site.inside(ok(site.ctl("fork", parent)).strip(), STATE) == state


def test_merges_rest_on_notes_that_were_appended_before_a_kill(site):
    site.write("first", lines())
    site.write("second", lines())
    workspace = site.create("--live")
    site.inside(workspace, "seq 300 | split -l 1")
    site.inside(workspace, "sed -i 1cours first")
    site.inside(workspace, "sed -i 1cours second; rm xaa")
    assert (folder_of(site, workspace) / "changes/baseline.json").read_text().count("\n") > 2
    site.kill_daemon()
    for name in "first", "second":
        save(site, name, lines(l40="theirs"))
    assert site.inside(workspace, "cat first second") == lines(l1="ours", l40="theirs") * 2


def test_a_cell_finds_its_new_file_among_many_old_ones(site):
    server = Server(site)
    server.cell("import os\nfor n in range(25_000):\n os.makedirs(f'out/{n // 50}', exist_ok=True);"
                " open(f'out/{n // 50}/{n}', 'w').close()")
    for folder in "out/0", "out/499":
        made = server.cell(f"open('{folder}/new.csv', 'w').write('a,b')")["artifacts"]
        assert [artifact["name"] for artifact in made] == ["new.csv"]
