"""Any node answers any request."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.e2b import E2b
from support.official_clients import CLIENTS, OfficialClient
from support.site import sleepers, unique_seconds, wait_until
from support.team import fetch


def new_workspace(member, **arguments):
    return member.ok("create_sandbox_workspace", live=True, **arguments)["workspace_id"]


def test_every_kind_of_handle_works_at_every_node(cluster):
    members = [node.member() for node in cluster.nodes.values()]
    for name, id in cluster.one_on_each(lambda: new_workspace(members[0])).items():
        first, second = (node.member() for node in cluster.others(cluster[name]))
        job = first.ok("shell_execute", command="cat", background=True, workspace_id=id)["job_id"]
        ended = second.ok("manage_job", action="input", job_id=job, input=name, close_input=True,
                          timeout=30)
        assert ended["stdout"] == name
        cell = first.cell(f"open('a.txt', 'w').write('{name}')", session_id=id)
        uri = cell["artifacts"][0]["uri"]
        assert second.request("resources/read", {"uri": uri})["result"]["contents"][0][
            "text"] == name
        plan = first.ok("create_task_plan", workspace_id=id, task_description="x", tasks=[
            {"id": "one", "description": "x", "command": "echo planned >plan"}])["plan_id"]
        assert second.ok("execute_task_plan", plan_id=plan)
        fork = second.ok("create_sandbox_workspace", from_workspace=id)["workspace_id"]
        assert cluster.owner_of(fork).name == name
        assert {member.sh("cat plan", workspace_id=fork) for member in members} == {"planned\n"}
    ids = list(cluster.one_on_each(lambda: new_workspace(members[0])).values())
    error = members[0].error("manage_changes", action="merge", workspace_id=ids[0],
                             from_workspace=ids[1])
    assert "different nodes" in error["message"]


def test_default_and_named_workspaces_are_made_once_and_found_again(cluster):
    keys = [cluster.add_key(f"key{number}") for number in range(6)]
    nodes = list(cluster.nodes.values())

    def first_call(pair):
        member = pair[1].member(pair[0])
        member.call("create_sandbox_workspace", workspace_id="named", live=True)
        member.sh("echo line >>log", workspace_id="named")
        member.sh("echo line >>log")

    with ThreadPoolExecutor(len(nodes)) as pool:
        list(pool.map(first_call, [(key, node) for key in keys for node in nodes]))
    assert sum(len(node.workspaces()) for node in nodes) == 2 * len(keys)
    cluster.add("d", "e")
    for key in keys:
        for node in cluster.nodes.values():
            assert node.member(key).sh("wc -l <log") == "3\n"
            assert node.member(key).sh("wc -l <log", workspace_id="named") == "3\n"

    # Each node now remembers a place that is about to be wrong.
    for key in keys:
        cluster["d"].member(key).ok("cleanup_workspace")
        cluster["e"].member(key).sh("echo anew >log")
        assert {node.member(key).sh("cat log") for node in cluster.nodes.values()} == {"anew\n"}
        assert "exists already" in cluster["e"].member(key).error(
            "create_sandbox_workspace", workspace_id="named",
            from_workspace=new_workspace(cluster["e"].member(key)))["message"]
    assert cluster["a"].member().error("read_file", path="log", workspace_id="named")[
        "type"] == "NotFoundError"


def test_listings_and_history_cover_all_nodes(cluster):
    member = cluster["a"].member()
    ids = cluster.one_on_each(lambda: new_workspace(member))
    commands = [f"echo {number}" for number in range(14)]
    for number, command in enumerate(commands):
        member.sh(command, workspace_id=list(ids.values())[number % 3])
    for id in ids.values():
        member.ok("shell_execute", command="cat", background=True, workspace_id=id)

    status = member.ok("get_sandbox_status")
    assert {(each["node"], each["workspace_id"]) for each in status["workspaces"]} == {
        (name, id) for name, node in cluster.nodes.items() for id in node.workspaces()}
    assert (status["active_workspaces"], status["missing_nodes"]) == (3, [])
    assert sorted(job["node"] for job in member.ok("manage_job", action="list")["jobs"]) == [
        "a", "b", "c"]
    seen, cursor = [], ""
    for node in list(cluster.nodes.values()) * 2:
        page = node.member().ok("get_execution_history", type="command", limit=4, cursor=cursor)
        seen += page["recent_actions"]
        if not (cursor := page["next_cursor"]):
            break
    assert sorted(entry["summary"] for entry in seen) == sorted(commands)
    assert (cursor, page["total_actions"]) == (None, len(commands))
    times = [entry["time"] for entry in seen]
    assert times == sorted(times, reverse=True)
    assert not cluster["b"].member(cluster.add_key("bob")).ok("get_sandbox_status")["workspaces"]


@pytest.mark.parametrize("client", CLIENTS)
def test_progress_and_questions_reach_an_official_client(site, cluster, balancer, client):
    key = cluster.add_key("root", "admin")
    conversation = OfficialClient(
        site, client, server={"url": balancer.url, "key": key},
        answer={"action": "accept", "content": {"confirm": True}})
    assert conversation.sh("sleep 2.5; echo slow >file; echo done") == "done\n"
    assert conversation.seen["progress"]
    # Each request goes to the next node, so of three some answer comes to another than asked.
    for name in "xyz":
        conversation.sh(f"echo {name} >file")
        conversation.ok("apply_changes")
        assert (site.project / "file").read_text() == f"{name}\n"
    assert len(conversation.seen["questions"]) == 3
    conversation.close()


def test_a_call_is_cancelled_from_any_node(cluster):
    id = new_workspace(cluster["a"].member())
    first, second = (node.member() for node in cluster.others(cluster.owner_of(id)))

    def call(seconds):
        return {"name": "shell_execute",
                "arguments": {"command": f"sleep {seconds}", "workspace_id": id}}

    seconds = unique_seconds()
    with first.begin(*first.modern("tools/call", call(seconds))):
        wait_until(lambda: sleepers(seconds))
    wait_until(lambda: not sleepers(seconds))

    session, seconds = cluster.owner_of(id).member().open_session(), unique_seconds()
    with first.begin({"id": 7, "method": "tools/call", "params": call(seconds)}, session):
        wait_until(lambda: sleepers(seconds))
        second.post({"method": "notifications/cancelled", "params": {"requestId": 7}}, session)
        wait_until(lambda: not sleepers(seconds))
    assert fetch(second.team.url, "DELETE", None, second.headers | session).status == 200
    wait_until(lambda: first.post({"id": 8, "method": "ping"}, session).status == 404)


def test_a_batch_goes_to_one_node(cluster):
    member = cluster["a"].member()
    ids = cluster.one_on_each(lambda: new_workspace(member))
    session = member.open_session("2025-03-26")

    def outcomes(*names):
        batch = [{"jsonrpc": "2.0", "id": place, "method": "tools/call", "params": {
            "name": "shell_execute", "arguments": {"command": "true", "workspace_id": ids[name]}}}
            for place, name in enumerate(names)]
        replies = json.loads(member.post(json.dumps(batch).encode(), session).text)
        return [reply["result"]["isError"] for reply in replies]

    assert (outcomes("b", "b"), outcomes("b", "c")) == ([False, False], [True, True])


def test_a_web_app_opens_at_every_node(cluster):
    member = cluster["a"].member()
    member.sh("echo page >index.html")
    url = member.ok("start_web_app", command="python3 -m http.server 8000", port=8000)["url"]
    query = url.partition("?")[2]
    for node in cluster.nodes.values():
        base = node.team.log[0]["web_url"]
        assert fetch(f"{base}/?{query}").text == "page\n"
        assert fetch(base + "/", headers={"Cookie": query}).text == "page\n"
        assert fetch(f"{base}/?{query[:-4]}abcd").status == 401


@pytest.mark.parametrize("scenario", [
    "sandboxes.createConnectAndKill", "sandboxes.listByMetadata", "sandboxes.snapshotsAndForks",
    "commands.noOutputIsLost", "commands.backgroundAndSignals", "commands.terminals",
    "files.readAndWrite", "files.watching", "files.signedUrls", "code.cells", "code.contexts"])
def test_e2bs_sdk_behind_a_balancer(site, cluster, balancer, scenario):
    E2b(site, team=balancer, key=cluster.key).scenario(scenario)


def test_e2b_through_a_node_that_owns_nothing(cluster):
    cluster.list_peers(a="draining")
    e2b = cluster["a"].e2b()
    e2b.scenario("files.largeFiles", 50, sdk="older")
    e2b.scenario("commands.backgroundAndSignals")
    sandbox = e2b.create()
    status, error = e2b.request("POST", "/files?path=a", None,
                                sandbox["headers"] | {"Content-Length": str(6 << 30)})
    assert status == 413, error
    start = "import subprocess; subprocess.Popen('python3 -m http.server 8000'.split())"
    e2b.inside(sandbox, "/execute", {"code": start})
    host = f"8000-{sandbox['sandboxID']}.{sandbox['domain']}"
    wait_until(lambda: fetch(cluster["a"].team.log[0]["web_url"] + "/",
                             headers={"Host": host}).status == 200)
    assert not cluster["a"].workspaces()
