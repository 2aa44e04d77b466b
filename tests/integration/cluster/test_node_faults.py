"""Nodes that die, stall, drain and come back, and peers that are none."""

import json
import signal
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from support.cluster import Node
from support.e2b import E2b
from support.official_clients import CLIENTS, OfficialClient
from support.site import PATIENCE, ok, refused, sleepers, unique_seconds, wait_until
from support.team import Member, Team, fetch


def new_workspace(member):
    return member.ok("create_sandbox_workspace", live=True)["workspace_id"]


def is_unavailable(error, may_have_run=False):
    assert (error["type"], error["may_have_run"]) == ("NodeUnavailableError", may_have_run), error
    return "try again" in error["hint"]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_kill_and_a_restart_with_an_official_client(site, cluster, balancer, client):
    agent = OfficialClient(site, client, server={"url": balancer.url, "key": cluster.key})
    default = agent.ok("shell_execute", command="echo kept >file")["workspace_id"]
    dead = cluster.owner_of(default)
    ids = cluster.one_on_each(lambda: new_workspace(agent))
    before = dead.workspaces()
    dead.kill()
    # An engine takes a dead node off the list.
    cluster.list_peers(**{dead.name: None})

    for _ in range(3):
        assert is_unavailable(agent.error("shell_execute", command="cat file"))
        assert is_unavailable(agent.error("read_file", path="file", workspace_id=default))
        assert is_unavailable(agent.error("read_file", path="file", workspace_id="any-name"))
    for listing in (agent.ok("get_sandbox_status"), agent.ok("get_execution_history"),
                    agent.ok("manage_job", action="list")):
        assert listing["missing_nodes"] == [dead.name] and dead.name in listing["warnings"][0]
    for node in cluster.others(dead):
        assert agent.sh("echo on", workspace_id=ids[node.name]) == "on\n"
    assert agent.sh("echo new", workspace_id=new_workspace(agent)) == "new\n"

    cluster.restart(dead.name)
    assert agent.sh("cat file") == "kept\n" and dead.workspaces() == before
    agent.close()


def test_a_kill_and_a_restart_with_e2bs_sdk(site, cluster, balancer):
    e2b = E2b(site, team=balancer, key=cluster.key)
    ids = cluster.one_on_each(lambda: e2b.output_of("echo kept >file")["id"])
    cluster["b"].kill()
    answer = e2b.output_of("cat file", connect=ids["b"], retries=0)
    assert "temporarily unavailable" in answer["error"] and "node b" in answer["error"]
    assert e2b.output_of("cat file", connect=ids["c"])["stdout"] == "kept\n"
    assert e2b.output_of("echo new")["stdout"] == "new\n"
    listing = fetch(balancer.base + "/v2/sandboxes", headers={"X-API-KEY": cluster.key})
    assert listing.headers["X-Missing-Nodes"] == "b" and ids["c"] in listing.text
    cluster.restart("b")
    assert e2b.output_of("cat file", connect=ids["b"])["stdout"] == "kept\n"


@pytest.mark.parametrize("fault", ["killed", "stalled"])
def test_a_call_that_was_cut_off_says_that_it_may_have_run(cluster, fault):
    id = new_workspace(cluster["a"].member())
    owner = cluster.owner_of(id)
    member = cluster.others(owner)[0].member()
    seconds = unique_seconds()
    call = {"name": "shell_execute", "arguments": {
        "command": f"echo ran >>count; sleep {seconds}", "workspace_id": id}}
    message, headers = member.modern("tools/call", call)
    streamed = json.loads(json.dumps(message))
    streamed["params"]["_meta"]["progressToken"] = 1
    with ThreadPoolExecutor() as pool, member.begin(streamed, headers | {
            "Connection": "close"}) as stream:
        plain = pool.submit(member.post, message, headers)
        stream.recv(1)
        wait_until(lambda: len(sleepers(seconds)) == 2)
        owner.kill() if fault == "killed" else owner.team.process.send_signal(signal.SIGSTOP)
        last_event = stream.makefile().read().rpartition("data: ")[2].splitlines()[0]
        for text in (plain.result().text, last_event):
            assert is_unavailable(json.loads(text)["result"]["structuredContent"]["error"], True)
    assert is_unavailable(member.error("shell_execute", command="echo ran >>count",
                                       workspace_id=id))
    if fault == "killed":
        owner.start()
    owner.team.process.send_signal(signal.SIGCONT)
    cluster.list_peers()
    assert member.sh("wc -l <count", workspace_id=id) == "2\n"


