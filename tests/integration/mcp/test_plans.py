import json
import shutil

import pytest

from support.mcp import Server
from support.official_clients import CLIENTS, OfficialClient
from support.projects import PROJECTS
from support.site import TOP, ok, refused, sleepers, unique_seconds, wait_until

YES = {"action": "accept", "content": {"confirm": True}}


def create(server, *tasks, **arguments):
    return server.ok("create_task_plan", tasks=tasks, **arguments)["plan_id"]


def execute(server, plan):
    result = server.call("execute_task_plan", plan_id=plan)
    while result.get("status") == "running":
        result = server.call("manage_job", action="wait", job_id=result["job_id"])
    return result


def statuses(result):
    return {task["id"]: task["status"] for task in result["tasks"]}


def task(result, id):
    return next(task for task in result["tasks"] if task["id"] == id)


def steps(server):
    history = server.ok("get_execution_history", type="plan")["recent_actions"]
    return [action["summary"].split(": ", 1)[1] for action in reversed(history)]


@pytest.mark.parametrize("make, client", zip(PROJECTS, CLIENTS * 2))
def test_a_real_project_from_creation_to_cleanup(site, make, client):
    project = make()
    for path, content in project.files.items():
        site.write(path, content)
    server = OfficialClient(site, client)
    here = {"workspace_id": server.ok("create_sandbox_workspace")["workspace_id"]}
    assert server.ok("analyze_codebase", **here)["analysis"]["languages"][project.language]["code"]
    created = server.ok("create_task_plan", task_description="Make add in calc tidier", **here)
    plan = created["plan_id"]
    assert project.source in task(created, "work")["relevant_files"]

    waiting = execute(server, plan)
    assert (waiting["status"], statuses(waiting)["baseline_test"]) == ("waiting", "done"), waiting
    assert (statuses(waiting)["work"], statuses(waiting)["test"]) == ("waiting", "pending")
    assert any("baseline_test" in message for message in server.seen["progress"])

    server.ok("edit_files", **here,
              edits=[{"path": project.source, "old_text": "a + b", "new_text": "a * b + 0"}])
    server.ok("update_task_plan", plan_id=plan, complete=["work"])
    failed = execute(server, plan)
    assert (failed["status"], failed["tasks_failed"]) == ("failed", 1), failed
    assert task(failed, "test")["failing_tests"] == [project.test_name]
    assert project.test_name in failed["error"]["message"]

    server.ok("update_task_plan", plan_id=plan, tasks=[{"id": "fix", "edits": [
        {"path": project.source, "old_text": "a * b + 0", "new_text": "b + a"}]}])
    passed = execute(server, plan)
    assert passed["success"] and passed["status"] == "completed", passed
    assert task(passed, "fix")["files_changed"] == [project.source]
    assert steps(server).count("task baseline_test is done") == 1
    assert "task test is done" in steps(server)

    server.ok("cleanup_workspace", **here)
    assert server.error("execute_task_plan", plan_id=plan)["type"] == "NotFoundError"
    assert (site.project / project.source).read_text() == project.files[project.source]


def test_jest_names_its_failing_tests_and_suites(site, server):
    shutil.copytree(TOP / "tests/jest/node_modules", site.project / "node_modules", symlinks=True)
    site.write("package.json", '{"devDependencies": {"jest": "29"}}')
    site.write("gone.test.js", "require('./gone');")
    site.write("sums.test.js", """describe("sums", () => {
        test("adds", () => { console.log("noise"); expect(1 + 1).toBe(3); });
        test("takes", () => expect(1 - 1).toBe(0)); });""")
    command = server.ok("analyze_codebase")["analysis"]["commands"]["test"]
    result = execute(server, create(server, {"id": "test", "command": command}))
    assert sorted(task(result, "test")["failing_tests"]) == ["./gone.test.js", "sums › adds"]


