"""A bare JSON-RPC client, for what the official ones would never send."""

import ast
import itertools
import json
import queue
import subprocess
import threading

from .site import PATIENCE

MODERN = "2026-07-28"


def modern_meta(version=MODERN, capabilities=None):
    return {"_meta": {"io.modelcontextprotocol/protocolVersion": version,
                      "io.modelcontextprotocol/clientCapabilities": capabilities or {}}}


class ToolCalls:
    """Short forms for whatever has `call`."""

    def ok(self, tool, /, **arguments):
        data = self.call(tool, **arguments)
        assert data["success"], data
        return data

    def error(self, tool, /, **arguments):
        return self.call(tool, **arguments)["error"]

    def sh(self, command, **arguments):
        return self.ok("shell_execute", command=command, **arguments)["stdout"]

    def cell(self, code, **arguments):
        return self.ok("execute", code=code, **arguments)

    def value(self, code, **arguments):
        return ast.literal_eval(self.cell(code, **arguments)["result"])


class Server(ToolCalls):
    def __init__(self, site, *flags, version="2025-11-25", capabilities=None, **options):
        self.process = site.spawn(site.programs / "sandbox-mcp", *flags, stdin=subprocess.PIPE,
                                  **options)
        self.ids = itertools.count(1)
        self.lines = queue.Queue()
        self.set_aside = []
        threading.Thread(target=self._read, daemon=True).start()
        if version:
            self.greeting = self.request("initialize", {
                "protocolVersion": version, "capabilities": capabilities or {},
                "clientInfo": {"name": "tests", "version": "1"}})["result"]

    def _read(self):
        for line in self.process.stdout:
            self.lines.put(line)

    def send(self, message):
        text = message if isinstance(message, str) else json.dumps({"jsonrpc": "2.0"} | message)
        self.process.stdin.write(text + "\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.lines.get(timeout=PATIENCE))

    def begin(self, method, params=None):
        id = next(self.ids)
        self.send({"id": id, "method": method, "params": params or {}})
        return id

    def response(self, id):
        while True:
            for message in self.set_aside:
                if message.get("id") == id and "method" not in message:
                    return message
            self.set_aside.append(self.receive())

    def request(self, method, params=None):
        return self.response(self.begin(method, params))

    def begin_call(self, tool, /, **arguments):
        return self.begin("tools/call", {"name": tool, "arguments": arguments})

    def outcome(self, id):
        """The result's object, once its two forms are seen to agree."""
        result = self.response(id)["result"]
        data = json.loads(result["content"][0]["text"])
        assert result.get("structuredContent", data) == data
        assert result["isError"] is not data["success"]
        return data

    def call(self, tool, /, **arguments):
        return self.outcome(self.begin_call(tool, **arguments))

    def with_blocks(self, tool, /, **arguments):
        """The result's object, and the content that follows it."""
        id = self.begin_call(tool, **arguments)
        return self.outcome(id), self.response(id)["result"]["content"][1:]

    def close(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)
