"""What real clients and models need: short results, bash, and a way on after a question."""

import json

import pytest

from support.mcp import Server


def size(value):
    return len(json.dumps(value, separators=(",", ":")))


@pytest.fixture
def concise(site):
    return Server(site, "--concise")


def test_the_concise_list_is_short_and_the_rest_can_be_called(site, concise):
    tools = concise.request("tools/list")["result"]["tools"]
    names = {tool["name"] for tool in tools}
    assert size(tools) <= 13_000 and {"shell_execute", "execute", "apply_changes"} <= names
    assert not names & {"execute_with_artifacts", "debug_execute", "start_repl"}
    assert concise.ok("debug_execute", code="6 * 7")["result"] == "42"
    named = Server(site, "--concise", "--toolsets", "artifacts").request("tools/list")["result"]
    assert [tool["name"] for tool in named["tools"]] == [
        "list_artifacts", "read_artifact", "cleanup_artifacts"]


def test_concise_results_keep_what_matters(concise):
    assert concise.call("shell_execute", command="echo hi") == {
        "return_code": 0, "stdout": "hi\n", "success": True}
    failed = concise.call("shell_execute", command="getent hosts a.test")
    assert failed["return_code"] == 2 and "--allow-host a.test" in failed["error"]["hint"]
    job = concise.ok("shell_execute", command="cat", background=True)
    assert concise.ok("manage_job", action="stop", job_id=job["job_id"])["verdict"] == "cancelled"
    fork = concise.ok("create_sandbox_workspace", live=True)["workspace_id"]
    assert concise.ok("shell_execute", command=":", workspace_id=fork)["workspace_id"] == fork
    long = concise.response(concise.begin_call("shell_execute", command="seq 9999; false"))
    assert "structuredContent" not in long["result"]


def test_a_table_is_sent_once(site, science):
    code = "import pandas; pandas.DataFrame({'a': [12345]})"
    for flags, count in ([], 2), (["--concise"], 1):
        assert str(Server(site, "--python", science, *flags).cell(code)).count("12345") == count


def test_a_plans_output_is_sent_once(concise):
    plan = concise.ok("create_task_plan", tasks=[
        {"id": "a", "command": "echo $((111 * 111))"},
        {"id": "b", "description": "by hand", "dependencies": ["a"]}])["plan_id"]
    assert "12321" in str(concise.call("execute_task_plan", plan_id=plan))
    assert "12321" not in str(concise.call("update_task_plan", plan_id=plan, complete=["b"]))
    last = concise.ok("execute_task_plan", plan_id=plan)
    assert last["tasks"][0] == {"id": "a", "status": "done"} and last["status"] == "completed"
    assert "12321" in str(concise.call("update_task_plan", plan_id=plan))


def test_bash(server, concise):
    command = "source /dev/null && [[ a == a ]] && echo bash"
    assert concise.sh(command) == server.sh(command, shell="bash") == "bash\n"
    assert server.call("shell_execute", command=command)["return_code"] == 127
    assert concise.call("shell_execute", command=command, shell="sh")["return_code"] == 127


def test_search_gives_context(site, server):
    site.write("a", "1\r\n2\r\n\r\nhit\r\n5")
    assert server.ok("search_files", pattern="hit|1", context=2)["matches"] == [
        {"path": "a", "line": 1, "text": "1", "before": [], "after": ["2", ""]},
        {"path": "a", "line": 4, "text": "hit", "before": ["2", ""], "after": ["5"]}]
    assert "at most 20" in server.error("search_files", pattern="a", context=21)["message"]


@pytest.mark.parametrize("action", ["decline", "cancel"])
def test_a_question_sends_progress_and_its_refusal_gives_the_command(site, action):
    server = Server(site, capabilities={"elicitation": {}})
    server.sh("echo new >file")
    call = server.begin("tools/call", {"name": "apply_changes", "_meta": {"progressToken": 1}})
    question = server.receive()
    assert "waiting" in server.receive()["params"]["message"]
    server.send({"id": question["id"], "result": {"action": action}})
    site.host_sh(server.outcome(call)["apply_command"])
    assert (site.project / "file").exists()


def test_with_no_project_results_say_how_to_give_one(site, server):
    lost = Server(site, cwd=site.home)
    for result in lost.call("shell_execute", command="ls"), lost.call("read_file", path="a"):
        assert "--root" in result["warnings"][0]
    assert server.ok("shell_execute", command="ls")["warnings"] == []


def test_mochas_failures_are_named(site, server):
    site.write("test/a.js", """const no = () => { throw new Error('1) no:') }
        it('alone', no)
        describe('outer', () => { it('ok', () => {}); describe('inner', () => it('b: c', no)) })""")
    command = "NODE_PATH=/usr/share/nodejs mocha"
    plan = server.ok("create_task_plan", tasks=[{"command": command}])["plan_id"]
    assert server.call("execute_task_plan", plan_id=plan)["tasks"][0]["failing_tests"] == [
        "alone", "outer inner b: c"]


def test_javascript_symbols_come_once_and_by_their_kind(site, server):
    site.write("view.js", """function View(name) {
  this.name = name;
}
View.prototype.lookup = function lookup(name) {
  return this.name;
};
var app = exports = module.exports = {};
app.init = function init() {
  this.cache = {};
};
class Real {}
""")
    symbols = str(server.ok("analyze_codebase", detail="symbols"))
    assert [symbols.count(word) for word in ("View", "lookup", "init", "class ")] == [1, 1, 1, 1]
    assert "function View" in symbols and "class Real" in symbols


@pytest.mark.parametrize("start", ["asyncio.get_event_loop().create_task(work())",
                                   "asyncio.create_task(work()); await asyncio.sleep(0)"])
def test_a_task_survives_asyncio_run(server, start):
    server.cell("import asyncio\nasync def work():\n await asyncio.sleep(0.01)\n return 1\n"
                f"task = {start}")
    assert server.value("asyncio.run(work())") == 1
    server.cell("other = asyncio.ensure_future(work())")
    assert server.value("await task + await other") == 2


def test_the_time_magic(server):
    timed = server.cell("%time len('a # b')")
    assert timed["result"] == "5" and "Wall time" in timed["stdout"]
    assert server.value("%%time\nx = 6\nx * 7") == 42 and server.value("x") == 6
