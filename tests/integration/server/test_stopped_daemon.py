"""No client waits for ever on a daemon that is stopped, or gives up on one that is only busy."""

import os
import signal
import time

from support.mcp import Server
from support.site import ok, sleepers, unique_seconds, wait_until

# Far more than the few seconds that a client waits, and far less than for ever.
LIMIT = 30


def stop(site):
    pid = site.daemon_pid()
    os.kill(pid, signal.SIGSTOP)
    return pid


def test_each_client_says_so_and_its_request_is_dropped(site):
    workspace, server = site.create(), Server(site)
    server.sh("true")
    daemon = stop(site)
    clients = [site.spawn(site.programs / "sandbox-ctl", *arguments) for arguments in [
        ["list"], ["status"], ["rm", workspace], ["analyze", workspace],
        ["cp", f"{workspace}:.", "../out"], ["diff", workspace, *["x" * 100_000] * 9]]]
    clients.append(site.start("--write", "touch", "ran"))
    timed = site.start("--timeout", "1s", "true")
    doctor = site.spawn(site.programs / "sandbox-ctl", "doctor")
    assert "does not answer" in server.error("shell_execute", command="true")["message"]
    for client in clients:
        assert client.wait(LIMIT) == 125 and "does not answer" in client.stderr.read(), client.args
    assert timed.wait(LIMIT) == 124
    assert doctor.wait(LIMIT) == 1 and "does not answer" in doctor.stdout.read()
    os.kill(daemon, signal.SIGCONT)
    assert server.sh("echo back") == "back\n"
    ok(site.ctl("stop"))
    assert workspace in site.workspaces() and os.listdir(site.project) == []


def test_a_running_command_is_left_only_at_a_signal_or_its_timeout(site):
    seconds = unique_seconds()
    runs = [site.start(*flags, "sh", "-c", f"touch made; sleep {seconds}")
            for flags in ([], ["--timeout", "4s"], [])]
    wait_until(lambda: len(sleepers(seconds)) == 3)
    stop(site)
    signalled, timed, patient = runs
    signalled.terminate()
    assert (signalled.wait(LIMIT), timed.wait(LIMIT)) == (128 + signal.SIGTERM, 124)
    assert "does not answer" in patient.stderr.readline() and patient.poll() is None
    started = time.monotonic()
    ok(site.ctl("stop"))
    assert time.monotonic() - started < LIMIT and not sleepers(seconds)
    assert [site.changes(id) for id in site.workspaces()] == [{"made": "added"}] * 3


def test_a_quiet_command_and_a_suspended_client_are_no_stopped_daemon(site):
    runs = [site.start("sh", "-c", "echo; sleep 8") for _ in range(2)]
    runs[0].stdout.readline()
    runs[0].send_signal(signal.SIGSTOP)
    assert Server(site).sh("sleep 7; echo done") == "done\n"
    runs[0].send_signal(signal.SIGCONT)
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 2