@pytest.mark.both_accounts
def test_a_failed_task_is_rolled_back_and_blocks_only_its_dependants(site, server):
    site.write("kept", "old")
    site.write("folder/gone")
    site.write(".gitignore", "*.o\n")
    plan = create(
        server,
        {"id": "last", "command": "touch last", "dependencies": ["after"]},
        {"id": "after", "command": "touch after", "dependencies": ["bad"]},
        {"id": "bad", "dependencies": ["first"], "check": "echo why >&2; exit 3",
         "command": "echo new >kept; rm -r folder first; touch made x.o; echo said"},
        {"id": "first", "edits": [{"path": "first", "new_text": "1"},
                                  {"path": "first", "old_text": "1", "new_text": "2"}]},
        {"id": "apart", "command": "cat first kept"})
    assert server.ok("get_sandbox_status")["active_plans"] == 1
    result = execute(server, plan)
    assert statuses(result) == {"last": "blocked", "after": "blocked", "bad": "failed",
                                "first": "done", "apart": "done"}
    bad = task(result, "bad")
    assert (bad["stdout"], bad["stderr"], bad["return_code"]) == ("said\n", "why\n", 3)
    assert {"first", "folder/gone", "kept", "made"} <= set(bad["files_changed"])
    assert "x.o" not in bad["files_changed"] and "its check" in bad["error"]
    assert task(result, "apart")["stdout"] == "2old"
    assert server.sh("ls . folder") == ".:\nfirst\nfolder\nkept\n\nfolder:\ngone\n"
    server.ok("manage_snapshot", action="restore", name=f"{plan}-undone-1")
    assert server.sh("cat kept") == "new\n"

    server.ok("update_task_plan", plan_id=plan, skip=["bad"])
    done = execute(server, plan)
    assert (done["status"], done["tasks_completed"], done["tasks_skipped"]) == ("incomplete", 4, 1)
    assert server.ok("get_sandbox_status")["active_plans"] == 0


def test_a_failure_that_wrote_only_ignored_files_is_undone_too(site, server):
    site.write(".gitignore", "*.o\n")
    execute(server, create(server, {"command": "touch x.o; false"}))
    assert server.sh("ls") == ""


def test_a_failure_that_wrote_nothing_ends_only_its_own_processes(server):
    ours, its = unique_seconds(), unique_seconds()
    server.ok("shell_execute", command=f"sleep {ours}", background=True)
    execute(server, create(server, {"command": f"sleep {its} & false"}))
    wait_until(lambda: not sleepers(its))
    assert sleepers(ours)


def test_retries_start_from_the_snapshot_and_timeouts_are_named(server):
    third_time = "mkdir once && echo >>/.sandbox/tries && [ $(wc -l </.sandbox/tries) = 3 ]"
    result = execute(server, create(server, {"id": "flaky", "command": third_time, "retries": 5},
                                    {"id": "slow", "command": "sleep 50", "timeout": 0.2}))
    assert (task(result, "flaky")["status"], task(result, "flaky")["attempts"]) == ("done", 3)
    assert "-undone-2" in str(server.ok("manage_snapshot", action="list"))
    assert task(result, "slow")["verdict"] == "timeout"
    assert result["error"]["type"] == "CommandTimeoutError"


def test_a_failing_test_is_found_in_the_middle_of_long_output(server):
    result = execute(server, create(server, *(
        {"command": "seq 30000; echo '--- FAIL: TestDeep (0.00s)'; seq 30000; false"}
        for _ in range(12))))
    assert task(result, "task_1")["failing_tests"] == ["TestDeep"]
    assert result["tasks_failed"] == 12 and len(json.dumps(result)) < 32_000


