"""The transport, and running a server."""

import json
import signal
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.mcp import Server
from support.official_clients import CLIENTS, OfficialClient
from support.site import PATIENCE, TOP, ok, refused, sleepers, unique_seconds, wait_until
from support.team import Member, Team, fetch

PROGRAMS = TOP / "tests/clients/node_modules/.bin"
PING = {"id": 1, "method": "ping"}
ERAS = {
    "2025-11-25": ["server-initialize", "server-session-lifecycle", "ping", "tools-list",
                   "resources-list", "server-sse-multiple-streams", "dns-rebinding-protection"],
    "2026-07-28": ["tools-list", "resources-list", "server-sse-multiple-streams",
                   "dns-rebinding-protection", "http-header-validation",
                   "sep-2164-resource-not-found", "caching", "server-stateless"]}
# Each calls a diagnostic tool of the suite's own, which a real server does not list.
EXCUSED = {"server-stateless": {
    "sep-2575-server-rejects-undeclared-capability": "no tool of ours requires a capability",
    "sep-2575-missing-capability-http-400": "no tool of ours requires a capability",
    "sep-2575-http-server-no-independent-requests-on-stream": "it needs the suite's streaming tool",
    "sep-2575-server-no-log-without-loglevel": "it needs the suite's logging tool; we send no log"}}


def shell_call(command):
    return {"name": "shell_execute", "arguments": {"command": command}}


@pytest.mark.parametrize("client", CLIENTS)
def test_official_clients(site, team, client):
    key = team.member("ada", "admin").key
    yes = {"action": "accept", "content": {"confirm": True}}
    over_http = OfficialClient(site, client, server={"url": team.url, "key": key}, answer=yes)
    assert over_http.seen["tools"] == Server(site).request("tools/list")["result"]["tools"]
    assert over_http.sh("sleep 2.2; echo made | tee file") == "made\n"
    assert "running for 2 s" in over_http.seen["progress"]
    assert over_http.ok("apply_changes")["applied"] == ["file"]
    assert len(over_http.seen["questions"]) == 1
    over_http.close()


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector(site, team, new_node, era):
    def inspect(*arguments):
        return subprocess.run(
            [new_node, PROGRAMS / "mcp-inspector", "--cli", team.url, "--protocol-era", era,
             "--header", f"Authorization: Bearer {key}", "--method", *arguments],
            env={"HOME": str(site.top / "inspector")}, capture_output=True, text=True,
            timeout=PATIENCE)
    key = team.member("dev").key
    listing = inspect("tools/list", "--strict")
    assert len(json.loads(ok(listing))["tools"]) == 40 and listing.stderr == ""
    called = inspect("tools/call", "--tool-name", "shell_execute", "--tool-arg", "command=echo hi")
    assert json.loads(ok(called))["structuredContent"]["stdout"] == "hi\n"


@pytest.mark.parametrize("era, scenario", [(era, name) for era in ERAS for name in ERAS[era]])
def test_conformance(site, new_node, tmp_path, era, scenario):
    subprocess.run([new_node, PROGRAMS / "conformance", "server", "--url",
                    Team(site, "--no-auth").url, "--scenario", scenario, "--spec-version", era,
                    "--output-dir", tmp_path], capture_output=True, timeout=PATIENCE)
    checks = json.loads(next(tmp_path.rglob("checks.json")).read_text())
    assert any(check["status"] == "SUCCESS" for check in checks)
    faults = {check["id"]: check.get("errorMessage") for check in checks
              if check["status"] in ("FAILURE", "WARNING")}
    assert faults.keys() == EXCUSED.get(scenario, {}).keys(), faults


def test_bad_requests_get_the_right_status(site, team):
    """Guard 31."""
    assert "sandbox-ctl key add" in team.logged(event="no_keys")["message"]
    member = team.member("dev")
    listing, mirrored = member.modern("tools/list")
    for message, headers, status in [
        (PING, {}, 200), ({"method": "notifications/initialized"}, {}, 202),
        (PING, {"Authorization": ""}, 401), (PING, {"Authorization": "Bearer sbx_00"}, 401),
        (PING, {"Authorization": f"Basic {member.key}"}, 401),
        (PING, {"Origin": "http://evil.invalid"}, 403), (PING, {"Origin": "null"}, 403),
        (PING, {"Origin": team.log[0]["web_url"]}, 403), (PING, {"Origin": team.base}, 200),
        (PING, {"Host": "evil.invalid"}, 403), (PING, {"Content-Type": "text/plain"}, 415),
        (PING, {"Mcp-Session-Id": "none"}, 404), (PING, {"MCP-Protocol-Version": "1"}, 400),
        (b"{", {}, 400), (PING | {"params": {"x": [{}] * 30_000}}, {}, 400),
        (b" " * (11 << 20), {}, 413), (PING, {"X": "x" * 40_000}, 400),
        (listing, mirrored | {"Mcp-Method": "ping"}, 400), (listing, {}, 400),
        (*member.modern("nope"), 404), (listing, mirrored, 200),
    ]:
        response = member.post(message, headers)
        assert response.status == status, (str(message)[:50], list(headers), response.text)
        assert status < 400 or json.loads(response.text)["error"]["message"]
        assert team.logged(request_id=response.headers["X-Request-Id"])["status"] == status
    assert "Bearer" in Member(team).post(PING).headers["WWW-Authenticate"]
    assert fetch(team.url, headers=member.headers).status == 405 and fetch(team.base).status == 404
    chunks = fetch(team.url, "POST", iter([b" " * (1 << 20)] * 11), member.headers)
    assert chunks.status == 413 and member.key not in json.dumps(team.log)


