"""Every kind of client runs commands in one way, and no reader waits for an operation."""

import fcntl
import os
from pathlib import Path

from support.raw_scripts import as_client
from support.site import PATIENCE, descendants, ok, processes_with, wait_until


def test_a_narrowed_client_can_attach_its_own_pipes(site):
    as_client(site, """
        peer = narrowed()
        workspace = peer.ask("DefaultWorkspaceRequest")["id"]
        (input, feed), (output, written) = os.pipe(), os.pipe()
        peer.send("RunRequest", [input, written, written], workspace_id=workspace,
                  command=shell("echo $MARK first; read line; echo $line"),
                  caller={"environment": {"MARK": "not under the ceiling"}})
        assert os.read(output, 100) == b"first\\n"
        os.write(feed, b"second\\n")
        assert os.read(output, 100) == b"second\\n"
        assert peer.receive()["exit_code"] == 0
    """)


def test_a_narrowed_client_cannot_leave_its_ceiling(site):
    as_client(site, """
        peer = narrowed()
        named = {"workspace_id": peer.ask("DefaultWorkspaceRequest")["id"], "job": {}}
        for request in [{"project": os.getcwd()}, named | {"continue_latest": True},
                        named | {"joins_running": True}, named | {"publish": [{"port": 80}]}]:
            reply = peer.ask("RunRequest", command=shell("true"), **request)
            assert "a narrowed connection cannot" in reply["message"], reply
    """)


def test_a_jobs_output_is_streamed_as_it_is_written(site):
    as_client(site, """
        peer, follower = narrowed(), narrowed()
        job = peer.ask("RunRequest", workspace_id=peer.ask("DefaultWorkspaceRequest")["id"],
                       command=shell("echo first; read line; seq 100000; exit 4"),
                       job={"keep_input_open": True})["job_id"]
        page = follower.ask("JobRequest", job_id=job, action=1, wait=60000)
        assert page["standard_output"]["head"] == "first\\n"
        peer.ask("JobRequest", job_id=job, action=3, input="\\n")
        text = ""
        while (page := follower.receive())[""] == "Output":
            text += page["standard_output"]["head"]
        assert text == "".join(f"{number + 1}\\n" for number in range(100000))
        assert page["report"]["exit_code"] == 4
    """)


def test_a_key_gets_only_its_own_events_until_it_is_revoked(site):
    secrets = [ok(site.ctl("key", "add", name, "--role", "developer")).strip() for name in "ab"]
    as_client(site, f"""
        a, b = map(narrowed, {secrets})
        subscriber = narrowed("{secrets[0]}")
        subscriber.ask("SubscribeRequest")
        for peer, script in (b, "touch theirs"), (a, "touch ours"):
            peer.ask("RunRequest", workspace_id=peer.ask("DefaultWorkspaceRequest")["id"],
                     command=shell(script), job={{"wait": 60000}})
        files_changed = 4
        while (event := subscriber.receive())["type"] != files_changed:
            assert event["origin"]["owner"] == "a", event
        assert event["origin"]["owner"] == "a" and event["count"] == 1 and "paths" not in event
        Peer().ask("KeyRequest", action=2, key={{"name": "a"}})
        while (event := subscriber.receive())[""] == "Event":
            pass
        assert "revoked" in event["message"]
    """)


def test_readers_do_not_wait_for_an_apply(site, server):
    job = server.ok("shell_execute", command="touch new; echo ready; cat", background=True)
    workspace = job["workspace_id"]

    def output():
        return server.ok("manage_job", action="output", job_id=job["job_id"])["stdout"]

    wait_until(output)
    # The apply waits for this lock, and holds the workspace meanwhile.
    project = os.open(site.project, os.O_RDONLY)
    fcntl.flock(project, fcntl.LOCK_EX)
    daemon = site.daemon_pid()
    apply = site.spawn(site.programs / "sandbox-ctl", "apply", workspace)
    wait_until(lambda: any(
        str(site.project) in map(os.path.realpath, Path(f"/proc/{child}/fd").glob("*"))
        for child in set(descendants(daemon, 1)) & set(processes_with("sandbox-worker", "comm"))))

    assert output() == "ready\n"
    assert workspace in site.workspaces()
    assert site.listed("snapshot", workspace, "--list")["snapshots"] == []
    assert apply.poll() is None
    os.close(project)
    assert apply.wait(PATIENCE) == 0 and (site.project / "new").exists()
