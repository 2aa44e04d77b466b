"""Variables that outlast their kernel."""

import io
import json
import pickle
import zipfile

import pytest

from support.mcp import Server
from support.site import ok, wait_until

DEFINITIONS = """
import collections as c, xml.dom.minidom, threading
rate = 2
def scale(n): return n * rate
class Point:
    def twice(self): return scale(self.x)
point = Point(); point.x = 4
shared = alias = [1]
log = open('log.txt', 'w'); log.write('kept'); log.flush()
lines = (n for n in range(3))
"""


def session(server, action, name="", **arguments):
    return server.call("manage_session", action=action, name=name, **arguments)


def stored(site, server, name):
    workspace = server.cell("")["workspace_id"]
    return site.state / "workspaces" / workspace / f"data/sessions/{name}.session"


@pytest.mark.both_accounts
def test_plain_pickle_names_what_it_cannot_save(site, bare_python):
    server = Server(site, "--python", bare_python)
    server.cell(DEFINITIONS)
    saved = session(server, "save", "one")
    assert saved["skipped"] == ["Point", "lines", "log", "point", "scale"]
    assert "dill" in saved["skipped_reasons"]["scale"]
    assert session(server, "reset")["success"] and server.value("'rate' in globals()") is False
    assert session(server, "load", "one")["loaded"] == saved["saved"]
    assert server.value("rate, shared is alias, c.__name__, xml.dom.minidom.__name__") == (
        2, True, "collections", "xml.dom.minidom")
    assert [each["name"] for each in session(server, "list")["sessions"]] == ["one"]
    assert session(server, "delete", "one")["sessions"] == []


@pytest.mark.parametrize("environment", ["science", "oldest_python"])
def test_functions_and_classes_survive_with_dill_or_cloudpickle(site, request, environment):
    server = Server(site, "--python", request.getfixturevalue(environment))
    server.cell(DEFINITIONS)
    assert session(server, "save")["skipped"] == ["lines", "log"]
    site.kill_daemon()
    # The kernel may or may not get to save its variables before init ends it.
    assert "a new kernel" in session(server, "load")["warnings"][0]
    assert server.value("rate = 10\npoint.twice(), isinstance(point, Point), shared is alias") == (
        40, True, True)
    assert server.sh("cat log.txt") == "kept"


@pytest.mark.parametrize("stop", ["daemon", "workspace", "idle", "restore", "busy"])
def test_variables_are_saved_before_a_stop(site, stop):
    site.configure(workspace_idle_timeout="100ms")
    server = Server(site)
    workspace = server.cell("v = 9; f = open('unflushed', 'w'); f.write('all');")["workspace_id"]
    if stop == "idle":
        server.close()
        wait_until(lambda: not site.workspaces()[workspace]["running"])
        server = Server(site)
    elif stop == "restore":
        server.ok("manage_snapshot", action="create", name="s")
        server.ok("manage_snapshot", action="restore", name="s")
    else:
        if stop == "busy":
            job = server.cell("print('in')\nwhile True: pass", interactive=True)["job_id"]
            wait_until(lambda: server.ok("manage_job", action="output", job_id=job)["stdout"])
        ok(site.ctl("stop", *[workspace] * (stop == "workspace")))
    result = server.cell("v")
    assert result["result"] == "9" and "except for f" in result["warnings"][0]
    assert server.sh("cat unflushed") == ("" if stop == "restore" else "all")


def test_reset_ends_a_stuck_cell_and_nothing_comes_back(site, server):
    server.cell("v = 1")
    ok(site.ctl("stop"))
    assert "warnings" not in session(server, "reset")
    job = server.cell("import signal; signal.signal(2, signal.SIG_IGN); print('in')\n"
                      "while True: pass", interactive=True)["job_id"]
    wait_until(lambda: server.ok("manage_job", action="output", job_id=job)["stdout"])
    assert session(server, "reset")["success"]
    assert server.call("manage_job", action="wait", job_id=job)["state_lost"]
    ok(site.ctl("stop"))
    assert server.value("'v' in globals()") is False


