"""The daemon's life, and its socket."""

import json
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from support.site import (PATIENCE, descendants, kill_and_wait, ok, processes_with, refused,
                          sleepers, unique_seconds, wait_until)


def daemons(site):
    ours = processes_with(f"SANDBOX_HOME={site.sandbox_home}\0", "environ")
    return set(ours) & set(processes_with("sandboxd\0--detach"))


def frame(payload):
    return struct.pack("I", len(payload)) + payload


def message(type, version="0.2.0", **body):
    return frame(json.dumps({"version": version, "type": type, "body": body}).encode())


def exchange(site, data, descriptors="[]"):
    """Sends raw bytes as the site's user, and gives the first reply."""
    code = f"""
import os, socket, struct, sys
peer = socket.socket(socket.AF_UNIX); peer.connect("{site.socket}")
data = sys.stdin.buffer.read()
if rest := data[socket.send_fds(peer, [data], {descriptors}):]: peer.sendall(rest)
reader = peer.makefile("rb")
sys.stdout.buffer.write(reader.read(struct.unpack("I", reader.read(4))[0]))
"""
    return json.loads(ok(site.host("python3", "-c", code, input=data, text=False)))


def test_fifty_clients_get_one_daemon(site):
    runs = [site.start("echo", str(number)) for number in range(50)]
    assert [run.communicate(timeout=PATIENCE) for run in runs] == [
        (f"{number}\n", "") for number in range(50)]
    # A child that is to refill the pool looks like the daemon until its exec.
    wait_until(lambda: len(daemons(site)) == 1)
    assert (site.state / "sandboxd.log").read_text().count(" starting") == 1


def test_it_leaves_when_idle_but_not_when_busy(site):
    site.configure(idle_timeout="200ms")
    assert ok(site.sh("sleep 1; echo done")) == "done\n"
    wait_until(lambda: not daemons(site))
    assert os.listdir(site.state / "scratch") == []
    assert site.status() == {"status": "stopped"}


def test_no_client_is_lost_as_it_leaves(site):
    site.configure(idle_timeout="10ms")
    script = "for i in $(seq 40); do sandbox-run printf x; sleep 0.0$((i % 3))$((i % 10)); done"
    assert site.host_sh(script) == "x" * 40


def test_stop_waits_for_a_daemon_that_no_longer_listens(site):
    ok(site.run("true"))
    ok(site.ctl("stop"))
    # A Python handler would not run for a signal that came just before the read.
    leaving = site.spawn("python3", "-uc", f"""import fcntl, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
fcntl.lockf(lock := open("{site.state}/daemon.lock", "w"), fcntl.LOCK_EX)
print("held")
signal.sigwait([signal.SIGTERM])
print("asked")
sys.stdin.read()""", stdin=subprocess.PIPE)
    assert leaving.stdout.readline() == "held\n"
    stop = site.spawn(site.programs / "sandbox-ctl", "stop")
    assert leaving.stdout.readline() == "asked\n" and stop.poll() is None
    leaving.stdin.close()
    assert stop.wait(PATIENCE) == 0


@pytest.mark.both_accounts
@pytest.mark.parametrize("victim", ["client", "daemon"])
def test_no_workload_outlives_a_kill(site, victim):
    """Guard 15."""
    seconds = unique_seconds()
    run = site.start("sh", "-c", f"s=sleep; (setsid $s {seconds} &); $s {seconds}")
    wait_until(lambda: len(sleepers(seconds)) == 2)
    kill_and_wait(run.pid if victim == "client" else site.daemon_pid())
    wait_until(lambda: not sleepers(seconds), 30)
    if victim == "daemon":
        assert run.wait(PATIENCE) == 125 and "the daemon stopped" in run.stderr.read()
    assert ok(site.run("echo", "next")) == "next\n"
    ok(site.ctl("stop"))
    assert os.listdir(site.state / "scratch") == []


def test_a_socket_that_only_a_killed_daemons_child_holds_is_replaced(site):
    """A daemon's child has the socket until its exec. This one never gets that far."""
    site.mkdir(site.socket.parent)
    killed = site.spawn("python3", "-c", f"""
import os, socket
listener = socket.socket(socket.AF_UNIX); listener.bind("{site.socket}"); listener.listen()
if os.fork() == 0:
    print("holding", flush=True)
input()
""", stdin=subprocess.PIPE)
    assert killed.stdout.readline() == "holding\n"
    kill_and_wait(killed.pid)
    assert ok(site.run("echo", "ran")) == "ran\n"


def test_status_shows_a_run_and_stop_ends_it(site):
    run = site.start("sh", "-c", "echo ready; sleep 60")
    run.stdout.readline()
    wait_until(lambda: "sleep 60" in ok(site.ctl("status")))
    ok(site.ctl("stop"))
    assert run.wait(PATIENCE) == 137 and "the daemon was stopped" in run.stderr.read()
    assert not daemons(site)


def activator(site, path):
    """As systemd does, it listens, and starts the daemon for the first client."""
    site.mkdir(path.parent)
    process = site.spawn("systemd-socket-activate", "-E", "HOME", "-E", "SANDBOX_HOME", "-l", path,
                         site.programs / "sandboxd")
    assert "Listening" in process.stderr.readline()
    return process


def test_an_activated_socket_outlasts_the_daemon_and_one_started_by_hand(site):
    daemon = activator(site, site.socket)
    refused(site.host(site.programs / "sandboxd"), "sandboxd.socket")
    assert ok(site.run("echo", "ran")) == "ran\n" and site.daemon_pid() == daemon.pid
    ok(site.ctl("stop"))
    assert daemon.wait(PATIENCE) == 0 and site.socket.exists()


