"""--secret, and sandbox-ctl secret. Guard 35."""

import base64
import gzip
import hashlib
import json
import os
import signal
import subprocess
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.api import KEY, RAW, Api, Authority, everything_in_reach, files_with
from support.mcp import Server
from support.site import PATIENCE, descendants, ok, refused
from support.terminal import Terminal

HOST = "api.test"
SECRET = ["--secret", f"TOKEN@{HOST}"]
CURL = f'curl -sS -H "Authorization: Bearer $TOKEN" https://{HOST}'
JAVA = """import java.net.*; import java.net.http.*;
class Get { public static void main(String[] a) throws Exception {
  System.out.print(HttpClient.newHttpClient().send(HttpRequest.newBuilder(URI.create(a[0]))
    .header("Authorization", "Bearer " + System.getenv("TOKEN")).build(),
    HttpResponse.BodyHandlers.ofString()).body()); } }"""
GO = """package main
import ("io"; "net/http"; "os")
func main() { q, _ := http.NewRequest("GET", os.Args[1], nil)
  q.Header.Set("Authorization", "Bearer " + os.Getenv("TOKEN"))
  r, e := http.DefaultClient.Do(q); if e != nil { panic(e) }; io.Copy(os.Stdout, r.Body) }"""
CLIENTS = {
    "curl": CURL,
    "wget": f'wget -qO- --header "Authorization: Bearer $TOKEN" https://{HOST}',
    "python": "python3 -c 'import os, urllib.request as u; print(u.urlopen(u.Request("
              f'"https://{HOST}", headers={{"Authorization": "Bearer " + os.environ["TOKEN"]}}))'
              ".read().decode(), end=\"\")'",
    "node": f"node -e 'fetch(\"https://{HOST}\", {{headers: {{Authorization: \"Bearer \" + "
            "process.env.TOKEN}}).then(r => r.text()).then(t => process.stdout.write(t))'",
    "go": f"go run get.go https://{HOST}",
    "java": f"java Get.java https://{HOST}",
}


@pytest.fixture
def api(site, lab):
    site.env["TOKEN"] = KEY
    return Api(site, lab, HOST, "other.test")


def placeholder(site):
    return ok(site.sh('printf %s "$TOKEN"', *SECRET))


def authorizations(api):
    return [request.headers["Authorization"] for request in api.seen]


@pytest.mark.parametrize("client", CLIENTS)
def test_each_client_trusts_the_gateway_unaided(site, api, client):
    site.write("Get.java", JAVA)
    site.write("get.go", GO)
    assert ok(site.sh(CLIENTS[client], *SECRET, *api.flags)) == "ok"
    assert authorizations(api) == [f"Bearer {KEY}"]


@pytest.mark.both_accounts
def test_the_value_is_nowhere_but_at_its_host(site, api):
    api.answer = lambda request: request.reply(str(request.headers), 500, X_Echo=KEY)
    site.configure(log_level="debug")
    flags = [*SECRET, *api.flags, "--env", "TOKEN", "--env", "COPY", "--env", f"URL=a:{KEY}@b"]
    workspace = site.create(".", "--live")
    # The value is in the command too, as when the user's own shell has expanded it.
    ok(site.sh(f"{CURL} -i -H 'X-Key: {KEY}' | tee saved ~/saved", "--workspace", workspace, *flags,
               env={"COPY": KEY}))
    assert api.seen[0].headers["X-Key"] == KEY and authorizations(api) == [f"Bearer {KEY}"]
    reach = everything_in_reach(site, "--workspace", workspace, *flags, env={"COPY": KEY})
    assert f"X-Echo: {placeholder(site)}" in reach and KEY not in reach and "PRIVATE" not in reach
    assert "X-Key" in (history := ok(site.ctl("history"))) and KEY not in history
    ok(site.ctl("stop"))
    assert files_with(KEY, site.sandbox_home) == []


