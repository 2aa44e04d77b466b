"""Cells: what they can do, how they fail, and what survives that."""

import json
import signal

import pytest

from support.mcp import Server
from support.site import ok, processes_with, sleepers, unique_seconds, wait_until

LIKE_PYTHON = {
    "x = 6\nx * 7": 42,
    "import sys; __name__, vars(sys.modules['__main__']) is globals()": ("__main__", True),
    "import asyncio\nawait asyncio.sleep(0.01)\nawait asyncio.sleep(0, 'awaited')": "awaited",
    "asyncio.run(asyncio.sleep(0, 'own loop'))": "own loop",
    "import pickle\nclass P: n = 3\npickle.loads(pickle.dumps(P())).n": 3,
    "import multiprocessing\ndef square(n): return n * n\n"
    "with multiprocessing.Pool(2) as pool: found = pool.map(square, [2, 3])\nfound": [4, 9],
    "import inspect; inspect.getsource(square)": "def square(n): return n * n\n",
    "_": "def square(n): return n * n\n",
    "from __future__ import annotations\n1": 1,
    "def typed(a: Unknown): pass\ntyped.__annotations__": {"a": "Unknown"},
    "'''\n%artifacts\n''', (7\n% 4)": ("\n%artifacts\n", 3),
    "5 # not silenced;": 5,
    "sys.stdout.mode": "w",
    "\ufeffy = 1\r\ny + 1\r\n": 2,
    "import os\nended = os.fork() and os.wait()[1]\nended": 0,
    "os.wait()[1] >> 8 if os.fork() else sys.exit(3)": 3,
    "os.wait()[1] >> 8 if os.fork() else 1 / 0": 1,
    "import socket; socket.setdefaulttimeout(0.001); 1": 1,
    "[name for name in ('numpy', 'matplotlib', 'PIL', 'IPython') if name in sys.modules]": [],
}


def check_like_python(server):
    assert server.value("[name for name in globals() if name[0] != '_']") == []
    for code, value in LIKE_PYTHON.items():
        assert server.value(code) == value, code
    assert server.cell("(x); # quiet")["result"] is None and server.cell("")["result"] is None


@pytest.mark.both_accounts
def test_cells_behave_like_python(server):
    check_like_python(server)


def test_the_oldest_python_does_too(site, oldest_python):
    server = Server(site, "--python", oldest_python)
    check_like_python(server)
    assert server.ok("get_execution_info")["python_version"].startswith("3.9.")
    assert server.error("debug_execute", code="1 / 0")["line"] == 1
    assert server.cell("open('a.txt', 'w').close()")["artifacts"][0]["name"] == "a.txt"
    assert "documents 1" in server.cell("%artifacts")["stdout"]


def test_output_of_children_and_c_code_is_in_order(server):
    server.cell("import ctypes, subprocess, sys\nlibc = ctypes.CDLL(None)")
    result = server.cell('print("python")\nsubprocess.run(["echo", "child"], stdout=sys.stdout)\n'
                         'libc.puts(b"native")\nprint("end")\n'
                         'print("e", file=open("/dev/stderr", "w"), flush=True)')
    assert (result["stdout"], result["stderr"]) == ("python\nchild\nnative\nend\n", "e\n")


def test_input_gets_eof_unless_the_cell_is_interactive(server):
    assert server.error("execute", code="input()")["type"] == "EOFError"
    job = server.cell("name = input('who? ')\nname.upper()", interactive=True)["job_id"]
    server.ok("manage_job", action="input", job_id=job, input="ada\nleft over\n")
    result = server.ok("manage_job", action="wait", job_id=job)
    assert (result["stdout"], result["result"]) == ("who? ", "'ADA'")
    assert server.value("import sys; sys.stdin.read(), name") == ("", "ada")


def test_huge_output_and_values_are_bounded(server):
    result = server.cell('for i in range(100000): print("row", i, "-" * 100)\n'
                         'finished = True\n"x" * 10**7')
    assert result["stdout"].startswith("row 0 ") and "row 99999 " in result["stdout"]
    assert result["stdout_omitted_bytes"] > 10**7 and len(json.dumps(result)) < 32_000
    assert server.cell("print(finished, i)")["stdout"] == "True 99999\n"
    endless = server.call("execute", code="while True: print('y' * 999)", timeout=0.5)
    assert endless["verdict"] == "timeout" and len(json.dumps(endless)) < 34_000
    assert server.value(f"len('{'z' * 3_000_000}')") == 3_000_000


