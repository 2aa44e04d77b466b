"""What each key may do, and what it may not learn of another's."""

import hashlib
import json
import re

import pytest

from support.mcp import Server
from support.raw_scripts import as_client
from support.site import ok, refused, sleepers, unique_seconds, wait_until
from support.team import Member, Team, fetch

# The least role of each tool, and arguments that get past its checks. A name in capitals stands
# for a handle.
HERE = {"workspace_id": "WORKSPACE"}
CODE = HERE | {"code": "1"}
TOOLS = {
    "get_sandbox_status": ("viewer", {}),
    "get_execution_history": ("viewer", HERE),
    "get_changes": ("viewer", HERE),
    "read_file": ("viewer", HERE | {"path": "made.csv"}),
    "search_files": ("viewer", HERE),
    "analyze_codebase": ("viewer", HERE),
    "get_execution_info": ("viewer", HERE),
    "list_artifacts": ("viewer", HERE),
    "read_artifact": ("viewer", HERE | {"artifact_id": "ARTIFACT"}),
    "get_artifact_report": ("viewer", HERE),
    "categorize_artifacts": ("viewer", HERE),
    "list_manim_animations": ("viewer", HERE),
    "get_manim_examples": ("viewer", {}),
    "shell_execute": ("developer", HERE | {"command": "true"}),
    "manage_job": ("developer", {"action": "output", "job_id": "JOB"}),
    "execute": ("developer", CODE),
    "execute_with_artifacts": ("developer", CODE),
    "debug_execute": ("developer", CODE),
    "create_sandbox_workspace": ("developer", {"from_workspace": "WORKSPACE"}),
    "manage_snapshot": ("developer", HERE | {"action": "list"}),
    "write_file": ("developer", HERE | {"path": "f", "content": "a"}),
    "edit_files": ("developer", HERE | {"edits": [{"path": "f", "old_text": "a",
                                                   "new_text": "b"}]}),
    "clear_cache": ("developer", HERE),
    "manage_session": ("developer", HERE | {"action": "list"}),
    "start_repl": ("developer", HERE),
    "start_enhanced_repl": ("developer", HERE),
    "install_package": ("developer", HERE | {"package_name": "six"}),
    "create_manim_animation": ("developer", CODE),
    "cleanup_manim_animation": ("developer", HERE | {"animation_id": "ARTIFACT"}),
    "start_web_app": ("developer", HERE | {"command": "python3 -m http.server",
                                           "port": 8000}),
    "export_web_app": ("developer", HERE | {"code": "import flask"}),
    "create_task_plan": ("developer", HERE | {"tasks": [{"command": "true"}]}),
    "update_task_plan": ("developer", {"plan_id": "PLAN"}),
    "execute_task_plan": ("developer", {"plan_id": "PLAN"}),
    "apply_changes": ("admin", HERE),
    "manage_changes": ("developer", HERE | {"action": "revert", "paths": ["."]}),
    "cleanup_temp_artifacts": ("developer", HERE),
    "cleanup_artifacts_by_type": ("developer", HERE | {"type": "plots"}),
    "cleanup_artifacts": ("developer", HERE),
    "cleanup_workspace": ("developer", HERE),
}
# These may fail for want of a package, a network or an animation.
NEED_MORE = {"install_package", "create_manim_animation", "cleanup_manim_animation",
             "export_web_app"}
ROLES = ["viewer", "developer", "admin"]
ABSENT = {"WORKSPACE": "ws-00000000", "ARTIFACT": "art-00000000", "JOB": "job-00000000",
          "PLAN": "plan-00000000"}


def make_handles(member):
    here = {"workspace_id": member.ok("create_sandbox_workspace")["workspace_id"]}
    made = member.cell("open('made.csv', 'w').write('private')", **here)["artifacts"][0]
    return {"WORKSPACE": here["workspace_id"], "ARTIFACT": made["artifact_id"],
            "JOB": member.ok("shell_execute", command="cat", background=True, **here)["job_id"],
            "PLAN": member.ok("create_task_plan", tasks=[{"command": "true"}], **here)["plan_id"]}


