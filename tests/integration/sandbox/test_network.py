"""Egress, and ports. Every server is the test's own, on the loopback of its own namespace."""

import base64
import errno
import hashlib
import json
import os
import signal
import socket
import threading
from pathlib import Path

import pytest

from support.mcp import Server
from support.servers import allow, can_connect, make_certificate, read_to_end
from support.site import PATIENCE, descendants, ok, refused, wait_until

JAVA = """class Get { public static void main(String[] a) throws Exception {
  System.out.println(new String(new java.net.URL(a[0]).openStream().readAllBytes())); } }"""
CLIENTS = {
    "urllib": "python3 -c 'import urllib.request as u; "
              "print(u.urlopen(\"http://{}\").read().decode())'",
    "http.client": "python3 -c 'import http.client as h; c = h.HTTPConnection(\"{}\"); "
                   "c.request(\"GET\", \"/\"); print(c.getresponse().read().decode())'",
    "node": "node -e 'fetch(\"http://{}\").then(r => r.text()).then(console.log)'",
    "java": "java Get.java http://{}",
    "curl": "curl -sS --cacert certificate.pem https://{} && echo",
    "git": "git clone -q http://{}:8000/.git /tmp/clone && cat /tmp/clone/greeting",
}
TALK = """
import socket, sys
def talk(host, port, sent, size=99999):
    try:
        with socket.create_connection((host, port), 30) as s:
            s.sendall(sent)
            s.shutdown(socket.SHUT_WR)
            return s.makefile('rb').read(size)
    except socket.timeout:
        raise
    except OSError as error:
        return type(error).__name__
"""


def talk(site, calls, *flags):
    """Evaluates `calls` inside, and gives their value and the report."""
    finished = site.reported(*flags, "--", "python3", "-c", f"{TALK}\nprint(repr(({calls})))")
    return eval(ok(finished)), finished.report


def denied(report):
    return {(each["host"], each["port"]) for each in report["denied_hosts"]}


def get(host, rest=""):
    return f"GET / HTTP/1.1\r\nHost: {host}\r\n{rest}\r\n".encode()


@pytest.mark.parametrize("client", CLIENTS)
def test_each_client_reaches_an_allowed_name_and_no_other(site, lab, client):
    site.write("Get.java", JAVA)
    site.write("served/greeting", "ok\n")
    site.make_repository("served")
    site.host_sh("git -C served update-server-info")
    lab.http(80)
    lab.http(443, certificate=make_certificate(site, "demo.test"))
    lab.http(8000, site.project / "served")
    flags = [*allow("demo.test", "demo.test:8000"), "--add-host", "other.test:127.0.0.1"]
    assert ok(site.sh(CLIENTS[client].format("demo.test"), *flags)) == "ok\n"
    failed = site.reported(*flags, "--timeout", "50", "sh", "-c",
                           CLIENTS[client].format("other.test"))
    assert failed.returncode != 0 and failed.report["verdict"] == "exited"
    assert denied(failed.report) == {("other.test", None)}
    assert "allow it with --allow-host other.test" in failed.stderr.splitlines()[-1]
    assert "denied other.test (see --allow-host)" in ok(site.ctl("history", "--type", "security"))


@pytest.mark.both_accounts
def test_other_ports_and_bare_addresses_are_denied_and_reported(site, lab):
    for port in (7000, 7001, 7002):
        lab.tcp(port, lambda connection: connection.sendall(read_to_end(connection).upper()))
    # 198.18.9.9 exists only between the sandbox and its gateway.
    got, report = talk(site, "[talk(h, p, b'hi') for h, p in [('a.test', 7000), ('a.test', 7001), "
                       "('a.test', 7002), ('198.18.9.9', 7000)]]",
                       *allow("a.test:7000", "b.test:7001"))
    assert got[0] == b"HI" and all(isinstance(each, str) for each in got[1:])
    assert denied(report) == {("a.test", 7001), ("a.test", 7002), ("198.18.9.9", 7000)}
    assert "--allow-host a.test:7001" in report["warnings"][0]


