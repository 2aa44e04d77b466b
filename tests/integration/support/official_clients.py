import json
import subprocess

from .site import PATIENCE, TOP, ok

CLIENTS = ["sdk", "legacy", "modern"]


def drive(site, client, *calls, answer=None, flags=()):
    """Makes (tool, arguments) calls through tests/clients/drive.js."""
    command = [str(site.programs / "sandbox-mcp"), *flags]
    if site.switched:
        command = ["setpriv", f"--reuid={site.uid}", f"--regid={site.gid}", "--clear-groups",
                   *command]
    server = {"command": command[0], "args": command[1:], "env": site.env, "cwd": str(site.project)}
    requests = [{"name": name, "arguments": arguments} for name, arguments in calls]
    return json.loads(ok(subprocess.run(
        ["node", TOP / "tests/clients/drive.js", client, json.dumps(server), json.dumps(requests),
         json.dumps(answer)],
        capture_output=True, text=True, timeout=5 * PATIENCE)))