def call_with(member, tool, handles):
    arguments = TOOLS[tool][1]
    return member.call(tool, **{name: handles.get(str(value), value)
                                for name, value in arguments.items()})


def read_artifact_resource(member, handles):
    return member.request("resources/read",
                          {"uri": "artifact://{WORKSPACE}/{ARTIFACT}".format(**handles)})


def with_role(team, name, role):
    ok(team.site.ctl("key", "revoke", name))
    return team.member(name, role)


@pytest.fixture
def team(site):
    return Team(site, "--allow-apply")


@pytest.mark.parametrize("role", ROLES)
def test_every_tool_and_resource_with_every_role(team, role):
    """Guard 30."""
    handles = make_handles(team.member("me"))
    me = with_role(team, "me", role)
    assert {tool["name"] for tool in me.request("tools/list")["result"]["tools"]} == set(TOOLS)
    assert read_artifact_resource(me, handles)["result"]["contents"][0]["text"] == "private"
    assert me.request("resources/list")["result"]["resources"] == []
    for tool, (least, _) in TOOLS.items():
        result = call_with(me, tool, handles)
        if ROLES.index(role) < ROLES.index(least):
            assert result["error"]["type"] == "SecurityViolationError"
            assert result["error"]["message"] == (
                f"{tool} needs the role {least}, and the key 'me' has the role {role}")
        else:
            assert result["success"] or tool in NEED_MORE and "role" not in str(result), result
    assert (team.site.project / "made.csv").exists() == (role == "admin")


@pytest.mark.both_accounts
@pytest.mark.parametrize("role", ["viewer", "developer"])
def test_anothers_handles_look_like_ones_that_do_not_exist(team, role):
    """Guard 30."""
    def as_if_absent(result):
        text = json.dumps(result)
        for kind, handle in handles.items():
            text = text.replace(handle, ABSENT[kind])
        return json.loads(text)
    owner = team.member("owner")
    handles = make_handles(owner)
    other = team.member("other", role)
    status = other.ok("get_sandbox_status")
    assert (status["workspaces"], status["active_plans"]) == ([], 0)
    for tool in (tool for tool, (_, arguments) in TOOLS.items() if arguments):
        result = call_with(other, tool, handles)
        assert as_if_absent(result) == call_with(other, tool, ABSENT), tool
        assert not result["success"] or result["total_actions"] == 0, tool
    assert as_if_absent(read_artifact_resource(other, handles)) == read_artifact_resource(other,
                                                                                          ABSENT)
    assert other.ok("get_execution_history")["total_actions"] == 0
    assert role == "viewer" or other.ok("manage_job", action="list")["jobs"] == []
    assert call_with(owner, "manage_job", handles)["status"] == "running"


def test_the_daemon_checks_the_role_itself(site):
    """Guard 30. The server refuses these first, so only a bare client can ask for them."""
    viewer, developer = (ok(site.ctl("key", "add", role, "--role", role)).strip()
                         for role in ("viewer", "developer"))
    as_client(site, f"""
        refusal = narrowed("{viewer}").ask("CreateWorkspaceRequest")
        assert "needs the role developer" in refusal["message"], refusal
        peer = narrowed("{developer}")
        refusal = peer.ask("ApplyRequest", workspace_id=peer.ask("DefaultWorkspaceRequest")["id"])
        assert "needs the role admin" in refusal["message"], refusal
    """)


