"""The same seeded file operations, in a workspace and in a plain copy."""

from pathlib import Path

import pytest

from support import trees
from support.running import Running
from support.site import ok
from support.trees import tree_of


class Twins:
    def __init__(self, site, seed):
        self.site = site
        self.script = site.write(site.top / "tool/trees.py", Path(trees.__file__).read_text())
        self.on_host(site.project, f"mutate start{seed} 150")

    def on_host(self, folder, arguments):
        return self.site.host_sh(f"python3 {self.script} {arguments}", cwd=folder)

    def inside(self, workspace, arguments):
        return self.site.inside(workspace, f"python3 {self.script} {arguments}",
                                "--ro", self.script.parent)


@pytest.mark.parametrize("kind", [[], ["--live"]], ids=["clone", "live"])
@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.both_accounts), *range(1, 6)])
def test_apply_restore_and_fork_agree_with_a_plain_copy(site, kind, seed):
    twins, plain = Twins(site, seed), site.top / "plain"
    site.host_sh(f"cp -a . {plain}")
    workspace = site.create(*kind)
    for round in range(3):
        step = f"mutate {seed}-{round} 60"
        assert twins.inside(workspace, step) == twins.on_host(plain, step)
        assert twins.inside(workspace, "describe") == tree_of(plain)

        ok(site.ctl("snapshot", workspace, f"round{round}"))
        fork = ok(site.ctl("fork", workspace)).strip()
        twins.inside(workspace, f"mutate undone{seed}-{round} 40")
        assert twins.inside(fork, "describe") == tree_of(plain)
        ok(site.ctl("restore", workspace, f"round{round}"))
        assert twins.inside(workspace, "describe") == tree_of(plain)

        if round != 1:
            ok(site.ctl("apply", workspace))
            assert tree_of(site.project) == tree_of(plain)
            assert site.changes(workspace) == {}
            assert twins.inside(workspace, "describe") == tree_of(plain)


@pytest.mark.parametrize("seed", trees.seeds(6))
def test_both_sides_take_turns_beside_a_program_that_watches(site, seed):
    twins, workspace = Twins(site, seed), site.create("--live")
    program = Running(site, "--workspace", workspace, "--ro", twins.script.parent)
    for round in range(8):
        # Odd seeds watch the files too.
        program.eval(f"watch_all({seed % 2})")
        if round % 3 == 1:
            twins.inside(workspace, f"mutate {seed}-{round} 30")
            ok(site.ctl("apply" if round < 6 else "revert", workspace, "."))
        else:
            twins.on_host(site.project, f"mutate {seed}-{round} 30")
        assert twins.inside(workspace, "describe") == tree_of(site.project)
        assert site.changes(workspace) == {}
    program.finish()
    assert twins.inside(workspace, "describe") == tree_of(site.project)
    assert site.changes(workspace) == {}


@pytest.mark.parametrize("seed", range(4))
def test_a_repeat_clone_equals_its_source_and_stays_so(site, seed):
    twins, expected = Twins(site, seed), {}
    site.host_sh("mkdir bulk; cd bulk; seq 300 | xargs touch; sleep 0.05")
    for round in range(4):
        expected[site.create()] = tree_of(site.project)
        twins.on_host(site.project, f"mutate {seed}-{round} 25")
    assert {id: twins.inside(id, "describe") for id in expected} == expected
    assert len(list(site.state.glob("bases/*/tree/bulk"))) == 1


@pytest.mark.parametrize("seed", range(4))
def test_git_applies_the_patch(site, seed):
    def as_git_sees(folder):
        return site.host_sh("git init -q . && git add -A && git ls-files -s", cwd=folder)

    twins, plain = Twins(site, seed), site.top / "plain"
    site.host_sh(f"cp -a . {plain}")
    workspace = site.create()
    twins.inside(workspace, f"mutate {seed} 60")
    twins.on_host(plain, f"mutate {seed} 60")
    site.host_sh(f"sandbox-ctl diff {workspace} >../patch; git init -q .; git add -A;"
                 " git apply --cached ../patch")
    assert site.host_sh("git ls-files -s") == as_git_sees(plain)
