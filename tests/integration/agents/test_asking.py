"""--ask, and sandbox-ctl requests, allow and deny. Guard 38."""

import json
import re
import socket
import subprocess

import pytest

from support.mcp import Server, modern_meta
from support.official_clients import CLIENTS, drive
from support.raw_scripts import as_client
from support.site import PATIENCE, ok, refused, wait_until
from support.terminal import Terminal

ASK = ["--ask", "--add-host=a.test:127.0.0.1", "--add-host=b.test:127.0.0.1"]
FETCH = "curl -s a.test || echo failed"
ELICITS = {"elicitation": {}}


@pytest.fixture(autouse=True)
def served(lab):
    lab.http(80)


def waiting(site):
    return site.listed("requests")["requests"]


def question(site):
    [found] = wait_until(lambda: waiting(site))
    return found["id"], found["host"]


def impatient(site, timeout="200ms"):
    return ["--policy", site.policy(network={"ask_timeout": timeout})]


@pytest.mark.both_accounts
def test_a_lookup_waits_for_a_yes_which_the_workspace_keeps(site, lab):
    run = site.start(*ASK, "sh", "-c", f"({FETCH}) >got; cat got")
    id, host = question(site)
    assert host == "a.test" and lab.requests == []
    assert f"sandbox-ctl allow {id} a.test" in run.stderr.readline()
    ok(site.ctl("allow", id, host))
    assert run.communicate()[0] == "ok" and waiting(site) == []
    assert "allowed a.test" in ok(site.ctl("history", "--type", "security"))
    assert ok(site.sh(FETCH, "--continue", *ASK, *impatient(site))) == "ok"
    assert ok(site.sh(FETCH, *ASK, *impatient(site))) == "failed\n"


def test_a_no_holds_until_a_yes_and_other_lookups_go_on(site):
    workspace = site.create(".", "--live")
    run = site.start("--workspace", workspace, *ASK, "--allow-host", "b.test", "sh", "-c",
                     f"({FETCH}) & read _; curl -s b.test; echo; wait; {FETCH}; read _; {FETCH}",
                     stdin=subprocess.PIPE)
    assert question(site) == (workspace, "a.test")
    print(file=run.stdin, flush=True)
    assert run.stdout.readline() == "ok\n"
    ok(site.ctl("deny", "a.test"))
    assert [run.stdout.readline() for _ in range(2)] == ["failed\n"] * 2 and waiting(site) == []
    ok(site.ctl("allow", workspace, "A.test."))
    output, notes = run.communicate("\n")
    assert output == "ok" and "the answer was no" in notes


def test_with_nobody_there_the_answer_is_no(site, lab):
    finished = site.reported(*ASK, *impatient(site), "curl", "-s", "a.test")
    assert finished.returncode == 6 and "nobody answered in time" in finished.report["reason"]
    assert finished.report["denied_hosts"][0]["host"] == "a.test" and lab.requests == []
    gave_up = site.reported(*ASK, "timeout", "1", "curl", "a.test")
    assert "nobody has answered yet" in gave_up.report["reason"]
    wait_until(lambda: waiting(site) == [])


def test_always_holds_for_the_project(site):
    run = site.start(*ASK, "sh", "-c", FETCH)
    ok(site.ctl("allow", *question(site), "--always"))
    assert run.communicate()[0] == "ok"
    later = [*ASK, *impatient(site)]
    assert ok(site.sh(FETCH, *later, cwd=site.mkdir("below"))) == "ok"
    assert ok(site.sh(FETCH, *later, cwd=site.mkdir(site.top / "other"))) == "failed\n"
    assert ok(site.sh(FETCH, *ASK[1:])) == "failed\n"
    ok(site.ctl("init"))
    assert ok(site.sh(FETCH, *ASK[1:])) == "ok"
    ok(site.ctl("deny", "a.test", "--always"))
    assert ok(site.sh(FETCH, *later)) == "failed\n"


def test_a_host_is_opened_for_a_running_workspace_and_outlasts_the_daemon(site, lab):
    lab.http(8000)
    workspace = site.create(".", "--live")
    flags = ["--workspace", workspace, *ASK[1:], "--allow-host", "b.test:7000"]
    run = site.start(*flags, "sh", "-c", "echo ready; read _; curl -s a.test:8000", stdin=-1)
    assert run.stdout.readline() == "ready\n"
    ok(site.ctl("allow", workspace, "a.test:8000"))
    assert run.communicate("\n")[0] == "ok"
    ok(site.ctl("stop"))
    assert ok(site.sh("curl -s a.test:8000; curl -s a.test; true", *flags)) == "ok"
    ok(site.ctl("deny", workspace, "a.test"))
    assert site.sh("curl -s a.test:8000", *flags).returncode != 0
    refused(site.ctl("deny", workspace, "b.test"), "another rule allows it")
    refused(site.ctl("allow", workspace, "10.0.0.1"), "not a public address")
    refused(site.ctl("allow", "run-00000000", "a.test"), "sandbox-ctl requests")
    site.inside(workspace, "true")
    refused(site.ctl("allow", workspace, "a.test"), "cannot be opened", "--ask")