def test_an_admin_and_the_operator_see_all_and_a_local_agent_does_not(site, team):
    handles = make_handles(team.member("owner"))
    assert site.workspaces()[handles["WORKSPACE"]]["owner"] == "owner"
    assert call_with(Server(site), "read_file", handles)["error"]["type"] == "NotFoundError"
    refused(site.run("--continue", "true"), "no workspace")
    admin = team.member("boss", "admin")
    for tool in ("read_file", "manage_job", "execute_task_plan", "apply_changes"):
        assert call_with(admin, tool, handles)["success"]
    latest = call_with(admin, "get_execution_history", handles)["recent_actions"][0]
    assert (latest["type"], latest["owner"], latest["actor"]) == ("apply", "owner", "boss")
    assert "that key's" in str(admin.error("create_sandbox_workspace", workspace_id="owner.x"))
    seconds = unique_seconds()
    admin.ok("shell_execute", command=f"sleep {seconds}", background=True,
             workspace_id=handles["WORKSPACE"])
    wait_until(lambda: sleepers(seconds))
    ok(site.ctl("key", "revoke", "boss"))
    assert not sleepers(seconds)


def test_each_key_has_its_own_names_and_default_workspace(site, team):
    one, two = team.member("one"), team.member("two")
    for name, member in (("one", one), ("two", two)):
        made = member.ok("create_sandbox_workspace", workspace_id="try")["workspace_id"]
        assert made == f"{name}.try"
        member.sh(f"echo {name} >who")
        member.sh(f"echo {name} >who", workspace_id="try")
    assert one.sh("cat who", workspace_id="one.try") == "one\n"
    assert one.error("read_file", path="who", workspace_id="two.try")["type"] == "NotFoundError"
    team.process.kill()
    ok(site.ctl("stop"))
    assert Member(Team(site), one.key).sh("cat who") == "one\n"


@pytest.mark.both_accounts
def test_keys_are_stored_hashed_and_revoked_at_once(site, team):
    member = team.member("dev", "developer", "--memory", "3G")
    file = site.state / "keys.json"
    assert member.key[4:] not in file.read_text() and file.stat().st_mode & 0o77 == 0
    listed, = json.loads(ok(site.ctl("key", "list", "--json")))["keys"]
    assert (listed["role"], listed["limits"]["memory_bytes"]) == ("developer", 3 << 30)
    seconds = unique_seconds()
    call = member.begin(*member.modern("tools/call", {
        "name": "shell_execute", "arguments": {"command": f"sleep {seconds}"}}))
    wait_until(lambda: sleepers(seconds))
    ok(site.ctl("key", "revoke", "dev"))
    assert not sleepers(seconds) and b"was revoked" in call.recv(1 << 16)
    team.member("dev")
    assert member.post({"id": 1, "method": "ping"}).status == 401
    for arguments, phrase in [("add dev --role admin", "already"), ("add x", "--role"),
                              ("add local --role admin", "local"), ("revoke x", "no key"),
                              ("add a.b --role admin", "dot"),
                              ("add x --role admin --rate 0", "above 0")]:
        refused(site.ctl("key", *arguments.split()), phrase)


def test_a_key_file_of_format_1_opens_and_a_damaged_one_is_kept(site):
    secret_hash = hashlib.blake2b(b"sbx_1", digest_size=32).hexdigest()
    ok(site.ctl("list"))
    ok(site.ctl("stop"))
    file = site.write(site.state / "keys.json", json.dumps({"keys": [{"hash": secret_hash, "info": {
        "name": "old", "role": 1, "limits": {"workspaces": 2}, "created": 1}}]}))
    member = Member(Team(site), "sbx_1")
    assert member.ok("get_sandbox_status")["key"] == {
        "name": "old", "role": "developer", "created": "1970-01-01T00:00:00Z", "limits": {
            "requests_per_minute": 6000, "workspaces": 2, "memory_bytes": 8 << 30,
            "disk_bytes": 20 << 30}}
    ok(site.ctl("stop"))
    file.write_text("{")
    assert member.post({"id": 1, "method": "ping"}).status == 503
    refused(site.ctl("key", "add", "new", "--role", "admin"), "keys.json")
    assert file.read_text() == "{"


