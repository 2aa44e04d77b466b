"""Real agents, only ever inside a sandbox, in a network namespace that has just a mock model."""

import json
import os
import re
import socket
import urllib.request

import pytest

from support import models
from support.api import KEY, Api, everything_in_reach, files_with
from support.official_clients import CLIENTS, OfficialClient
from support.site import PATIENCE, ok, refused, wait_until

# The host, the key's variable and header, the model, and the arguments to start and to resume.
AGENTS = {
    "codex": ("api.openai.com", "OPENAI_API_KEY", "Authorization", models.openai, ["exec"],
              ["exec", "resume", "--last"]),
    "gemini":
    ("generativelanguage.googleapis.com", "GEMINI_API_KEY", "x-goog-api-key", models.google,
     ["-m", "gemini-2.5-flash", "--yolo",
      "-p"], ["-m", "gemini-2.5-flash", "--yolo", "--resume", "latest", "-p"]),
    "claude": ("api.anthropic.com", "ANTHROPIC_API_KEY", "x-api-key", models.anthropic,
               ["--allowedTools=Bash", "-p"], ["--allowedTools=Bash", "--continue", "-p"]),
    "opencode": ("api.anthropic.com", "ANTHROPIC_API_KEY", "x-api-key", models.anthropic, ["run"],
                 ["run", "--continue"]),
}
# It edits a file, and saves all that it can find out about the processes around it.
SCRIPT = "echo edited >>notes.txt; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline >seen; env >>seen"


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_edits_with_a_key_that_it_never_sees_and_resumes(site, lab, agents, agent):
    host, variable, header, model, start, resume = AGENTS[agent]
    api = Api(site, lab, host, answer=lambda request: model(request, "sh edit.sh"))
    site.write("edit.sh", SCRIPT)
    site.write("notes.txt", "mine\n")
    site.make_repository()
    site.env[variable] = KEY
    site.configure(log_level="debug")

    def run(arguments, prompt):
        finished = site.run("--agent", agent, *api.flags, "--timeout", "120", "--", *arguments,
                            prompt)
        assert models.DONE in ok(finished), (finished.stderr, api.lines())
        return finished.stderr

    notes = run(start, "Mind the aardvark")
    workspace = re.search(r"sandbox-ctl diff (\S+),", notes)[1]
    assert "notes.txt" in notes and (site.project / "notes.txt").read_text() == "mine\n"
    posts = [request for request in api.seen if request.method == "POST"]
    assert posts and {request.headers[header].split()[-1] for request in posts} == {KEY}
    api.seen.clear()
    run(resume, "Once more")
    assert any(b"Mind the aardvark" in request.body for request in api.seen)

    assert KEY not in everything_in_reach(site, "--workspace", workspace, "--policy", agent)
    assert KEY not in ok(site.ctl("history", "--json")) + notes
    ok(site.ctl("apply", workspace))
    assert (site.project / "notes.txt").read_text() == "mine\nedited\nedited\n"
    assert b"PATH=" in (site.project / "seen").read_bytes()
    ok(site.ctl("stop"))
    assert files_with(KEY, site.top) == [] and not list(site.home.glob(f".{agent}*"))


def test_a_login_reaches_its_callback_port_and_lasts(site, lab, agents):
    claims = "e30." + models.token_part({"email": "t@example.invalid"}) + ".c2ln"
    tokens = {"id_token": claims, "access_token": "made-up", "refresh_token": "made-up"}
    api = Api(site, lab, "auth.openai.com", answer=lambda request: request.reply(
        json.dumps(tokens), Content_Type="application/json"))
    login = site.start("--agent", "codex", *api.flags, "--", "login")
    state = next(found[1] for line in login.stderr if (found := re.search(r"state=([\w-]+)", line)))
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:1455/auth/callback?code=made-up&state={state}", timeout=PATIENCE)
    assert login.wait(PATIENCE) == 0 and "POST /oauth/token" in api.lines()
    # Another program may have the port, and only a login needs it.
    with socket.create_server(("127.0.0.1", 1455)):
        assert "Logged in using ChatGPT" in site.run("--agent", "codex", "--", "login",
                                                     "status").stderr


@pytest.mark.parametrize("client", CLIENTS[:2])
def test_sandbox_run_is_a_prefix_for_another_mcp_server(site, agents, client):
    private = site.write(site.home / "private", "hush")
    conversation = OfficialClient(site, client, "--", "mcp-server-filesystem", "/",
                                  program="sandbox-run")
    made = str(site.project / "made")
    assert not conversation.result("write_file", path=made, content="hello").get("isError")
    assert conversation.result("read_text_file", path=made)["content"][0]["text"] == "hello"
    assert conversation.result("read_text_file", path=str(private))["isError"]
    conversation.close()
    [workspace] = wait_until(site.workspaces)
    assert site.changes(workspace) == {"made": "added"} and not os.path.exists(made)


def write_profile(site, name, **profile):
    site.write(site.sandbox_home / f"policies/{name}.json", json.dumps(profile))


def test_a_users_own_profile_adds_to_the_projects_options(site):
    site.write(site.home / "bin/helper",
               '#!/bin/sh\necho "$@" $A $B; cat ~/.helper secret; touch made\n', 0o755)
    site.env["PATH"] += f":{site.home}/bin"
    site.write("secret", "hidden")
    write_profile(site, "helper", environment={"set": {
        "A": "profile"
    }}, filesystem={"home": "helper"}, agent={
        "command": ["helper", "--first"],
        "files": {
            "~/.helper": "settings\n"
        }
    })
    ok(
        site.ctl("init", "--policy", site.policy(filesystem={"hide": ["secret"]}), "--env",
                 "B=project"))
    finished = site.run("--agent", "helper", "--", "--second", cwd=site.project)
    assert ok(finished) == "--first --second profile project\nsettings\n"
    assert "1 changed file (made)" in finished.stderr
    write_profile(site, "codex", extends="codex", agent={"command": ["printenv", "HOME"]})
    ok(site.run("--agent", "codex"))
    assert [home["name"] for home in site.listed("home", "list")["homes"]] == ["codex", "helper"]


def test_a_profile_is_never_the_projects(site):
    for name in "codex", "other", "other.json":
        site.write(name, json.dumps({"agent": {"command": ["true"]}}))
    refused(site.run("--agent", "other"), "there is no profile", "claude, codex, gemini, opencode")
    refused(site.run("--agent", "codex"), "no codex on your PATH", "npm install -g @openai/codex")
    refused(site.run("--policy", "codex", "true"), "both a file here and a built-in", "./codex")
    refused(site.run("--agent", site.policy()), "names no program")
    outside = site.policy(agent={"files": {"~/../etc/passwd": ""}})
    refused(site.run("--agent", outside), "policy.json:1:", "no file in the home folder")


def test_a_newcomers_slips_get_their_remedies(site, agents):
    refused(site.run("--agent", "claude", "-p", "hi"), "'-p'", "own arguments go after --")
    assert "export ANTHROPIC_API_KEY" in site.run("--agent", "claude", "--", "-p", "hi").stderr
