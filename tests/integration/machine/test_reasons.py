"""Where a sandbox must differ from the host, one line names the cause and the option."""

import json
import re

import pytest

from support.mcp import Server
from support.site import ok, refused


def follow_advice(site, finished, command):
    return ok(site.sh(command, "--ro", re.search(r"--ro ([^\s,]+)", finished.stderr)[1]))


@pytest.mark.both_accounts
def test_a_lookup_with_no_network_is_denied_by_name(site):
    finished = site.reported("python3", "-c", "import socket; socket.getaddrinfo('a.test', 80)")
    assert "Name or service not known" in finished.stderr
    assert [entry["host"] for entry in finished.report["denied_hosts"]] == ["a.test"]
    assert "--allow-host a.test" in finished.report["reason"]
    assert "a.test" in Server(site).error("execute", code="import socket\n"
                                          "socket.gethostbyname('a.test')")["hint"]


def test_a_timeout_after_a_denial_does_not_advise_more_time(site):
    finished = site.sh("getent hosts a.test; sleep 60", "--timeout", "5s")
    assert "--allow-host a.test" in finished.stderr and "--timeout" not in finished.stderr


def test_a_linked_package(site):
    site.write(site.top / "shared-lib/index.js", "module.exports = 'shared'")
    site.host_sh("mkdir node_modules; ln -s ../../shared-lib node_modules")
    command = "node -p 'require(\"shared-lib\")'"
    assert site.sh("true").stderr == ""
    assert follow_advice(site, site.sh(command), command) == "shared\n"


def test_a_link_to_keys_gets_no_advice_to_show_them(site):
    site.host_sh("mkdir ~/.ssh; ln -s ~/.ssh keys")
    assert "do not show it" in site.run("false").stderr


def test_a_package_above_the_project(site):
    site.write("node_modules/hoisted/index.js", "module.exports = 'root'")
    site.make_repository()
    command, web = ["node", "-p", "require('hoisted')"], site.mkdir("web")
    assert "--project" in site.run(*command, cwd=web).stderr
    assert ok(site.run("--project", "..", *command, cwd=web)) == "root\n"


def test_a_project_that_is_entered_through_a_link_has_both_paths(site):
    link = site.home / "shortcut"
    site.host_sh(f"mkdir sub; ln -s $PWD {link}; python3 -m venv {link}/.venv")
    assert site.host_sh(f"cd {link}/sub; sandbox-run --project .. sh -c "
                        "'pwd; pwd -P; ../.venv/bin/pip --version | cut -c1-3'").split() == [
        f"{link}/sub", f"{site.project}/sub", "pip"]
    assert Server(site, "--root", link).sh(".venv/bin/pip --version").startswith("pip")

    # From the real path, the link is only something that a #! line names.
    command = ".venv/bin/pip --version | cut -c1-3"
    assert follow_advice(site, site.sh(command), command) == "pip\n"
    direct = site.run(".venv/bin/pip").stderr
    assert "needs the interpreter" in direct and "command not found" not in direct


@pytest.mark.parametrize("setup", [
    "git clone -q --shared ~/origin .", "git clone -q --separate-git-dir ~/store ~/origin .",
    "git clone -q ~/origin .; mv .git ~/store; ln -s ~/store .git"])
def test_a_repository_that_lies_elsewhere(site, setup):
    site.make_repository(site.home / "origin")
    site.host_sh(setup)
    finished = site.sh("git log --format=%s")
    assert finished.returncode != 0 and str(site.home) in finished.stderr
    assert "--ro" in finished.stderr
    if "ln" not in setup.split():
        assert follow_advice(site, finished, "git log --format=%s") == "one\n"


@pytest.mark.parametrize("setup", [
    "git config core.hooksPath ~/hooks", "git config --global core.hooksPath ~/hooks",
    "ln -s ~/hooks/pre-commit .git/hooks"])
def test_a_hook_that_is_out_of_view(site, setup):
    site.make_repository()
    site.write(site.home / "hooks/pre-commit", "#!/bin/sh\ntouch hooked\n", 0o755)
    site.host_sh(setup)
    command = "git commit -q --allow-empty -m two; ls"
    assert site.sh("git status -s").stderr == ""
    assert follow_advice(site, site.sh(command, "--discard"), command) == "hooked\n"


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_commits_that_would_be_signed(site, scope):
    site.make_repository()
    # It runs inside, since ssh-keygen needs an account.
    key = ok(site.sh("ssh-keygen -q -t ed25519 -N '' -f ~/sign; cat ~/sign"))
    site.write(site.home / "sign", key, 0o600)
    site.host_sh(f"git config {scope} gpg.format ssh; "
                 f"git config {scope} user.signingkey ~/sign; git config {scope} commit.gpgsign 1")
    command = "git commit -q --allow-empty -m two && git cat-file commit HEAD"
    finished = site.sh(command, "--discard")
    assert "gpgsig" not in ok(finished) and "not signed" in finished.stderr
    if scope == "--local":
        assert "gpgsig" in follow_advice(site, finished, command)