def test_only_headers_to_its_own_host_get_the_value(site, api):
    api.answer = lambda request: request.reply(status=302, Location="https://other.test/next") \
        if request.path == "/away" else request.reply()
    api.listen(8443, api.authority.certify(HOST))
    ok(site.sh(f'{CURL}/away --location-trusted && {CURL}:8443 && {CURL}/$TOKEN?k=$TOKEN -d $TOKEN',
               *SECRET, *api.flags, "--allow-host", "other.test", "--allow-host", f"{HOST}:8443"))
    fake = placeholder(site)
    assert authorizations(api) == [f"Bearer {each}" for each in (KEY, fake, fake, KEY)]
    assert api.seen[-1].path == f"/{fake}?k={fake}" and api.seen[-1].body == fake.encode()


@pytest.mark.parametrize("head", [
    "GET / HTTP/1.1\r\nHost: other.test", "GET / HTTP/1.1\r\nHost: api.test\r\nHost: other.test",
    "GET https://other.test/ HTTP/1.1\r\nHost: api.test", "GET / HTTP/1.1\r\nHost: api.test:444",
    "GET / HTTP/1.0", "GET / HTTP/1.1\r\nHost: api.test\r\nX_Forwarded_Host: other.test",
    "TRACE / HTTP/1.1\r\nHost: api.test", "CONNECT other.test:443 HTTP/1.1\r\nHost: api.test"])
def test_a_request_cannot_be_meant_for_another_host(site, api, head):
    request = f"{head!r} + '\\r\\nX-Key: ' + os.environ['TOKEN'] + '\\r\\n\\r\\n'"
    answer = ok(site.python(f"{RAW}print(raw({HOST!r}, {request}))", *SECRET, *api.flags))
    assert answer.startswith("HTTP/1.1 403") and api.seen == []


@pytest.mark.parametrize("wrong", ["authority", "name"])
def test_the_host_must_prove_its_name(site, api, wrong):
    api.listen(8443, Authority(site).certify(HOST) if wrong == "authority"
               else api.authority.certify("other.test"))
    finished = site.sh(f"{CURL}:8443 -k -i", "--secret", f"TOKEN@{HOST}:8443", *api.flags)
    assert ok(finished).startswith("HTTP/1.1 502") and api.seen == []
    assert "certificate is refused" in finished.stderr and "--ca-file" in finished.stderr


