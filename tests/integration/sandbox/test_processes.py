"""sandbox-run stands in for the command: arguments, streams, status and signals."""

import os
import signal
import subprocess

import pytest

from support.site import PATIENCE, TIDY, ok, refused, sleepers, unique_seconds


def test_arguments_are_verbatim(site):
    words = [b"go!", b"", b"a  b", b"$HOME", b"c\\d", b"it's", b"*", b"\xff", b"--help", b"x\ny"]
    finished = site.run("printf", "[%s]", *words, text=False)
    assert ok(finished) == b"".join(b"[%s]" % word for word in words)


@pytest.mark.both_accounts
def test_exit_status_and_streams(site):
    finished = site.reported("sh", "-c", "echo out; echo err >&2; exit 42")
    assert (finished.returncode, finished.stdout, finished.stderr) == (42, "out\n", "err\n")
    report = finished.report
    assert (report["verdict"], report["exit_code"], report["signal"]) == ("exited", 42, None)
    assert report["wall_ms"] > 0 and report["cpu_ms"] > 0 and report["peak_memory_bytes"] > 0
    assert report["denied_syscalls"] == report["denied_hosts"] == report["warnings"] == []


def test_death_by_signal(site):
    finished = site.reported("sh", "-c", "echo before; kill -TERM $$; echo unreachable")
    assert (finished.returncode, finished.stdout) == (143, "before\n")
    assert (finished.report["verdict"], finished.report["signal"]) == ("signaled", 15)


@pytest.mark.parametrize("command, status, phrase", [
    ("no-such-program", 127, "command not found"), ("./plain", 126, "Permission denied")])
def test_a_command_that_cannot_start(site, command, status, phrase):
    site.write("plain", "text")
    finished = site.run(command)
    assert finished.returncode == status and phrase in finished.stderr


@pytest.mark.parametrize("prefix", ["", "setsid"])
def test_a_background_process_does_not_hold_the_run(site, prefix):
    seconds = unique_seconds()
    assert ok(site.sh(f"{prefix} sleep {seconds} & echo finished", timeout=30)) == "finished\n"
    assert not sleepers(seconds)


def test_stdin_left_open_does_not_hold_the_run(site):
    run = site.start("echo", "done", stdin=subprocess.PIPE)
    assert (run.wait(PATIENCE), run.stdout.read()) == (0, "done\n")


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_a_signal_is_forwarded_once(site, name):
    run = site.start("sh", "-c", TIDY % name)
    assert run.stdout.readline() == "ready\n"
    run.send_signal(signal.Signals["SIG" + name])
    assert (run.wait(PATIENCE), run.stdout.read()) == (7, "tidy\n")


def test_large_binary_streams_pass_whole(site):
    data = os.urandom(20 << 20)
    assert ok(site.run("cat", input=data, text=False)) == data


def test_merged_streams_keep_their_order(site):
    finished = site.sh("for i in $(seq 200); do echo a; echo b >&2; done", stderr=subprocess.STDOUT)
    assert ok(finished) == "a\nb\n" * 200


def test_a_reader_that_leaves_ends_the_writer(site):
    assert site.host_sh("sandbox-run seq 1000000000 | head -n 1") == "1\n"


@pytest.mark.parametrize("feed", ["cat lines | %s", "%s <lines"])
def test_unread_input_stays_for_the_next_reader(site, feed):
    site.write("lines", "a\nb\nc\n")
    assert site.host_sh(feed % "while read l; do sandbox-run echo $l; done") == "a\nb\nc\n"


def test_output_that_cannot_be_written_is_a_failure(site):
    with open("/dev/full", "w") as full:
        refused(site.run("echo", "lost", stdout=full), "No space left")


@pytest.mark.both_accounts
def test_umask_and_starting_folder(site):
    site.mkdir("sub")
    assert ok(site.sh("umask; pwd", "-C", "sub", umask=0o27)) == f"0027\n{site.project}/sub\n"


@pytest.mark.parametrize("arguments, phrases", [
    ([], ["no command"]),
    (["--memroy", "1G", "true"], ["--memroy", "did you mean '--memory'"]),
    (["--memory"], ["needs a value"]),
    (["--memory", "lots", "true"], ["--memory", "not a size", "512M"]),
    (["--memory", "512", "true"], ["out of range", "bare number counts bytes"]),
    (["--timeout", "soon", "true"], ["--timeout", "not a duration"]),
    (["--cpus", "0", "true"], ["--cpus", "out of range"]),
    (["--pids", "-1", "true"], ["--pids"]),
    (["--ro", "/no/such/path", "true"], ["--ro", "/no/such/path"]),
    (["--ro", "/usr:/proc", "true"], ["nothing can be mounted"]),
    (["--env", "=x", "true"], ["not a variable name"]),
    (["-C", "nowhere", "true"], ["cannot start in"]),
    (["--report", "/no/such/report", "true"], ["--report"]),
    (["--policy", "missing.json", "true"], ["cannot read the policy"]),
    (["--discard", "--write", "true"], ["exclude each other"]),
    (["--\x1b[2J", "true"], ["\\x1b"]),
])
def test_bad_usage(site, arguments, phrases):
    refused(site.run(*arguments), *phrases)


@pytest.mark.parametrize("program", ["sandboxd", "sandbox-run", "sandbox-ctl", "sandbox-mcp"])
def test_help_and_version(site, program):
    assert "Examples:" in ok(site.host(site.programs / program, "--help"))
    assert ok(site.host(site.programs / program, "--version")).startswith(program + " 0.")
    assert not site.socket.exists()
