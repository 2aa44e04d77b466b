"""An HTTP server in the lab, whose answers a test writes, with its own certificate authority."""

import http.server
import itertools
from types import SimpleNamespace

KEY = "sk-made-up-4f9a1c7e2b8d6035a1b2c3d4e5f60718"


class Authority:
    numbers = itertools.count()

    def __init__(self, site):
        self.site, self.folder = site, site.mkdir(site.top / f"authority-{next(self.numbers)}")
        self.file = self.folder / "ca.pem"
        self._make("ca", "-addext keyUsage=critical,keyCertSign")

    def _make(self, name, options):
        self.site.host_sh("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                          f"-days 2 -subj /CN={name} -keyout {name}.key -out {name}.pem {options}",
                          cwd=self.folder)
        return self.folder / f"{name}.pem", self.folder / f"{name}.key"

    def certify(self, *names):
        return self._make(names[0], "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE "
                          "-addext subjectAltName=" + ",".join(f"DNS:{name}" for name in names))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def start(self, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def reply(self, body=b"ok", status=200, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.start(status, Content_Length=len(body), **headers)
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def chunk(self, content):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(content), content))


class Api:
    """`answer` gets each request's Handler. `seen` has what arrived."""

    def __init__(self, site, lab, *names, port=443, answer=Handler.reply):
        self.authority, self.seen, self.answer = Authority(site), [], answer
        self.flags = ["--ca-file", self.authority.file,
                      *(f"--add-host={name}:127.0.0.1" for name in names)]
        self.lab = lab
        self.listen(port, self.authority.certify(*names))

    def listen(self, port, certificate=None):
        def serve(request):
            request.body = request.read_body()
            self.seen.append(SimpleNamespace(method=request.command, path=request.path,
                                             headers=request.headers, body=request.body))
            self.answer(request)

        methods = "GET HEAD POST PUT PATCH DELETE OPTIONS TRACE".split()
        self.lab.serve(port, type("Served", (Handler,), {f"do_{name}": serve for name in methods}),
                       certificate)

    def lines(self):
        return [f"{request.method} {request.path}" for request in self.seen]


# Sends raw bytes over TLS from inside, and gives all that comes back.
RAW = """
import os, socket, ssl
def connect(host, port=443):
    return ssl.create_default_context().wrap_socket(socket.create_connection((host, port), 60),
                                                    server_hostname=host)
def raw(host, text):
    with connect(host) as s:
        s.sendall(text.encode('latin-1'))
        return s.makefile('rb').read().decode('latin-1')
"""


def everything_in_reach(site, *flags, **options):
    """All that a workload can read of its processes and its own folders."""
    return site.sh("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /proc/mounts; find ~ /tmp "
                   "/.sandbox* . -xdev -type f -size -20M -exec cat {} +", *flags, errors="replace",
                   **options).stdout


def files_with(text, *folders):
    return [path for folder in folders for path in folder.rglob("*")
            if path.is_file() and not path.is_symlink() and text.encode() in path.read_bytes()]