def test_an_empty_list_denies_and_deny_beats_allow(site, lab):
    """Guards 21 and 22."""
    lab.tcp(7000, lambda connection: connection.sendall(b"ok"))
    names = ["a.x.test", "A.X.Test.", "bad.x.test", "BAD.x.test.", "x.test", "ax.test"]
    hosts = {name.lower().rstrip("."): "127.0.0.1" for name in names}
    calls = f"[talk(name, 7000, b'') for name in {names}]"
    empty = site.policy(network={"allow": [], "hosts": hosts})
    assert talk(site, calls, "--policy", empty)[0] == ["gaierror"] * 6
    policy = site.policy(network={"allow": ["*.X.test.:7000"], "deny": ["Bad.x.test"],
                                  "hosts": hosts})
    got, report = talk(site, calls, "--policy", policy, "--allow-host", "bad.x.test:7000")
    assert got == [b"ok"] * 2 + ["gaierror"] * 4
    assert any("network.deny" in warning for warning in report["warnings"])


def test_a_name_may_not_lead_to_the_host(site, lab):
    """Guard 23. The classifier has its own tests."""
    lab.http(80)
    hosts = site.write(site.top / "hosts", "127.0.0.1 inner.test\n::ffff:127.0.0.1 mapped.test\n")
    finished = site.with_mounts(f"mount --bind {hosts} /etc/hosts", (
        "for name in inner mapped; do sandbox-run --allow-host '*.test' curl -s $name.test; done;"
        "sandbox-run --allow-host inner.test --add-host inner.test:127.0.0.1 curl -s inner.test"))
    assert finished.stdout == "ok" and len(lab.requests) == 1
    assert finished.stderr.count("127.0.0.1, is not public; if that is meant, give --add-host") == 2


def test_a_denied_name_is_never_looked_up(site, lab):
    """Guard 24."""
    settings = site.write(site.top / "resolv.conf",
                          "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n")
    with socket.socket(type=socket.SOCK_DGRAM) as dns:
        dns.bind(("127.0.0.1", 53))
        finished = site.with_mounts(
            f"mount --bind {settings} /etc/resolv.conf",
            "sandbox-run --allow-host known.test sh -c 'curl -s secret.test; curl -s known.test'")
        dns.setblocking(False)
        assert b"known" in dns.recv(512)
    assert "cannot reach known.test:80: look up known.test" in finished.stderr


def test_the_host_header_and_the_server_name_must_match(site, lab):
    """Guard 24."""
    lab.http(80)
    lab.http(443, certificate=make_certificate(site, "other.test"))
    flags = allow("demo.test")
    sent = [get("demo.test", "Upgrade: h2c\r\n") * 2, get("other.test"),
            get("demo.test") + get("second.test"),
            get("demo.test", "Upgrade: websocket\r\n") + get("third.test"), b"SSH-2.0-x\r\n\r\n"]
    got, report = talk(site, f"[talk('demo.test', 80, each) for each in {sent}]", *flags)
    assert got[0].count(b"200 OK") == 2 and "Upgrade" not in lab.requests[0][1]
    assert {headers["Host"] for _, headers in lab.requests} == {"demo.test"}
    assert denied(report) == {(f"{name}.test", 80) for name in ("other", "second", "third", "demo")}
    lab.requests.clear()
    fronted = site.sh("curl -sk --connect-to other.test:443:demo.test:443 https://other.test ||"
                      "curl -sk https://$(getent ahostsv4 demo.test | cut -d' ' -f1 | head -1)",
                      *flags)
    assert fronted.returncode != 0 and not lab.requests
    assert "other.test:443: it was named on a connection to demo.test" in fronted.stderr
    assert "names no server" in fronted.stderr