def test_what_a_policy_denies_is_never_asked_about_or_opened(site):
    workspace = site.create(".", "--live")
    flags = ["--workspace", workspace, *ASK, "--policy", site.policy(network={"deny": ["a.test"]})]
    assert ok(site.sh(FETCH, *flags)) == "failed\n"
    refused(site.ctl("allow", workspace, "a.test"), "network.deny")


LOOK_UP = """
import socket, sys, threading
def look_up(number):
    try:
        socket.gethostbyname(f'data{number}.far.test')
    except OSError:
        sys.stdout.write('no\\n')
for number in range(%d): threading.Thread(target=look_up, args=[number]).start()
"""


def test_the_queue_is_bounded_and_nothing_is_looked_up_before_a_yes(site):
    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.bind(("127.0.0.1", 53))
        settings = site.write(site.top / "resolv.conf", "nameserver 127.0.0.1\n")
        site.write("flood.py", LOOK_UP % 60)
        finished = site.with_mounts(f"mount --bind {settings} /etc/resolv.conf", (
            "mkfifo ../said; sandbox-run --ask python3 flood.py >../said & exec 3<../said;"
            "for i in $(seq 52); do read _ <&3; done; sandbox-ctl requests --json; kill $!"))
        assert len(json.loads(ok(finished))["requests"]) == 8
        resolver.setblocking(False)
        with pytest.raises(BlockingIOError):
            resolver.recv(999)


def test_a_workload_cannot_ask_for_ever(site):
    notes = site.sh("for i in $(seq 30); do getent ahostsv4 h$i.far.test; done", "--ask",
                    *impatient(site, "20ms")).stderr
    assert notes.count("asks to reach") == 20


def test_the_workload_cannot_answer(site):
    run = site.start(
        *ASK, "--ro", site.programs, "--ro", site.top, "--env", "SANDBOX_HOME", "sh", "-c",
        f"({FETCH}) & read id; {site.programs}/sandbox-ctl allow $id a.test; echo $?;"
        "wait", stdin=subprocess.PIPE)
    id, _ = question(site)
    print(id, file=run.stdin, flush=True)
    assert run.stdout.readline() == "125\n" and question(site) == (id, "a.test")


def test_a_narrowed_connection_answers_only_what_waits_under_its_own_ask(site):
    workspace = site.create(".", "--live")
    site.start("--workspace", workspace, *ASK, "sh", "-c", FETCH)
    question(site)
    as_client(site, f"""
        for asks, host in (False, "a.test"), (True, "b.test"), (True, "*.test"), (True, "a.test"):
            peer = Peer()
            peer.ask("NarrowRequest", roots=[os.getcwd()], caller=dict(policy=dict(
                network=dict(asks=asks))))
            reply = peer.ask("AnswerRequest", id="{workspace}", host=host, allows=True)
            assert reply[""] == ("Answered" if (asks, host) == (True, "a.test") else "Error"), reply
    """)


def asked_code(terminal):
    terminal.expect("asks to reach a.test\n")
    return re.match(r"Type (\d+) to allow", terminal.expect("to refuse: "))[1]


@pytest.mark.parametrize("keys, result", [("{}\n", "ok"), ("y\n{} always\n", "ok"),
                                          ("\n", "failed")])
def test_at_the_shell(site, keys, result):
    script = f"({FETCH}); echo; read line; echo got $line."
    with Terminal(site, "sandbox-run", *ASK, "sh", "-c", script) as terminal:
        terminal.type(keys.format(asked_code(terminal)))
        terminal.expect(result + "\n")
        terminal.type("mine\n")
        terminal.expect("got mine.")
    assert ok(site.sh(FETCH, *ASK,
                      *impatient(site))).strip() == ("ok" if "always" in keys else "failed")