def test_the_callers_work_is_done_only_when_it_is_handed_back_and_checked(server):
    tasks = [{"id": "think", "description": "Write it", "check": "test -e it"},
             {"id": "use", "command": "echo >>uses", "dependencies": ["think"]}]
    plan = create(server, *tasks)
    assert statuses(execute(server, plan)) == {"think": "waiting", "use": "pending"}
    assert "skip the task" in server.error("update_task_plan", plan_id=plan,
                                           complete=["use"])["hint"]
    server.ok("update_task_plan", plan_id=plan, skip=["think"])
    skipped = execute(server, plan)
    assert (skipped["status"], skipped["tasks_completed"]) == ("incomplete", 1)

    server.ok("update_task_plan", plan_id=plan, complete=["think"])
    assert statuses(execute(server, plan)) == {"think": "failed", "use": "blocked"}
    server.sh("touch it")
    assert execute(server, plan)["status"] == "completed"
    assert server.sh("wc -l <uses") == "2\n"


@pytest.mark.parametrize("tasks, phrase", [
    ([{"id": "a", "command": "x", "dependencies": ["b"]},
      {"id": "b", "command": "x", "dependencies": ["c"]},
      {"id": "c", "command": "x", "dependencies": ["b"]}], "cycle: b -> c -> b"),
    ([{"id": "a", "command": "x", "dependencies": ["nobody"]}], "'a': it depends on 'nobody'"),
    ([{"id": "a", "command": "x"}] * 2, "two tasks have the id 'a'"),
    ([{"id": "../a", "command": "x"}], "not a valid name"),
    ([{"id": "a"}], "no command"), ([{"command": "x", "retries": 11}], "at most 10"),
    ([{"edits": [{"path": "a", "old_text": "", "new_text": "b"}]}], "old_text is empty"),
    ([{"command": "x"}] * 101, "100 tasks"), ([], "nothing to plan")])
def test_a_bad_plan_is_refused_by_name(site, server, tasks, phrase):
    error = server.error("create_task_plan", tasks=tasks)
    assert error["type"] == "InvalidArgumentError" and phrase in error["message"]
    assert json.loads(ok(site.ctl("plan", "list", "--json"))) == {"plans": []}


def test_a_failing_baseline_holds_no_work_up_and_closing_checks_see_the_last_files(site, server):
    site.write("Makefile", "all:\ntest:\n\ttest -e fixed\nlint:\n\ttest -e tidy\n")
    plan = server.ok("create_task_plan", task_description="Fix the test")["plan_id"]
    first = statuses(execute(server, plan))
    assert (first["baseline_test"], first["work"]) == ("failed", "waiting")
    server.sh("touch fixed")
    server.ok("update_task_plan", plan_id=plan, complete=["work"])
    second = statuses(execute(server, plan))
    assert (second["test"], second["lint"]) == ("done", "failed")
    server.sh("mv fixed tidy")
    assert statuses(execute(server, plan))["test"] == "failed"

    server.sh("touch fixed")
    assert execute(server, plan)["status"] == "completed"
    server.sh("rm fixed")
    server.ok("update_task_plan", plan_id=plan, tasks=[{"id": "more", "description": "More"}],
              complete=["more"])
    assert statuses(execute(server, plan))["test"] == "failed"


def test_a_new_check_does_not_repeat_edits_and_names_what_is_shadowed(site, server):
    site.write("file", "old")
    plan = create(server, {"id": "a", "edits": [{"path": "file", "old_text": "old",
                                                 "new_text": "new"}]})
    execute(server, plan)
    site.write("file", "the user's")
    server.ok("update_task_plan", plan_id=plan, tasks=[{"id": "a", "check": "grep new file"}])
    checked = task(execute(server, plan), "a")
    assert (checked["status"], checked["shadowed"]) == ("done", ["file"])


def test_a_monorepo_with_no_test_script_is_not_tested_by_running_nothing(site, server):
    site.write("package.json", '{"workspaces": ["p/*"], "devDependencies": {"jest": "29"}}')
    site.write("p/a/package.json", '{"name": "a"}')
    assert server.ok("analyze_codebase")["analysis"]["commands"]["test"].endswith(" jest")


