"""A Nomad server on the hub, a client on each machine, and the job."""

import json
import urllib.request
from pathlib import Path
from typing import Any

from isolation import AS_NODE, DEPLOY, attempt, await_that, node_folder, run, start
from machines import HUB, Machine
from scene import PATIENCE, require

API = f"http://{HUB}:4646"
VARIABLE = "nomad/jobs/sandboxd"
# Nomad would otherwise look for updates, for Consul, and for a cloud's metadata service.
QUIET = {"disable_update_check": True, "consul": {
    "auto_advertise": False, "server_auto_join": False, "client_auto_join": False}}
NO_PROBES = {"fingerprint.denylist": "env_aws,env_gce,env_azure,env_digitalocean,consul,vault",
             "driver.allowlist": "raw_exec"}


class Nomad:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder
        settings = self.write_settings(
            "server", HUB, data_dir=str(node_folder(folder / "server")),
            server={"enabled": True, "bootstrap_expect": 1})
        start(folder / "nomad.log", *AS_NODE, program, "agent", "-config", settings)
        await_that("Nomad has a leader",
                   lambda: attempt(program, "var", "list", f"-address={API}").returncode == 0)

    def write_settings(self, name: str, address: str, **settings: object) -> Path:
        file = self.folder / f"{name}.json"
        file.write_text(json.dumps(QUIET | {"name": name, "bind_addr": address} | settings))
        return file

    def boot(self, machine: Machine) -> None:
        settings = self.write_settings(machine.name, machine.address, client={
            "servers": [HUB], "network_interface": "eth0", "network_speed": 1000,
            "cpu_total_compute": 4000, "options": NO_PROBES})
        # The checkout may be out of the ordinary user's reach.
        shipped = self.folder / "client.hcl"
        shipped.write_text((DEPLOY / "nomad/client.hcl").read_text())
        machine.start(self.program, "agent", "-config", shipped, "-config", settings)

    def command(self, noun: str, verb: str, *arguments: object) -> str:
        return run(self.program, noun, verb, f"-address={API}", *arguments)

    def get(self, path: str) -> Any:
        with urllib.request.urlopen(f"{API}/v1/{path}", timeout=PATIENCE) as response:
            return json.load(response)

    def change_variable(self, item: str) -> None:
        """Takes NAME=VALUE, and keeps the other items."""
        run(self.program, "var", "put", f"-address={API}", "-in=json", "-", item,
            stdin=self.command("var", "get", "-out=json", VARIABLE))

    def run_job(self, **variables: object) -> None:
        run("env", "--chdir", DEPLOY, self.program, "job", "run", f"-address={API}", "-detach",
            *(f"-var={name}={value}" for name, value in variables.items()),
            "nomad/sandboxd.nomad.hcl")

    def running(self) -> dict[str, int]:
        """The job's version on each machine that runs it."""
        return {allocation["NodeName"]: allocation["JobVersion"]
                for allocation in self.get("job/sandboxd/allocations")
                if (allocation["ClientStatus"], allocation["DesiredStatus"]) == ("running", "run")}

    def is_deployed(self) -> bool:
        deployment = self.get("job/sandboxd/deployment")
        if not deployment or deployment["JobVersion"] != self.get("job/sandboxd")["Version"]:
            return False
        require(deployment["Status"] != "failed", deployment)
        return bool(deployment["Status"] == "successful")

    def client(self, machine: Machine) -> Any:
        return next(node for node in self.get("nodes") if node["Name"] == machine.name)