def test_a_missing_node_is_remembered_until_it_is_retired(cluster):
    default = cluster["a"].member().ok("shell_execute", command="true")["workspace_id"]
    dead = cluster.owner_of(default)
    dead.kill()
    cluster.list_peers(**{dead.name: None})
    for node in cluster.others(dead):
        node.kill()
    for node in cluster.others(dead):
        node.start()
    cluster.nodes["new"] = Node(cluster, "new")
    cluster.list_peers(**{dead.name: None})
    for node in cluster.others(dead):
        assert is_unavailable(node.member().error("shell_execute", command="true"))
    cluster.list_peers(**{dead.name: "retired"})
    member = cluster["new"].member()
    error = member.error("shell_execute", command="true", workspace_id=default)
    assert error["type"] == "NotFoundError" and "retired" in error["message"]
    assert member.ok("shell_execute", command="true")["workspace_id"] != default


@pytest.mark.parametrize("told_by", ["the list", "a peer"])
def test_a_retired_node_that_still_runs_serves_nothing(site, empty_cluster, told_by):
    cluster = empty_cluster
    cluster.add("a", "c")
    if told_by == "the list":
        cluster.list_peers(c="retired")
    else:
        cluster["a"].kill()
        cluster.nodes["a"] = Node(cluster, "a", "--retired", "c")
        cluster.replace(cluster.peers, f"a {cluster['a'].base}\nc {cluster['c'].base}\n")
    wait_until(lambda: fetch(cluster["c"].base + "/healthz").status == 503)
    member = cluster["c"].member()
    reply = member.post(*member.modern("tools/call", {"name": "shell_execute", "arguments": {
        "command": "true"}}))
    assert reply.status == 503 and "c has been retired" in reply.text
    assert cluster["c"].e2b().request("GET", "/sandboxes")[0] == 503
    assert not cluster["c"].workspaces()


def test_a_node_that_is_not_listed_yet_does_not_take_itself_for_the_cluster(empty_cluster):
    cluster = empty_cluster
    node = cluster.nodes["a"] = Node(cluster, "a")
    error = node.member().error("shell_execute", command="true")
    assert is_unavailable(error) and "--peers has yet to list this node" in error["message"]
    cluster.list_peers()
    assert node.member().sh("echo on") == "on\n"


def test_forks_on_several_nodes_at_once_do_not_share_a_name(cluster):
    ids = cluster.one_on_each(lambda: new_workspace(cluster["a"].member()))
    for name in (f"try{number}" for number in range(10)):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda node: cluster[node].member().call(
                "create_sandbox_workspace", workspace_id=name, from_workspace=ids[node]), ids))
        assert sum(f"ada.{name}" in node.workspaces() for node in cluster.nodes.values()) <= 1
    member = cluster["a"].member()
    member.ok("create_sandbox_workspace", workspace_id="one", from_workspace=ids["b"])
    assert "ada.one" in cluster["b"].workspaces()


def test_a_peers_refusal_is_not_taken_for_silence(cluster):
    key = cluster.add_key("slow", "developer", "--rate", "6")
    used_up = cluster["b"].member(key)
    wait_until(lambda: used_up.post(*used_up.modern("tools/list", {})).status == 429)
    member = cluster["a"].member(key)
    assert member.error("read_file", path="a", workspace_id="none")["type"] == "NotFoundError"
    assert "b refuses: status 429" in member.ok("get_sandbox_status")["warnings"][0]


@pytest.mark.parametrize("has_session", [False, True])
def test_a_node_that_stops_answers_and_cancels_what_it_passed_on(cluster, has_session):
    member = cluster["a"].member()
    id = cluster.one_on_each(lambda: new_workspace(member))["b"]
    seconds = unique_seconds()
    call = {"name": "shell_execute", "arguments": {"command": f"sleep {seconds}",
                                                   "workspace_id": id}}
    message, headers = member.modern("tools/call", call)
    if has_session:
        message = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": call}
        headers = member.open_session()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(member.post, message, headers)
        wait_until(lambda: sleepers(seconds))
        cluster["a"].team.process.terminate()
        error = json.loads(reply.result().text)["result"]["structuredContent"]["error"]
    assert is_unavailable(error, may_have_run=True) and "is stopping" in error["message"]
    wait_until(lambda: not sleepers(seconds))


def test_a_draining_node_serves_its_own_and_takes_no_more(cluster):
    member = cluster["a"].member()
    ids = cluster.one_on_each(lambda: new_workspace(member))
    cluster.list_peers(a="draining")
    cluster["b"].team.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: cluster["b"].metric("draining") == 1)
    before = [cluster[name].workspaces() for name in "ab"]
    for number, node in enumerate(list(cluster.nodes.values()) * 3):
        new_workspace(node.member())
        node.member().ok("create_sandbox_workspace", workspace_id=f"named{number}", live=True)
        node.e2b().create()
    assert member.sh("echo on", workspace_id=ids["b"]) == "on\n"
    error = member.error("create_sandbox_workspace", from_workspace=ids["b"])
    assert "draining" in error["message"]
    assert [cluster[name].workspaces() for name in "ab"] == before
    cluster["c"].team.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: cluster["c"].metric("draining") == 1)
    assert is_unavailable(member.error("create_sandbox_workspace"))


