import os
import signal
import subprocess
import termios

import pytest

from support.site import PATIENCE, TIDY, descendants, ok, processes_with, wait_until
from support.terminal import Terminal


@pytest.mark.both_accounts
def test_ctrl_c_reaches_the_program(site):
    with Terminal(site, "sandbox-run", "sh", "-c", TIDY % "INT") as terminal:
        terminal.expect("ready\n")
        terminal.type("\x03")
        terminal.expect("tidy\n")
        assert terminal.process.wait(PATIENCE) == 7


def test_resizing_and_restoring(site):
    script = 'trap "stty size; exit" WINCH; stty size; for i in $(seq 900); do sleep 0.1; done'
    with Terminal(site, "sandbox-run", "sh", "-c", script) as terminal:
        terminal.expect("30 100\n")
        wait_until(lambda: not termios.tcgetattr(terminal.slave)[3] & termios.ICANON)
        terminal.resize(50, 132)
        terminal.expect("50 132\n")
        terminal.process.wait(PATIENCE)
        assert termios.tcgetattr(terminal.slave)[3] & termios.ICANON


def test_job_control_works_inside(site):
    with Terminal(site, "sandbox-run", "--env", "PS1=in> ", "bash", "--norc") as terminal:
        assert "job control" not in terminal.expect("in> ")
        terminal.type("sh -c 'echo st''arted; read line; echo got $line'\n")
        terminal.expect("started\n")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.type("fg\n")
        terminal.expect("$line'\n")
        terminal.type("it\n")
        terminal.expect("got it\n")
        terminal.type("exit 3\n")
        assert terminal.process.wait(PATIENCE) == 3


def test_ctrl_z_returns_to_the_outer_shell(site):
    with Terminal(site, "bash", "--norc") as terminal:
        terminal.type("sandbox-run sh -c 'echo st''arted; read line; echo got $line'\n")
        terminal.expect("started\n")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.expect("prompt> ")
        terminal.type("fg\n")
        terminal.expect("$line'\n")
        wait_until(lambda: not termios.tcgetattr(terminal.slave)[3] & termios.ICANON)
        terminal.type("it\r")
        terminal.expect("got it\n")


def test_only_terminal_streams_are_terminals(site):
    check = "for n in 0 1 2; do test -t $n && printf y || printf n; done; echo ."
    with Terminal(site, "sh", "-c", f"sandbox-run sh -c '{check}' | cat; sleep 30") as terminal:
        assert terminal.expect(".\n") == "yny"


@pytest.mark.both_accounts
def test_the_workload_gets_a_private_terminal_and_cannot_type(site):
    """Guard 1. The filter's own part, with the high bits, is in test_syscalls."""
    code = """
import fcntl, os, termios
try: fcntl.ioctl(0, termios.TIOCSTI, b"x")
except OSError as error: print(error.errno, end=" ")
print(os.fstat(0).st_dev, os.fstat(1).st_dev == os.stat("/dev/pts").st_dev, end="|")
"""
    with Terminal(site, "sandbox-run", "python3", "-c", code) as terminal:
        error, device, is_private = terminal.expect("|").split()
        assert (error, is_private) == ("1", "True")
        assert int(device) != os.fstat(terminal.slave).st_dev


@pytest.mark.parametrize("pipeline", ["echo | %s", "%s | cat"])
def test_a_password_prompt_works_in_a_pipeline(site, pipeline):
    command = "sandbox-run python3 -c 'import getpass; print(len(getpass.getpass()), end=\"|\")'"
    with Terminal(site, "sh", "-c", pipeline % command + "; sleep 30") as terminal:
        terminal.expect("Password: ")
        wait_until(lambda: not termios.tcgetattr(terminal.slave)[3] & termios.ECHO)
        terminal.type("hunter2\n")
        assert terminal.expect("|").strip() == "7"


def test_lines_are_echoed_once_in_a_pipeline(site):
    script = "sandbox-run sh -c 'echo ready; sed -u s/line/LINE/' | cat; echo end; sleep 30"
    with Terminal(site, "sh", "-c", script) as terminal:
        terminal.expect("ready\n")
        terminal.type("line\n")
        assert terminal.expect("LINE\n") == "line\n"
        terminal.type("\x04")
        assert terminal.expect("end\n") == ""


def test_ctrl_c_ends_the_calling_script(site):
    script = "sandbox-run sh -c 'echo ready; exec sleep 60'; touch continued"
    with Terminal(site, "bash", "-c", script) as terminal:
        terminal.expect("ready\n")
        terminal.type("\x03")
        assert terminal.process.wait(PATIENCE) == -2
        assert not (site.project / "continued").exists()


@pytest.mark.parametrize("redirect", ["", "<>../fifo >/dev/null 2>&1", "</dev/null"],
                         ids=["terminal", "pipe", "prompt"])
def test_the_daemons_death_does_not_pass_for_the_end_of_input(site, redirect):
    source = "</dev/tty" if redirect == "</dev/null" else ""
    script = f"trap '' HUP; touch before; read line {source}; touch after"
    site.host_sh("mkfifo ../fifo")
    with Terminal(site, "sh", "-c", f'exec sandbox-run sh -c "$0" {redirect}', script) as terminal:
        wait_until(lambda: site.host("find", site.state, "-name", "before").stdout)
        # Init ends the sandbox when it sees that the daemon has gone. This one sees it late.
        shells = set(processes_with(script))
        init, = [os.pidfd_open(pid) for pid in descendants(site.daemon_pid(), 1)
                 if shells & set(descendants(pid))]
        signal.pidfd_send_signal(init, signal.SIGSTOP)
        try:
            site.kill_daemon()
            with pytest.raises(subprocess.TimeoutExpired):
                terminal.process.wait(0.5)
        finally:
            signal.pidfd_send_signal(init, signal.SIGCONT)
            os.close(init)
        assert terminal.process.wait(PATIENCE) == 125
    assert ok(site.sh("ls", "--continue")) == "before\n"