def test_a_websocket_upgrade_passes_on_port_80(site, lab):
    def serve(connection):
        connection.recv(9999)
        connection.sendall(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
        connection.sendall(read_to_end(connection))

    lab.tcp(80, serve)
    sent = get("demo.test", "Upgrade: websocket\r\n") + b"\x81\x00 frames"
    assert talk(site, f"talk('demo.test', 80, {sent})",
                *allow("demo.test"))[0].endswith(b"\x81\x00 frames")


def test_large_streams_arrive_whole_in_both_directions(site, lab):
    content, uploads = os.urandom(30 << 20), []
    lab.tcp(7000, lambda connection: connection.sendall(content))
    lab.tcp(7001, lambda connection: uploads.append(read_to_end(connection)))
    # It waits before it reads, and exits as soon as it has written.
    printed = ok(site.python(
        "import hashlib, socket, time\ns = socket.create_connection(('a.test', 7000)); "
        "time.sleep(0.3)\n"
        "got = s.makefile('rb').read(); print(hashlib.md5(got).hexdigest())\n"
        "socket.create_connection(('a.test', 7001)).sendall(got)",
        *allow("a.test:7000", "a.test:7001")))
    assert printed.strip() == hashlib.md5(content).hexdigest()
    assert wait_until(lambda: uploads) == [content]


def test_the_hosts_proxy_is_used_and_its_password_stays_outside(site, lab):
    seen = []

    def proxy(connection):
        seen.append(connection.recv(9999).decode())
        connection.sendall(b"HTTP/1.1 403 No\r\n\r\n" if "no.test" in seen[-1] else
                           b"HTTP/1.1 200 OK\r\n\r\nok")

    lab.tcp(3128, proxy)
    lab.tcp(7000, lambda connection: connection.sendall(b"direct"))
    url = "http://me:p%40ss@127.0.0.1:3128"
    site.env |= {"http_proxy": url, "HTTPS_PROXY": url}
    got, report = talk(
        site,
        f"talk('a.test', 80, {get('a.test')}), talk('a.test', 22, b''), talk('no.test', 22, b''),"
        "talk('own.test', 7000, b''), 'proxy' in open('/proc/self/environ').read().lower()",
        "--allow-host", "a.test", "--allow-host", "*.test:22", *allow("own.test:7000"))
    assert got[0].endswith(b"ok") and (got[1], got[3], got[4]) == (b"ok", b"direct", False)
    assert [request.split("\r")[0] for request in seen] == [
        "GET http://a.test/ HTTP/1.1", "CONNECT a.test:22 HTTP/1.1", "CONNECT no.test:22 HTTP/1.1"]
    trace = get("a.test").replace(b"GET", b"TRACE")
    assert talk(site, f"talk('a.test', 80, {trace})", "--allow-host", "a.test")[1]["denied_hosts"]
    assert all(base64.b64encode(b"me:p@ss").decode() in request for request in seen[:3])
    assert "address_check_behind_proxy" in report["limits"]["not_enforced"]
    assert "it answered HTTP/1.1 403" in report["warnings"][0]
    refused(site.run("--allow-host", "a.test", "true", env={"https_proxy": "ftp://x"}),
            "https_proxy")


def test_its_own_loopback_stays_its_own(site, lab):
    lab.http(8000)
    code = ("import http.server as h, threading, urllib.request as u\n"
            "open('page.txt', 'w').write('local')\n"
            "s = h.HTTPServer(('127.0.0.1', 8000), h.SimpleHTTPRequestHandler)\n"
            "threading.Thread(target=s.serve_forever, daemon=True).start()\n"
            "print(u.urlopen('http://127.0.0.1:8000/page.txt', timeout=30).read().decode())")
    assert ok(site.python(code, *allow("demo.test:8000"))) == "local\n"


@pytest.mark.parametrize("flags", [[], allow("demo.test")])
def test_only_the_granted_host_port_is_open(site, lab, flags):
    for port in (700, 7001):
        lab.tcp(port, lambda connection: connection.sendall(b"open"))
    assert talk(site, "[talk('localhost', port, b'') for port in (700, 7001)]", "--host-port",
                "700",
                *flags)[0] == [b"open", "ConnectionRefusedError"]


@pytest.mark.both_accounts
@pytest.mark.parametrize("family, address", [("AF_INET", "127.0.0.1"), ("AF_INET6", "::1")])
def test_a_published_port_lasts_as_long_as_its_command(site, lab, family, address):
    echo = (f"import socket; s = socket.create_server(('{address}', 80 * 100), "
            f"family=socket.{family})\n"
            "print('ready'); c = s.accept()[0]; c.sendall(c.makefile('rb').read().upper())")
    for _ in range(2):
        run = site.start("--publish", "9000:8000", "python3", "-c", echo)
        run.stdout.readline()
        refused(site.run("--publish", "9000", "true"), "port 9000", "in use", "HOST_PORT:9000")
        with socket.create_connection(("127.0.0.1", 9000), PATIENCE) as connection:
            connection.sendall(b"hello")
            connection.shutdown(socket.SHUT_WR)
            assert read_to_end(connection) == b"HELLO"
        assert run.wait(PATIENCE) == 0 and not can_connect(9000)
    assert "8000 is published at 127.0.0.1:" in site.run("--publish", "0:8000", "true").stderr


def test_junk_a_slow_hello_and_a_flood_are_bounded(site, lab):
    release = threading.Event()
    lab.tcp(443, lambda _: release.wait(PATIENCE))
    lab.http(80)
    hostile = site.start("--report", site.top / "flood.json", *allow("demo.test"), "python3", "-c",
                         """
import contextlib, os, socket
dns = socket.socket(type=socket.SOCK_DGRAM)
for size in range(600):
    dns.sendto(b'id\\0\\0\\0\\1' * (size % 2) + os.urandom(size), ('198.18.0.1', 53))
address, held = socket.gethostbyname('demo.test'), []
for _ in range(400):
    with contextlib.suppress(OSError):
        held.append(socket.create_connection((address, 443))); held[-1].send(b'\\x16\\3\\1')
print('flooded')
for s in held:
    with contextlib.suppress(OSError): s.recv(1)
os.system('curl -s demo.test')""")
    assert hostile.stdout.readline() == "flooded\n"
    assert ok(site.sh("curl -s demo.test", *allow("demo.test"))) == "ok" and hostile.poll() is None
    assert hostile.communicate(timeout=PATIENCE)[0] == "ok"
    release.set()
    warnings = " ".join(json.loads((site.top / "flood.json").read_text())["warnings"])
    assert "256 at once" in warnings and "TLS hello took over 10s" in warnings


@pytest.mark.both_accounts
def test_the_gateway_is_confined_and_is_replaced_if_it_dies(site, lab):
    lab.http(80)
    server = Server(site, *allow("demo.test"))
    assert server.sh("curl -s demo.test") == "ok"
    worker, = [pid for pid in descendants(site.daemon_pid(), 1)
               if Path(f"/proc/{pid}/comm").read_text() == "sandbox-gateway\n"]
    status = Path(f"/proc/{worker}/status").read_text()
    assert "Seccomp:\t2" in status and "CapEff:\t0000000000000000" in status
    assert "Uid:\t0" not in status
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{worker}").exists())
    assert server.sh("curl -s demo.test") == "ok"


def test_a_cell_and_a_command_each_get_their_own_denials(site, lab):
    server = Server(site, *allow("demo.test"))
    assert "demo.test" in server.greeting["instructions"]
    result = server.call("execute",
                         code="import socket; socket.create_connection(('demo.test', 22))")
    assert result["error"]["category"] == "security"
    assert "--allow-host demo.test:22" in result["error"]["hint"]
    assert denied(server.call("shell_execute", command="getent ahostsv4 no.test")) == {("no.test",
                                                                                        None)}
    assert "denied_hosts" not in server.cell("1")


@pytest.mark.parametrize("flag, value, phrase", [
    ("--allow-host", "https://a.test/x", "no scheme"), ("--allow-host", "*", "*.example.com"),
    ("--allow-host", "a.test:0", "1 to 65535"), ("--allow-host", "localhost:80", "--host-port"),
    ("--allow-host", "10.0.0.1", "--add-host"), ("--allow-host", "bücher.test", "xn--"),
    ("--add-host", "a.test", "NAME:ADDRESS"), ("--host-port", "x", "not a port"),
    ("--publish", "1:2:3", "not a port")])
def test_malformed_options_are_refused(site, flag, value, phrase):
    refused(site.run(flag, value, "true"), flag, phrase)


def test_a_malformed_rule_is_refused_as_the_policy_loads(site):
    for network in ({"allow": ["a..test"]}, {"deny": ["a.test\0"]}, {"host_ports": [70000]},
                    {"hosts": {"a.test": "fe80::1%eth0"}}):
        refused(site.run("--policy", site.policy(network=network), "true"), "policy.json:1:")


def test_an_early_refusal_reaches_a_client_that_is_still_sending(site, lab):
    lab.tcp(7000, lambda connection: connection.recv(1) and connection.sendall(b"413"))
    assert ok(site.python("""
import contextlib, socket
for _ in range(10):
    s = socket.create_connection(('127.0.0.1', 7000))
    with contextlib.suppress(OSError): s.sendall(bytes(30 << 20))
    print(s.recv(9).decode())""", "--host-port", "7000")) == "413\n" * 10


def test_a_port_is_published_only_for_the_server_that_asks(site, lab):
    for flags in ([], ["--publish", "7003"], []):
        server = Server(site, *flags)
        server.sh("true")
        with socket.socket() as probe:
            assert (probe.connect_ex(("127.0.0.1", 7003)) != errno.ECONNREFUSED) is bool(flags)
        server.close()