def test_an_activated_socket_in_another_place_is_refused(site):
    """Guard 6."""
    daemon = activator(site, site.top / "other/state/run/daemon.sock")
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(site.top / "other/state/run/daemon.sock"))
    assert daemon.wait(PATIENCE) == 125 and str(site.socket) in daemon.stderr.read()


def test_stop_finds_the_daemon_of_a_socket_that_another_state_folder_shares(site):
    ok(site.run("true"))
    other = site.mkdir(site.top / "other/state")
    (other / "run").symlink_to(site.socket.parent)
    ok(site.ctl("stop", env={"SANDBOX_HOME": str(other.parent)}))
    assert not daemons(site)


def test_a_daemon_of_another_version_is_named(site):
    site.mkdir(site.socket.parent)
    fake = site.spawn("python3", "-uc", f"""
import fcntl, socket, time
fcntl.lockf(lock := open("{site.state}/daemon.lock", "w"), fcntl.LOCK_EX)
listener = socket.socket(socket.AF_UNIX); listener.bind("{site.socket}"); listener.listen()
print("listening")
client = listener.accept()[0]; client.sendall({message("Whatever", version="9.9.9")})
time.sleep(60)
""")
    fake.stdout.readline()
    refused(site.run("true"), "9.9.9", "sandbox-ctl stop")
    ok(site.ctl("stop"))
    assert fake.wait(PATIENCE) == -signal.SIGTERM


@pytest.mark.parametrize("data, phrase", [
    (frame(b"not json"), "invalid JSON"),
    (frame(b"[" * 100_000), "nested more than 64"),
    (struct.pack("I", 1 << 30), "over the limit of 16M"),
    (frame(b"{}"), "no version"),
    (message("StatusRequest", version="9.9.9"), "version 9.9.9"),
    (message("Nonsense"), "unknown message type"),
    (message("RunRequest", project=7), "RunRequest.project"),
    (message("RunRequest", changes=99), "RunRequest.changes"),
    (message("RunRequest", project="/nowhere"), "another folder, or none"),
    (message("DefaultWorkspaceRequest"), "narrowed connection"),
], ids=range(10))
def test_a_bad_message_harms_nothing(site, data, phrase):
    bystander = site.start("sh", "-c", "echo ready; read line; echo $line", stdin=-1)
    bystander.stdout.readline()
    reply = exchange(site, data)
    assert reply["type"] == "Error" and phrase in reply["body"]["message"]
    assert bystander.communicate("alive\n", PATIENCE)[0] == "alive\n"


@pytest.mark.both_accounts
def test_the_daemon_takes_only_pipes_as_streams(site):
    """Guard 3, for a client other than ours."""
    ok(site.run("true"))
    status = site.project.stat()
    request = message("RunRequest", project=str(site.project), caller={"home": str(site.home)},
                      project_id={"device": status.st_dev, "inode": status.st_ino},
                      command={"arguments": ["true"]})
    reply = exchange(site, request, '[os.open(".", os.O_RDONLY)] * 3')
    assert "not a pipe" in reply["body"]["message"]


def test_the_configuration_gives_the_defaults(site):
    ok(site.ctl("config", "set", "memory", "1 GiB"))
    assert ok(site.ctl("config", "get", "memory")) == "1G\n"
    assert json.loads(ok(site.ctl("config", "show", "--json")))["pids"] == "1024"
    assert site.reported("true").report["limits"]["memory_bytes"] == 1 << 30
    refused(site.ctl("config", "set", "pool_size", "many"), "whole number")
    site.configure(log_levle="debug")
    refused(site.run("true"), "config.json:1:", "did you mean 'log_level'")


def test_debug_logs_time_each_step(site):
    ok(site.run("true", env={"SANDBOX_MCP_DEBUG": "1"}))
    log = (site.state / "sandboxd.log").read_text()
    assert all(step in log for step in ("namespaces", "mount", "network", "us,"))


def test_the_log_is_rotated(site):
    ok(site.run("true"))
    ok(site.ctl("stop"))
    site.write(site.state / "sandboxd.log", "old\n" * (1 << 20))
    ok(site.run("true"))
    assert (site.state / "sandboxd.1.log").stat().st_size == 4 << 20
    assert "starting" in (site.state / "sandboxd.log").read_text()


def test_runs_leave_no_descriptors_behind(site):
    site.configure(pool_size=0)

    def settled_count():
        wait_until(lambda: os.listdir(site.state / "scratch") == [])
        return len(os.listdir(f"/proc/{pid}/fd"))

    ok(site.run("true"))
    ok(site.ctl("history"))
    pid = site.daemon_pid()
    before = settled_count()
    site.host_sh("for i in $(seq 30); do sandbox-run true; sandbox-run absent || :; done")
    wait_until(lambda: settled_count() <= before, 10)


def test_waiting_sandboxes_add_nothing_to_the_load_average(site):
    def states():
        return [Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
                for pid in descendants(site.daemon_pid())]

    ok(site.run("true"))
    wait_until(lambda: len(descendants(site.daemon_pid(), levels=1)) == 1
               and site.status()["cache_stats"]["pooled_sandboxes"] == 1)
    wait_until(lambda: states() == ["S"] * 3, 10)


def test_each_command_gets_its_own_callers_settings(site):
    script = "sh -c 'nice; ulimit -s; ulimit -n'"
    site.host_sh("ulimit -t 500; sandbox-run true")
    settings = f"ulimit -S -s 4096; ulimit -S -n 99; nice -n 19 sandbox-run {script}"
    assert site.host_sh(settings).split() == ["19", "4096", "99"]
    assert "started under ulimit -t" in site.run("false").stderr
