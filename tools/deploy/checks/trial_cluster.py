"""The trial's cluster, set up as docs/deploying.md tells an operator to."""

import json
import os
import secrets
import shutil
import ssl
from pathlib import Path

import gauges
from api_clients import Connection
from isolation import DEPLOY, await_that, run, start
from machines import HUB, Machine, make_bridge
from nomad_agents import VARIABLE, Nomad
from scene import Scene


class Cluster:
    def __init__(self, folder: Path, build: Path, nomad: Path) -> None:
        self.folder = folder
        self.haproxy = build / "haproxy/usr/sbin/haproxy"
        self.programs = folder / "bin"
        self.programs.mkdir()
        for name in ("sandboxd", "sandbox-ctl", "sandbox-mcp"):
            shutil.copy(build / name, self.programs)
        self.operator = Scene(self.programs, folder)
        self.keys = self.operator.state / "keys.json"
        self.monitor_key = self.add_key("monitor", "viewer")
        make_bridge()
        self.nomad = Nomad(nomad, folder)
        self.machines = [Machine(folder, number) for number in (1, 2, 3)]
        for machine in self.machines:
            self.nomad.boot(machine)
        self.start_proxy()

    def add_key(self, name: str, role: str = "developer") -> str:
        return self.operator.ctl("key", "add", name, "--role", role, "--workspaces", 200,
                                 "--memory", "100G")

    def deploy(self) -> None:
        secret = self.folder / "cluster-secret"
        secret.write_text(secrets.token_hex(32) + "\n")
        self.nomad.command("var", "put", VARIABLE, f"keys=@{self.keys}",
                           f"cluster_secret=@{secret}")
        await_that("all clients have joined", lambda: len(self.machines) == sum(
            node["Status"] == "ready" for node in self.nomad.get("nodes")))
        self.release(1)
        await_that("the job is deployed", self.nomad.is_deployed)

    def release(self, number: int) -> None:
        self.nomad.run_job(
            release=number, public_url=f"https://{HUB}", web_url="https://*.apps.example.org",
            programs=self.programs, user="", cpu_mhz=500, memory_mb=1024,
            options=json.dumps(["--e2b", "--memory", "256M"]),
            settings=json.dumps({"cgroup": "off", "pool_size": 1}))

    def start_proxy(self) -> None:
        identity = self.folder / "proxy.pem"
        run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=proxy",
            "-addext", f"subjectAltName=IP:{HUB}", "-keyout", identity, "-out", identity)
        self.tls = ssl.create_default_context(cafile=identity)
        os.environ["SANDBOX_CERTIFICATE"] = str(identity)
        self.proxy_settings = Path(shutil.copy(DEPLOY / "haproxy.cfg", self.folder))
        self.proxy = start(self.folder / "haproxy.log", self.haproxy, "-f", self.proxy_settings)

    def add_machine(self) -> Machine:
        machine = Machine(self.folder, len(self.machines) + 1)
        self.machines.append(machine)
        self.nomad.boot(machine)
        with self.proxy_settings.open("a") as settings:
            print(f"    server {machine.name} {machine.address}", file=settings)
        self.proxy = start(self.folder / "haproxy.log", self.haproxy, "-f", self.proxy_settings,
                           "-sf", self.proxy.pid)
        return machine

    def connect(self) -> Connection:
        return Connection(HUB, 443, self.tls)

    def gauge(self, machine: Machine, name: str) -> float | None:
        return gauges.gauge(machine, self.monitor_key, name)

    def is_whole(self) -> bool:
        return gauges.is_whole(self.machines, self.monitor_key)

    def keep_node_logs(self) -> None:
        for machine in self.machines:
            for name, pattern in {"server": "nomad/alloc/*/alloc/logs/*stderr.[0-9]*",
                                  "daemon": "sandboxd/node/state/sandboxd.log"}.items():
                parts = sorted((machine.disk / "lib").glob(pattern), key=os.path.getmtime)
                (self.folder / f"{machine.name}-{name}.log").write_bytes(
                    b"".join(map(Path.read_bytes, parts)))