def test_a_shell_asks_at_its_prompt_and_ctrl_c_withdraws_the_question(site):
    with Terminal(site, "sandbox-run", *ASK, "--env", "PS1=ready>", "bash", "--norc") as terminal:
        terminal.expect("ready>")
        # The lookup starts once the shell is editing its next line.
        terminal.type("(until stty -a | grep -q -- -icanon; do :; done; curl a.test) </dev/tty &\n")
        asked_code(terminal)
        terminal.type("npm test\n")
        terminal.expect("to refuse: ")
        terminal.type("\x03")
        terminal.expect("answer with sandbox-ctl allow")
        terminal.expect("ready>")
        terminal.type("echo $((6 * 7))\n")
        terminal.expect("42")
        assert question(site)[1] == "a.test"


def test_the_workload_can_neither_forge_nor_disturb_the_question(site, lab):
    forged = "sandbox-run: the sandbox asks to reach b.test\\nType 042 to allow it, or refuse: "
    script = (f"printf '{forged}\\033[8m\\033]0;'; read typed; ({FETCH}) & until [ -e go ]; do "
              "sleep 0.05; done; echo overwritten; touch printed; wait")
    workspace = site.create(".", "--live")
    with Terminal(site, "sandbox-run", "--workspace", workspace, *ASK, "sh", "-c",
                  script) as terminal:
        terminal.expect("\033]0;")
        terminal.type("042\n")
        terminal.expect("\030\033\\\033[0m")
        asked_code(terminal)
        site.write("go")
        wait_until(lambda: "printed" in site.changes(workspace))
        terminal.type("042\n")
        assert "overwritten" not in terminal.expect("to refuse: ") and lab.requests == []
        ok(site.ctl("deny", workspace, "a.test"))
        terminal.expect("not allowed")
        terminal.expect("overwritten")


@pytest.mark.parametrize("setup", ["stty raw -echo", "printf '\\033[?1049h'"])
def test_a_full_screen_program_keeps_its_screen(site, setup):
    # The question comes in the middle of an escape sequence.
    script = (f"{setup}; printf '<\\033[3'; curl -s a.test & head -c1 >/dev/null; printf 1m; wait;"
              "printf '>'")
    with Terminal(site, "sandbox-run", *ASK, "sh", "-c", f"stty -echo; {script}") as terminal:
        terminal.expect("<")
        id, host = question(site)
        terminal.type("\n")
        assert terminal.expect("\a") == (
            "\033[31m\033[22;2t\033]2;the sandbox asks to reach a.test; answer with sandbox-ctl "
            f"allow {id} a.test\033\\")
        ok(site.ctl("allow", host))
        assert terminal.expect(">").replace("\033[23;2t", "") == "ok"
        assert terminal.process.wait(PATIENCE) == 0


def elicited(server):
    while (message := server.receive()).get("method") != "elicitation/create":
        pass
    assert "a.test" in message["params"]["message"]
    return message["id"]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("agrees", [True, False])
def test_by_elicitation(site, client, agrees):
    seen = drive(site, client, *[("shell_execute", {"command": FETCH})] * 2, flags=ASK,
                 answer={"action": "accept", "content": {"confirm": agrees}})
    assert len(seen["questions"]) == 1 and "a.test" in seen["questions"][0]
    assert [result["structuredContent"]["stdout"] for result in seen["results"]] == [
        "ok" if agrees else "failed\n"] * 2


def test_an_elicitation_is_withdrawn_when_the_shell_answers(site):
    server = Server(site, *ASK, capabilities=ELICITS)
    call = server.begin_call("execute", code="import socket; socket.gethostbyname('a.test')")
    asked = elicited(server)
    ok(site.ctl("allow", *question(site)))
    assert server.outcome(call)["success"]
    assert {"requestId": asked} in [message.get("params") for message in server.set_aside]


def test_by_a_repeated_call_which_does_not_repeat_the_command(site):
    server = Server(site, *ASK, version=None)
    call = {"name": "shell_execute", "arguments": {"command": f"echo run >>log; {FETCH}; cat log"},
            **modern_meta(capabilities=ELICITS)}
    yes = {"inputResponses": {"confirm": {"action": "accept", "content": {"confirm": True}}}}
    assert server.request("tools/call", call)["result"]["resultType"] == "input_required"
    again = server.request("tools/call", call | yes | {"requestState": "forged"})["result"]
    assert again["resultType"] == "input_required" and waiting(site)
    done = server.request("tools/call", call | yes | {"requestState": again["requestState"]})
    assert done["result"]["structuredContent"]["stdout"] == "okrun\n"


def test_events_tell_of_questions_and_answers(site):
    events = site.spawn(site.programs / "sandbox-ctl", "events", "--json")
    events.stdout.readline()
    site.sh(FETCH, *ASK, *impatient(site))
    seen = (event for event in map(json.loads, events.stdout) if event.get("id") == "a.test")
    assert (next(seen)["type"], next(seen)["allowed"]) == ("question", False)
