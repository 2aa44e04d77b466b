"""Who may reach a sandbox, what it may reach, and what happens to bad requests."""

import json
import socket
import struct
from urllib.parse import urlsplit

import pytest

from support.e2b import E2b, frame
from support.raw_scripts import as_client
from support.site import PATIENCE, ok, refused, wait_until
from support.team import Member, Team, fetch

STREAM = {"Content-Type": "application/connect+json"}
CONTROL_CALLS = ["GET ", "GET /metrics", "DELETE ", "POST /connect", "POST /resume",
                 "POST /timeout", "POST /pause", "POST /fork", "POST /snapshots"]
SANDBOX_CALLS = [
    "GET /health", "GET /files?path=mine", "POST /files?path=mine", "POST /execute",
    "GET /contexts", "POST /contexts", "POST /contexts/python/restart", "DELETE /contexts/python",
    *(f"POST /process.Process/{name}" for name in (
        "Start", "Connect", "List", "SendInput", "StreamInput", "SendSignal", "Update",
        "CloseStdin")),
    *(f"POST /filesystem.Filesystem/{name}" for name in (
        "Stat", "ListDir", "MakeDir", "Move", "Remove", "WatchDir", "CreateWatcher",
        "GetWatcherEvents", "RemoveWatcher"))]


@pytest.fixture
def e2b(site):
    return E2b(site)


def as_if_made_up(answer, real_id):
    return json.loads(json.dumps(answer).replace(real_id, "ws-00000000"))


def test_one_key_cannot_reach_anothers_sandbox(e2b):
    bob = e2b.add_key("bob")
    theirs, own = e2b.create(), e2b.create(bob)
    target = theirs["sandboxID"]
    e2b.inside(theirs, "/files?path=mine", "ada's")
    snapshot = e2b.request("POST", f"/sandboxes/{target}/snapshots", {"name": "named"})[1]

    for method, action in (call.split(" ") for call in CONTROL_CALLS):
        real, made_up = (e2b.request(method, f"/sandboxes/{id}{action}", {"timeout": 5}, key=bob)
                         for id in (target, "ws-00000000"))
        assert real[0] == 404 and as_if_made_up(real, target) == list(made_up), action
    for template in (target, snapshot["snapshotID"], "named"):
        assert e2b.request("POST", "/sandboxes", {"templateID": template}, key=bob)[0] == 404
        assert e2b.request("DELETE", f"/templates/{template}", key=bob)[0] == 404
    assert [each["sandboxID"] for each in e2b.request("GET", "/v2/sandboxes", key=bob)[1]] == [
        own["sandboxID"]]
    assert e2b.request("GET", "/snapshots", key=bob) == (200, [])

    for method, path in (call.split(" ") for call in SANDBOX_CALLS):
        for token in (own["envdAccessToken"], own["trafficAccessToken"], bob):
            headers = {"X-Access-Token": token, "E2B-Traffic-Access-Token": token, "X-API-KEY": bob}
            real, made_up = (e2b.request(method, path, {}, headers | {"E2b-Sandbox-Id": id})
                             for id in (target, "ws-00000000"))
            assert real[0] == 502 and as_if_made_up(real, target) == list(made_up), path
        assert e2b.request(method, path, {}, {"E2b-Sandbox-Id": target, "X-API-KEY": bob})[0] == 401
    assert Member(e2b.team, bob).error("read_file", path="mine", workspace_id=target)[
        "type"] == "NotFoundError"
    assert e2b.inside(theirs, "/files?path=mine", method="GET") == (200, "ada's")