def test_plain_http_gets_the_value_only_at_an_added_name(site, api):
    api.listen(80)
    api.listen(3128)
    command = f'curl -sS -H "X-Key: $TOKEN" http://{HOST}/a; curl -sS http://{HOST}/b'
    assert ok(site.sh(command, *SECRET, *api.flags)) == "okok"
    assert api.seen[0].headers["X-Key"] == KEY
    # The proxy finds the name here, so nobody has said where it leads.
    answers = ok(site.sh(command, *SECRET, env={"http_proxy": "http://me:pw@127.0.0.1:3128"}))
    assert "TOKEN would be sent without TLS" in answers
    assert api.lines()[2:] == [f"GET http://{HOST}/b"]
    assert api.seen[2].headers["Proxy-Authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize("login", ["me:$TOKEN", "mee:$TOKEN", "meee:$TOKEN", "$TOKEN:"])
def test_basic_authentication(site, api, login):
    api.answer = lambda request: request.reply(request.headers["Authorization"].split()[1])
    echo = ok(site.sh(f'curl -sS -u "{login}" https://{HOST}', *SECRET, *api.flags))
    assert base64.b64decode(authorizations(api)[0][6:]).decode() == login.replace("$TOKEN", KEY)
    assert base64.b64decode(echo).decode() == login.replace("$TOKEN", placeholder(site))


BODY = b"a" * 70_000 + KEY.encode() + os.urandom(300_000).hex().encode() + KEY.encode()


def in_pieces(request):
    request.start(Transfer_Encoding="chunked", Trailer="X-Late")
    for start in range(0, len(BODY), 7001):
        request.chunk(BODY[start:start + 7001])
    request.wfile.write(f"0\r\nX-Late: {KEY}\r\n\r\n".encode())


def until_closed(request):
    request.start(Connection="close")
    request.wfile.write(BODY)


@pytest.mark.parametrize("answer", [
    lambda request: request.reply(BODY), in_pieces, until_closed,
    lambda request: request.reply(gzip.compress(BODY), Content_Encoding="gzip"),
    lambda request: request.reply(gzip.compress(BODY[:70_010]) + gzip.compress(BODY[70_010:]),
                                  Content_Encoding="GZIP"),
    lambda request: request.reply(zlib.compress(BODY), Content_Encoding="deflate")])
@pytest.mark.parametrize("option", ["--compressed", "--compressed --http1.0"])
def test_responses_have_the_placeholder(site, api, answer, option):
    api.answer = answer
    output = ok(site.sh(f"{CURL} {option} https://{HOST} -D /tmp/head; cat /tmp/head", *SECRET,
                        *api.flags))
    assert output.startswith(
        BODY.decode().replace(KEY, placeholder(site)) * 2) and KEY not in output
    assert api.seen[0].headers["Accept-Encoding"] == "gzip"


@pytest.mark.parametrize("option", ["", "--compressed -r 10-"])
def test_a_file_is_not_unpacked_for_a_client_that_asked_for_it_as_it_is(site, api, option):
    api.answer = lambda request: request.reply(gzip.compress(BODY), Content_Encoding="gzip")
    assert "compressed unasked" in ok(site.sh(f"{CURL} {option}", *SECRET, *api.flags))
    assert api.seen[0].headers["Accept-Encoding"] == "identity"


def test_a_saved_placeholder_works_after_a_change_to_a_value_of_another_length(site, api):
    saved = placeholder(site)
    site.env["TOKEN"] = KEY + "longer"
    ok(site.sh(f"TOKEN={saved}; {CURL}; TOKEN={saved}x; {CURL}", *SECRET, *api.flags))
    assert authorizations(api) == [f"Bearer {KEY}longer", f"Bearer {saved}x"]


def test_the_server_learns_that_a_client_has_given_up(site, api):
    closed = threading.Event()
    api.answer = lambda request: request.rfile.read(1) or closed.set()
    site.start(*SECRET, *api.flags, "sh", "-c", f"{CURL} -m 2; cat", stdin=subprocess.PIPE)
    assert closed.wait(PATIENCE)


def test_a_response_that_cannot_be_searched_or_is_cut_never_passes_for_whole(site, api):
    def answer(request):
        if request.path == "/br":
            return request.reply(KEY, Content_Encoding="br")
        request.reply(gzip.compress(BODY)[:-20], Content_Encoding="gzip")

    api.answer = answer
    assert "cannot be searched for secrets" in ok(site.sh(f"{CURL}/br", *SECRET, *api.flags))
    cut = site.sh(f"{CURL}/cut --compressed", *SECRET, *api.flags)
    assert cut.returncode != 0 and KEY not in cut.stdout and "cut short" in cut.stderr


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_stream_stays_a_stream(site, api, is_compressed):
    go_on = threading.Semaphore(0)
    pieces = [b"data: one\n\n", b"data: two\n" + KEY[:9].encode(), KEY[9:].encode() + b"\n"]

    def answer(request):
        packer = zlib.compressobj(wbits=31)
        request.start(Transfer_Encoding="chunked",
                      **{"Content_Encoding": "gzip"} if is_compressed else {})
        for piece in pieces:
            request.chunk(packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)
                          if is_compressed else piece)
            assert go_on.acquire(timeout=PATIENCE)
        request.chunk(packer.flush() if is_compressed else b"")
        request.close_connection = True

    api.answer = answer
    curl = site.start(*SECRET, *api.flags, "sh", "-c", f"{CURL} -N --compressed")
    for lines in (["data: one\n", "\n"], ["data: two\n"], [placeholder(site) + "\n"]):
        assert [curl.stdout.readline() for _ in lines] == lines
        go_on.release()


def test_large_uploads_and_many_requests_on_one_connection(site, api):
    api.answer = lambda request: request.reply(hashlib.md5(request.body).hexdigest() + "\n")
    content = site.write("large", os.urandom(9_000_000)).read_bytes()
    sums = ok(site.sh(f"{CURL} -T large && {CURL} -T - <large && {CURL}/[1-200] | uniq -c", *SECRET,
                      *api.flags)).split()
    assert sums == [hashlib.md5(content).hexdigest()] * 2 + ["200", hashlib.md5().hexdigest()]