def test_chromium_is_told_of_its_own_option_and_its_probes_are_not_advice(site):
    site.write("page.html", "<p id=p></p><script>p.textContent = 'sum=' + (40 + 2)</script>")
    command = ["chromium", "--headless", "--disable-gpu", "--disable-background-networking",
               "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom",
               f"file://{site.project}/page.html"]
    report = site.reported("--discard", *command).report
    assert "--no-sandbox" in str([report["reason"], report["warnings"]])
    finished = site.reported("--discard", *command, "--no-sandbox")
    assert "sum=42" in ok(finished) and "seccomp.allow" not in str(finished.report["warnings"])


def test_other_denials_name_the_narrowest_remedy(site):
    assert "user namespaces" in site.run("bwrap", "--unshare-user", "--ro-bind", "/", "/",
                                         "true").stderr
    notes = site.python("import socket; socket.socket(socket.AF_VSOCK)").stderr
    assert "that one family (40)" in notes and "seccomp.allow" not in notes


def test_explain_answers_for_hosts_paths_and_fixed_rules(site):
    site.write("web/.env")
    site.write(site.home / "notes")
    site.write(site.home / ".cache/uv/a")
    policy = site.policy(
        network={"allow": ["*.a.test"], "deny": ["no.a.test"], "host_ports": [5432]},
        filesystem={"hide": ["**/.env"], "read_write": [str(site.mkdir(site.top / "out"))]})
    for words, verdict, why in [
            ("x.a.test:443", "allow", "network.allow at"), ("no.a.test", "deny", "network.deny at"),
            ("x.a.test:22", "deny", "--allow-host x.a.test:22"), ("10.0.0.1", "deny", "fixed rule"),
            ("localhost:5432", "allow", "host_ports at"), ("host intranet", "deny", "no rule"),
            ("web/.env", "hidden", "filesystem.hide at"), ("path web", "copy-on-write", "project"),
            ("~/notes", "absent", "--ro"), ("../out/x", "writable", "read_write at"),
            ("/usr/bin/env", "read-only", "system"), ("/tmp/absent", "private", "empty"),
            ("~/.cache/uv/a", "copy-on-write", "cache"), ("/etc/hosts", "generated", "own"),
            ("unshare CLONE_NEWUSER", "errno", "fixed rule"), ("clone3", "errno", "fixed rule")]:
        line = ok(site.host(site.programs / "sandbox-policy", "explain", policy, *words.split()))
        assert line.split()[0] == verdict and why in line, (words, line)


@pytest.mark.both_accounts
@pytest.mark.parametrize("pattern, hidden", [
    ("*.pem", "a.pem sub/deep/b.pem node_modules/x/c.pem"), ("/*.pem", "a.pem"),
    ("sub/**/*.pem", "sub/deep/b.pem"), ("**/deep", "sub/deep/b.pem"), ("a.pem", "a.pem"),
    ("[ab].pem", "a.pem sub/deep/b.pem"), ("de*/", "sub/deep/b.pem")])
def test_hide_takes_patterns(site, pattern, hidden):
    files = {"a.pem", "sub/deep/b.pem", "node_modules/x/c.pem", "sub/a.txt"}
    for path in files:
        site.write(path, "text")
    shown = site.sh("grep -rl text *", "--hide", pattern).stdout
    assert set(shown.split()) == files - set(hidden.split())


@pytest.mark.parametrize("kind", [["--live"], []])
def test_patterns_follow_the_host_and_leave_no_change(site, kind):
    site.write("sub/a.key", "old secret")
    site.write("sub/open.key", "open")
    workspace, flags = site.create(*kind), ["--hide", "*.key", "--hide", "!open.key"]
    assert site.inside(workspace, "cat sub/*", *flags) == "open"
    site.write("new/deep/b.key", "new secret")
    (site.project / "sub/a.key").rename(site.project / "sub/c.key")
    assert site.inside(workspace, "grep -r secret . || echo none", *flags) == "none\n"
    assert site.changes(workspace) == {}


def test_patterns_reach_into_grants_and_unreadable_folders(site):
    site.write(site.top / "data/deep/a.key", "secret")
    site.write(site.top / "data/b.key", "secret")
    site.write("closed/c.key", "secret").parent.chmod(0)
    finished = site.sh("chmod 700 closed; grep -r secret . ../data", "--ro", "../data", "--hide",
                       "../data/*/**", "--hide", "../data/*.key", "--hide", "*.key")
    assert (finished.returncode, finished.stdout) == (1, "")
    refused(site.run("--hide", "*.{a,b}", "true"), "braces")


def test_strict_hides_secrets_at_any_depth(site):
    for path in "api/.env", "api/.env.prod", "a/b/id_rsa", "tls/server.key", "api/.env.example":
        site.write(path, "text")
    assert ok(site.sh("grep -rl text .", "--policy", "strict")) == "./api/.env.example\n"


def test_learn_names_every_host_that_it_opens(site):
    finished = site.host(site.programs / "sandbox-policy", "learn", "--allow-host", "a.test", "--",
                         "getent", "ahostsv4", "b.test")
    assert json.loads(finished.stdout)["network"]["allow"] == ["a.test", "b.test"]
    assert "opens the network to a.test, b.test" in finished.stderr
