"""Web apps, as a browser on the host sees them."""

import os
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest

from support.mcp import Server
from support.servers import can_connect
from support.site import PATIENCE, TOP, ok, wait_until
from support.team import Team

FLASK = """
import flask, greeting
app = flask.Flask(__name__)
@app.route('/')
def home(): return flask.render_template('home.html', text=greeting.text)
if __name__ == '__main__':
    app.run(host='0.0.0.0', port=5000, debug=True)
"""
STREAMLIT = "import streamlit as st\nst.title('Demo')\nst.slider(f'The answer is {6 * 7}', 0, 9, 4)"


@pytest.fixture
def server(lab, site, science):
    site.write("greeting.py", "import dill\ntext = 'The answer is 42'")
    site.write("templates/home.html", "<h1>{{ text }}</h1>")
    return Server(site, "--python", science)


def fetch(url):
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        url, timeout=PATIENCE).read().decode()


@pytest.mark.parametrize("kind, way", [("flask", "port"), ("streamlit", "port"),
                                       ("streamlit", "proxy")])
def test_an_app_opens_in_a_browser(site, science, server, kind, way):
    if way == "proxy":
        server = Team(site, "--python", science).member("dev")
    started = server.ok("start_web_app", code=FLASK if kind == "flask" else STREAMLIT)
    assert started["app_type"] == kind
    screenshot = TOP / f"build/{kind}-{way}.png"
    # Streamlit sends its page's content over a WebSocket.
    ok(subprocess.run(["node", TOP / "tests/clients/browse.js", shutil.which("chromium"),
                       started["url"],
                       "The answer is 42", screenshot], capture_output=True, timeout=3 * PATIENCE))
    assert screenshot.stat().st_size > 0


@pytest.mark.both_accounts
def test_an_app_is_a_job_and_its_url_ends_with_it(server):
    first = server.cell(FLASK, web_app_type="flask")
    second = server.ok("start_web_app", command="exec python3 -m http.server -b 127.0.0.1 $PORT",
                       port=8000)
    assert "42" in fetch(first["web_url"]) and "dill" in fetch(second["url"] + "greeting.py")
    assert "in use" in server.error("start_web_app", command="true", port=8000)["message"]
    assert "GET /greeting.py" in server.ok("manage_job", action="stop",
                                           job_id=second["job_id"])["stderr"]
    wait_until(lambda: not can_connect(int(second["url"].split(":")[2].strip("/"))))
    assert "42" in fetch(first["web_url"])


def test_an_app_that_dies_gives_its_output(site, server, bare_python):
    result = server.call("start_web_app", code="import flask\nprint('so far')\n1 / 0")
    assert result["stdout"] == "so far\n" and "ZeroDivisionError" in result["stderr"]
    assert "ended before it listened" in result["error"]["message"] and "url" not in result
    assert "no Flask app" in server.call("start_web_app", code="pass")["stderr"]
    assert server.error("start_web_app", code="pass\ndef (")["line"] == 2
    for arguments in ({}, {"command": "x"}, {"command": "x", "port": 70000}):
        assert server.error("start_web_app", **arguments)["type"] == "InvalidArgumentError"
    assert "flask is not installed" in Server(site, "--python", bare_python).error(
        "start_web_app", code="pass")["message"]


@pytest.mark.parametrize("kind, code", [("flask", FLASK), ("streamlit", STREAMLIT)],
                         ids=["flask", "streamlit"])
def test_an_export_runs_by_itself(site, server, science, kind, code):
    exported = server.ok("export_web_app", code=code, export_name="demo")
    assert server.error("export_web_app", code=code, export_name="demo")["type"] == "ConflictError"
    assert server.error("export_web_app", code=code,
                        export_name="../x")["type"] == "InvalidArgumentError"
    site.host_sh(exported["copy_command"], cwd=site.home)
    folder = site.home / "demo"
    pinned = dict(line.split("==") for line in (folder / "requirements.txt").read_text().split())
    assert {kind, "jinja2"} <= pinned.keys() and ("dill" in pinned) is (kind == "flask")
    command = (folder / "README.md").read_text().split(".venv/bin/python ")[1].split("\n")[0]
    site.spawn(science, *command.split(), cwd=folder, env={"PATH": os.fspath(Path(science).parent)})
    wait_until(lambda: can_connect(8000))
    assert ("42" if kind == "flask" else "<html") in fetch("http://127.0.0.1:8000/")


def test_an_export_has_the_projects_own_app_module(site, server):
    site.write("app.py", "import flask\ndef create_app(): return flask.Flask('own')")
    exported = server.ok("export_web_app", code="from app import create_app")
    assert {"app.py", "start_app.py"} <= set(exported["files"])


def test_no_app_is_started_without_its_toolset(site):
    server = Server(site, "--toolsets", "core")
    assert "no web apps" in server.error("execute", code="1", web_app_type="flask")["message"]