def test_a_websocket(site, api, new_node):
    def answer(request):
        proof = request.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        request.start(101, Upgrade="websocket", Connection="Upgrade", Sec_WebSocket_Accept=base64.
                      b64encode(hashlib.sha1(proof.encode()).digest()).decode())
        _, size, *mask = request.rfile.read(6)
        said = bytes(byte ^ mask[at % 4] for at, byte in enumerate(request.rfile.read(size & 127)))
        first, rest = said + KEY[:20].encode(), KEY[20:].encode() + b"." * 70_000
        request.wfile.write(bytes([1, len(first)]) + first + b"\x89\x01p" + b"\x80\x7f" +
                            len(rest).to_bytes(8, "big") + rest)
        request.close_connection = True
        request.rfile.read(7)

    api.answer = answer
    site.env["PATH"] = f"{Path(new_node).parent}:{site.env['PATH']}"
    script = (
        f"const s = new WebSocket('wss://{HOST}', {{headers: {{'X-Key': process.env.TOKEN}}}});"
        "s.onopen = () => s.send('hello '); s.onmessage = m => { require('fs')"
        ".writeFileSync('/tmp/got', m.data); process.exit() }")
    output = ok(site.sh('node -e "$S"; cat /tmp/got', *SECRET, *api.flags, "--env", f"S={script}"))
    assert output == "hello " + placeholder(site) + "." * 70_000
    assert api.seen[0].headers["X-Key"] == KEY
    assert "Sec-WebSocket-Extensions" not in api.seen[0].headers


def test_each_sandbox_has_its_own_authority_for_its_own_hosts(site, api):
    show = "tac $SSL_CERT_FILE | sed '/BEGIN/q' | tac | openssl x509 -text -noout"
    first, second = (ok(site.sh(show, *SECRET)) for _ in range(2))
    assert first != second and "Name Constraints: critical" in first and f"DNS:{HOST}\n" in first
    # Any other host is relayed as it is, and shows its own certificate.
    issuers = ok(site.sh(f"curl -sv https://{HOST} https://other.test 2>&1 | grep issuer:", *SECRET,
                         *api.flags, "--allow-host", "other.test")).splitlines()
    assert "sandboxd authority" in issuers[0] and issuers[1].endswith("CN=ca")


def test_a_program_that_pins_its_authority_is_told_why_it_fails(site, api):
    def run(_):
        pinned = site.sh(f"exec {CURL} --cacert /ca.pem --capath /none", *SECRET, *api.flags,
                         "--ro", f"{api.authority.file}:/ca.pem")
        return pinned.returncode, "trust the authorities in $SSL_CERT_FILE" in pinned.stderr

    # On a busy machine, curl often exits before its alert has been read.
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(run, range(30))) == {(60, True)}


def test_the_users_own_authorities_count_upstream(site, api):
    ok(site.sh(CURL, *SECRET, *api.flags[2:], env={"SSL_CERT_FILE": str(api.authority.file)}))
    assert authorizations(api) == [f"Bearer {KEY}"]
    # The project could have planted this one.
    planted = site.write("ca.pem", api.authority.file.read_text())
    assert "certificate is refused" in ok(site.sh(CURL, *SECRET, *api.flags[2:],
                                                  env={"SSL_CERT_FILE": str(planted)}))
    refused(site.ctl("init", "--ca-file", "ca.pem"), "is in the project")


def test_in_a_project_a_secret_lasts_as_long_as_its_command(site, api):
    ok(site.ctl("init", *api.flags, "--allow-host", HOST, "--allow-host", "other.test"))
    fake = placeholder(site)
    server = site.start("sh", "-c", "echo ready; cat", stdin=-1)
    assert server.stdout.readline() == "ready\n"
    ok(site.sh(CURL, *SECRET))
    ok(site.sh(CURL.replace(HOST, "other.test"), "--secret", "TOKEN@other.test"))
    ok(site.sh(CURL, "--env", f"TOKEN={fake}"))
    assert authorizations(api) == [f"Bearer {each}" for each in (KEY, KEY, fake)]