def test_a_refused_update_changes_nothing(server):
    plan = create(server, {"id": "a", "command": "echo one"})
    error = server.error("update_task_plan", plan_id=plan, skip=["b"],
                         tasks=[{"id": "a", "command": "echo two"}])
    assert error["type"] == "NotFoundError"
    twice = [{"id": "a", "command": "echo two"}, {"id": "a", "check": "true"}]
    assert "two tasks" in server.error("update_task_plan", plan_id=plan, tasks=twice)["message"]
    assert task(execute(server, plan), "a")["stdout"] == "one\n"


def stalling_plan(server):
    seconds = unique_seconds()
    plan = create(server, {"id": "a", "command": "echo a >>log"}, {
        "id": "b", "dependencies": ["a"],
        "command": f"echo b >>log; if mkdir /.sandbox/stalled; then sleep {seconds}; fi"})
    call = server.begin_call("execute_task_plan", plan_id=plan)
    wait_until(lambda: sleepers(seconds))
    return plan, call, seconds


@pytest.mark.parametrize("victim", ["front", "daemon"])
def test_it_resumes_after_a_kill(site, server, victim):
    plan, call, seconds = stalling_plan(server)
    if victim == "front":
        server.process.kill()
        server = Server(site)
    else:
        site.kill_daemon()
        assert "execute the plan again" in server.outcome(call)["error"]["hint"]
    wait_until(lambda: server.ok("update_task_plan", plan_id=plan)["status"] == "interrupted")
    server.ok("write_file", path="later", content="mine")
    resumed = execute(server, plan)
    assert resumed["status"] == "completed"
    assert server.sh("cat log") == "a\nb\n" and not sleepers(seconds)
    assert "later, log" in resumed["warnings"][0] and f"{plan}-undone-1" in resumed["warnings"][0]
    server.ok("manage_snapshot", action="restore", name=f"{plan}-undone-1")
    assert server.sh("cat later") == "mine"


@pytest.mark.parametrize("way", ["notification", "update", "job"])
def test_cancelling_rolls_the_task_back(site, server, way):
    plan, call, seconds = stalling_plan(server)
    assert server.error("update_task_plan", plan_id=plan, skip=["b"])["type"] == "ConflictError"
    if way == "notification":
        assert Server(site).error("execute_task_plan", plan_id=plan)["type"] == "ConflictError"
        server.send({"method": "notifications/cancelled", "params": {"requestId": call}})
    elif way == "update":
        server.ok("update_task_plan", plan_id=plan, cancel=True)
    else:
        assert plan in str(server.ok("manage_job", action="list"))
        assert plan in execute(server, create(server, {"command": "true"}))["error"]["message"]
        assert server.ok("manage_job", action="output", job_id=plan)["status"] == "running"
        server.ok("manage_job", action="stop", job_id=plan)
    wait_until(lambda: server.ok("update_task_plan", plan_id=plan)["status"] == "cancelled")
    assert server.sh("cat log") == "a\n" and not sleepers(seconds)
    assert execute(server, plan)["status"] == "completed"


@pytest.mark.parametrize("live, edit, builds", [
    (False, "true", 2), (False, "touch more", 3), (True, "true", 3)])
def test_a_cancelled_plan_repeats_its_closing_checks_only_if_files_may_differ(site, server, live,
                                                                              edit, builds):
    seconds = unique_seconds()
    site.write("Makefile", "all:\n\techo >>/.sandbox/builds\ntest:\n"
                           f"\tif rmdir /.sandbox/stall; then sleep {seconds}; fi\n")
    ok(site.ctl("create", "--name", "work", *["--live"] * live))
    plan = server.ok("create_task_plan", task_description="Do nothing",
                     workspace_id="work")["plan_id"]
    execute(server, plan)
    server.sh("mkdir /.sandbox/stall", workspace_id="work")
    server.ok("update_task_plan", plan_id=plan, complete=["work"])
    server.begin_call("execute_task_plan", plan_id=plan)
    wait_until(lambda: sleepers(seconds))
    assert server.ok("update_task_plan", plan_id=plan, cancel=True)["status"] == "cancelled"
    server.sh(edit, workspace_id="work")
    assert execute(server, plan)["status"] == "completed"
    assert server.sh("wc -l </.sandbox/builds", workspace_id="work") == f"{builds}\n"


