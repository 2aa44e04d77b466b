"""Consoles, for a person and as a job."""

import time

import pytest

from support.mcp import Server
from support.site import PATIENCE, ok, wait_until
from support.terminal import Terminal


@pytest.mark.parametrize("environment, prompt", [("bare_python", ">>> "), ("science", "]: ")])
def test_a_console_shares_the_variables_of_cells(site, request, environment, prompt):
    # The console joins on these terms, which are not its own.
    server = Server(site, "--python", request.getfixturevalue(environment), "--memory", "1G")
    workspace = server.cell("from_cell = 6")["workspace_id"]
    with Terminal(site, site.programs / "sandbox-ctl", "repl", workspace) as terminal:
        def enter(line, expected=""):
            terminal.expect(prompt)
            terminal.type(line + "\r")
            if expected:
                terminal.expect(expected)

        enter("typed = from_cell * 7; print('is', typed)", "is 42")
        assert server.value("typed") == 42
        enter("print(input('who' + '? ').upper())", "who? ")
        terminal.type("ada\r")
        terminal.expect("ADA")
        enter("import time; print('sleep' + 'ing'); time.sleep(60)", "sleeping")
        terminal.type("\x03")
        terminal.expect("KeyboardInterrupt")
        enter("n = open('made.csv', 'w').write('x')")
        enter("%artifacts", "data 1")
        enter("%save_session here", "from_cell, n, time, typed\n")
        enter("import os; os._exit(1)", "were lost")
        enter("%load_session here", "loaded")
        enter("exit()")
        assert terminal.process.wait(PATIENCE) == 0
    assert server.value("typed") == 42


@pytest.mark.parametrize("environment, prompt", [("bare_python", ">>> "), ("science", "In [")])
def test_completion_and_history_on_a_real_terminal(site, request, environment, prompt):
    command = ["env", "TERM=xterm", site.programs / "sandbox-ctl", "repl", "--python",
               request.getfixturevalue(environment)]
    with Terminal(site, *command) as terminal:
        terminal.expect(prompt)
        terminal.type("unmistakable = 1234; print('se' + 't')\r")
        terminal.expect("set\n")
        terminal.expect(prompt)
        terminal.type("1 + unmis\t")
        terminal.expect("takable")
        terminal.type("\r")
        if environment == "science":
            # The first Enter may only take the completion.
            terminal.type("\r")
        assert ("\x1b[" in terminal.expect("1235")) or environment != "science"
        terminal.expect(prompt)
        terminal.type("exit()\r")
        assert terminal.process.wait(PATIENCE) == 0
    with Terminal(site, *command) as terminal:
        terminal.expect(prompt)
        # Only the plain console remembers the exit.
        terminal.type("\x1b[A" * (1 if environment == "science" else 2))
        terminal.expect("unmistakable")
        terminal.type("\r")
        terminal.expect("1235")
    assert len(site.workspaces()) == 1


@pytest.mark.parametrize("environment, prompt", [("bare_python", ">>> "), ("science", "]: ")])
def test_a_waiting_console_does_not_interrupt_anothers_cell(site, request, environment, prompt):
    server = Server(site, "--python", request.getfixturevalue(environment))
    workspace = server.cell("")["workspace_id"]
    with Terminal(site, site.programs / "sandbox-ctl", "repl", workspace) as terminal:
        terminal.expect(prompt)
        job = {"job_id": server.cell("v = input('in')", interactive=True)["job_id"]}
        wait_until(lambda: server.ok("manage_job", action="output", **job)["stdout"])
        terminal.type("v = 'given up'\r")
        # Nothing shows that it has begun to wait. An earlier Ctrl-C only clears the line.
        time.sleep(1)
        terminal.type("\x03")
        terminal.expect(prompt)
        server.ok("manage_job", action="input", input="whole\n", **job)
        server.ok("manage_job", action="wait", **job)
        assert server.value("v") == "whole"


