"""A server on HTTP, and a bare client of the modern era."""

import http.client
import json
import socket
import threading
from urllib.parse import urlsplit

from .mcp import MODERN, ToolCalls, modern_meta
from .site import PATIENCE, ok, wait_until


def fetch(url, method="GET", body=None, headers=None, context=None):
    """The response, with its body as `text`."""
    parts = urlsplit(url)
    options = {"timeout": PATIENCE} | ({"context": context} if context else {})
    kind = http.client.HTTPSConnection if context else http.client.HTTPConnection
    address = parts.hostname if parts.hostname.startswith("127.") else "127.0.0.1"
    connection = kind(address, parts.port, **options)
    connection.request(method, url.split(parts.netloc, 1)[1] or "/", body,
                       {"Host": parts.netloc} | (headers or {}))
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


class Team:
    def __init__(self, site, *flags, wrapper=(), place="0", **options):
        self.site = site
        self.process = site.spawn(*wrapper, site.programs / "sandbox-mcp", "--http", place, *flags,
                                  **options)
        first = self.process.stderr.readline()
        assert first.startswith("{"), first
        self.log = [json.loads(first)]
        self.url = self.log[0]["url"]
        self.base = self.url.removesuffix("/mcp")
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        try:
            for line in self.process.stderr:
                self.log.append(json.loads(line))
        except ValueError:
            if not self.process.stderr.closed:
                raise

    def logged(self, **members):
        return wait_until(lambda: next(
            (line for line in self.log if members.items() <= line.items()), None))

    def member(self, name, role="developer", *limits):
        return Member(self, ok(self.site.ctl("key", "add", name, "--role", role, *limits)).strip())

    def connect(self):
        return socket.create_connection(("127.0.0.1", urlsplit(self.url).port), PATIENCE)


class Member(ToolCalls):
    def __init__(self, team, key=None):
        self.team = team
        self.key = key
        self.headers = {"Content-Type": "application/json",
                        "Accept": "application/json, text/event-stream"}
        if key:
            self.headers["Authorization"] = f"Bearer {key}"

    def post(self, message, headers=None, **options):
        body = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0"} | message)
        return fetch(self.team.url, "POST", body, self.headers | (headers or {}), **options)

    def modern(self, method, params=None):
        """A message, and its headers."""
        params = params or {}
        headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": method}
        if name := params.get("name", params.get("uri")):
            headers["Mcp-Name"] = name
        return {"id": 1, "method": method, "params": params | modern_meta()}, headers

    def request(self, method, params=None):
        return json.loads(self.post(*self.modern(method, params)).text)

    def call(self, tool, /, **arguments):
        reply = self.request("tools/call", {"name": tool, "arguments": arguments})
        return json.loads(reply["result"]["content"][0]["text"])

    def begin(self, message, headers):
        """Sends a request, and gives the socket with the response unread."""
        body = json.dumps({"jsonrpc": "2.0"} | message)
        fields = self.headers | headers | {"Host": "localhost", "Content-Length": len(body)}
        connection = self.team.connect()
        connection.sendall(("POST /mcp HTTP/1.1\r\n" + "".join(
            f"{name}: {value}\r\n" for name, value in fields.items()) + "\r\n" + body).encode())
        return connection

    def open_session(self, version="2025-11-25", **capabilities):
        """The header of a new session of the older era."""
        response = self.post({"id": 0, "method": "initialize", "params": {
            "protocolVersion": version, "capabilities": capabilities}})
        return {"Mcp-Session-Id": response.headers["Mcp-Session-Id"]}
