"""Guards 39 and 40."""

import json

import pytest

from support.mcp import Server
from support.page import Ui, of_file
from support.raw_scripts import as_client
from support.site import ok, refused, wait_until

MARKUP = "<img src=x onerror=alert(1)><b>bold"


def test_only_the_holder_of_the_token_is_served_and_only_at_this_site(site, ui):
    ok(site.sh("touch one"))
    [workspace] = site.workspaces()
    body = json.dumps({"review": ui.call("review", workspace=workspace)["id"]})
    right = {"Authorization": f"Bearer {ui.token}"}
    for status, headers in [
            (401, {}), (401, {"Authorization": "Bearer "}), (401, {"Cookie": f"token={ui.token}"}),
            (401, {"Authorization": f"Bearer {Ui(site).token}"}),
            *((403, right | {"Origin": origin}) for origin in (
                "http://far.test", "null", f"http://127.0.0.1:{ui.port + 1}")),
            *((403, right | {"Host": host, "Origin": f"http://{host}"}) for host in (
                f"far.test:{ui.port}", f"127.0.0.1.far.test:{ui.port}", "localhost:80@far.test"))]:
        assert ui.request("POST", "/api/apply", body, **headers).status == status, headers
    assert ui.request("GET", "/", Host="far.test").status == 403
    assert ui.request("GET", "/api/apply", body, **right).status == 404
    assert not (site.project / "one").exists()
    assert ui.request("POST", "/api/apply", body, **right, Origin=ui.origin).status == 200
    assert (site.project / "one").exists()
    policy = ui.request("GET", "/").headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy and "unsafe" not in policy


@pytest.mark.both_accounts
@pytest.mark.parametrize("flags, host",
                         [("--host-port {}", "127.0.0.1"),
                          ("--allow-host a.test:{} --add-host a.test:127.0.0.1", "a.test")])
def test_a_workload_that_is_given_the_port_is_refused(site, ui, flags, host):
    finished = site.run(*flags.format(ui.port).split(), "curl", "-sS", "-d", "{}", "-H",
                        "Host: localhost", "-H", f"Authorization: Bearer {ui.token}",
                        f"{host}:{ui.port}/api/overview")
    assert finished.returncode != 0 and finished.stdout == ""
    assert "is that of sandbox-ctl ui" in finished.stderr


def test_a_server_cannot_answer_for_the_person(site):
    as_client(
        site, """
        peer = narrowed()
        approval = dict(workspace_id=peer.ask("DefaultWorkspaceRequest")["id"], kind="apply")
        peer.ask("ApprovalRequest", approval=approval)
        refusal = peer.ask("DecideRequest", **approval, decision=dict(agrees=True))
        assert "narrowed" in refusal["message"]
        page = narrowed()
        page.ask("SubscribeRequest", is_page=True)
        state = peer.ask("ApprovalRequest", approval=approval)
        assert not state.get("decision") and not state.get("is_page_open"), state
    """)


def test_the_browser_is_started_with_an_address_that_works_once(site):
    opener = site.write(site.top / "bin/xdg-open", '#!/bin/sh\necho "$1" >~/a; mv ~/a ~/url\n',
                        0o755)
    ui = Ui(site, "--port", "0", env={"DISPLAY": ":9", "PATH": f"{opener.parent}:/usr/bin"})
    wait_until((site.home / "url").exists)
    path = (site.home / "url").read_text().strip().removeprefix(ui.origin)
    assert ui.token not in path and ui.request("GET", path[:-1]).status == 403
    assert ui.request("GET", path).headers["Location"] == f"/?token={ui.token}"
    assert ui.request("GET", path).status == 403
    refused(site.ctl("ui", "--port", str(ui.port)), "--port 0")