def test_the_worker_is_confined_and_is_replaced_if_it_dies(site, api):
    run = site.start(*SECRET, *api.flags, "sh", "-c",
                     f"{CURL}; echo; read _; for i in 1 2 3; do {CURL} && break; done", stdin=-1)
    assert run.stdout.readline() == "ok\n"
    for pid in descendants(site.daemon_pid(), 1):
        if "sandbox-tls" in (status := Path(f"/proc/{pid}/status").read_text()):
            assert "Seccomp:\t2" in status and "CapEff:\t0000000000000000" in status
            os.kill(pid, signal.SIGKILL)
    output, notes = run.communicate("\n")
    assert output == "ok" and "TLS worker failed" in notes


def test_over_mcp(site, api):
    server = Server(site, *SECRET, *api.flags)
    assert "$TOKEN is a placeholder" in server.greeting["instructions"]
    assert KEY not in server.sh(f"env; {CURL}") and authorizations(api) == [f"Bearer {KEY}"]
    assert server.value("import os; os.environ['TOKEN']") == placeholder(site)


@pytest.mark.parametrize("typed", [KEY.encode(), f"{KEY}\n".encode(), f" {KEY}\r\n\r\n".encode(),
                                   f"{KEY}\r\n".encode("utf-8-sig"), f"{KEY}\r\n".encode("utf-16")])
def test_a_stored_secret(site, api, typed):
    del site.env["TOKEN"]
    refused(site.sh(CURL, *SECRET), "TOKEN has no value", "sandbox-ctl secret set TOKEN")
    ok(site.ctl("secret", "set", "TOKEN", input=typed, text=False))
    ok(site.sh(CURL, *SECRET, *api.flags))
    ok(site.sh(CURL, *SECRET, *api.flags, env={"TOKEN": "the-callers-own"}))
    assert authorizations(api) == [f"Bearer {KEY}", "Bearer the-callers-own"]


def test_the_store_shows_no_value(site):
    with Terminal(site, site.programs / "sandbox-ctl", "secret", "set", "TOKEN") as terminal:
        terminal.expect("press Enter: ")
        terminal.type(KEY + "\n")
        assert terminal.expect("\n") == "" and terminal.process.wait(PATIENCE) == 0
    [file] = files_with(KEY, site.sandbox_home)
    assert file.stat().st_mode & 0o777 == 0o600
    assert [each["name"] for each in site.listed("secret", "list")["secrets"]] == ["TOKEN"]
    assert KEY not in ok(site.ctl("secret", "list")) + site.sh(f"cat {file}", "--ro",
                                                               site.top).stdout
    file.chmod(0o644)
    refused(site.run(*SECRET, "true"), "open to other users", "chmod 600")
    ok(site.ctl("secret", "rm", "TOKEN"))
    refused(site.ctl("secret", "rm", "TOKEN"), "there is no secret")


@pytest.mark.parametrize("arguments, value, phrase", [
    (f"{KEY}@{HOST}", KEY, "write NAME@HOST"), (f"TOKEN={KEY}", KEY, "write NAME@HOST"),
    (f"TOKEN={KEY}@{HOST}", KEY, "write NAME@HOST"), ("TOKEN@https://a.test", KEY, "no scheme"),
    ("TOKEN@localhost", KEY, "--host-port"), (f"TOKEN@{HOST}", "short", "fewer than 8"),
    (f"TOKEN@{HOST}", f"{KEY}\r\nHost: a", "line break"), (f"TOKEN@{HOST}", KEY * 999, "longer")])
def test_a_bad_secret_is_refused_and_not_repeated(site, arguments, value, phrase):
    finished = site.run("--secret", arguments, "true", env={"TOKEN": value})
    refused(finished, phrase)
    assert KEY not in finished.stderr


def test_a_policy_file_has_the_same_keys(site, api):
    network = {"secrets": [f"TOKEN@{HOST}"], "optional_secrets": ["ABSENT@other.test"],
               "allow_requests": [f"GET {HOST}/*"], "ca_files": [str(api.authority.file)]}
    policy = site.policy(network=network | {"hosts": {HOST: "127.0.0.1"}})
    finished = site.reported("--policy", policy, "sh", "-c", f"{CURL}; curl -s other.test")
    assert finished.stdout == "ok" and finished.report["denied_hosts"][0]["host"] == "other.test"
    shown = ok(site.host(site.programs / "sandbox-policy", "show", policy))
    assert network.items() <= json.loads(shown[shown.index("{\n"):])["network"].items()
    assert KEY not in shown