def test_a_revocation_reaches_every_node(site, cluster):
    key = cluster.add_key("bob")
    member = cluster["a"].member(key)
    seconds = unique_seconds()
    for id in cluster.one_on_each(lambda: new_workspace(member)).values():
        member.ok("shell_execute", command=f"sleep {seconds}", background=True, workspace_id=id)
    wait_until(lambda: len(sleepers(seconds)) == 3)
    refused(cluster["a"].ctl("key", "revoke", "bob"), "takes its keys from", "hand it out again")
    ok(site.ctl("key", "revoke", "bob"))
    cluster.hand_out_keys()
    wait_until(lambda: not sleepers(seconds))
    for node in cluster.nodes.values():
        assert node.e2b(key).request("GET", "/sandboxes")[0] == 401

    # Nobody gets in while the file is damaged, and nothing is ended for that.
    own = cluster["a"].member()
    own.ok("shell_execute", command=f"sleep {seconds}", background=True)
    cluster.replace(cluster.keys, "{")
    for node in cluster.nodes.values():
        wait_until(lambda: node.e2b().request("GET", "/sandboxes")[0] == 503)
    cluster.hand_out_keys()
    wait_until(lambda: cluster["a"].e2b().request("GET", "/sandboxes")[0] == 200)
    assert sleepers(seconds)


def test_only_a_holder_of_the_secret_is_a_peer(site, cluster):
    member = cluster["a"].member()
    ids = cluster.one_on_each(lambda: new_workspace(member))
    assert fetch(cluster["a"].base + "/cluster/node").status == 404
    # From a client, these headers neither ask anything nor keep the request at this node.
    message, headers = member.modern("tools/call", {"name": "shell_execute", "arguments": {
        "command": "echo forwarded", "workspace_id": ids["b"]}})
    forged = {"Sandbox-From": "x", "Sandbox-To": "a", "Sandbox-Asks": "default", "Sandbox-Web": "1"}
    assert "forwarded" in member.post(message, headers | forged).text
    with cluster["a"].team.connect() as connection, pytest.raises((ssl.SSLError, OSError)):
        connection.sendall(b"\1")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.wrap_socket(connection)
    assert cluster["a"].metric("nodes") == 3
    assert is_unavailable(member.error("read_file", path="a", workspace_id="ws-" + "0" * 14))
    assert cluster["c"].member(cluster.add_key("bob")).error(
        "read_file", path="a", workspace_id=ids["b"])["type"] == "NotFoundError"

    cluster["b"].kill()
    site.write(cluster.secret, "another secret, of at least 32 characters")
    cluster["b"].start()
    cluster.replace(cluster.peers, f"b {cluster['b'].base}\nc {cluster['c'].base}\n")
    wait_until(lambda: "another cluster secret" in member.error(
        "read_file", path="a", workspace_id=ids["b"])["message"])
    assert is_unavailable(cluster["b"].member().error("read_file", path="a", workspace_id=ids["c"]))


def test_a_request_makes_one_hop_and_only_to_the_node_that_was_meant(cluster):
    member = cluster["a"].member()
    ids = cluster.one_on_each(lambda: new_workspace(member))
    cluster.replace(cluster.peers, f"b {cluster['c'].base}\nc {cluster['b'].base}\n")
    wait_until(lambda: "another node has its address" in str(member.call(
        "shell_execute", command="true", workspace_id=ids["b"])))
    assert cluster["c"].metric('forwards_total{outcome="answered"}') == 0


def test_nothing_crosses_between_nodes_in_the_clear(cluster):
    id = cluster.one_on_each(lambda: new_workspace(cluster["a"].member()))["b"]
    with socket.create_server(("127.0.0.1", 0)) as impostor:
        cluster.replace(cluster.peers, f"b http://127.0.0.1:{impostor.getsockname()[1]}\n")
        impostor.settimeout(PATIENCE)
        with impostor.accept()[0] as connection:
            # The mark of a peer, and then a TLS handshake.
            assert connection.makefile("rb").read(2) == b"\x01\x16"
        wait_until(lambda: cluster["a"].metric("nodes_unreachable") == 2)
        assert is_unavailable(cluster["a"].member().error("read_file", path="a", workspace_id=id))


