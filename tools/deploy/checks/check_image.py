#!/usr/bin/env python3
"""Runs three nodes from the image, with the chart's arguments, mounts and seccomp profile.

Usage: check_image.py BUILD_FOLDER FOLDER_OF_KUBERNETES_PROGRAMS IMAGE
"""

import json
import secrets
import shutil
import sys
from pathlib import Path
from typing import Any

from api_clients import Connection, Mcp
from gauges import gauge, is_whole
from helm_chart import RELEASE, render
from isolation import UID, await_that, run, run_isolated
from machines import Machine, make_bridge
from pods import Image, Pod, compile_profile
from scene import Scene, require

TOOLS_WORK = ("bash -c 'git init -q repo' && test -s /etc/ssl/certs/ca-certificates.crt && "
              "test ! -e /run/secrets && python3 -c 'print(6 * 7)' && node -p '6 * 7'")


def pod_spec(tools: Path) -> Any:
    rendered = render(tools, "--show-only=templates/statefulset.yaml").stdout
    # An empty patch turns YAML into JSON, with no server.
    as_json = run(tools / "kubectl", "patch", "--local", "--type=merge", "--patch={}",
                  "--output=json", "--filename=-", stdin=rendered)
    return json.loads(as_json)["spec"]["template"]["spec"]


def write_files(folder: Path, keys: Path, machines: list[Machine]) -> None:
    for volume in ("secrets", "settings"):
        (folder / volume).mkdir(parents=True)
    shutil.copy(keys, folder / "secrets")
    (folder / "secrets/cluster-secret").write_text(secrets.token_hex(32) + "\n")
    for secret in (folder / "secrets").iterdir():
        shutil.chown(secret, 0, UID)
        secret.chmod(0o440)
    (folder / "settings/config.json").write_text('{"cgroup": "off"}')
    (folder / "hosts").write_text("".join(
        f"{machine.address} {RELEASE}-peers.default.svc.cluster.local\n" for machine in machines))
    compile_profile(folder / "filter")


def main(folder: Path) -> None:
    image = Image(Path(sys.argv[3]), folder)
    spec = pod_spec(Path(sys.argv[2]))
    account = "{runAsUser}:{runAsGroup}".format(**spec["securityContext"])
    require(image.config["config"]["User"] == account == f"{UID}:{UID}", "the accounts differ")
    operator = Scene(Path(sys.argv[1]), folder)
    key = operator.ctl("key", "add", "ada", "--role", "developer", "--workspaces", 30)
    make_bridge()
    machines = [Machine(folder, number) for number in (1, 2, 3)]
    write_files(folder / "files", operator.state / "keys.json", machines)
    pods = [Pod(machine, image, spec, folder / "files") for machine in machines]
    for pod in pods:
        pod.start()
    await_that("the nodes know each other", lambda: is_whole(machines, key))

    client = Mcp(Connection(machines[0].address, 8080), key)
    workspaces = [client.create() for _ in range(30)]
    for workspace in workspaces:
        said = client.shell(workspace, f"echo {workspace} >name && {TOOLS_WORK}")
        require(said == "42\n42\n", said)
    used = {one["node"] for one in client.call("get_sandbox_status")["workspaces"]}
    require(len(used) == len(pods), f"only {used} took workspaces")

    leaving = pods[-1]
    state = leaving.machine.disk / "lib/sandboxd/node/state"
    require(any(state.rglob("unsynced")), "no workspace is marked as in use")
    leaving.terminate()
    await_that("it drains", lambda: gauge(leaving.machine, key, "draining") == 1, patience=8)
    require(leaving.wait() == 0, leaving.machine.log.read_text())
    require(not any(state.rglob("unsynced")), "the daemon was not stopped cleanly")
    leaving.start()
    await_that("it is back", lambda: is_whole(machines, key))
    for workspace in workspaces:
        require(client.shell(workspace, "cat name") == workspace + "\n", f"{workspace} is damaged")
    print(f"{len(pods)} nodes found each other by one name, and ran bash, git, Python and Node.js "
          f"in {len(workspaces)} workspaces. One drained, stopped cleanly, and kept its files.")


if __name__ == "__main__":
    run_isolated(main, Path(sys.argv[1], "image-logs"))
