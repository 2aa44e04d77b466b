"""--home, and sandbox-ctl home. Guard 37."""

import subprocess

import pytest

from support.mcp import Server
from support.site import ok, refused
from support.trees import tree_of

HOME = ["--home", "work"]


@pytest.mark.both_accounts
def test_a_home_lasts_and_is_no_part_of_the_real_one(site):
    site.write(site.home / ".bashrc", "real\n")
    project = site.mkdir(site.home / "code/app")
    before = tree_of(site.home)
    write = ("cd; ! cat .bashrc; mkdir -p .codex .claude; for f in .bashrc .codex/config.toml "
             ".claude/settings.json .mcp.json code/beside; do echo 1 >>$f; done; cat .codex/*")
    assert ok(site.sh(write, *HOME, cwd=project)) == "1\n"
    second = site.sh(write.replace("! cat .bashrc;", ""), *HOME, cwd=project)
    assert ok(second) == "1\n1\n" and second.stderr == ""
    for other in ["--home", "other"], []:
        assert ok(site.sh("ls -A ~ | grep -c codex || true", *other)) == "0\n"
    assert tree_of(site.home) == before and site.workspaces() == {}
    assert [home["name"] for home in site.listed("home", "list")["homes"]] == ["other", "work"]
    assert Server(site, *HOME).sh("cat ~/.bashrc") == "1\n1\n"


def test_no_sandbox_reaches_another_home(site):
    ok(site.sh("echo token >~/login", *HOME))
    assert "token" not in site.sh(f"cat {site.state}/homes/work/login ~/../work/login", "--home",
                                  "b", "--ro", site.top).stdout
    refused(site.run("--rw", site.state / "homes/work", "true"), "daemon's own files")
    for name in "..", "../state", "/tmp", "":
        refused(site.run("--home", name, "true"), "--home")
    refused(site.ctl("home", "rm", ".."))
    refused(site.run(*HOME, "--ro", site.home, "true"), "--home", "already mounts")
    refused(site.host(site.programs / "sandbox-mcp", "--http", "0", *HOME), "every key")


def test_links_left_in_a_home_lead_nowhere(site):
    victim = site.write(site.top / "victim/.gitconfig", "mine\n")
    ok(
        site.sh(
            f"cd; ln -s {victim.parent} code; ln -sf {victim} .gitconfig; mkdir -m 0 data;"
            "chmod 0 .",
            *HOME))
    site.write(site.home / ".gitconfig", "[user]\nname = Tess\n")
    project = site.write(site.home / "code/app/file", "here\n").parent
    assert ok(site.run(*HOME, "--rw", victim.parent, "--ro", f"{project}:~/data/a/b", "cat", "file",
                       cwd=project)) == "here\n"
    assert [path.name for path in victim.parent.iterdir()] == [".gitconfig"]
    assert victim.read_text() == "mine\n"


@pytest.mark.parametrize("is_project", [False, True])
def test_settings_follow_the_host_until_a_workload_changes_them(site, is_project):
    if is_project:
        ok(site.ctl("init"))
    for name in "One", "Two":
        site.write(site.home / ".gitconfig", f"[user]\nname = {name}\n")
        ok(site.ctl("stop"))
        assert ok(site.run(*HOME, "git", "config", "user.name")) == name + "\n"
    ok(site.sh("git config --global user.name Own; echo own >~/.npmrc", *HOME))
    site.write(site.home / ".npmrc", "registry=https://index.test/\n")
    ok(site.ctl("stop"))
    assert ok(site.sh("git config user.name; cat ~/.npmrc", *HOME,
                      "--allow-packages")) == "Own\nown\n"


def test_a_home_counts_against_the_disk_limit(site):
    flags = [*HOME, "--disk", "40M"]
    ok(site.sh("head -c 30M /dev/zero >~/one", *flags))
    full = site.reported(*flags, "sh", "-c", "head -c 30M /dev/zero >~/two; sleep 30")
    assert full.report["verdict"] == "disk_full"
    ok(site.sh("rm ~/one ~/two", *flags))


@pytest.mark.both_accounts
def test_a_home_is_removed_only_while_no_command_uses_it(site):
    ok(site.ctl("init"))
    run = site.start(*HOME, "sh", "-c", "touch ~/mark; mkdir -m 0 ~/shut; echo ready; cat",
                     stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    refused(site.ctl("home", "rm", "work"), "a command is running")
    # A person's command can run beside the agent.
    ok(site.sh("test -e ~/mark"))
    refused(site.run("--home", "other", "true"), "with the home work")
    run.communicate("")
    ok(site.sh("! test -e ~/mark"))
    ok(site.sh("test -e ~/mark", *HOME))
    ok(site.ctl("home", "rm", "work"))
    refused(site.ctl("home", "rm", "work"), "there is no home")
    ok(site.sh("! test -e ~/mark && touch ~/new", *HOME))


def test_a_profile_keeps_its_own_home_in_a_project_that_names_another(site):
    ok(site.ctl("init", *HOME))
    ok(site.sh("touch ~/mark"))
    ok(site.sh("! test -e ~/mark", "--policy", "claude"))
    ok(site.sh("test -e ~/mark", "--policy", "claude", *HOME))
