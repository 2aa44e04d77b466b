"""Proxies and certificate authorities. Every server is the test's own."""

import select
import socket

import pytest

from support.packages import npm_registry
from support.servers import allow, can_connect, make_certificate
from support.site import ok, wait_until

HOST = "far.test"


def http_proxy(seen, port):
    """Leads every request to one port."""
    def serve(client):
        head = client.recv(65536)
        seen.append(head.decode())
        with socket.create_connection(("127.0.0.1", port)) as server:
            if head.startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                server.sendall(head.replace(f"http://{HOST}".encode(), b"", 1))
            other = {client: server, server: client}
            while data := (ready := select.select(list(other), [], [], 30)[0][0]).recv(65536):
                other[ready].sendall(data)
    return serve


@pytest.mark.both_accounts
@pytest.mark.parametrize("port", [80, 8000])
def test_an_https_proxy_must_prove_its_name(site, lab, port):
    seen, large = [], bytes(range(256)) * 20_000
    lab.http(8000, {"/": large})
    certificate, key = make_certificate(site, "localhost")
    lab.tcp(3129, http_proxy(seen, 8000), (certificate, key))
    authority = certificate.rename(site.top / "authority.pem")

    def fetch(proxy, **more):
        return site.sh(f"curl -sS http://{HOST}:{port}/ | wc -c", "--allow-host", f"{HOST}:{port}",
                       env={"all_proxy": f"https://me:pw@{proxy}:3129"} | more)

    assert ok(fetch("localhost", SSL_CERT_FILE=str(authority))) == f"{len(large)}\n"
    assert len(seen) == 1 and "Proxy-Authorization: Basic bWU6cHc=" in seen[0]
    for refused in fetch("localhost"), fetch("127.0.0.1", SSL_CERT_FILE=str(authority)):
        assert refused.stdout == "0\n" and "certificate is refused" in refused.stderr
    assert len(seen) == 1


@pytest.mark.parametrize("port", [80, 8000])
def test_a_socks5_proxy_with_a_login(site, lab, port):
    lab.http(port)
    hosts = site.write(site.top / "hosts", f"127.0.0.1 {HOST}\n")
    # Only the proxy knows the name.
    site.spawn("bwrap", "--dev-bind", "/", "/", "--ro-bind", hosts, "/etc/hosts",
               "--die-with-parent", "microsocks", "-i", "127.0.0.1", "-u", "me", "-P", "p@ss")
    wait_until(lambda: can_connect(1080))

    def fetch(login):
        return site.run("--allow-host", f"{HOST}:{port}", "curl", "-sS", f"http://{HOST}:{port}/",
                        env={"ALL_PROXY": f"socks5h://{login}127.0.0.1"})

    assert ok(fetch("me:p%40ss@")) == "ok"
    assert "refused the login" in fetch("me:no@").stderr and "wants a login" in fetch("").stderr


@pytest.mark.parametrize("scheme, request_bytes, answer", [
    ("socks4a", b"\4\1\0\x50\0\0\0\1\0far.test\0", b"\0\x5a" + bytes(6)),
    ("socks5", b"\5\1\0\3\x08far.test\0\x50", b"\5\0\0\3\1x\0\0")])
def test_socks_carries_the_name(site, lab, scheme, request_bytes, answer):
    def serve(client):
        if scheme == "socks5":
            assert client.recv(3) == b"\5\1\0"
            client.sendall(b"\5\0")
        assert client.recv(99) == request_bytes
        client.sendall(answer)
        assert client.recv(999).startswith(b"GET / ")
        client.sendall(b"HTTP/1.0 200 OK\r\n\r\nfar")

    lab.tcp(1080, serve)
    assert ok(site.run("--allow-host", HOST, "curl", "-sS", HOST,
                       env={"all_proxy": f"{scheme}://127.0.0.1"})) == "far"


@pytest.mark.parametrize("path, settings, command", [
    (".npmrc", f"registry=http://{HOST}/\nproxy=PROXY\n", "npm view tiny version"),
    (".config/pip/pip.conf", f"[global]\nindex-url = http://{HOST}/\nproxy = PROXY\n",
     "curl -sS $PIP_INDEX_URL/../tiny | grep -Fom1 1.0.0 | uniq")])
def test_a_package_managers_proxy_serves_its_index_alone(site, lab, path, settings, command):
    seen = []
    lab.http(4873, npm_registry(f"http://{HOST}"))
    lab.tcp(3128, http_proxy(seen, 4873))
    site.write(site.home / path, settings.replace("PROXY", "http://me:hunter2@127.0.0.1:3128"))
    finished = site.sh(f"{command}; curl -s other.test:4873; grep -r hunter2 ~; env | grep hunter2",
                       "--allow-packages", *allow("other.test:4873"))
    assert finished.stdout == "1.0.0\n" and len(seen) == 1


@pytest.mark.parametrize("variable, command", [
    ("SSL_CERT_FILE", "python3 -c 'import urllib.request as u; u.urlopen(\"https://a.test\")'"),
    ("SSL_CERT_DIR", "python3 -c 'import urllib.request as u; u.urlopen(\"https://a.test\")'"),
    ("CURL_CA_BUNDLE", "curl -sS https://a.test"),
    ("NODE_EXTRA_CA_CERTS", "node -e 'fetch(\"https://a.test\")'")])
def test_authorities_are_passed_in_without_their_keys(site, lab, variable, command):
    certificate, key = make_certificate(site, "a.test")
    lab.http(443, certificate=(certificate, key))
    both = site.write(site.home / "ca/both.pem", key.read_text() + certificate.read_text())
    site.host_sh("openssl rehash ~/ca")
    assert site.sh(command, *allow("a.test")).returncode != 0
    ok(site.sh(f"{command} && ! grep -r PRIVATE ~", *allow("a.test"),
               env={variable: str(both.parent if variable == "SSL_CERT_DIR" else both)}))