def test_each_token_opens_only_its_own_routes(e2b):
    sandbox = e2b.create()
    traffic, host = sandbox["trafficAccessToken"], sandbox["domain"].split(".")[0]
    for token in (traffic, host):
        headers = {"E2b-Sandbox-Id": sandbox["sandboxID"], "E2B-Traffic-Access-Token": token}
        assert e2b.request("POST", "/execute", {"code": "1"}, headers)[0] == 401
        assert e2b.request("GET", "/health", None, headers | {"X-Access-Token": token})[0] == 502
        assert e2b.request("GET", "/contexts", None, headers)[0] == (
            200 if token == traffic else 502)
    assert e2b.request("GET", "/sandboxes", key=sandbox["envdAccessToken"])[0] == 401
    member = Member(e2b.team, sandbox["envdAccessToken"])
    assert member.post(*member.modern("tools/list")).status == 401


def test_a_token_confines_its_connection_in_the_daemon(e2b):
    sandbox, other = e2b.create(), e2b.create()
    as_client(e2b.site, f"""
        peer = Peer()
        peer.ask("NarrowRequest", caller={{"home": os.environ["HOME"]}}, needs_key=True)
        peer.ask("SignInRequest", secret="{sandbox["envdAccessToken"]}", purpose="access",
                 workspace_id="{sandbox["sandboxID"]}")
        listed = str(peer.ask("DescribeRequest"))
        assert "{sandbox["sandboxID"]}" in listed and "{other["sandboxID"]}" not in listed
        assert "only runs commands there" in peer.ask("CreateWorkspaceRequest")["message"]""")


def test_roles_quotas_and_revocation(site):
    e2b = E2b(site, limits=("--workspaces", "1"))
    sandbox = e2b.create()
    status, error = e2b.request("POST", "/sandboxes", {"templateID": "base"})
    assert (status, error["code"]) == (429, 429) and "kill a sandbox" in error["message"]
    assert "needs the role developer" in e2b.output_of("true", e2b.add_key("vi", "viewer"))["error"]
    admin = e2b.add_key("root", "admin")
    assert e2b.request("GET", f"/sandboxes/{sandbox['sandboxID']}", key=admin)[0] == 200
    slow = e2b.add_key("slow", "developer", "--rate", "2")
    assert [e2b.request("GET", "/sandboxes", key=slow)[0] for _ in range(3)] == [200, 200, 429]

    assert e2b.inside(sandbox, "/health", method="GET")[0] == 204
    ok(site.ctl("key", "revoke", "ada"))
    assert e2b.request("GET", "/sandboxes")[0] == 401
    # The files go to the next key of that name, and the tokens do not.
    viewer = e2b.add_key("ada", "viewer")
    assert e2b.inside(sandbox, "/health", method="GET")[0] == 502
    info = e2b.request("GET", f"/sandboxes/{sandbox['sandboxID']}", key=viewer)[1]
    headers = sandbox["headers"] | {"X-Access-Token": info["envdAccessToken"]}
    assert e2b.request("POST", "/files?path=a", "no", headers)[0] == 403


def test_a_sandbox_is_a_workspace_like_any_other(site, e2b):
    site.write("of-the-project")
    id = e2b.output_of("echo hello >greeting")["id"]
    assert site.workspaces()[id]["owner"] == "ada"
    assert site.changes(id) == {"greeting": "added"}
    assert site.inside(id, "pwd; ls") == "/home/user\ngreeting\n"
    assert Member(e2b.team, e2b.key).sh("cat ~/greeting", workspace_id=id) == "hello\n"
    assert "echo hello >greeting" in ok(site.ctl("history", id))
    e2b.team.logged(route="e2b_commands", key="ada", workspace_id=id, status=200)
    metrics = fetch(e2b.team.base + "/metrics", headers={"Authorization": f"Bearer {e2b.key}"})
    assert 'route="e2b_commands"' in metrics.text


def test_a_sandbox_outlasts_the_server_and_the_daemon(site, e2b):
    sandbox = e2b.create(metadata={"a": "b"}, envVars={"A": "kept"})
    e2b.inside(sandbox, "/files?path=mine", "yes")
    site.kill_daemon()
    e2b.restart()
    # The new server has not been shown the key yet.
    assert e2b.inside(sandbox, "/files?path=mine", method="GET") == (200, "yes")
    assert "kept" in e2b.inside(sandbox, "/execute", {"code": "!echo $A"})[1]
    assert [each["metadata"] for each in e2b.request("GET", "/sandboxes")[1]] == [{"a": "b"}]