def test_the_rate_limit_is_each_keys_own(team):
    slow, other = team.member("slow", "viewer", "--rate", "2"), team.member("other")
    ping = {"id": 1, "method": "ping"}
    responses = [member.post(ping) for member in (slow, slow, slow, other)]
    assert [response.status for response in responses] == [200, 200, 429, 200]
    assert 1 <= int(responses[2].headers["Retry-After"]) <= 30
    cancel = {"method": "notifications/cancelled", "params": {"requestId": 1}}
    assert slow.post(cancel).status == 202
    assert fetch(team.base + "/metrics", body="{}", headers=slow.headers).status == 429


def test_a_key_that_could_not_be_printed_is_not_passed_over_in_silence(site):
    with open("/dev/full", "w") as full:
        finished = site.ctl("key", "add", "ada", "--role", "viewer", stdout=full)
    assert finished.returncode == 125 and "output was lost" in finished.stderr


def test_a_console_does_not_wander_into_a_keys_workspace(site, team):
    theirs = team.member("ada").ok("shell_execute", command="true")["workspace_id"]
    note = site.ctl("repl", input="").stderr
    assert "in workspace ws-" in note and theirs not in note


def test_each_message_of_a_batch_counts(team):
    member = team.member("dev", "developer", "--rate", "5")
    session = member.open_session("2025-03-26")
    batch = [{"jsonrpc": "2.0", "id": number, "method": "ping"} for number in range(9)]
    assert len(json.loads(member.post(json.dumps(batch).encode(), session).text)) == 9
    team.logged(messages=9)
    assert member.post(batch[0], session).status == 429


def test_limits_on_workspaces_and_memory(team):
    member = team.member("dev", "developer", "--workspaces", "2", "--memory", "64M")
    for name in "ab":
        member.ok("create_sandbox_workspace", workspace_id=name)
        member.sh("true", workspace_id=name)
    assert "2 workspaces" in member.error("create_sandbox_workspace")["message"]
    assert member.ok("get_sandbox_status")["active_workspaces"] == 1
    hog = member.call("shell_execute", workspace_id="a",
                      command="python3 -c 'import time; x = b\"x\" * 2**27; time.sleep(9)'")
    assert hog["verdict"] == "out_of_memory" and re.search("limit 64M.*key", hog["reason"])
    member.ok("shell_execute", command="cat", background=True, workspace_id="a")
    assert "64M of memory" in str(member.error("shell_execute", command=":", workspace_id="b"))
    assert team.member("other").sh("echo free") == "free\n"


def test_the_disk_limit_is_on_the_sum(site):
    site.configure(workspace_idle_timeout="4s")
    member = Team(site).member("dev", "developer", "--disk", "20M")
    for name in "ab":
        member.ok("create_sandbox_workspace", workspace_id=name)
    member.sh("head -c 12M /dev/urandom >file", workspace_id="a")
    second = member.call("shell_execute", workspace_id="b",
                         command="head -c 12M /dev/urandom >file; sleep 40")
    assert "its limit is 20M" in second["reason"]
    assert member.error("create_sandbox_workspace")["type"] == "ResourceLimitError"
    assert not member.call("shell_execute", command="cp file copy", workspace_id="b")["success"]
    member.sh("rm file", workspace_id="a")
    member.sh("rm -f copy; head -c 3M file >part", workspace_id="b")


ECHO = """
import http.server as h, os
class Echo(h.BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{self.requestline} {self.headers}".encode() + body)
    do_POST = do_GET
h.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Echo).serve_forever()
"""


def start_echo(member):
    member.ok("write_file", path="echo.py", content=ECHO)
    return member.ok("start_web_app", command="python3 echo.py", port=8000)["url"]