def test_bad_sessions_change_nothing(site, server):
    server.cell("v = 'x' * 1000")
    session(server, "save", "s")
    server.cell("v = 2")
    file = stored(site, server, "s")
    whole = file.read_bytes()
    for damaged in (b"", whole[:200], whole.replace(b"xxxx", b"xxxy", 1)):
        file.write_bytes(damaged)
        assert "damaged" in session(server, "load", "s")["error"]["hint"]
    assert session(server, "load", "absent")["error"]["type"] == "NotFoundError"
    assert session(server, "save", "../x")["error"]["type"] == "InvalidArgumentError"
    assert server.value("v") == 2


def test_a_damaged_autosave_is_reported_and_the_cell_runs(site, server):
    server.cell("v = 1")
    file = stored(site, server, "autosave")
    ok(site.ctl("stop"))
    file.write_bytes(b"junk")
    result = server.cell("2")
    assert result["state_lost"] and result["result"] == "2"
    kept, = session(server, "list")["sessions"]
    assert kept["name"] in result["warnings"][0] and kept["name"] != "autosave"


@pytest.mark.parametrize("format, outcome", [(1, None), (2, "ConflictError")])
def test_format_1_loads_and_a_newer_one_is_refused(site, server, format, outcome):
    session(server, "save", "s")
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("header.json", json.dumps({
            "format": format, "python": "3.9", "pickler": "pickle", "modules": {"m": "math"},
            "submodules": [], "variables": ["v"], "skipped": {}}))
        archive.writestr("variables.pickle", pickle.dumps({"v": 9.5}, 5))
    stored(site, server, "s").write_bytes(content.getvalue())
    assert session(server, "load", "s").get("error", {}).get("type") == outcome
    assert server.value("m.floor(v) if 'v' in globals() else 0") == (0 if outcome else 9)


def test_magics_work_in_cells(server):
    printed = server.cell("v = 1\n%save_session m\nv = 2\nif v:\n    %load_session m\n"
                          "%clear_cache\n%env_info\n%matplotlib inline\n!echo $((6*7))\nprint(v)")
    for phrase in ("saved 'm': v", "loaded 'm': v", "cleared 1", "sys_executable: /", "42\n1\n"):
        assert phrase in printed["stdout"]


def test_what_cannot_be_loaded_costs_only_itself(site, server):
    site.write("src/own.py", "class Kept: pass")
    site.write("gone.py", "class Lost: pass")
    server.cell("import subprocess, sys; sys.path.insert(0, 'src')\n"
                "from own import Kept; from gone import Lost\n"
                "precious, kept, nested = [42], Kept(), {'a': [Lost()]}; same = precious\n"
                "error = subprocess.CalledProcessError(returncode=1, cmd='x')")
    ok(site.ctl("stop"))
    (site.project / "gone.py").unlink()
    result = server.cell("precious, same is precious, type(kept).__name__")
    assert result["result"] == "([42], True, 'Kept')"
    assert "except for Lost, error, nested; the session 'autosave-" in result["warnings"][0]


def test_a_slow_resume_is_not_the_first_cells_time(site, server):
    site.write("slow.py", "import time; time.sleep(3)")
    server.cell("import slow; v = 1")
    ok(site.ctl("stop"))
    assert server.value("v", timeout=2) == 1


def test_a_large_array_is_saved_and_loaded_without_a_copy(site, science):
    server = Server(site, "--python", science, "--memory", "500M")
    server.cell("import enum, numpy\nbig = numpy.ones(35_000_000)\nclass Color(enum.Enum): RED = 1")
    assert session(server, "save")["skipped"] == []
    session(server, "reset")
    assert session(server, "load")["success"]
    assert server.value("big[-1] = 2; int(big.sum()), Color.RED.value") == (35_000_001, 1)


def test_a_kernel_is_not_shared_between_environments(site):
    first = Server(site, "--env", "SECRET=1")
    first.cell("import os; v = 3")
    first.close()
    assert Server(site).value("v, 'SECRET' in os.environ") == (3, False)
