"""What a release stored opens whole. tests/released/usage.py shows how it came about."""

import json
from datetime import datetime, timedelta

import pytest

from support.mcp import Server
from support.releases import EACH_RELEASE
from support.site import ok, refused
from support.team import Member, Team
from support.upgrade import Upgrade

pytestmark = [EACH_RELEASE, pytest.mark.both_accounts]
KINDS = pytest.mark.parametrize("kind", ["live", "clone"])
FIRST = {name: f"first {name}" for name in (
    "edited", "gone", "kept", "script", "contested", "src/lib", "old/deep/file", "remade/before")}
USERS = {"contested": "user", "later": "user"}
WORKED = {"edited": "second", "kept": "first kept", "script": "first script", "src/lib": "second",
          "contested": "second", "remade/after": "second", "new/binary": "\xff\0",
          "new/link": "first kept"}
CHANGES = {"edited": "modified", "src/lib": "modified", "contested": "modified conflict",
           "script": "mode_changed", "gone": "deleted", "old/deep/file": "deleted",
           "remade/before": "deleted", "remade/after": "added", "new/binary": "added",
           "new/link": "added"}
READ_ALL = ("import json, pathlib; print(json.dumps({str(path): path.read_text('latin-1').strip()"
            " for path in pathlib.Path().rglob('*') if path.is_file()}))")


@pytest.fixture(autouse=True)
def upgrade(site, account, release):
    return Upgrade(site, release / account)


def seen_in(site, workspace):
    return json.loads(ok(site.python(READ_ALL, "--workspace", workspace)))


def on_host(site, source):
    return json.loads(ok(site.host("python3", "-c", READ_ALL, cwd=site.top / source)))


def assert_kept(current, recorded, but=()):
    """Keys may have been added, at any depth."""
    for key in recorded.keys() - but:
        if isinstance(recorded[key], dict):
            assert_kept(current[key], recorded[key])
        else:
            assert current[key] == recorded[key], key


def test_the_workspaces_and_the_journal_are_listed_as_they_were(site, upgrade):
    ok(site.ctl("gc"))
    workspaces = site.workspaces()
    assert workspaces.keys() == upgrade.told["workspaces"].keys()
    for name, was in upgrade.told["workspaces"].items():
        assert_kept(workspaces[name], was, but=[
            "created", "last_used", "expires", "running", "jobs", "size_bytes"])
    kept = workspaces.pop(upgrade.told["kept_run"])
    assert (datetime.fromisoformat(kept["expires"]) - datetime.fromisoformat(kept["last_used"])
            == timedelta(days=1))
    assert not any(workspace["expires"] for workspace in workspaces.values())

    site.inside("live", "echo upgraded")
    events = site.listed("history", "--limit", "1000")["recent_actions"]
    assert events[0]["summary"] == "sh -c echo upgraded"
    by_id = {event["id"]: event for event in events}
    assert by_id.keys() > set(range(1, upgrade.told["event_count"] + 1))
    for was in upgrade.told["events"]:
        event = by_id[was["id"]]
        assert_kept(event, was, but=["time"])
        assert (datetime.fromisoformat(event["time"]) - datetime.fromisoformat(was["time"])
                == timedelta(seconds=upgrade.seconds_later))


@KINDS
def test_changes_show_and_apply_and_only_a_true_conflict_is_one(site, kind):
    assert site.changes(kind) == CHANGES
    later = {"later": "user"} if kind == "live" else {}
    assert seen_in(site, kind) == WORKED | later
    assert site.changes(kind) == CHANGES
    assert site.ctl("apply", kind).returncode == 125
    assert on_host(site, kind) == FIRST | USERS

    site.write(site.top / kind / "edited", "after the upgrade")
    assert site.changes(kind) == CHANGES | {"edited": "modified conflict"}
    ok(site.ctl("apply", kind, "--force"))
    assert on_host(site, kind) == WORKED | {"later": "user"}
    assert site.host_sh("stat -c %a script; readlink new/link; test ! -e old",
                        cwd=site.top / kind) == "755\n../kept\n"
    assert site.changes(kind) == {}


@KINDS
def test_snapshots_restore(site, kind):
    snapshots = site.listed("snapshot", kind, "--list")["snapshots"]
    assert [snapshot["name"] for snapshot in snapshots] == ["early", "whole"]
    site.inside(kind, "echo third >edited")
    ok(site.ctl("snapshot", kind, "new"))
    ok(site.ctl("restore", kind, "early"))
    assert site.changes(kind) == {
        "edited": "modified", "kept": "deleted", "old/deep/file": "deleted"}
    assert site.inside(kind, "cat edited remade/*") == "early\nfirst remade/before\n"
    ok(site.ctl("snapshot", kind, "early", "--delete"))
    later = {"later": "user"} if kind == "live" else {}
    for name, edited in ("whole", "second"), ("new", "third"):
        ok(site.ctl("restore", kind, name))
        assert site.changes(kind) == CHANGES
        assert seen_in(site, kind) == WORKED | later | {"edited": edited}


def test_an_edit_in_a_folder_that_was_deleted_is_a_conflict(site):
    assert site.changes("folders") == {"quiet/a": "deleted", "busy/a": "deleted conflict"}


