"""A server of E2B's API, the SDKs' scenarios in tests/e2b, and a bare client."""

import json
import os
import struct
import subprocess

from .site import PATIENCE, TOP, conda_program, ok
from .team import Team, fetch

SDKS = ["current", "older"]


def frame(message):
    body = json.dumps(message).encode()
    return struct.pack(">BI", 0, len(body)) + body


class E2b:
    def __init__(self, site, *flags, limits=(), team=None, key=None):
        """It starts a server and adds a key, unless it is given them."""
        self.site = site
        self.flags = ("--e2b", *flags)
        self.team = team or Team(site, *self.flags)
        self.key = key or self.add_key("ada", "developer", *limits)

    def add_key(self, name, role="developer", *limits):
        return self.team.member(name, role, "--e2b", *limits).key

    def restart(self):
        self.team.process.terminate()
        assert self.team.process.wait(PATIENCE) == 0
        self.team = Team(self.site, *self.flags)

    def scenario(self, name, argument=None, sdk="current", key=None):
        """Runs MODULE.FUNCTION of tests/e2b, and gives what it returns."""
        base = self.team.base
        return json.loads(ok(subprocess.run(
            [conda_program("node", "node"), TOP / "tests/e2b/run.js", *name.split("."),
             json.dumps(argument)],
            env={"SDK": sdk, "E2B_API_URL": base, "E2B_SANDBOX_URL": base,
                 "E2B_API_KEY": key or self.key, "PATH": os.defpath},
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=3 * PATIENCE)))

    def output_of(self, command, key=None, **options):
        return self.scenario("sandboxes.outputOf", options | {"command": command}, key=key)

    def request(self, method, path, body=None, headers=None, key=None):
        """The status, and the body as JSON if it is that."""
        body = json.dumps(body) if isinstance(body, dict) else body
        headers = {"X-API-KEY": key or self.key} if headers is None else headers
        response = fetch(self.team.base + path, method, body, headers)
        is_json = response.headers["Content-Type"] == "application/json"
        return response.status, json.loads(response.text) if is_json else response.text

    def create(self, key=None, **options):
        status, sandbox = self.request("POST", "/v2/sandboxes", {"templateID": "base"} | options,
                                       key=key)
        assert status == 201, sandbox
        return sandbox | {"headers": {"E2b-Sandbox-Id": sandbox["sandboxID"],
                                      "X-Access-Token": sandbox["envdAccessToken"]}}

    def inside(self, sandbox, path, body=None, method="POST"):
        return self.request(method, path, body, sandbox["headers"])
