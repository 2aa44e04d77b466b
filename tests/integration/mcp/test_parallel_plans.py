"""Plan tasks that run side by side, in forks."""

from support.mcp import Server
from support.running import lines
from support.site import sleepers, unique_seconds, wait_until


def make_plan(server, **commands):
    tasks = [{"id": id} | (task if isinstance(task, dict) else {"command": task})
             for id, task in commands.items()]
    return server.ok("create_task_plan", tasks=tasks)["plan_id"]


def by_id(result, key="status"):
    return {task["id"]: task.get(key) for task in result["tasks"]}


def end_sleepers(site, seconds, count):
    wait_until(lambda: len(sleepers(seconds)) == count)
    site.host("kill", *map(str, sleepers(seconds)))


def test_independent_tasks_run_at_once_and_are_merged(site, server):
    site.write("file", lines())
    server.sh("sed -i 40cearly file")
    seconds = unique_seconds()
    plan = make_plan(server, **{f"t{n}": f"sleep {seconds}; sed -i {n * 8}ct{n} file; echo >t{n}"
                                for n in range(1, 5)},
                     last={"command": "ls t? >seen", "dependencies": ["t1", "t2", "t3", "t4"]})
    call = server.begin_call("execute_task_plan", plan_id=plan, parallel=4)
    end_sleepers(site, seconds, 4)
    result = server.outcome(call)
    assert result["status"] == "completed"
    assert by_id(result, "files_changed")["t2"] == ["file", "t2"]
    assert server.sh("cat file seen") == lines(
        l8="t1", l16="t2", l24="t3", l32="t4", l40="early") + "t1\nt2\nt3\nt4\n"
    assert len(site.workspaces()) == 1


def test_what_a_fork_cannot_hand_over_is_run_again_in_order(site, server):
    site.write("log", "")
    site.make_repository()
    seconds = unique_seconds()
    plan = make_plan(server, a="echo a >>log", b="echo b >>log", c="echo c >>log",
                     commit="git commit -qm inside --allow-empty",
                     serve=f"sleep {seconds} >/dev/null 2>&1 &")
    assert server.ok("execute_task_plan", plan_id=plan, parallel=5)["status"] == "completed"
    assert server.sh("cat log; git log -1 --format=%s") == "a\nb\nc\ninside\n"
    assert len(sleepers(seconds)) == 1 and len(site.workspaces()) == 1


def test_a_failure_leaves_nothing_and_stops_nothing(site, server):
    server.sh("echo kept >/tmp/mark")
    plan = make_plan(server, bad="echo >bad; echo why; exit 3", good="echo >good",
                     after={"command": "true", "dependencies": ["bad"]})
    result = server.call("execute_task_plan", plan_id=plan, parallel=2)
    assert by_id(result) == {"bad": "failed", "good": "done", "after": "blocked"}
    assert by_id(result, "stdout")["bad"] == "why\n"
    assert server.sh("ls; cat /tmp/mark") == "good\nkept\n" and len(site.workspaces()) == 1
    for parallel in 0, 17:
        assert "1 to 16" in server.error("execute_task_plan", plan_id=plan,
                                         parallel=parallel)["message"]


def test_a_killed_server_leaves_no_fork_once_the_plan_goes_on(site, server):
    seconds = unique_seconds()
    plan = make_plan(server, **{id: f"echo >>{id}; test -e go || sleep {seconds}" for id in "ab"})
    server.begin_call("execute_task_plan", plan_id=plan, parallel=2)
    wait_until(lambda: len(sleepers(seconds)) == 2)
    server.process.kill()
    site.write("go")
    again = Server(site)
    assert again.ok("execute_task_plan", plan_id=plan, parallel=2)["status"] == "completed"
    assert again.sh("cat a b") == "\n\n" and len(site.workspaces()) == 1