def test_the_ceiling_holds(site):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        policy = site.policy(commands={"deny": ["rm -rf *"]})
        e2b = E2b(site, "--host-port", str(port), "--policy", policy)
        connect = f"exec 3<>/dev/tcp/127.0.0.1/{port} && echo reached"
        assert e2b.output_of(connect)["stdout"] == "reached\n"
        for offline in ({"allowInternetAccess": False}, {"network": {"denyOut": ["0.0.0.0/0"]}}):
            assert "exit status 1" in e2b.output_of(connect, **offline)["error"]
    denied = e2b.output_of("curl -s http://unlisted.invalid", allowInternetAccess=True)
    assert "unlisted.invalid" in denied["error"] and "--allow-host" in denied["error"]
    assert "commands.deny" in e2b.output_of("rm -rf x")["error"]


def test_the_users_tools_and_settings_outlast_the_login_shell(site):
    site.write(site.home / ".local/bin/own-tool", "#!/bin/sh\necho own", 0o755)
    site.write(site.home / ".npmrc", "registry=http://registry.invalid/\n")
    site.env["PATH"] = f"{site.home}/.local/bin:{site.env['PATH']}"
    seen = E2b(site).output_of("own-tool; npm config get registry")
    assert seen["stdout"] == "own\nhttp://registry.invalid/\n"


def test_templates_are_the_images_that_the_operator_offers(site):
    site.host_sh(f"""
        mkdir -p {site.top}/image/bin && cd {site.top}/image
        for program in /bin/bash /bin/cat; do
          cp $program bin; cp --parents $(ldd $program | grep -o '/[^ ]*') .
        done
        echo offered >mark && tar cf ../image.tar .
        for name in offered withheld; do sandbox-ctl rootfs import $name ../image.tar; done""")
    e2b = E2b(site, "--e2b-template", "offered")
    made = e2b.output_of("cat /mark; echo $HOME; echo changed >/mark", template="offered")
    assert made["stdout"] == "offered\n/home/user\n"
    snapshot = e2b.request("POST", f"/sandboxes/{made['id']}/snapshots")[1]["snapshotID"]
    assert e2b.output_of("cat /mark", template=snapshot)["stdout"] == "changed\n"
    assert "the templates are base, offered" in e2b.output_of("true", template="withheld")["error"]
    assert e2b.request("DELETE", "/templates/offered")[0] == 403

    error = Member(Team(site), e2b.key).error("shell_execute", command="true",
                                              workspace_id=made["id"])
    assert "does not offer the image 'offered'" in error["message"]
    as_root = E2b(site, "--rootfs", "offered", "--as-root", key=e2b.key)
    assert as_root.output_of("echo $UID", user="root")["stdout"] == "0\n"


@pytest.mark.parametrize("flags, phrase", [
    (["--e2b"], "add --http PORT"),
    (["--http", "0", "--e2b-template", "a"], "add --e2b"),
    (["--http", "0", "--e2b", "--e2b-template", "a"], "there is no image 'a'")])
def test_wrong_options(site, flags, phrase):
    refused(site.host(site.programs / "sandbox-mcp", *flags), phrase)


def test_without_the_option_and_without_keys(site, team):
    response = fetch(team.base + "/v2/sandboxes", "POST", "{}")
    assert response.status == 404 and "add --e2b" in json.loads(response.text)["message"]
    e2b = E2b(site, "--no-auth")
    assert e2b.output_of("echo any key", key="e2b_00")["stdout"] == "any key\n"
    assert e2b.request("GET", "/sandboxes", None, {"Origin": "http://page.invalid"})[0] == 403


