"""`sandbox-ctl init`, `--project`, `--fresh`, and policies by name."""

import json

import pytest

from support.running import Running
from support.site import ok, refused

FETCH = "curl -sS --max-time 20"


def init(site, *options):
    return ok(site.ctl("init", *options)).strip()


@pytest.mark.both_accounts
def test_every_run_in_or_below_a_project_shares_its_workspace_and_options(site):
    site.write("sub/file", "x")
    site.write(site.top / "data/set", "granted")
    before = sorted(site.project.rglob("*"))
    workspace = init(site, "--env", "MODE=day", "--ro", "../data:/data")
    sub = site.project / "sub"
    ok(site.sh("echo made >made"))
    finished = site.reported("sh", "-c", "cat ../made /data/set; echo $MODE $MORE; pwd", cwd=sub)
    assert ok(finished) == f"made\ngrantedday\n{sub}\n"
    assert finished.report["workspace_id"] == workspace
    assert ok(site.sh("echo $MODE", "--env", "MODE=night", "--continue")) == "night\n"
    assert ok(site.sh("ls ..; echo $MODE", "--discard", cwd=sub)) == "sub\nday\n"
    assert sorted(site.project.rglob("*")) == before
    assert site.workspaces()[workspace]["expires"] is None

    fresh = site.sh("ls; echo [$MODE]; echo >stray", "--fresh")
    assert ok(fresh) == "sub\n[]\n" and "--fresh --continue" in fresh.stderr
    assert ok(site.sh("ls", "--fresh", "--continue")).split() == ["stray", "sub"]
    assert ok(site.sh("ls")).split() == ["made", "sub"]
    assert [change["path"] for change in site.listed("diff")["changes"]] == ["made"]


def test_init_again_rm_and_remove(site):
    workspace = init(site, "--env", "A=1")
    ok(site.sh("echo >made"))
    assert init(site, "--env", "B=2") == workspace
    assert ok(site.sh("ls; echo $A$B")) == "made\n2\n"
    ok(site.ctl("rm", workspace))
    assert ok(site.sh("ls; echo >again; echo $B")) == "2\n"
    ok(site.ctl("init", "--remove", cwd=site.mkdir("sub")))
    assert ok(site.sh("ls; echo $B")) == "sub\n\n" and len(site.workspaces()) == 1
    refused(site.ctl("init", "--remove"), "in no project")


def test_bad_options_and_folders_store_nothing(site):
    refused(site.ctl("init", "--memory", "lots"), "--memory")
    refused(site.ctl("init", cwd=site.home), "cannot be a project")
    assert not (site.sandbox_home / "projects.json").exists() and site.workspaces() == {}


@pytest.mark.parametrize("text", ["{", '{"version": 2}', '{"projects": {"relative": {}}}'])
def test_a_damaged_list_of_projects_is_named(site, text):
    site.write(site.sandbox_home / "projects.json", text)
    refused(site.run("true"), "projects.json:1:")
    ok(site.run("--fresh", "true"))


def test_a_stored_option_that_no_longer_holds_names_its_project(site):
    policy = site.policy()
    init(site, "--policy", policy)
    policy.unlink()
    refused(site.run("true"), f"the project {site.project}", "--fresh")


def test_project_shows_more_and_starts_here(site):
    site.write("top", "top\n")
    app = site.mkdir("packages/app")
    site.make_repository()
    failed = site.sh("cat ../../top", cwd=app)
    assert failed.returncode == 1 and f"--project {site.project}" in failed.stderr
    assert ok(site.sh("cat ../../top; pwd; echo >made", "--project", site.project, cwd=app)) == (
        f"top\n{app}\n")
    assert ok(site.sh("ls", "--continue", cwd=app)) == "made\n"
    assert ok(site.run("--project", "../..", "-C", "..", "pwd", cwd=app)) == f"{app.parent}\n"
    refused(site.run("--project", "packages", "true"), "not this folder or one above")
    refused(site.run("--project", site.top, "true"), "home folder")


def test_a_failure_beside_a_kept_workspace_says_what_to_try(site):
    assert site.sh("exit 3").stderr == ""
    workspace = site.reported("touch", "installed").report["workspace_id"]
    assert site.run("true").stderr == ""
    failed = site.run("test", "-e", "installed")
    assert failed.stderr.count("\n") == 1 and f"--workspace {workspace}" in failed.stderr
    ok(site.run("--workspace", workspace, "test", "-e", "installed"))
    assert site.run("-q", "false").stderr == ""


def test_a_policy_by_name_is_the_users_and_never_the_projects(site):
    for name, policy in ("base", {"environment": {"set": {"WHOSE": "user"}}}), (
            "work", {"extends": "base"}):
        site.write(site.sandbox_home / f"policies/{name}.json", json.dumps(policy))
    site.write("work", json.dumps({"environment": {"set": {"WHOSE": "project"}}}))
    assert ok(site.sh("echo $WHOSE", "--policy", "work")) == "user\n"
    ok(site.host(site.programs / "sandbox-policy", "check", "work"))
    refused(site.run("--policy", "play", "true"), str(site.sandbox_home / "policies"))


