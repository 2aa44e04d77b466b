import pytest

from support.mcp import Server
from support.site import sleepers, unique_seconds, wait_until


def start(server, command, **arguments):
    return server.ok("shell_execute", command=command, background=True, **arguments)["job_id"]


def output_with(server, job, text, **arguments):
    return wait_until(lambda: (data := server.ok("manage_job", action="output", job_id=job,
                                                 **arguments)) and text in data["stdout"] and data)


def test_input_output_and_waiting(site):
    server = Server(site)
    job = start(server, "while read line; do echo got $line; done; exit 3")
    server.ok("manage_job", action="input", job_id=job, input="one\n")
    cursor = output_with(server, job, "got one")["stdout_cursor"]
    server.ok("manage_job", action="input", job_id=job, input="two\n", close_input=True)
    end = server.call("manage_job", action="wait", job_id=job, stdout_cursor=cursor)
    assert (end["stdout"], end["return_code"], end["status"]) == ("got two\n", 3, "finished")


@pytest.mark.both_accounts
def test_a_terminal_and_signals(site):
    server = Server(site)
    job = start(server, "trap 'echo caught; exit' USR1; test -t 0 && echo ready; sleep 60",
                tty=True)
    output_with(server, job, "ready")
    wait_until(lambda: "sleep" in server.sh("ps -eo comm"))
    server.ok("manage_job", action="signal", job_id=job, signal="USR1")
    assert "caught" in server.call("manage_job", action="wait", job_id=job)["stdout"]


def test_a_timeout_kills_that_command_and_no_other(site):
    """Guard 14."""
    server, spared, doomed = Server(site), unique_seconds(), unique_seconds()
    job = start(server, f"sleep {spared}")
    late = server.call("shell_execute", command=f"(setsid sleep {doomed} &); sleep 60", timeout=0.5)
    assert late["verdict"] == "timeout" and not sleepers(doomed) and sleepers(spared)
    assert server.ok("manage_job", action="stop", job_id=job)["verdict"] == "cancelled"
    assert not sleepers(spared)


def test_a_restarted_server_finds_its_jobs(site):
    first = Server(site)
    jobs = [start(first, f"echo {number}; sleep 60") for number in range(3)]
    first.close()
    second = Server(site)
    assert [job["job_id"] for job in second.ok("manage_job", action="list")["jobs"]] == jobs
    assert output_with(second, jobs[2], "2")["status"] == "running"
    assert second.error("manage_job", action="wait", job_id="job-0")["type"] == "NotFoundError"