def test_invalid_and_split_utf8(server):
    assert server.cell('import os, time\nn = os.write(1, b"\\xff\\xfe\\x00")')["stdout"] == "��\0"
    assert server.error("execute", code="raise ValueError(chr(0xdc80))")["message"] == "\\udc80"
    split = 'b = "€5\\n".encode()\nos.write(1, b[:1]); time.sleep(0.3); n = os.write(1, b[1:])'
    assert server.cell(split)["stdout"] == "€5\n"
    assert server.error("execute", code="x = '\0'")["type"] in ("SyntaxError", "ValueError")


def test_exit_and_closed_streams_end_only_the_cell(server):
    assert server.cell("v = 1; exit(); v = 2")["result"] is None
    assert server.error("execute", code="import sys, os; sys.exit(3)")["type"] == "SystemExit"
    server.cell("sys.stdout.close(); sys.stderr = None; [os.close(n) for n in (0, 1, 2)];")
    assert server.cell("print(v, repr(sys.stdin.read()))")["stdout"] == "1 ''\n"


@pytest.mark.parametrize("code", ["while True: pass", "import time; time.sleep(60)",
                                  "import asyncio; await asyncio.sleep(60)",
                                  "import os; os.system('sleep 60'); input"])
def test_a_timeout_interrupts_and_keeps_the_variables(server, code):
    server.cell("v = 8")
    result = server.call("execute", code=code, timeout=0.5)
    assert result["error"]["type"] == "CommandTimeoutError" and "state_lost" not in result
    assert server.cell("print(v)")["stdout"] == "8\n"


@pytest.mark.parametrize("code, flags, kind, phrase", [
    ("import signal; signal.signal(2, signal.SIG_IGN)\nwhile True: pass", [],
     "CommandTimeoutError", "timed out"),
    ("import ctypes; ctypes.string_at(0)", [], "CommandExecutionError", "signal 11"),
    ("import os; os._exit(0)", [], "CommandExecutionError", "status 0"),
    ("import os; os.closerange(3, 999)", [], "CommandExecutionError", "status 1"),
    ("import time; hog = b'x' * (300 << 20); time.sleep(30)", ["--memory", "100M"],
     "ResourceLimitError", "out of memory"),
])
def test_a_lost_kernel_says_so_and_is_replaced(site, code, flags, kind, phrase):
    server = Server(site, *flags)
    other = server.ok("create_sandbox_workspace")["workspace_id"]
    server.cell("v = 1")
    server.cell("v = 2", workspace_id=other)
    result = server.call("execute", code=code, timeout=1 if "Timeout" in kind else 50)
    assert result["state_lost"] and result["error"]["type"] == kind
    assert phrase in result["error"]["message"] and "were lost" in result["error"]["message"]
    assert server.value("'v' in globals()") is False
    assert server.value("v", workspace_id=other) == 2


def test_junk_on_the_kernels_own_sockets_does_no_harm(server):
    junk = ("import os, stat\nv = 5\nfor n in range(3, 30):\n"
            "    if os.path.exists(f'/proc/self/fd/{n}') and stat.S_ISSOCK(os.fstat(n).st_mode):\n"
            "        os.write(n, b'\\xff answer 0 {\\n' * 99); count = n\ncount > 3")
    assert server.value(junk) is True
    assert server.cell("open('a.txt', 'w').write(str(v))")["artifacts"][0]["size"] == 1


def test_a_forged_answer_is_bounded(server):
    forge = ("import gc; s, = (o for o in gc.get_objects() if type(o).__name__ == 'Server')\n"
             "s.call._say(b'answer 0 ' + {})")
    for text in ("b'[1'", "b'{\"result\": \"%b\"}' % (b'x' * 10**6)"):
        assert "malformed" in server.error("execute", code=forge.format(text))["message"]
    forged = """b'{"workspace_id": "x", "artifacts": [3], "images": 4, "warnings": {}}'"""
    assert server.cell(forge.format(forged))["workspace_id"].startswith("ws-")