def test_slow_clients_time_out_and_delay_nobody(team):
    member = team.member("dev")
    slow = [team.connect() for _ in range(50)]
    for connection in slow[1:]:
        connection.sendall(b"POST /mcp HTTP/1.1\r\nHost: loc")
    assert member.sh("echo served") == "served\n"
    assert slow[0].recv(100) == b""
    assert all(b" 408 " in connection.recv(100) for connection in slow[1:])


def test_strangers_cannot_take_every_place(site):
    """Guard 32."""
    team = Team(site, wrapper=["prlimit", "--nofile=600"])
    member = team.member("dev")
    strangers = [team.connect() for _ in range(300)]
    assert member.sh("echo served") == "served\n"
    strangers[-1].sendall(b"GET /mcp HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert b" 401 " in strangers[-1].recv(100) and strangers[0].recv(100) == b""


def test_a_full_server_still_answers(site):
    team = Team(site, wrapper=["prlimit", "--nofile=480"])
    member = team.member("dev")
    held = [team.connect() for _ in range(70)]
    for connection in held:
        connection.sendall(f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
                           f"Content-Type: application/json\r\nExpect: 100-continue\r\n"
                           f"Authorization: Bearer {member.key}\r\n\r\n".encode())
        assert b" 100 " in connection.recv(100)
    assert (member.post(PING).status, fetch(team.base + "/healthz").status) == (503, 200)


def test_closing_the_stream_cancels_only_in_the_modern_era(team):
    member = team.member("dev")
    modern, older = unique_seconds(), unique_seconds()
    session = member.open_session()
    calls = [member.begin(*member.modern("tools/call", shell_call(f"sleep {modern}"))),
             member.begin({"id": 7, "method": "tools/call", "params": shell_call(f"sleep {older}")},
                          session)]
    wait_until(lambda: sleepers(modern) and sleepers(older))
    for call in reversed(calls):
        call.close()
    wait_until(lambda: not sleepers(modern))
    assert sleepers(older)
    cancel = {"method": "notifications/cancelled", "params": {"requestId": 7}}
    assert team.member("other").post(cancel, session).status == 404 and sleepers(older)
    assert member.post(cancel, session).status == 202
    wait_until(lambda: not sleepers(older))
    assert fetch(team.url, "DELETE", headers=member.headers | session).status == 200
    assert member.post(PING, session).status == 404


def test_a_question_to_a_client_that_left_holds_nothing(site, team):
    member = team.member("ada", "admin")
    member.sh("touch file")
    call = member.begin({"id": 1, "method": "tools/call", "params": {"name": "apply_changes"}},
                        member.open_session(elicitation={}))
    assert any(b"elicitation/create" in line for line in call.makefile("rb"))
    call.close()
    assert team.logged(tool="apply_changes")["error"] == "SecurityViolationError"
    assert not (site.project / "file").exists()


def test_many_clients_each_get_their_own_results(team):
    members = [team.member(f"key{number}") for number in range(3)]
    with ThreadPoolExecutor(20) as pool:
        echoes = list(pool.map(lambda n: members[n % 3].sh(f"echo {n}"), range(300)))
    assert echoes == [f"{n}\n" for n in range(300)]


@pytest.mark.parametrize("flags, phrase", [
    ("--http 0.0.0.0:0", "--tls-cert"), ("--http 0.0.0.0:0 --no-auth", "loopback only"),
    ("--http 0 --no-auth --public-url https://a.invalid", "loopback only"),
    ("--http 0.0.0.0:0 --behind-tls-proxy", "--public-url"), ("--no-auth", "--http"),
    ("--http 0 --tls-cert /dev/null", "--tls-key"), ("--http a.invalid:1", "not an IP address"),
    ("--http 0 --tls-cert /dev/null --tls-key /dev/null", "PEM"), ("--http 70000", "port"),
    ("--http 0 --publish 80", "no key"), ("--http 0 --toolsets x", "no toolset"),
    ("--http 0 --web-url https://a.invalid", "--web-port"),
    ("--http 0 --web-port 0 --public-url https://a.invalid --web-url https://a.invalid:443",
     "another origin")])
def test_an_unsafe_start_is_refused(site, flags, phrase):
    refused(site.host(site.programs / "sandbox-mcp", *flags.split()), phrase)


def test_tls(site):
    site.host_sh("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x "
                 "-addext subjectAltName=IP:127.0.0.1,DNS:team.invalid -keyout key -out cert",
                 cwd=site.home)
    team = Team(site, "--tls-cert", site.home / "cert", "--tls-key", site.home / "key")
    member = team.member("dev")
    trusting = ssl.create_default_context(cafile=site.home / "cert")
    message, headers = member.modern("tools/call", shell_call("seq 3 #" + "x" * 100_000))
    response = member.post(message, headers | {"Host": "team.invalid"}, context=trusting)
    assert json.loads(response.text)["result"]["structuredContent"]["stdout"] == "1\n2\n3\n"
    assert member.post(PING, {"Host": "other.invalid"}, context=trusting).status == 403
    with pytest.raises(ConnectionError):
        member.post(PING)


def test_behind_a_proxy(site):
    team = Team(site, "--behind-tls-proxy", "--public-url", "https://team.invalid")
    headers = {"Host": "team.invalid", "Origin": "https://team.invalid"}
    assert team.member("dev").post(PING, headers).status == 200
    assert team.log[0]["web_url"].startswith("http://127.0.0.1:")


def test_health_tries_a_sandbox(site):
    shown = site.mkdir(site.top / "shown")
    team = Team(site, "--ro", shown)
    assert json.loads(fetch(team.base + "/healthz").text) == {"status": "ok"}
    assert site.status()["metrics"]["verdict_exited"] == 1
    site.kill_daemon()
    shown.rmdir()
    wait_until(lambda: fetch(team.base + "/healthz").status == 503)
    assert "shown" in team.logged(status=503)["error"]
    site.mkdir(shown)
    wait_until(lambda: fetch(team.base + "/healthz").status == 200)


def test_metrics_agree_with_the_status(team):
    member = team.member("dev")
    member.sh("head -c 5M /dev/zero >/tmp/file")
    member.error("shell_execute", command="sleep 9", timeout=0.1)
    assert fetch(team.base + "/metrics").status == 401
    team.logged(status=401)
    page = fetch(team.base + "/metrics", headers=member.headers).text
    figures = {(sample.name.removeprefix("sandboxd_"), *sample.labels.values()): sample.value
               for family in text_string_to_metric_families(page) for sample in family.samples}
    status = member.ok("get_sandbox_status")["metrics"]
    shell = status["tools"]["shell_execute"]
    assert figures["tool_duration_seconds_count", "shell_execute"] == shell["count"] == 2
    assert figures["tool_duration_seconds_bucket", "shell_execute", "45"] == shell["within"][-1]
    assert figures["tool_duration_seconds_bucket", "shell_execute", "0.1"] < 2
    assert figures["tool_errors_total", "shell_execute", "CommandTimeoutError"] == 1
    assert figures["verdicts_total", "timeout"] == status["verdict_timeout"] == 1
    assert figures["http_requests_total", "metrics", "401"] == 1
    assert status["http"]["mcp"]["statuses"] == {"200": 2}
    assert min(figures["memory_bytes",], status["memory_bytes"]) >= 5 << 20


def test_a_question_to_the_person_is_not_counted_as_an_error(team):
    admin = team.member("boss", "admin")
    admin.sh("touch new")
    message, headers = admin.modern("tools/call", {"name": "apply_changes", "arguments": {}})
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = {"elicitation": {}}
    assert "input_required" in admin.post(message, headers).text
    assert "Violation" not in fetch(team.base + "/metrics", headers=admin.headers).text


def test_sigterm_lets_a_short_call_finish_and_ends_a_long_one(team):
    member = team.member("dev")
    long = unique_seconds()
    short = "2" + long[3:]
    calls = [member.begin(*member.modern("tools/call", shell_call(f"sleep {seconds}; echo slept")))
             for seconds in (short, long)]
    wait_until(lambda: sleepers(short) and sleepers(long))
    team.process.send_signal(signal.SIGTERM)
    assert b"slept" in calls[0].makefile("rb").read()
    assert b"the server is stopping" in calls[1].makefile("rb").read()
    assert team.process.wait(PATIENCE) == 0 and team.logged(event="stopped")["requests_cut_short"]
    wait_until(lambda: not sleepers(long))
