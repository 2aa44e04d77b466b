import json
import subprocess

from .mcp import ToolCalls
from .site import PATIENCE, TOP

CLIENTS = ["sdk", "legacy", "modern"]


class OfficialClient(ToolCalls):
    """A conversation through tests/clients/drive.js, on stdio unless `server` has a URL."""

    def __init__(self, site, client, *flags, answer=None, server=None, program="sandbox-mcp"):
        command = [str(site.programs / program), *flags]
        if site.switched:
            command = ["setpriv", f"--reuid={site.uid}", f"--regid={site.gid}", "--clear-groups",
                       *command]
        server = server or {"command": command[0], "args": command[1:], "env": site.env,
                            "cwd": str(site.project)}
        self.process = subprocess.Popen(
            ["node", TOP / "tests/clients/drive.js", client, json.dumps(server),
             json.dumps(answer)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        site.children.append(self.process)
        self.seen = json.loads(self.process.stdout.readline()) | {
            "results": [], "questions": [], "progress": []}

    def call(self, tool, /, **arguments):
        return json.loads(self.result(tool, **arguments)["content"][0]["text"])

    def result(self, tool, /, **arguments):
        print(json.dumps({"name": tool, "arguments": arguments}), file=self.process.stdin,
              flush=True)
        reply = json.loads(self.process.stdout.readline())
        self.seen["results"].append(reply["result"])
        self.seen["questions"] += reply["questions"]
        self.seen["progress"] += reply["progress"]
        return reply["result"]

    def close(self):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0


def drive(site, client, *calls, answer=None, flags=()):
    """Makes (tool, arguments) calls, and gives all that the client saw."""
    conversation = OfficialClient(site, client, *flags, answer=answer)
    for tool, arguments in calls:
        conversation.call(tool, **arguments)
    conversation.close()
    return conversation.seen