def test_markup_and_hidden_characters_stay_text(site, browser):
    server = Server(site, "--require-approval")
    server.cell(
        f"open({MARKUP + '.py'!r}, 'w').write({MARKUP!r} + '\\nif a \\u202e: \\x1b[2K\\r\\n')\n"
        f"open('a\\u202egpj.csv', 'w').write({MARKUP!r}); open(b'\\xff', 'wb').write(b'\\xfe')")
    workspace = server.ok("shell_execute", command=f"echo '{MARKUP}'; cat",
                          background=True)["workspace_id"]
    server.ok("create_task_plan", description=MARKUP, tasks=[{"id": "a", "command": MARKUP}])
    for route, places in {
            "": [".waiting", ".one-line"],
            f"review/{workspace}": [".tree", "h2", ".code"],
            f"activity/{workspace}": [".plan h3", ".plan pre", ".output", ".journal"],
            f"artifacts/{workspace}": ["h2", "th", "pre"]
    }.items():
        browser.open(route)
        for place in places:
            browser.see(MARKUP, place)
        assert browser.texts("main img, main b") == [] and "\u202e" not in browser.texts("main")[0]
    browser.open(f"review/{workspace}")
    browser.wait_for(".hljs-keyword")
    assert browser.texts(of_file(MARKUP + ".py") + " .code")[1] == "if a U+202E: U+001B[2KCR"
    assert browser.texts("h2")[1:] == ["aU+202Egpj.csv", "\\xff"]
    assert browser.texts(".code")[-1] == "\\xfeno newline"


@pytest.mark.parametrize(
    "name, content",
    [("page.html", "<p>inert</p><script>alert(localStorage.token)</script>"),
     ("plot.svg",
      "<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'><text y='20'>inert</text></svg>")])
def test_an_artifact_gets_no_origin_and_runs_no_script(site, ui, browser, name, content):
    workspace = Server(site).cell(f"open({name!r}, 'w').write({content!r})")["workspace_id"]
    browser.open(f"artifacts/{workspace}")
    browser.wait_for("iframe[sandbox=''], .preview img")
    url = ui.call("artifacts", workspace=workspace)[0]["versions"][0]["url"]
    assert ui.token not in url and ui.request("GET", url[:-8] + "AAAA" + url[-4:]).status == 403
    browser.run("await page.goto(%s)", ui.origin + url)
    assert browser.run(
        "return page.evaluate('[origin, document.documentElement.textContent]')") == [
            "null", "inert" + ("alert(localStorage.token)" if "html" in name else "")
        ]


def test_a_forged_index_of_artifacts_reads_nothing_outside(site, ui):
    private = site.write(site.home / "private", "hush")
    workspace = site.create(".", "--live")
    version = [{"version": 1, "is_copied": True}]
    index = {
        "artifacts": [{
            "artifact_id": "a",
            "name": name,
            "versions": version
        } for name in ("link", "pipe", "../../../../workspace.json")] + [7, {
            "versions": 7
        }]
    }
    site.inside(
        workspace,
        f"mkdir -p /.sandbox/artifacts/a/1; cd /.sandbox/artifacts; ln -s {private} a/1/link;"
        f"mkfifo a/1/pipe; echo '{json.dumps(index)}' >index.json")
    urls = [version["url"] for artifact in ui.call("artifacts", workspace=workspace)
            for version in artifact["versions"] if "url" in version]
    assert len(urls) == 3 and 200 not in {ui.request("GET", url).status for url in urls}
    assert ui.attempt("artifacts", workspace="../homes").status in (400, 404)


def test_what_cannot_be_shown_is_said(site, browser):
    workspace = site.create(".", "--live")
    site.inside(
        workspace,
        "yes | head -c 20M >large; git init -q inner; mkdir many; cd many; seq 10010 | xargs touch")
    browser.open(f"review/{workspace}")
    browser.see("more changes cannot be listed here")
    browser.see("Its content is not shown, since it is too large", of_file("large"))
    browser.see("A folder, whose content is not shown.", of_file("inner/.git"))