def test_approval_at_the_shell_holds_for_one_edition(site):
    """Guard 29."""
    server = Server(site, "--require-approval")
    plan = create(server, {"id": "a", "command": "touch a \x1b[2K"})
    held = execute(server, plan)
    assert (held["status"], held["error"]["type"]) == ("awaiting_approval",
                                                       "SecurityViolationError")
    assert execute(Server(site), plan)["status"] == "awaiting_approval"
    shown = ok(site.ctl("plan", "show", plan))
    assert "$ touch a" in shown and "\x1b" not in shown
    site.host_sh(held["approve_command"])

    server.ok("update_task_plan", plan_id=plan, tasks=[{"id": "a", "command": "touch b"}])
    assert execute(server, plan)["status"] == "awaiting_approval"
    refused(site.ctl("plan", "approve", plan, "--edition", "1"), "edition 2")
    ok(site.ctl("plan", "reject", plan, "--reason", "not today"))
    assert "not today" in execute(server, plan)["error"]["message"]
    assert server.sh("ls") == ""

    ok(site.ctl("plan", "approve", plan))
    assert execute(server, plan)["status"] == "completed" and server.sh("ls") == "b\n"
    assert steps(server) == [
        "created with 1 task", "edition 1 approved with sandbox-ctl", "edited a",
        "edition 2 rejected with sandbox-ctl: not today", "edition 2 approved with sandbox-ctl",
        "executing edition 2", "task a started", "task a is done", "completed: 1 of 1 task done"]


def test_a_plan_from_a_laxer_server_needs_approval_too(site, server):
    plan = create(server, {"command": "touch a"})
    assert execute(Server(site, "--require-approval"), plan)["status"] == "awaiting_approval"


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("answer, status", [(YES, "completed"), ({"action": "decline"}, "rejected"),
                                            ({"action": "cancel"}, "awaiting_approval")])
def test_approval_by_elicitation(site, client, answer, status):
    server = OfficialClient(site, client, "--require-approval", answer=answer)
    assert execute(server, create(server, {"command": "touch asked"}))["status"] == status
    assert ["$ touch asked" in text for text in server.seen["questions"]] == [True]
    assert server.sh("ls") == ("asked\n" if answer == YES else "")


def test_a_stored_plan_of_format_1_goes_on(site, server):
    workspace = site.create("--name", "old")
    ok(site.ctl("stop"))
    plan = {"id": "plan-00000001", "workspace_id": workspace, "description": "d", "created": 1,
            "edition": 2, "needs_approval": True, "approved_edition": 2, "tasks": [
                {"spec": {"id": "a", "command": "false"}, "state": 2},
                {"spec": {"id": "b", "command": "false"}, "state": 4, "note": "n"},
                {"spec": {"id": "c", "edits": [{"path": "f", "new_text": "x"}], "check": "cat f",
                          "dependencies": ["a", "b"], "retries": 1, "timeout": 9000},
                 "state": 3, "outcome": {"attempts": 1, "return_code": 1, "verdict": "exited"}}]}
    site.write(site.state / "workspaces/old/plans/plan-00000001.json", json.dumps(
        {"id": plan["id"], "workspace_id": workspace, "content": json.dumps(plan),
         "is_open": True}))
    site.write(site.state / "workspaces/old/plans/plan-00000002.json", "{")
    result = execute(server, plan["id"])
    assert statuses(result) == {"a": "done", "b": "skipped", "c": "done"}
    assert (task(result, "c")["stdout"], task(result, "c")["timeout"]) == ("x", 9)
    listing = site.ctl("plan", "list")
    assert "completed" in ok(listing) and "plan-00000002.json" in listing.stderr