def test_a_web_app_opens_only_with_its_token_which_it_never_sees(site, team):
    """Guard 31."""
    member = team.member("dev")
    url = start_echo(member)
    origin, token = re.fullmatch(r"(.*)/\?sandbox_token=(\w+)", url).groups()
    assert origin == team.log[0]["web_url"] != team.base
    listening = ok(site.host("ss", "-Hltnp"))
    assert f"pid={team.process.pid}," in listening and f"pid={site.daemon_pid()}," not in listening
    for stranger in (origin, url[:-1], origin + "/mcp"):
        assert fetch(stranger, headers=member.headers).status == 401

    posted = fetch(url + "&a=1", "POST", iter([b"one", b"two"]), member.headers).text
    assert posted.startswith("POST /?a=1 ") and posted.endswith("onetwo")
    opened = fetch(url.replace("/?", "//evil.invalid?"), headers={"Accept": "text/html"})
    assert (opened.status, opened.headers["Location"]) == (303, "/evil.invalid")
    assert "HttpOnly" in opened.headers["Set-Cookie"]
    cookie = {"Cookie": f"own=1; sandbox_token={token}"}
    page = fetch(origin + "/page", headers=cookie).text
    assert "own=1" in page and token not in page + posted and member.key not in posted
    assert fetch(origin, headers=cookie | {"Service-Worker": "script"}).status == 403

    ok(site.ctl("key", "revoke", "dev"))
    assert fetch(url).status == 410 and token not in json.dumps(team.log)


def test_apps_can_each_have_an_origin(site):
    team = Team(site, "--web-port", "0", "--web-url", "https://*.apps.invalid")
    one, two = (start_echo(team.member(name)) for name in ("one", "two"))
    hosts = [re.match(r"https://(app-\w+\.apps\.invalid)/", url)[1] for url in (one, two)]
    here = f"http://127.0.0.1:{team.log[0]['web_port']}/?{one.split('?')[1]}"
    assert [fetch(here, headers={"Host": host}).status for host in hosts] == [200, 401]


SLOW_TO_SAVE = """
import time
class Slow:
    def __reduce__(self):
        time.sleep(60)
slow = Slow()
"""


def test_a_revocation_does_not_wait_for_slow_autosaves(site, team):
    member, seconds = team.member("dev"), unique_seconds()
    for name in "ab":
        member.ok("create_sandbox_workspace", workspace_id=name, live=True)
        member.cell(SLOW_TO_SAVE, workspace_id=name)
        member.ok("shell_execute", command=f"sleep {seconds}", background=True, workspace_id=name)
    wait_until(lambda: len(sleepers(seconds)) == 2)
    # One autosave alone is given 20 s when nothing is urgent.
    ok(site.ctl("key", "revoke", "dev", timeout=10))
    assert not sleepers(seconds)
    assert not any(workspace["running"] for workspace in site.workspaces().values())


def test_a_slow_stop_does_not_hold_up_anothers_quota(site):
    site.configure(workspace_idle_timeout="400ms")
    member, idle = Team(site).member("dev", "developer", "--disk", "20M"), Server(site)
    saving = idle.cell(SLOW_TO_SAVE.replace("time.sleep", "open('saving', 'w'); time.sleep"))
    idle.close()
    folder = site.state / "workspaces" / saving["workspace_id"]
    wait_until((folder / "changes/project/saving").exists)
    seconds = unique_seconds()
    for name in "ab":
        member.ok("create_sandbox_workspace", workspace_id=name, live=True)
        member.ok("shell_execute", command=f"read go; head -c 12M /dev/urandom >f; sleep {seconds}",
                  background=True, workspace_id=name)
    for job in member.ok("manage_job", action="list")["jobs"]:
        member.ok("manage_job", action="input", job_id=job["job_id"], input="\n", timeout=0)
    wait_until(lambda: "stopped, since" in ok(site.ctl("history", "--type", "security")), 10)
    site.kill_daemon()


def test_a_command_is_not_killed_for_the_memory_of_the_one_before(team):
    """A slow sample can end after the command that it measured."""
    member = team.member("dev", "developer", "--memory", "64M", "--rate", "100000")
    for _ in range(30):
        hog = member.call("shell_execute",
                          command="python3 -c 'import time; x = b\"x\" * 2**27; time.sleep(9)'; :")
        assert hog["verdict"] == "out_of_memory"
        assert member.sh("echo next") == "next\n"
