"""--allow-request, logins to package indexes, and --allow-internet. Guard 36."""

import base64
import hashlib
import json
import subprocess

import pytest

from support.api import KEY, RAW, Api, everything_in_reach
from support.packages import (go_proxy, maven_repository, npm_registry, python_index, tarball)
from support.servers import allow
from support.site import ok, refused

HOST = "api.test"
RULES = ["--allow-request", f"GET {HOST}/public/*", "--allow-request", f"post {HOST}/notes"]


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


@pytest.fixture
def api(site, lab):
    return Api(site, lab, HOST)


def send(site, api, text, *flags):
    return ok(site.python(f"{RAW}print(raw({HOST!r}, {text!r}))", *api.flags, *(flags or RULES)))


def test_only_what_a_rule_allows_gets_through(site, api):
    api.listen(80)
    requests = ["/public/a/b?c=/../d", "/public/%61", "/notes -d a", "/notes", "/notes/1 -d a",
                "/Public/a?key=hush", "/public/a -X DELETE", "/public/a -X DELETE"]
    script = "".join(f"curl -s -o /dev/null -w '%{{http_code}} ' https://{HOST}{request};"
                     for request in requests) + f"curl -s -X PUT http://{HOST}/x"
    # Allowing the host too lifts no rule.
    finished = site.reported(*RULES, *api.flags, *allow(HOST), "--allow-internet", "sh", "-c",
                             script)
    assert ok(finished).startswith("200 200 200 403 403 403 403 403 sandboxd refused this request")
    assert api.lines() == ["GET /public/a/b?c=/../d", "GET /public/%61", "POST /notes"]
    assert finished.report["denied_requests"] == [
        {"method": method, "host": HOST, "path": path, "count": count} for method, path, count in [
            ("GET", "/notes", 1), ("POST", "/notes/1", 1), ("GET", "/Public/a", 1),
            ("DELETE", "/public/a", 2), ("PUT", "/x", 1)]]
    assert f"DELETE {HOST}/public/a" in ok(site.ctl("history", "--type", "security"))
    remedy = finished.stdout.partition("--allow-request ")[2].strip("'\n")
    assert ok(site.run(*api.flags, "--allow-request", remedy, "curl", "-sX", "PUT",
                       f"{HOST}/x")) == "ok"


AMBIGUOUS = [f"GET {target} HTTP/1.1\r\nHost: {HOST}\r\n\r\n" for target in [
    "/public/../private", "/public/%2e%2E/private", "/public/..%2fprivate", "/public/..;/private",
    "/public/..\\private", "/public/%252e%252e/private", "/public/..%20/private", "/public//a",
    "/public/%c0%ae%c0%ae/private", "/public/a%00", "/public/a#/../../private", "/public/%zz",
    "/public/a?_method=DELETE", "/public/a?b=1&%5Fmethod=DELETE"]]
AMBIGUOUS += [f"POST /notes HTTP/1.1\r\nHost: {HOST}\r\n{fields}\r\n\r\n0\r\n\r\n" for fields in [
    "Content-Length: 5\r\nContent-Length: 0", "Content-Length: 5\r\nContent-Length: 5",
    "Content-Length: 5, 5", "Content-Length: +5", "Content-Length : 5",
    "Content-Length: 5\r\nTransfer-Encoding: chunked", "Transfer-Encoding: chunked, identity",
    "Transfer-Encoding: xchunked", "Transfer-Encoding: gzip, chunked", "X: a\nContent-Length: 5",
    "X-HTTP-Method-Override: DELETE", "X_HTTP_METHOD: DELETE", "X-Original-URL: /private"]]


def test_a_request_with_two_readings_is_refused(site, api):
    script = f"{RAW}print([raw({HOST!r}, text)[9:12] for text in {AMBIGUOUS!r}])"
    statuses = eval(ok(site.python(script, *RULES, *api.flags)))
    assert len(statuses) == len(AMBIGUOUS) and set(statuses) == {"400", "403"} and api.seen == []


def test_a_rule_for_every_path_takes_any_path(site, api):
    assert " 200 " in send(site, api, f"GET /@a%2fb HTTP/1.0\r\nHost: {HOST}\r\n\r\n",
                           "--allow-request", f"GET {HOST}/*")


def test_each_request_of_a_connection_is_checked(site, api):
    answers = send(site, api, "".join(f"{line} HTTP/1.1\r\nHost: {HOST}\r\n\r\n" for line in (
        "GET /public/a", "GET /public/b", "DELETE /public/c", "GET /public/d")))
    assert answers.count(" 200 ") == 2 and answers.count(" 403 ") == 1
    assert api.lines() == ["GET /public/a", "GET /public/b"]


