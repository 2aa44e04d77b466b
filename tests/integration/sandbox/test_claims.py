"""What the programs say of their walls is true, and short enough to read."""

import json

import pytest
from support.mcp import Server
from support.site import ok, refused


@pytest.mark.parametrize("pattern", [".env{,.a}", "{.,sub}/.env"])
def test_a_pattern_with_braces_is_refused(site, pattern):
    """Guard 28."""
    site.host_sh("echo secret | tee .env .env.a")
    refused(site.run("--hide", pattern, "cat", ".env"), "would hide nothing")
    refused(site.run("--policy", site.policy(filesystem={"hide": [pattern]}), "cat", ".env"),
            "would hide nothing")


def test_a_name_that_only_looks_like_a_pattern_is_hidden(site):
    site.write("[id].env", "secret")
    assert ok(site.run("--hide", "[id].env", "cat", "[id].env")) == ""


def test_passwords_in_the_systems_settings_are_hidden(site):
    """Guard 2."""
    url = "https://me:hunter2@example.invalid/"
    files = {
        "etc/xdg/pip/pip.conf": f"[global]\nindex-url = {url}",
        "etc/apt/apt.conf.d/90proxy": f'Acquire::http::Proxy "{url}";',
        "etc/apt/sources.list.d/private.list": f"deb {url} stable main",
        "etc/profile.d/proxy.sh": f"export https_proxy={url}",
        "etc/profile.d/npm.sh": "export NPM_TOKEN=hunter2",
        "etc/profile.d/ssh.sh": "export SSH_ASKPASS=/usr/bin/asker",
        "etc/wgetrc": "http_proxy = me:hunter2@proxy.invalid:3128",
        "etc/gitconfig": "[http]\nextraHeader = Authorization: Bearer hunter2\n[pull]\nff = only",
        "etc/maven/settings.xml": "<server><password>hunter2</password></server>",
        "usr/etc/npmrc": "//example.invalid/:_authToken=hunter2",
        "usr/local/etc/npmrc": "_auth = hunter2",
        "etc/apt/apt.conf.d/91plain": 'Acquire::Retries "3"; // harmless'}
    layers = site.top / "layers"
    for path, text in files.items():
        site.write(layers / path, text + "\n")
    finished = site.with_mounts(
        ";".join(f"mount -t overlay -o ro,lowerdir={layers}/{top}:/{top} none /{top}"
                 for top in ("etc", "usr")),
        f"sandbox-run sh -c 'cd /; cat {' '.join(files)} .gitconfig; git config pull.ff'")
    assert "hunter2" not in ok(finished) and "harmless" in finished.stdout
    assert "asker" in finished.stdout
    assert finished.stdout.endswith("\nonly\n")


def hints(server):
    return {tool["name"]: tool["annotations"] | tool
            for tool in server.request("tools/list")["result"]["tools"]}


def test_instructions_and_hints_follow_the_options(site):
    plain, direct = Server(site), Server(site, "--rw", site.project)
    direct.sh("touch real")
    assert (site.project / "real").exists()
    assert "only through apply_changes" in plain.greeting["instructions"]
    said = direct.greeting["instructions"]
    assert f"Writes in {site.project} change the user's real files" in said
    assert "only through" not in said
    assert "do not change" not in hints(direct)["shell_execute"]["description"]
    online = Server(site, "--allow-host", "example.invalid")
    for name in "shell_execute", "execute", "write_file", "manage_job", "execute_task_plan":
        assert [(hints(server)[name]["destructiveHint"], hints(server)[name]["openWorldHint"])
                for server in (plain, direct, online)] == [
            (False, False), (True, False), (False, True)]
    assert not hints(direct)["read_file"]["destructiveHint"]
    assert "read-only" in Server(site, "--ro", site.project).greeting["instructions"]
    assert "asks nobody" in Server(site, "--allow-apply").greeting["instructions"]


def test_an_error_cuts_what_it_repeats(site, server):
    huge = "x" * 9_000_000
    calls = [("tools/call", {"name": name, "arguments": arguments}) for name, arguments in [
        ("read_file", {"path": huge}), ("write_file", {"path": huge, "content": ""}),
        ("search_files", {"pattern": "x", "path": huge}), ("get_changes", {"paths": [huge]}),
        ("create_sandbox_workspace", {"source_path": huge}), ("read_file", {huge: 1}),
        ("shell_execute", {"command": "true", "working_directory": huge}),
        ("manage_job", {"action": huge}), ("analyze_codebase", {"path": huge}), (huge, {})]]
    for method, params in [*calls, (huge, {}), ("resources/read", {"uri": huge})]:
        reply = server.request(method, params)
        assert "error" in reply or reply["result"]["isError"]
        assert len(json.dumps(reply)) < 20_000, str(params)[:80]
    assert len(site.ctl("diff", site.create(), huge[:100_000]).stderr) < 5000
