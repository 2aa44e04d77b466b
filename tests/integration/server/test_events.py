"""sandbox-ctl events, and what the daemon publishes."""

import contextlib
import json
import queue
import signal
import threading

from support.mcp import Server
from support.site import PATIENCE, ok, refused


class Subscriber:
    def __init__(self, site, *arguments):
        self.process = site.spawn(site.programs / "sandbox-ctl", "events", "--json", *arguments)
        assert json.loads(self.process.stdout.readline())["type"] == "subscribed"
        self.seen = []
        self.lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        # The site closes the pipe when the test ends.
        with contextlib.suppress(ValueError):
            for line in self.process.stdout:
                self.lines.put(line)

    def find(self, type, **members):
        wanted = (members | {"type": type}).items()
        while not (found := [event for event in self.seen if wanted <= event.items()]):
            self.seen.append(json.loads(self.lines.get(timeout=PATIENCE)))
        return found[0]


def test_a_run_is_announced_from_its_start_to_its_changes(site):
    events = Subscriber(site)
    run = site.start("sh", "-c", "read line; echo $line >made; exit 3", stdin=-1)
    started = events.find("run_started", kind="run", source_path=str(site.project))
    assert started["workspace_id"] is None and "exit 3" in started["command"]
    usage = events.find("usage", run_id=started["run_id"])
    assert 0 < usage["memory_bytes"] < usage["limits"]["memory_bytes"]
    run.communicate("text\n", PATIENCE)

    ended = events.find("run_ended", run_id=started["run_id"])
    assert ended["return_code"] == 3 and ended["report"]["verdict"] == "exited"
    assert [ended["workspace_id"]] == list(site.workspaces())
    assert events.find("files_changed", workspace_id=ended["workspace_id"])["paths"] == ["made"]
    assert events.find("journal", kind="command")["success"] is False


def test_jobs_cells_and_file_tools_are_runs_too(site, server):
    events = Subscriber(site)
    job = server.ok("shell_execute", command="cat", background=True)["job_id"]
    assert events.find("run_started", run_id=job)["command"] == "cat"
    server.ok("manage_job", action="stop", job_id=job)
    assert events.find("run_ended", run_id=job)["report"]["verdict"] == "cancelled"
    server.cell("6 * 7")
    events.find("run_ended", kind="call", command="6 * 7", return_code=0)
    server.ok("write_file", path="notes.md", content="x")
    events.find("run_ended", kind="file", command="write notes.md")
    events.find("files_changed", paths=["notes.md"])


def test_deleting_a_new_file_is_announced_as_its_folder(site):
    workspace = site.create()
    site.inside(workspace, "touch top; sleep 0.02  # File times move in ticks of up to 10 ms.")
    events = Subscriber(site)
    site.inside(workspace, "rm top")
    assert events.find("files_changed")["paths"] == ["."]


def test_long_paths_cannot_end_a_subscription(site):
    events = Subscriber(site)
    ok(site.python("import os\n"
                   "for _ in range(40): os.mkdir('é' * 125); os.chdir('é' * 125)\n"
                   "for number in range(100): open(str(number), 'w')"))
    changed = events.find("files_changed")
    assert changed["count"] == 100 and len(changed["paths"]) == 1


def test_denials_are_announced(site):
    events = Subscriber(site)
    site.sh("unshare -U true")
    events.find("denial", kind="syscall", denied="unshare")
    site.sh("getent hosts refused.test", "--allow-host", "allowed.test")
    events.find("denial", kind="host", denied="refused.test")


def test_a_plan_that_needs_approval_is_a_question(site):
    events = Subscriber(site)
    server = Server(site, "--require-approval")
    plan = server.ok("create_task_plan", tasks=[{"command": "true"}])["plan_id"]
    assert "edition 1" in events.find("question", kind="plan", id=plan)["question"]


def test_one_workspace_can_be_followed_alone(site):
    wanted, other = site.create(), site.create()
    events = Subscriber(site, wanted)
    site.inside(other, "true")
    site.inside(wanted, "true")
    events.find("run_ended")
    assert {event["workspace_id"] for event in events.seen} == {wanted}
    refused(site.ctl("events", "absent"), "no workspace 'absent'", "sandbox-ctl list")


def test_a_stalled_subscriber_holds_up_no_run_and_learns_what_it_lost(site, server):
    events = Subscriber(site)
    events.process.send_signal(signal.SIGSTOP)
    # Each gives three events, which together are more than the socket and the queue hold.
    for number in range(600):
        assert server.sh(f"echo {number}") == f"{number}\n"
    events.process.send_signal(signal.SIGCONT)
    assert events.find("lost")["count"] > 0
    events.find("run_ended", command="echo 599")


def test_the_plain_form_is_safe_for_a_terminal_and_says_when_the_daemon_stops(site):
    events = site.spawn(site.programs / "sandbox-ctl", "events")
    assert "subscribed" in events.stdout.readline()
    ok(site.run("echo", "\x1b[2J\nforged"))
    line = events.stdout.readline()
    assert "run_started" in line and "forged" in line and "\x1b" not in line
    ok(site.ctl("stop"))
    assert events.wait(PATIENCE) == 125 and "stopped" in events.stderr.read()