def test_errors_have_the_cells_source_and_none_of_ours(server):
    server.cell("def divide(n):\n    return 1 / n")
    error = server.error("execute", code="pass\npass\ndivide(0)")
    assert (error["type"], error["category"], error["line"]) == ("ZeroDivisionError", "runtime", 3)
    assert "return 1 / n" in error["traceback"] and error["traceback"].count("File ") == 2
    error = server.error("execute", code="import asyncio\nawait asyncio.sleep(0)\nundefined")
    assert error["line"] == 3 and error["traceback"].count("File ") == 1
    for code in ("pass\nx = (1 2)", "pass\nreturn 3"):
        error = server.error("execute", code=code)
        assert (error["category"], error["line"]) == ("syntax", 2)
        assert code[5:] in error["traceback"] and "kernel" not in error["traceback"]
    assert len(server.error("execute", code="def f(): f()\nf()")["traceback"]) < 6000
    assert "no magic %nope" in server.error("execute", code="%nope")["message"]


def test_a_missing_module_names_its_package(site, bare_python):
    error = Server(site, "--python", bare_python).error("execute", code="import sklearn.svm")
    assert error["category"] == "import" and "scikit-learn" in error["hint"]
    assert any(path.endswith("site-packages") for path in error["searched_paths"])


@pytest.mark.parametrize("code, setting", [
    ("open('/usr/x', 'w')", "filesystem.read_write"),
    ("import urllib.request; urllib.request.urlopen('http://denied.test')", "network.allow"),
    ("import os; os.chroot('/tmp')", "seccomp.allow"),
])
def test_a_denial_names_the_setting(server, code, setting):
    error = server.error("execute", code=code)
    assert error["category"] == "security" and setting in error["hint"]
    assert "denied_syscalls" not in server.cell("1")


def test_debugging_gives_frames_and_a_profile(server):
    result = server.call("debug_execute", code=(
        "def slow(): return sum(range(10**5))\n"
        "def fail(n):\n    local = [slow() for _ in range(3)]\n    1 / n\nfail(0)"))
    assert [frame["function"] for frame in result["frames"]] == ["<module>", "fail"]
    assert result["frames"][1]["variables"]["n"] == "0"
    assert {"slow": 3}.items() <= {
        row["function"]: row["calls"] for row in result["profile"]}.items()
    assert "kernel" not in json.dumps(result["profile"])


def test_the_cache_and_the_statistics_are_real(server):
    for code in ("a = 1", "a = 1", "a = 1", "import time; time.sleep(0.2)"):
        server.cell(code)
    info = server.ok("get_execution_info")
    assert (info["cache_hit_ratio"], info["global_variables"]) == (0.5, ["a", "time"])
    assert info["average_execution_time"] >= 0.05 and info["sys_executable"] == "/usr/bin/python3"
    assert server.ok("clear_cache", important_only=True)["cached_cells"] == 1
    assert server.ok("clear_cache")["cleared"] == 1
    for number in range(300):
        server.cell(f"{number}")
    assert server.ok("get_execution_info")["cached_cells"] == info["cache_capacity"] < 300


def test_cells_are_in_the_history(server):
    server.cell("x = 1")
    server.call("execute", code="1 / 0")
    actions = server.ok("get_execution_history", type="code")["recent_actions"]
    assert [(each["summary"], each["success"]) for each in actions] == [("1 / 0", False),
                                                                        ("x = 1", True)]


def test_cells_queue_and_a_cancelled_one_never_runs(server):
    running = server.cell("order = [input()]", interactive=True)["job_id"]
    wait_until(lambda: server.ok("manage_job", action="list")["jobs"])
    doomed = server.cell("order.append('never')", interactive=True)["job_id"]
    # Its time counts only once it has its turn.
    queued = server.cell("order.append('queued')", interactive=True, timeout=5)["job_id"]
    assert server.ok("manage_job", action="stop", job_id=doomed)["verdict"] == "cancelled"
    assert server.ok("list_artifacts")["artifacts"] == [] and server.sh("echo free") == "free\n"
    server.ok("manage_job", action="input", job_id=running, input="first\n")
    server.ok("manage_job", action="wait", job_id=queued)
    assert server.value("order") == ["first", "queued"]


