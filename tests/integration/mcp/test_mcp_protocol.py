import json

import pytest

from support.mcp import MODERN, Server, modern_meta
from support.official_clients import CLIENTS, drive
from support.site import TOP, ok, refused, sleepers, unique_seconds, wait_until


@pytest.mark.parametrize("client", CLIENTS)
def test_official_clients(site, client):
    seen = drive(site, client, ("shell_execute", {"command": "echo $((6 * 7)) >answer"}),
                 ("shell_execute", {"command": "cat answer; exit 3"}), ("get_sandbox_status", {}))
    assert {"shell_execute", "get_sandbox_status"} <= {tool["name"] for tool in seen["tools"]}
    assert seen.get("version") == {"modern": MODERN, "legacy": "2025-11-25"}.get(client)
    assert [result["isError"] for result in seen["results"]] == [False, True, False]
    failed, status = (result["structuredContent"] for result in seen["results"][1:])
    assert (failed["stdout"], failed["return_code"]) == ("42\n", 3)
    assert status["active_workspaces"] == 1 and not (site.project / "answer").exists()


@pytest.mark.parametrize("asked, answered", [
    ("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ("1999-01-01", "2025-11-25")])
def test_initialize(site, asked, answered):
    assert Server(site, version=asked).greeting["protocolVersion"] == answered
    assert not site.socket.exists()


def test_the_modern_era_needs_no_handshake(site):
    server = Server(site, version=None)
    assert MODERN in server.request("server/discover", modern_meta())["result"]["supportedVersions"]
    listing = server.request("tools/list", modern_meta())["result"]
    assert listing["resultType"] == "complete" and {"ttlMs", "cacheScope"} <= set(listing)
    error = server.request("tools/list", modern_meta("2030-01-01"))["error"]
    assert (error["code"], error["data"]["requested"]) == (-32022, "2030-01-01")
    assert server.request("tools/list")["error"]["code"] == -32602
    assert server.request("ping", modern_meta())["error"]["code"] == -32601


def test_batches(site):
    server = Server(site, version="2025-03-26")
    call = {"name": "shell_execute", "arguments": {"command": "echo batched"}}
    server.send(json.dumps([{"jsonrpc": "2.0", "id": "a", "method": "ping"},
                            {"jsonrpc": "2.0", "method": "notifications/initialized"},
                            {"jsonrpc": "2.0", "id": "b", "method": "tools/call", "params": call}]))
    ping, result = server.receive()
    assert ping["id"] == "a" and result["result"]["structuredContent"]["stdout"] == "batched\n"


def test_malformed_messages_get_the_right_error(site):
    server = Server(site)
    for text, code in [
        ("{", -32700), ("[" * 100_000, -32700), ("7", -32600), ("[]", -32600),
        ('{"id": 1, "method": "ping"}', -32600), ("x" * (11 << 20), -32600),
        ('{"jsonrpc": "2.0", "id": {}, "method": "ping"}', -32600),
        ('{"jsonrpc": "2.0", "id": 1, "method": "nope"}', -32601),
        ('{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": 4}', -32602),
        ('{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "x"}}', -32602),
    ]:
        server.send(text)
        assert server.receive()["error"]["code"] == code, text[:80]
    assert server.sh("echo still here") == "still here\n"


def test_arguments_are_converted_or_refused(site):
    server = Server(site)
    lenient = server.ok("execute_shell", script="echo a >&2", merge_output="true", timeout="5",
                        stdin=None)
    assert lenient["stdout"] == "a\n"
    for arguments, phrase in [({}, "'command' is missing"), ({"comand": "x"}, "did you mean"),
                              ({"command": "true", "timeout": "soon"}, "expected a number"),
                              ({"command": "a\0b"}, "NUL")]:
        error = server.error("shell_execute", **arguments)
        assert error["type"] == "InvalidArgumentError" and phrase in str(error)


def test_a_child_cannot_read_or_forge_the_protocol(site):
    server = Server(site)
    forged = '{"jsonrpc":"2.0","id":1,"result":{}}'
    assert server.sh(f"cat; echo '{forged}'; echo after") == f"{forged}\nafter\n"
    assert server.request("ping")["result"] == {}


def test_it_answers_while_busy_and_cancellation_kills_the_work(site):
    server = Server(site)
    seconds = unique_seconds()
    busy = server.begin_call("shell_execute", command=f"sleep {seconds}")
    wait_until(lambda: sleepers(seconds))
    assert server.request("ping")["result"] == {}
    assert server.sh("echo beside") == "beside\n" and sleepers(seconds)
    server.send({"method": "notifications/cancelled", "params": {"requestId": busy}})
    wait_until(lambda: not sleepers(seconds), 30)
    assert server.sh("echo next") == "next\n"
    assert busy not in [message.get("id") for message in server.set_aside]


def test_concurrent_calls_keep_their_own_results(site):
    server = Server(site)
    calls = [server.begin_call("shell_execute", command=f"echo {n}") for n in range(40)]
    assert [server.outcome(call)["stdout"] for call in calls] == [f"{n}\n" for n in range(40)]


def test_long_calls_send_progress(site):
    server = Server(site)
    server.begin("tools/call", {"name": "shell_execute", "arguments": {"command": "sleep 30"},
                                "_meta": {"progressToken": "token"}})
    notice = server.receive()
    assert (notice["method"], notice["params"]["progressToken"]) == (
        "notifications/progress", "token")


@pytest.mark.parametrize("how", ["stdin closes", "killed"])
def test_calls_end_with_the_server(site, how):
    """Guard 15."""
    server = Server(site)
    seconds = unique_seconds()
    server.begin_call("shell_execute", command=f"sleep {seconds}")
    wait_until(lambda: sleepers(seconds))
    if how == "killed":
        server.process.kill()
    else:
        assert server.close() == 0
    wait_until(lambda: not sleepers(seconds), 30)


def test_files_outlast_the_server_and_the_daemon(site):
    first = Server(site)
    first.sh("echo kept >file")
    assert Server(site).sh("ls") == ""
    site.kill_daemon()
    assert first.sh("cat file") == "kept\n"
    first.close()
    assert Server(site).sh("cat file") == "kept\n"


@pytest.mark.both_accounts
def test_the_server_confines_itself(site):
    """Guard 6. The unit tests check what its filter denies."""
    status = open(f"/proc/{Server(site).process.pid}/status").read()
    for line in "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2":
        assert line in status


def test_the_operators_limits_are_a_ceiling(site):
    server = Server(site, "--timeout", "1", "--memory", "64M", "--ro", site.programs)
    late = server.call("shell_execute", command="sleep 30", timeout=600)
    assert (late["error"]["type"], late["return_code"]) == ("CommandTimeoutError", 124)
    hog = server.error("shell_execute", command=f"{site.programs}/hog private 200 20")
    assert hog["type"] == "ResourceLimitError" and "--memory" in hog["hint"]
    assert server.sh("echo fine") == "fine\n"


def test_large_output_is_cut_in_the_middle(site):
    data = Server(site).ok("shell_execute", command="seq 1000000; printf '\\377'")
    assert data["stdout"].startswith("1\n2\n") and data["stdout"].endswith("1000000\n\ufffd")
    assert len(json.dumps(data)) < 32_000 and data["stdout_omitted_bytes"] > 6_000_000


def test_bad_options_are_refused_at_start(site):
    program = site.programs / "sandbox-mcp"
    refused(site.host(program, "--root", "/no/such/root"), "--root")
    refused(site.host(program, "--toolsets", "nope"), "no toolset 'nope'")


def test_the_reference_page_is_current(site):
    script = site.write("reference.py", (TOP / "tools/tool_reference.py").read_text())
    page = ok(site.host("python3", script, site.programs / "sandbox-mcp"))
    assert page == (TOP / "docs/tools.md").read_text()
