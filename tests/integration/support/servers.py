"""Servers of a test's own, in a network namespace of its own."""

import contextlib
import ctypes
import http.server
import os
import socket
import socketserver
import ssl
import subprocess
import threading

CLONE_NEWNET = 0x40000000


class Lab:
    """This thread, and all that it starts, has only a loopback, and so may use any port."""

    def __init__(self):
        self.libc = ctypes.CDLL(None)
        self.outside = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        assert self.libc.unshare(CLONE_NEWNET) == 0
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        self.servers = []
        self.address = "127.0.0.1"
        # Of each HTTP request: its first line, and its headers.
        self.requests = []

    def close(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()
        assert self.libc.setns(self.outside, CLONE_NEWNET) == 0
        os.close(self.outside)

    def serve(self, port, handler, certificate=None):
        class Server(socketserver.ThreadingTCPServer):
            daemon_threads = True
            request_queue_size = 1024

            def handle_error(self, *_):
                pass

        server = Server((self.address, port), handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, True, False)
        self.servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def tcp(self, port, serve, certificate=None):
        """`serve` gets each socket."""
        self.serve(port, lambda connection, *_: serve(connection), certificate)

    def http(self, port, files=None, certificate=None):
        """`files` is a folder, or maps paths to content. Without it, every answer is "ok"."""
        requests = self.requests

        class Handler(http.server.SimpleHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def __init__(self, *arguments):
                super().__init__(*arguments, directory=None if is_map else files)

            def log_message(self, *_):
                pass

            def do_GET(self):
                requests.append((self.requestline, self.headers))
                if not is_map:
                    return super().do_GET()
                content = b"ok" if files is None else files.get(self.path)
                self.send_response(404 if content is None else 200)
                self.send_header("Content-Type", "text/html")
                self.send_header("Content-Length", str(len(content or b"")))
                self.end_headers()
                self.wfile.write(content or b"" if self.command == "GET" else b"")

            do_HEAD = do_GET

        is_map = files is None or isinstance(files, dict)
        self.serve(port, Handler, certificate)


def make_certificate(site, name):
    certificate, key = site.project / "certificate.pem", site.top / "key.pem"
    site.host_sh(f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
                 f"-subj /CN={name} -addext subjectAltName=DNS:{name} -keyout {key} -out "
                 f"{certificate}")
    return certificate, key


def allow(*hosts):
    """The flags that lead these to the lab's servers."""
    return [flag for host in hosts for flag in (
        "--allow-host", host, "--add-host", f"{host.partition(':')[0]}:127.0.0.1")]


def read_to_end(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def can_connect(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 5):
        return True
    return False