def test_clones_that_share_a_frozen_copy_outlast_each_other(site):
    ok(site.ctl("rm", "clone"))
    ok(site.ctl("gc"))
    assert seen_in(site, "layered") == FIRST | USERS and site.changes("layered") == {}
    site.inside("fork", "rm -r *")
    ok(site.ctl("restore", "fork", "restored"))
    assert seen_in(site, "fork") == WORKED and site.changes("fork") == CHANGES
    assert seen_in(site, site.create(site.top / "clone")) == FIRST | USERS


@KINDS
def test_commits_and_staged_work_stay(site, kind):
    workspace = f"git-{kind}"
    script = "git fsck && git log --format=%s && git show HEAD:file :file && cat file"
    assert site.inside(workspace, script).split() == [
        "two", "one", "committed", "staged", "unstaged"]
    assert site.changes(workspace) == {"file": "modified"}
    ok(site.ctl("apply", workspace))
    assert site.host_sh(f"git show main:file sandbox-{workspace}:file :file; cat file",
                        cwd=site.top / "repository").split() == [
        "first", "committed", "first", "unstaged"]


def test_what_was_applied_is_no_longer_a_change(site):
    for name in "applied-live", "applied-clone":
        assert site.changes(name) == {"b": "modified"}
        site.inside(name, "echo third >a")
        ok(site.ctl("apply", name))
        assert on_host(site, name) == {"a": "third", "b": "second"}
    ok(site.ctl("restore", "applied-clone", "before"))
    ok(site.ctl("apply", "applied-clone"))
    assert on_host(site, "applied-clone") == dict.fromkeys(["a", "b", "gone"], "first")


def test_an_apply_that_was_cut_short_is_rolled_back(site):
    half_done = on_host(site, "cut")
    assert half_done["a"] == "second" and "b" not in half_done
    assert site.changes("cut") == dict.fromkeys("abc", "modified")
    assert on_host(site, "cut") == dict.fromkeys("abc", "first")
    ok(site.ctl("apply", "cut"))
    assert on_host(site, "cut") == dict.fromkeys("abc", "second")


def test_an_approved_plan_goes_on_where_it_stopped(site, upgrade):
    server, plan = Server(site, "--require-approval"), upgrade.told["plan"]
    assert server.ok("update_task_plan", plan_id=plan)["status"] == "waiting"
    server.ok("update_task_plan", plan_id=plan, complete=["think"])
    assert server.ok("execute_task_plan", plan_id=plan)["status"] == "completed"
    assert seen_in(site, "planned") == {"steps": "first\nlast", "input.txt": "edited"}


def test_an_agent_gets_back_its_workspace_variables_and_artifacts(site, upgrade):
    server = Server(site)
    assert server.ok("get_changes")["workspace_id"] == upgrade.told["default_workspace"]
    assert server.value("json.dumps(numbers)") == '"autosaved"'
    server.ok("manage_session", action="load", name="named")
    assert server.value("numbers") == {"answer": [4, 2.5, b"\xff"]}

    artifact, = server.ok("list_artifacts")["artifacts"]
    assert (artifact["name"], artifact["category"], artifact["version"]) == ("table.csv", "data", 2)
    for version, content in (1, "1,2"), (2, "3,4"):
        assert server.ok("read_artifact", artifact_id=artifact["artifact_id"],
                         version=version)["content"] == content
    # The file goes only if it is still known that cells alone wrote it.
    server.ok("cleanup_artifacts")
    assert server.sh("ls") == "input.txt\n"


def test_keys_sign_in_with_their_roles(site, upgrade):
    team = Team(site)
    ada, vic, rex = (Member(team, upgrade.told["keys"][name]) for name in ("ada", "vic", "rex"))
    assert ada.sh("cat input.txt") == "first\n"
    assert ada.error("get_changes", workspace_id="planned")["type"] == "NotFoundError"
    assert vic.ok("read_file", path="input.txt")["content"] == "first\n"
    assert vic.error("shell_execute", command="true")["type"] == "SecurityViolationError"
    assert rex.post(*rex.modern("tools/list")).status == 401
    for key, was in zip(site.listed("key", "list")["keys"], upgrade.told["key_list"], strict=True):
        assert_kept(key, was)


def test_an_image_runs_with_the_changes_that_were_made_to_it(site, upgrade):
    image, = site.listed("rootfs", "list")["images"]
    assert_kept(image, upgrade.told["image"])
    cat = ["--ro", "/bin/busybox:/busybox", "/busybox", "cat", "/etc/name"]
    assert ok(site.run("--rootfs", "tiny", *cat)) == "tiny\n"
    assert ok(site.run("--continue", *cat, "/etc/added", "made",
                       cwd=site.top / "imaged")) == "tiny\nsecond\nsecond\n"


def test_the_configuration_and_a_policy_mean_what_they_meant(site):
    limits = site.reported("true").report["limits"]
    assert (limits["memory_bytes"], limits["pids"]) == (1 << 30, 200)
    assert ok(site.ctl("config", "get", "journal_retention")) == "10d\n"

    policy = ["--policy", site.top / "policy.json"]
    script = "cat /data/file kept; echo $MODE $PASSED; touch a.hook; ! mkdir made"
    run = site.reported(*policy, "sh", "-c", script, cwd=site.top / "live",
                        env={"PASSED": "passed"})
    assert ok(run) == "shared\nstored passed\n"
    assert (run.report["limits"]["memory_bytes"], run.report["limits"]["pids"]) == (300 << 20, 64)
    assert site.changes(run.report["workspace_id"]) == {"a.hook": "added protected"}
    refused(site.run(*policy, "git", "push"))
