"""Registries on loopback: Debian's docker-registry, and a mock that can misbehave."""

import base64
import http.server
import json
import re
import shutil
import ssl
import subprocess
import threading
import time
from urllib.parse import parse_qs, urlsplit

from support.images import Blobs
from support.site import BUILD, ok, wait_until

LOGIN = "tess:pass:word"
# That login, with bcrypt.
HTPASSWD = "tess:$2b$04$795gcMCrqULETOA4s8txMum6VbgZlzAYjvjB/Rfkn988q1nX1pD1S\n"


def encoded(login):
    return base64.b64encode(login.encode()).decode()


def log_in(site, registry, login=LOGIN):
    site.write(site.home / ".docker/config.json",
               json.dumps({"auths": {registry: {"auth": encoded(login)}}}))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.form = parse_qs(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode())
        self.query = parse_qs(urlsplit(self.path).query)
        self.server.requests.append((self.path, self.headers))
        self.server.answer(self)

    do_POST = do_CONNECT = do_GET

    def reply(self, status, body=b"", headers=None, length=None):
        """With a `length` beyond the body, the connection is cut."""
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = length is not None

    def reply_without_end(self, status=200):
        """It does end, should the client fail to hang up."""
        self.send_response(status)
        self.end_headers()
        self.close_connection = True
        for _ in range(4096):
            self.wfile.write(bytes(1 << 16))
            self.server.flooded += 1 << 16


class Mock(http.server.ThreadingHTTPServer):
    """A registry, unless `answer` is replaced. Every repository has the same content."""

    def __init__(self, host="127.0.0.1", certificate=None):
        super().__init__((host, 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, True, False)
        self.address = f"{host}:{self.server_port}"
        self.blobs, self.tags, self.requests, self.flooded = Blobs(), {}, [], 0
        self.answer = self.serve
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_):
        pass

    def close(self):
        self.shutdown()
        self.server_close()

    def serve(self, request):
        name = urlsplit(request.path).path.rsplit("/", 1)[1]
        digest = self.tags[name]["digest"] if name in self.tags else name
        if digest not in self.blobs:
            return request.reply(404, b'{"errors": [{"message": "never heard of it"}]}')
        start = int(re.sub(r"\D", "", request.headers["Range"] or "0"))
        request.reply(206 if start else 200, self.blobs[digest][start:],
                      {"Docker-Content-Digest": digest})

    def on(self, ending, answer):
        """`answer` takes the requests whose path ends so."""
        self.answer = lambda request: (
            answer if request.path.endswith(ending) else self.serve)(request)

    def demand(self, authorization, challenge, then=None):
        self.answer = lambda request: (
            (then or self.serve)(request) if request.headers["Authorization"] == authorization
            else request.reply(401, b"", {"WWW-Authenticate": challenge}))

    def asked_for(self, ending):
        return [headers for path, headers in self.requests if path.endswith(ending)]

    def logins_seen(self):
        return {headers["Authorization"] for _, headers in self.requests} - {None}


def serve_tokens(site, mock):
    """Makes `mock` a token server for docker-registry. Gives that one's `auth` settings."""
    key, certificate = site.top / "token.key", site.top / "token.pem"
    ok(site.host("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2",
                 "-subj", "/CN=tokens", "-keyout", key, "-out", certificate))
    chain = ["".join(certificate.read_text().splitlines()[1:-1])]

    def part(content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        return base64.urlsafe_b64encode(content).rstrip(b"=")

    def answer(request):
        login = request.headers["Authorization"]
        if login not in (None, "Basic " + encoded(LOGIN)):
            return request.reply(401)
        scopes = [scope.split(":") for scope in request.query.get("scope", [])]
        access = [{"type": kind, "name": name, "actions": actions.split(",") if login else ["pull"]}
                  for kind, name, actions in scopes if login or name.startswith("public/")]
        signed = part({"alg": "RS256", "x5c": chain}) + b"." + part({
            "iss": "tokens", "aud": request.query["service"][0], "access": access,
            "nbf": int(time.time()) - 60, "exp": int(time.time()) + 600})
        signature = subprocess.run(["openssl", "dgst", "-sha256", "-sign", key], input=signed,
                                   capture_output=True, check=True).stdout
        token = (signed + b"." + part(signature)).decode()
        request.reply(200, json.dumps({"token": token}).encode())

    mock.answer = answer
    return {"token": {"realm": f"http://{mock.address}/token", "service": "a registry",
                      "issuer": "tokens", "rootcertbundle": str(certificate)}}


def start_docker_registry(site, auth):
    """Gives its HOST:PORT."""
    program = shutil.copy(BUILD / "docker-registry/usr/bin/docker-registry", site.top)
    settings = site.write(site.top / "registry.yml", json.dumps({
        "version": "0.1", "http": {"addr": "127.0.0.1:0"}, "auth": auth,
        "storage": {"filesystem": {"rootdirectory": str(site.top / "registry")}}}))
    log = site.top / "registry.log"
    with log.open("w") as output:
        site.spawn(program, "serve", settings, stdout=output, stderr=output)
    return wait_until(lambda: re.search(r"listening on ([\d.:]+)", log.read_text()))[1]