def test_a_console_gets_a_new_kernel_if_it_just_misses_one(site, bare_python):
    server = Server(site, "--python", bare_python)
    cell = server.cell("import os; input(); os._exit(1)", interactive=True)
    with Terminal(site, site.programs / "sandbox-ctl", "repl", cell["workspace_id"],
                  "--python", bare_python) as terminal:
        terminal.expect("waiting for the cell")
        server.call("manage_job", action="input", job_id=cell["job_id"], input="\n")
        terminal.expect("were lost")
        terminal.expect(">>> ")
        terminal.type("v = 6 * 7; v\r")
        terminal.expect("42")
    assert server.value("v") == 42


def test_a_console_says_why_no_kernel_starts(site):
    python = site.write("python", "#!/bin/sh\nexit 3\n", 0o755)
    finished = site.ctl("repl", "--python", python, input="")
    assert finished.returncode == 125 and "Python exited with status 3" in finished.stderr


def test_a_console_shows_the_last_words_of_a_kernel_that_dies_on_it(site, bare_python):
    server = Server(site, "--python", bare_python)
    cell = server.cell("import os, sys\n"
                       "def die(event, _):\n"
                       "    if event == 'socket.bind':\n"
                       "        os.write(2, b'last\\nwords\\x1b[2J')\n"
                       "        os._exit(3)\n"
                       "sys.addaudithook(die)")
    finished = site.ctl("repl", cell["workspace_id"], "--python", bare_python, input="")
    assert finished.returncode == 125
    assert finished.stderr.startswith("sandbox-ctl: last\nsandbox-ctl: words\\x1b[2J\n"
                                      "sandbox-ctl: the kernel ended: Python exited with status 3;")


def test_a_console_reads_a_pipe(site, bare_python):
    printed = ok(site.ctl("repl", "--python", bare_python, input="def f():\n  return 42\n\nf()\n"))
    assert "42\n" in printed


@pytest.mark.parametrize("environment, tool", [("bare_python", "start_repl"),
                                               ("science", "start_enhanced_repl")])
def test_a_console_as_a_job(site, request, environment, tool):
    server = Server(site, "--python", request.getfixturevalue(environment))
    server.cell("v = 20")
    started = server.ok(tool)
    assert started["ipython_available"] is (environment == "science")
    assert started["join_command"] == f"sandbox-ctl repl {started['workspace_id']}"
    job = {"job_id": started["job_id"]}
    server.ok("manage_job", action="input", input="w = v + 1; w * 2\n", **job)
    wait_until(lambda: "42" in server.ok("manage_job", action="output", **job)["stdout"])
    assert "\x1b[3" not in server.ok("manage_job", action="output", **job)["stdout"]
    assert server.ok("get_execution_info")["global_variables"] == ["v", "w"]
    server.ok("manage_job", action="stop", **job)
    assert server.value("w") == 21


def test_a_consoles_cell_ends_with_its_console(site, bare_python):
    server = Server(site, "--python", bare_python)
    job = {"job_id": server.ok("start_repl")["job_id"]}
    server.ok("manage_job", action="input",
              input="v = 1; print(6 * 7); __import__('time').sleep(99)\n", **job)
    wait_until(lambda: "42" in server.ok("manage_job", action="output", **job)["stdout"])
    server.ok("manage_job", action="stop", **job)
    assert server.value("v") == 1


def test_cells_are_the_same_after_ipython(site, science):
    server = Server(site, "--python", science)
    workspace = server.cell("")["workspace_id"]
    assert "1235" in ok(site.ctl("repl", workspace, input="1234 + 1\n"))
    result = server.cell("from PIL import Image; import IPython.display as d\n"
                         "for show in display, d.display: show(Image.new('L', (1, 1)))\n"
                         "exit(); print('after')")
    assert (len(result["images"]), result["stdout"]) == (2, "")
    assert "would keep the policy" in site.ctl("repl", workspace, "--hide", "x").stderr
