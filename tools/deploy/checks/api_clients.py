"""Bare clients of MCP and of E2B's API. They never retry, and they say what a failure means."""

import base64
import http.client
import json
import ssl
import struct
from typing import Any

from ledger import Outcome
from scene import PATIENCE

VERSION = "2026-07-28"


class Unavailable(Exception):
    """A failure that a fault may cause."""

    def __init__(self, may_have_run: bool) -> None:
        self.outcome = Outcome.UNCERTAIN if may_have_run else Outcome.REFUSED


class WrongAnswer(Exception):
    """A failure that no fault may cause, such as "not found"."""


class Connection:
    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None = None) -> None:
        self.http = (http.client.HTTPSConnection(host, port, timeout=PATIENCE, context=tls) if tls
                     else http.client.HTTPConnection(host, port, timeout=PATIENCE))

    def request(self, method: str, path: str, body: bytes, headers: dict[str, str]) -> bytes:
        try:
            self.http.request(method, path, body, headers)
            response = self.http.getresponse()
            content = response.read()
        except TimeoutError as error:
            self.http.close()
            raise WrongAnswer(f"{path} hung for {PATIENCE} s") from error
        except (OSError, http.client.HTTPException) as error:
            self.http.close()
            raise Unavailable(may_have_run=True) from error
        if response.status in (502, 503):
            raise Unavailable(may_have_run=response.getheader("Should-Retry") != "true")
        if response.status >= 300:
            raise WrongAnswer(response.status, path, content)
        return content


class Mcp:
    def __init__(self, connection: Connection, key: str) -> None:
        self.connection = connection
        self.key = key

    def call(self, tool: str, **arguments: object) -> Any:
        # Every client uses the same id, so a node that went by ids would mix them up.
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
            "name": tool, "arguments": arguments, "_meta": {
                "io.modelcontextprotocol/protocolVersion": VERSION,
                "io.modelcontextprotocol/clientCapabilities": {}}}}
        reply = json.loads(self.connection.request("POST", "/mcp", json.dumps(message).encode(), {
            "Authorization": f"Bearer {self.key}", "Content-Type": "application/json",
            "MCP-Protocol-Version": VERSION, "Mcp-Method": "tools/call", "Mcp-Name": tool}))
        result = reply.get("result", {}).get("structuredContent", {})
        if result.get("success"):
            return result
        if result.get("error", {}).get("type") == "NodeUnavailableError":
            raise Unavailable(result["error"]["may_have_run"])
        raise WrongAnswer(tool, arguments, result or reply)

    def create(self) -> str:
        return str(self.call("create_sandbox_workspace")["workspace_id"])

    def shell(self, workspace: str, command: str) -> str:
        """The empty name stands for the default workspace."""
        where = {"workspace_id": workspace} if workspace else {}
        return str(self.call("shell_execute", command=command, **where)["stdout"])


class E2b:
    def __init__(self, connection: Connection, key: str) -> None:
        self.connection = connection
        self.key = key
        self.tokens: dict[str, str] = {}

    def create(self, **options: object) -> str:
        body = json.dumps({"templateID": "base", "timeout": 3600} | options).encode()
        sandbox = json.loads(self.connection.request(
            "POST", "/v2/sandboxes", body,
            {"X-API-KEY": self.key, "Content-Type": "application/json"}))
        self.tokens[sandbox["sandboxID"]] = sandbox["envdAccessToken"]
        return str(sandbox["sandboxID"])

    def shell(self, workspace: str, command: str) -> str:
        message = json.dumps({"process": {"cmd": "/bin/sh", "args": ["-c", command]}}).encode()
        stream = self.connection.request(
            "POST", "/process.Process/Start", struct.pack(">BI", 0, len(message)) + message,
            {"Content-Type": "application/connect+json", "E2b-Sandbox-Id": workspace,
             "E2b-Sandbox-Port": "49983", "X-Access-Token": self.tokens[workspace]})
        output = b""
        while stream:
            end = 5 + int.from_bytes(stream[1:5], "big")
            frame, stream = json.loads(stream[5:end]), stream[end:]
            event = frame.get("event", {})
            output += base64.b64decode(event.get("data", {}).get("stdout", ""))
            if event.get("end", {}).get("exitCode") == 0:
                return output.decode()
            if frame.get("error", {}).get("code") == "unavailable":
                # A stream's error has no headers, so only its words say whether to retry.
                raise Unavailable("nothing was done" not in frame["error"]["message"])
            if "end" in event or "error" in frame:
                raise WrongAnswer(workspace, command, frame)
        raise WrongAnswer(workspace, command, "the stream has no end")