def test_cancelling_interrupts_a_cell(server):
    seconds = unique_seconds()
    server.cell("import subprocess; v = 3")
    id = server.begin_call("execute", code=f"subprocess.run(['sleep', '{seconds}'])")
    wait_until(lambda: sleepers(seconds))
    server.send({"method": "notifications/cancelled", "params": {"requestId": id}})
    assert server.value("v") == 3
    wait_until(lambda: not sleepers(seconds))


def test_a_child_that_outlives_its_cell_can_still_write(server):
    result = server.cell("import subprocess as s\n"
                         "child = s.Popen('read a; echo late $a', shell=True, stdin=s.PIPE)")
    assert server.value("child.communicate(b'line\\n'); child.returncode") == 0
    wait_until(lambda: server.ok("manage_job", action="output",
                                 job_id=result["job_id"])["stdout"] == "late line\n")


def test_cells_follow_the_hosts_edits_also_after_an_apply(site):
    server = Server(site, "--allow-apply")
    site.write("token.py", "raise SystemExit('the project shadows the standard library')")
    site.write("zipfile.py", "raise SystemExit('so does this')")
    server.cell("open('made.txt', 'w').write('ours')")
    assert server.error("execute", code="import later")["category"] == "import"
    site.write("later.py", "value = 7")
    assert server.value("import later; later.value") == 7
    server.ok("apply_changes", paths=["made.txt"])
    site.write("made.txt", "theirs")
    assert server.value("open('made.txt').read()") == "theirs"
    assert "later" in server.ok("manage_session", action="save")["saved"]


def test_a_file_that_the_kernel_has_open_keeps_its_writes_after_an_apply(site):
    server = Server(site, "--allow-apply")
    server.cell("log = open('log.txt', 'w', buffering=1); print('one', file=log)")
    server.ok("apply_changes")
    server.cell("print('two', file=log)")
    assert server.sh("cat log.txt") == "one\ntwo\n"


def test_the_interpreter_is_chosen_in_order(site, bare_python):
    def executable(*flags, **options):
        server = Server(site, *flags, **options)
        found = server.ok("get_execution_info")["sys_executable"]
        server.ok("cleanup_workspace")
        return found

    active = {"env": {"VIRTUAL_ENV": str(site.top / "bare")}}
    assert executable(**active) == bare_python
    site.host_sh("python3 -m venv --without-pip .venv")
    assert executable(**active) == str(site.project / ".venv/bin/python")
    assert executable("--python", site.top / "bare") == bare_python
    error = Server(site, "--python", site.write(site.top / "py", mode=0o755)).error("execute",
                                                                                    code="1")
    assert "not visible in the sandbox" in error["message"] and "--ro" in error["hint"]
    assert "is not a program" in site.host(site.programs / "sandbox-mcp", "--python", "/no").stderr


def test_the_server_leaves_and_the_kernel_stays_for_the_next(site):
    server = Server(site)
    server.cell("v = 4")
    assert server.close() == 0
    assert Server(site).value("v") == 4


def test_a_kernel_that_was_killed_between_cells_says_so(site, server):
    seconds = unique_seconds()
    server.cell(f"import os; os.posix_spawnp('sleep', ['sleep', '{seconds}'], {{}})")
    kernel, = [job for job in server.ok("manage_job", action="list")["jobs"]
               if job["command"] == "python"]
    server.ok("manage_job", action="signal", job_id=kernel["job_id"], signal=signal.SIGKILL.name)
    assert "were lost" in server.cell("1")["warnings"][0]
    wait_until(lambda: not processes_with(seconds))
    ok(site.ctl("stop"))


def test_a_module_of_the_project_may_shadow_one_of_the_library(site, server):
    site.write("random.py", "own = True")
    server.cell("import random")
    assert server.ok("get_execution_info")["global_variables"] == ["random"]
    assert server.value("import random; random.own") is True