@pytest.mark.both_accounts
def test_a_second_terminal_brings_network_grants_for_as_long_as_it_runs(lab, site):
    for port in 80, 8080, 9000:
        lab.http(port)
    init(site)
    server = Running(site)
    server.eval("held.append(__import__('socket').create_server(('127.0.0.1', 3000)))")
    host = ["--add-host", "api.test:127.0.0.1"]
    for flags, url in [(["--allow-host", "api.test", *host], "api.test"),
                       (["--allow-host", "api.test:8080", *host], "api.test:8080"),
                       (["--host-port", "9000"], "localhost:9000")]:
        assert site.sh(f"{FETCH} {url}").returncode != 0
        assert ok(site.sh(f"{FETCH} {url}", *flags)) == "ok"
        assert site.sh(f"{FETCH} {url}").returncode != 0
    ok(site.python("import socket; socket.create_connection(('127.0.0.1', 3000))"))
    assert "--allow-host api.test" in site.sh(f"{FETCH} api.test").stderr
    refused(site.run("--host-port", "3000", "true"), "--host-port")
    refused(site.run("--ro", site.programs, "true"), "another policy")
    server.finish()


def test_a_running_commands_denial_binds_the_others(lab, site):
    lab.http(80)
    init(site)
    Running(site, "--policy", site.policy(network={"deny": ["api.test"]}))
    assert site.sh(f"{FETCH} api.test", "--allow-host", "api.test", "--add-host",
                   "api.test:127.0.0.1").returncode != 0
    assert lab.requests == []


def test_a_second_terminal_gets_the_package_settings(lab, site):
    lab.http(80)
    site.write(site.home / ".npmrc", "registry=http://index.test/\n")
    init(site)
    Running(site)
    assert ok(site.sh(f"{FETCH} $(npm config get registry)", "--allow-packages", "--add-host",
                      "index.test:127.0.0.1")) == "ok"


def test_no_file_of_the_project_can_widen_its_stored_options(site):
    """Guards 20 and 34."""
    secret = site.write(site.top / "private/key", "secret").parent
    inner = site.write("sandbox.json", "{}")
    site.host_sh("ln -s $PWD/sandbox.json ../linked.json; ln -s ../private away; mkdir out")
    for options in (["--policy", inner], ["--policy", "../linked.json"], ["--seccomp", inner],
                    ["--policy", site.policy(extends=str(inner))]):
        refused(site.ctl("init", *options), "is in the project", "copy it to")
    for options in ["--ro", "away:/data"], ["--rootfs", "./away"]:
        refused(site.ctl("init", *options), "away is a link in the project")

    init(site, "--policy", site.write(site.sandbox_home / "policies/sandbox.json", "{}"),
         "--ro", "out:/data")
    ok(site.sh(f"rmdir out; ln -s {secret} out", "--apply"))
    refused(site.run("cat", "/data/key"), "out is a link in the project", "init there again")
    init(site, "--ro", f"{secret}:/data")
    assert ok(site.run("cat", "/data/key")) == "secret"


def test_the_options_hold_for_each_way_into_the_workspace(site):
    site.write(".env", "secret")
    workspace = init(site, "--hide", ".env")
    assert ok(site.run("--workspace", workspace, "cat", site.project / ".env", cwd="/")) == ""
    ok(site.ctl("stop", workspace))
    ok(site.ctl("cp", f"{workspace}:.env", "copy", cwd=site.home))
    assert (site.home / "copy").read_text() == ""
    ok(site.ctl("stop", workspace))
    code = "print(len(open('.env').read()) + 40)\n"
    assert "40" in ok(site.ctl("repl", workspace, input=code, cwd=site.home))


def test_apply_with_a_run_writes_no_earlier_change_unasked(site):
    site.write("precious", "x")
    init(site)
    ok(site.run("rm", "precious"))
    refused(site.run("--apply", "touch", "new"), "earlier changes to precious", "--continue")
    assert site.host_sh("ls") == "precious\n"
    ok(site.run("--apply", "--continue", "touch", "new"))
    ok(site.run("--apply", "touch", "next"))
    assert site.host_sh("ls") == "new\nnext\n"


def test_undo_takes_the_projects_last_apply_from_any_folder(site):
    init(site)
    sub = site.mkdir("sub")
    ok(site.run("--fresh", "--apply", "touch", "old", cwd=sub))
    ok(site.run("--apply", "touch", "new file"))
    note = site.ctl("undo", cwd=sub).stderr
    assert site.host_sh("find . -type f") == "./sub/old\n"
    site.host_sh(note.partition("to drop them, use ")[2], cwd=sub)
    assert site.listed("diff")["changes"] == []


@pytest.mark.parametrize("command", ["apply", "diff", "snapshot", "fork", "revert .", "undo"])
def test_a_project_in_which_nothing_has_run_yet(site, command):
    workspace = ok(site.ctl("init")).strip()
    verb, *rest = command.split()
    finished = site.ctl(verb, *[workspace] * (verb in ("snapshot", "fork")), *rest)
    assert "No such file" not in finished.stderr
    assert finished.returncode == 0 or verb in ("revert", "undo"), finished.stderr


def test_a_second_init_names_the_options_that_it_drops(site):
    ok(site.ctl("init", "--hide", "a b", "--memory", "1G"))
    said = site.ctl("init", "--memory", "1G", "--pids", "99").stderr
    assert "drops the earlier '--hide=a b'; to keep an option, give it to init again" in said


def test_a_command_that_fails_in_the_home_folder_is_told_where_it_ran(site):
    site.write(site.home / "file")
    assert "cd into a project first" in site.run("cat", "file", cwd=site.home).stderr