def test_a_body_cannot_become_a_request_at_a_server_that_ignores_it(site, lab, api):
    lab.http(8443, certificate=api.authority.certify(HOST))
    hidden = f"GET /private HTTP/1.1\r\nHost: {HOST}\r\n\r\n"
    ok(
        site.run(*api.flags, "--allow-request", f"GET {HOST}:8443/public", "curl", "-sS", "-X",
                 "GET", "--data-binary", hidden, *[f"https://{HOST}:8443/public"] * 2))
    assert [line for line, _ in lab.requests] == ["GET /public HTTP/1.1"] * 2


def test_no_upgrade_leads_past_the_rules(site, api):
    api.answer = lambda request: request.start(101, Upgrade="h2c", Connection="Upgrade")
    answer = send(site, api, f"GET /public/a HTTP/1.1\r\nHost: {HOST}\r\nUpgrade: h2c\r\n"
                  "Connection: Upgrade, Host\r\n\r\nDELETE /private HTTP/1.1\r\n\r\n")
    assert answer.startswith("HTTP/1.1 502") and api.lines() == ["GET /public/a"]
    assert not {"Upgrade", "Connection"} & set(api.seen[0].headers)


@pytest.mark.parametrize("rule, phrase", [
    (f"{HOST}/a", "METHOD HOST/PATH"), (f"GET {HOST}", "METHOD HOST/PATH"),
    (f"GET https://{HOST}/a", "METHOD HOST/PATH"), (f"GET,PUT {HOST}/a", "METHOD HOST/PATH"),
    (f"GET {HOST}/a?b=c", "query"), (f"GET {HOST}/a/../b", "no request could match"),
    ("GET 10.0.0.1/a", "--add-host")])
def test_a_bad_rule_is_refused(site, rule, phrase):
    refused(site.run("--allow-request", rule, "true"), "--allow-request", phrase)


@pytest.mark.both_accounts
def test_git_fetches_with_a_token_and_cannot_push(site, api):
    site.write(site.top / "served/greeting", "hello\n")
    site.make_repository(site.top / "served")
    site.host_sh("git clone -q --bare served repo.git", cwd=site.top)

    def answer(request):
        if request.headers["Authorization"] != basic(f"git:{KEY}"):
            return request.reply(status=401, WWW_Authenticate='Basic realm="git"')
        path, _, query = request.path.partition("?")
        head, _, body = site.host("git", "http-backend", input=request.body, text=False, env={
            "GIT_PROJECT_ROOT": str(site.top), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "git",
            "REQUEST_METHOD": request.command, "PATH_INFO": path, "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", "")}).stdout.partition(b"\r\n\r\n")
        request.reply(body, **dict(line.split(": ") for line in head.decode().split("\r\n")))

    api.answer = answer
    site.env["TOKEN"] = KEY
    work = (
        f"git clone -q https://git:$TOKEN@{HOST}/repo.git /tmp/r && cd /tmp/r && cat greeting &&"
        " git commit -qm two --allow-empty && git push -q")
    flags = [*api.flags, "--secret", f"TOKEN@{HOST}"]
    limited = site.reported(*flags, "--allow-request", f"GET {HOST}/repo.git/info/refs",
                            "--allow-request", f"POST {HOST}/*/git-upload-pack", "sh", "-c", work)
    assert limited.stdout == "hello\n" and limited.returncode != 0 and "403" in limited.stderr
    assert {each["path"]
            for each in limited.report["denied_requests"]} == {"/repo.git/git-receive-pack"}
    assert site.host_sh("git -C repo.git rev-list --count main", cwd=site.top) == "1\n"
    ok(site.sh(work, *flags))
    assert site.host_sh("git -C repo.git rev-list --count main", cwd=site.top) == "2\n"


def cargo_registry():
    crate = tarball({"tiny-1.0.0/Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\n',
                     "tiny-1.0.0/src/lib.rs": ""})
    return {"/config.json": json.dumps({"dl": f"https://{HOST}/dl"}).encode(),
            "/dl/tiny/1.0.0/download": crate, "/ti/ny/tiny": json.dumps({
                "name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False,
                "cksum": hashlib.sha256(crate).hexdigest()}).encode()}


