"""Runs the image as the chart's pod describes, with bubblewrap in the place of a kubelet."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any

import seccomp  # type: ignore[import]

from api_clients import Connection, Unavailable
from isolation import DEPLOY, await_that, run
from machines import Machine
from scene import PATIENCE, require


class Image:
    def __init__(self, archive: Path, folder: Path) -> None:
        # skopeo checks each blob against its digest.
        run("skopeo", "copy", f"oci-archive:{archive}", f"dir:{folder}/blobs")
        self.config = json.loads(run("skopeo", "inspect", "--config", f"dir:{folder}/blobs"))
        self.root = folder / "root"
        self.root.mkdir()
        for layer in json.loads((folder / "blobs/manifest.json").read_text())["layers"]:
            run("tar", "-xf", folder / "blobs" / layer["digest"].removeprefix("sha256:"),
                "--numeric-owner", "--exclude=./dev/*", "-C", self.root)


def compile_profile(target: Path) -> None:
    profile = json.loads((DEPLOY / "seccomp.json").read_text())
    require(profile["defaultAction"] == "SCMP_ACT_ALLOW", "only a list of refusals is understood")
    compiled = seccomp.SyscallFilter(seccomp.ALLOW)
    for rule in profile["syscalls"]:
        for name in rule["names"]:
            compiled.add_rule(seccomp.ERRNO(rule["errnoRet"]), name)
    with target.open("wb") as file:
        compiled.export_bpf(file)


class Pod:
    def __init__(self, machine: Machine, image: Image, spec: Any, files: Path) -> None:
        """`files` has a folder for each shared volume, `hosts`, and the compiled `filter`."""
        self.machine = machine
        container, = spec["containers"]
        options: list[object] = [
            "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--as-pid-1",
            "--ro-bind", image.root, "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run",
            "--ro-bind", "/sys", "/sys", "--ro-bind", files / "hosts", "/etc/hosts", "--clearenv"]
        for mount in container["volumeMounts"]:
            options += {"state": ["--bind", "/var/lib/sandboxd"], "tmp": ["--tmpfs"]}.get(
                mount["name"], ["--ro-bind", str(files / mount["name"])]) + [mount["mountPath"]]
        variables = dict(entry.split("=", 1) for entry in image.config["config"]["Env"])
        variables |= {entry["name"]: entry.get("value", machine.name) for entry in container["env"]}
        for name, value in variables.items():
            options += ["--setenv", name, value]
        self.command = [
            "sh", "-c", 'exec bwrap --seccomp 3 "$@" 3<"$0"', files / "filter", *options,
            *image.config["config"]["Entrypoint"],
            *(word.replace("$(POD_NAME)", machine.name) for word in container["args"])]

    def start(self) -> None:
        self.process: subprocess.Popen[bytes] = self.machine.start(*self.command)
        await_that(f"{self.machine.name} is healthy", self.is_healthy)

    def is_healthy(self) -> bool:
        require(self.process.poll() is None, self.machine.log.read_text())
        with contextlib.suppress(Unavailable):
            Connection(self.machine.address, 8080).request("GET", "/healthz", b"", {})
            return True
        return False

    def terminate(self) -> None:
        """Signals its PID 1 alone, as a kubelet does."""
        pid = self.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGTERM)

    def wait(self) -> int:
        return self.process.wait(PATIENCE)