def test_a_server_that_joins_a_cluster_keeps_its_workspaces(site, empty_cluster):
    cluster = empty_cluster
    env = {"SANDBOX_HOME": str(site.mkdir(site.top / "node-old"))}
    site.write(site.top / "node-old/config.json", json.dumps({"cgroup": "off"}))
    alone = Team(site, "--e2b", "--keys", cluster.keys, env=env)
    member = Member(alone, cluster.key)
    id = member.ok("shell_execute", command="echo old >file")["workspace_id"]
    sandbox = E2b(site, team=alone, key=cluster.key).output_of("echo old >file")["id"]
    assert len(id) == len("ws-12345678") and "missing_nodes" not in member.ok("get_sandbox_status")
    alone.process.terminate()
    alone.process.wait()
    cluster.add("old", "new")
    assert cluster["new"].member().sh("cat file") == "old\n"
    assert cluster["new"].member().sh("cat file", workspace_id=id) == "old\n"
    assert cluster["new"].e2b().output_of("cat file", connect=sandbox)["stdout"] == "old\n"


@pytest.mark.only_root
def test_peers_by_dns(site, empty_cluster):
    cluster = empty_cluster
    hosts = site.write(site.top / "hosts", "127.0.0.2 nodes.test\n127.0.0.3 nodes.test\n")
    wrapper = ["unshare", "--mount", "--propagation", "private", "sh", "-ec",
               f'mount --bind {hosts} /etc/hosts; exec "$@"', "sh"]
    with socket.create_server(("127.0.0.2", 0)) as free:
        port = free.getsockname()[1]
    cluster.peers = f"dns:nodes.test:{port}"
    for name, address in (("a", "127.0.0.2"), ("b", "127.0.0.3")):
        cluster.nodes[name] = Node(cluster, name, wrapper=wrapper, place=f"{address}:{port}")
    a, b = (cluster[name].member() for name in "ab")
    for member in (a, b):
        wait_until(lambda: not member.ok("get_sandbox_status")["missing_nodes"])
    ids = cluster.one_on_each(lambda: new_workspace(a))
    assert (a.sh("echo b", workspace_id=ids["b"]), b.sh("echo a", workspace_id=ids["a"])) == (
        "b\n", "a\n")
    cluster["b"].kill()
    hosts.write_text("127.0.0.2 nodes.test\n")
    wait_until(lambda: a.ok("get_sandbox_status")["missing_nodes"] == ["b"])
    assert is_unavailable(a.error("shell_execute", command="true"))


def test_wrong_options_and_files(site, empty_cluster):
    cluster = empty_cluster

    def start(*flags, **files):
        given = {"node": "a", "peers": cluster.peers, "cluster-secret": cluster.secret} | files
        words = [word for name, value in given.items() if value for word in (f"--{name}", value)]
        return site.host(site.programs / "sandbox-mcp", "--http", "0", *words, *flags)

    refused(start(peers=None), "give all four")
    refused(start(node="a b"), "--node", "not a valid name")
    refused(start(peers="dns:nodes"), "dns:NAME:PORT")
    refused(start(peers=site.top / "none"), "--peers", "none")
    refused(start(peers=site.write("peers", "a 10.0.0.1:80\n")), "'a 10.0.0.1:80'", "http://HOST")
    refused(start(**{"cluster-secret": site.write("short", "short")}), "openssl rand")
    refused(start("--keys", site.write("keys", "[]")), "cannot read", "keys")
    refused(start("--keys", cluster.keys, "--no-auth"), "leave --no-auth out")
    refused(start(node="renamed"), "the volume of the node 'a'")


def test_a_peers_file_as_an_editor_saves_it(cluster):
    port = urlsplit(cluster["b"].base).port
    text = f"# nodes\r\n\r\n b\thttp://localhost:{port}/  # here\r\nc retired"
    cluster.replace(cluster.peers, text.encode("utf-16"))
    wait_until(lambda: cluster["a"].metric("nodes") == 2)
    assert cluster["a"].member().ok("get_sandbox_status")["missing_nodes"] == []
    cluster.replace(cluster.peers, "half a li")
    assert "half a li" in cluster["a"].team.logged(event="peers_unreadable")["message"]
    assert cluster["a"].member().ok("get_sandbox_status")["missing_nodes"] == []


def test_no_sandbox_can_read_the_secret_or_the_keys(site, empty_cluster):
    cluster = empty_cluster
    cluster.secret = site.write("secret", cluster.secret.read_text())
    cluster.keys = site.write("keys.json", cluster.keys.read_text())
    site.write("plain", "plain\n")
    cluster.add("a")
    assert cluster["a"].member().sh("cat secret keys.json plain 2>/dev/null; true") == "plain\n"