PIP = "python3 -m pip download -q -d /tmp/d tiny"
NPM = "cd /tmp && npm install --silent tiny"
PASSWORD = basic(f"me:{KEY}")
LOGINS = {
    "pip, in the URL": ({
        ".config/pip/pip.conf":
        f"[global]\nindex-url = https://me:{KEY}@{HOST}/simple"
    }, PASSWORD, PIP),
    "pip, with a token for a name": ({
        ".config/pip/pip.conf":
        f"[global]\nindex-url = https://{KEY}:x-oauth-basic@{HOST}/simple"
    }, basic(f"{KEY}:x-oauth-basic"), PIP),
    "pip, in .netrc": ({
        ".config/pip/pip.conf":
        f"[global]\nindex-url = https://{HOST}/simple",
        ".netrc":
        f"machine a.test login no password no\r\n# machine {HOST}\r\n"
        f'machine {HOST}\r\n\tlogin me\r\n\tpassword "{KEY}"\r\n'
    }, PASSWORD, PIP),
    "uv": ({
        ".config/uv/uv.toml":
        f'[[index]]\nurl = "https://me:{KEY}@{HOST}/simple"\ndefault = true'
    }, PASSWORD, "uv pip install -q --target /tmp/d tiny"),
    "npm, a token": ({
        ".npmrc": f"registry=https://{HOST}\n//{HOST}/:_authToken=${{NPM_TOKEN}}"
    }, f"Bearer {KEY}", NPM),
    "npm, a password": ({
        ".npmrc":
        f"registry=https://{HOST}/\n//{HOST}/:username=me\n"
        f"//{HOST}/:_password={basic(KEY)[6:]}"
    }, PASSWORD, NPM),
    "go": ({
        ".config/go/env": f"GOPROXY=https://me:{KEY}@{HOST}\nGOSUMDB=off"
    }, PASSWORD, "cd /tmp && go mod download tiny.test/tiny@v1.0.0"),
    "cargo": ({
        ".cargo/config.toml": f'[registries.my-own]\nindex = "sparse+https://{HOST}/"',
        ".cargo/credentials.toml": f'[registries.my-own]\ntoken = "{KEY}"'
    }, KEY, "cargo new -q --vcs none /tmp/a && cd /tmp/a && echo 'tiny = {version = \"1\", registry"
              " = \"my-own\"}' >>Cargo.toml && RUSTC_BOOTSTRAP=1 cargo -Zsparse-registry fetch"),
    "maven":
    ({
        ".m2/settings.xml":
        "<settings><servers><server><id>a</id><username>me</username>"
        "<password>${env.NPM_TOKEN}</password></server></servers><mirrors><mirror><id>a</id>"
        f"<mirrorOf>*</mirrorOf><url>https://{HOST}/</url></mirror></mirrors></settings>"
    }, PASSWORD, "cd /tmp && echo '<project><modelVersion>4.0.0</modelVersion><artifactId>a"
     "</artifactId><parent><groupId>demo</groupId><artifactId>parent</artifactId><version>1"
     "</version></parent></project>' >pom.xml && mvn -q validate"),
}


@pytest.mark.parametrize("manager", LOGINS)
def test_a_private_index_is_read_with_the_users_login(site, api, user_tools, manager):
    settings, authorization, command = LOGINS[manager]
    files = (python_index() | npm_registry(f"https://{HOST}") | go_proxy() | maven_repository() |
             cargo_registry())
    api.answer = lambda request: request.reply(
        files.get(request.path, f"no such file for {KEY}"), Content_Type="text/html",
        status=401 if request.headers["Authorization"] != authorization else
        200 if request.path in files else 404)
    for path, text in settings.items():
        site.write(site.home / path, text + "\n")
    site.env["NPM_TOKEN"] = KEY
    flags = ["--allow-packages", *api.flags]
    ok(site.sh(command, *flags))
    assert api.seen and {request.method for request in api.seen} <= {"GET", "HEAD"}
    assert KEY not in everything_in_reach(site, *flags)
    missing, upload, own = ok(
        site.sh(
            f"curl -s https://{HOST}/x; echo; curl -sT /dev/null https://{HOST}/x;"
            f"curl -su own: -T /dev/null https://{HOST}/x", *flags)).split("\n")
    assert missing.startswith("no such file") and KEY not in missing + own
    assert "only for reading" in upload and api.seen[-1].headers["Authorization"] == basic("own:")


def test_a_login_goes_to_no_index_without_tls(site, api):
    api.listen(3128)
    finished = site.sh(f"curl -s http://{HOST}/", "--allow-packages", env={
        "PIP_INDEX_URL": f"http://me:{KEY}@{HOST}/", "http_proxy": "127.0.0.1:3128"})
    assert ok(finished) == "ok" and "Authorization" not in api.seen[0].headers
    assert "is not used" in finished.stderr and KEY not in finished.stderr


def test_the_internet_is_public_addresses_on_two_ports(site, lab):
    # Only this test's own network namespace has the address.
    subprocess.run(["ip", "address", "add", "1.2.3.4/32", "dev", "lo"], check=True)
    for address in "1.2.3.4", "127.0.0.1":
        lab.address = address
        lab.http(80)
    lab.http(8000)
    hosts = site.write(site.top / "hosts", "1.2.3.4 far.test bad.test\n127.0.0.1 near.test\n")
    policy = site.policy(network={"deny": ["bad.test"]})
    finished = site.with_mounts(f"mount --bind {hosts} /etc/hosts", (
        f"sandbox-run --policy {policy} --allow-internet sh -c 'for host in far.test 1.2.3.4 "
        "near.test bad.test far.test:8000 10.1.1.1; do curl -s $host || printf no; done'"))
    assert ok(finished) == "okoknononono" and len(lab.requests) == 2
    assert "its address, 127.0.0.1, is not public" in finished.stderr