def test_a_watcher_can_be_polled_as_the_python_sdk_does(e2b):
    sandbox = e2b.create()

    def call(name, message):
        return e2b.inside(sandbox, f"/filesystem.Filesystem/{name}", message)

    watcher = call("CreateWatcher", {"path": "."})[1]
    call("MakeDir", {"path": "new"})
    assert wait_until(lambda: call("GetWatcherEvents", watcher)[1]["events"]) == [
        {"name": "new", "type": "EVENT_TYPE_CREATE"}]
    other = e2b.create()
    assert e2b.inside(other, "/filesystem.Filesystem/GetWatcherEvents", watcher)[0] == 404
    assert call("RemoveWatcher", watcher) == (200, {})
    wait_until(lambda: call("GetWatcherEvents", watcher)[0] == 404)


def begin_request(e2b, path, headers):
    connection = socket.create_connection(("127.0.0.1", urlsplit(e2b.team.base).port), PATIENCE)
    fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{fields}\r\n".encode())
    return connection


def test_a_body_past_its_limit_is_refused_before_it_is_sent(e2b):
    inside = e2b.create()["headers"]
    for path, headers, size in [("/sandboxes", {"X-API-KEY": e2b.key}, 11 << 20),
                                ("/execute", inside, 11 << 20),
                                ("/process.Process/SendInput", inside, 11 << 20),
                                ("/files?path=a", inside, 6 << 30)]:
        with begin_request(e2b, path, headers | {"Content-Length": size}) as connection:
            answer = connection.makefile("rb").read()
            assert answer.startswith(b"HTTP/1.1 413") and b"over the limit of" in answer
    with begin_request(e2b, "/process.Process/StreamInput",
                       inside | STREAM | {"Content-Length": 1 << 30}) as connection:
        connection.sendall(struct.pack(">BI", 0, 11 << 20))
        assert b"over the limit of 10M" in connection.makefile("rb").read()


def test_an_upload_that_is_cut_off_changes_nothing(e2b):
    sandbox = e2b.create()
    e2b.inside(sandbox, "/files?path=kept", "old")

    def names():
        listing = e2b.inside(sandbox, "/filesystem.Filesystem/ListDir", {"path": "."})[1]
        return [entry["name"] for entry in listing["entries"]]

    with begin_request(e2b, "/files?path=kept",
                       sandbox["headers"] | {"Content-Length": 100}) as connection:
        connection.sendall(b"half")
        wait_until(lambda: len(names()) == 2)
    wait_until(lambda: names() == ["kept"])
    assert e2b.inside(sandbox, "/files?path=kept", method="GET") == (200, "old")


def test_malformed_requests_name_their_fault(e2b):
    for body, phrase in [("[]", "JSON object"), ("{", "the request"), ({}, "templateID is missing"),
                         ({"templateID": 1}, "must be a string"),
                         ({"templateID": "base", "timeout": "5"}, "whole number"),
                         ({"templateID": "base", "metadata": {"a": 1}}, "object of strings"),
                         ({"templateID": "base", "network": 1}, "must be an object")]:
        status, error = e2b.request("POST", "/sandboxes", body)
        assert status == error["code"] == 400 and phrase in error["message"], error
    headers = e2b.create()["headers"]
    for body, phrase in [(frame({}), "cmd is missing"), (frame({})[:-1], "one message"),
                         (b"\1" + frame({})[1:], "uncompressed"),
                         (frame({"process": {"cmd": "a", "args": [1]}}), "list of strings")]:
        with begin_request(e2b, "/process.Process/Start", headers | STREAM | {
                "Content-Length": len(body), "Connection": "close"}) as connection:
            connection.sendall(body)
            assert phrase.encode() in connection.makefile("rb").read()
    for extra, phrase in [({"Content-Encoding": "gzip"}, "damaged"),
                          ({"Content-Encoding": "br"}, "only content encoding"),
                          ({"Content-Type": "multipart/form-data"}, "boundary"),
                          ({"Content-Type": "multipart/form-data; boundary=a"}, "cut short")]:
        status, error = e2b.request("POST", "/files?path=a", "plain text", headers | extra)
        assert status == 400 and phrase in error["message"], error
