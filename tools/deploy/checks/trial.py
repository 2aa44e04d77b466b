#!/usr/bin/env python3
"""Puts nodes under Nomad and HAProxy through faults, under load, and then audits every write.

Usage: trial.py BUILD_FOLDER NOMAD_PROGRAM
"""

import contextlib
import re
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from api_clients import E2b, Mcp, Unavailable, WrongAnswer
from gauges import metrics
from isolation import DEPLOY, await_that, run_isolated
from ledger import Outcome
from machines import Machine
from scene import require
from trial_cluster import Cluster
from writers import Writer

KEYS = 4


class Trial:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.nomad = cluster.nomad
        self.spare_key = cluster.add_key("spare")
        self.keys = [cluster.add_key(f"key{number}") for number in range(KEYS)]
        cluster.deploy()
        await_that("the nodes know each other", cluster.is_whole)
        await_that("the proxy serves", self.proxy_serves)
        self.writers = []
        for number, key in enumerate(self.keys):
            named = Mcp(cluster.connect(), key)
            named.call("create_sandbox_workspace", workspace_id="named")
            self.writers += [Writer(f"default{number}", Mcp(cluster.connect(), key), ""),
                             Writer(f"named{number}", named, f"key{number}.named"),
                             Writer(f"e2b{number}", E2b(cluster.connect(), key))]

    def spare_client(self) -> Mcp:
        return Mcp(self.cluster.connect(), self.spare_key)

    def proxy_serves(self) -> bool:
        with contextlib.suppress(Unavailable):
            return bool(self.spare_client().call("get_sandbox_status"))
        return False

    def workspaces_on(self, machine: Machine) -> set[str]:
        found = set()
        # One listing of all would be cut short.
        for key in [*self.keys, self.spare_key]:
            status = Mcp(self.cluster.connect(), key).call("get_sandbox_status")
            listed = status["workspaces"]
            require(len(listed) == status["total_workspaces"] and not status.get("missing_nodes"),
                    f"a listing is incomplete: {status}")
            found |= {one["workspace_id"] for one in listed if one["node"] == machine.name}
        return found

    def count_outcomes(self) -> Counter[Outcome]:
        return Counter(call.outcome for writer in self.writers for call in list(writer.calls))

    @contextlib.contextmanager
    def phase(self, name: str) -> Iterator[None]:
        began, before = time.monotonic(), self.count_outcomes()
        yield
        counts = self.count_outcomes() - before
        print(f"{name:<16}{time.monotonic() - began:8.0f}",
              *(f"{counts[outcome]:13}" for outcome in Outcome))

    def await_writes(self, unreachable: Collection[str] = ()) -> None:
        """Until each client has written to a new workspace, and to each old one that it can."""
        marks = {writer: len(writer.calls) for writer in self.writers}
        for writer in self.writers:
            writer.wanted += 1

        def has_written(writer: Writer) -> bool:
            require(writer.is_alive(), f"the client {writer.name} has crashed")
            seen = {(call.workspace, call.outcome) for call in writer.calls[marks[writer]:]}
            # Only the server knows the default workspace's name, and so whether it is in reach.
            return len(writer.ledgers) == writer.wanted and all(
                (name, Outcome.REFUSED if name in unreachable else Outcome.ACKNOWLEDGED) in seen
                for name in list(writer.ledgers) if name or not unreachable)

        await_that("each workspace has had the right answer",
                   lambda: all(map(has_written, self.writers)))

    def await_recovery(self) -> None:
        await_that("the nodes are all back", self.cluster.is_whole)
        self.await_writes()

    def await_outage(self, machine: Machine, workspaces: set[str]) -> None:
        await_that(f"Nomad misses {machine.name}",
                   lambda: self.nomad.client(machine)["Status"] != "ready")
        self.await_writes(unreachable=workspaces)

    def busiest(self, machines: list[Machine]) -> tuple[Machine, set[str]]:
        machine = max(machines, key=lambda machine: len(self.workspaces_on(machine)))
        workspaces = self.workspaces_on(machine)
        require(workspaces, "no workspace is there to lose")
        return machine, workspaces

    def run_faults(self) -> None:
        cluster = self.cluster
        print(f"{'Phase':<16}{'Seconds':>8}", *(f"{each.value.title():>13}" for each in Outcome))
        with self.phase("three nodes"):
            for writer in self.writers:
                writer.start()
            for _ in range(3):
                self.await_writes()
        require(set(self.count_outcomes()) == {Outcome.ACKNOWLEDGED}, "a call failed too early")
        killed, workspaces = self.busiest(cluster.machines)
        with self.phase("one killed"):
            killed.kill()
            self.await_outage(killed, workspaces)
        with self.phase("it restarts"):
            self.nomad.boot(killed)
            self.await_recovery()
        cut, workspaces = self.busiest([one for one in cluster.machines if one is not killed])
        with self.phase("one cut off"):
            cut.cut_off()
            self.await_outage(cut, workspaces)
        with self.phase("it reconnects"):
            cut.reconnect()
            await_that("Nomad has it back", lambda: self.nomad.client(cut)["Status"] == "ready")
            self.await_recovery()
        with self.phase("one added"):
            added = cluster.add_machine()
            self.await_recovery()
        require(self.workspaces_on(added), "the new node took no workspace")
        with self.phase("rolling restart"):
            self.roll()
            self.await_recovery()

    def roll(self) -> None:
        old = self.nomad.running()
        self.cluster.release(2)

        def is_done() -> bool:
            now = self.nomad.running()
            require(len(now) >= len(old) - 1, f"more than one node is down: {now}")
            return all(now.get(name, -1) > old[name] for name in old) and self.nomad.is_deployed()

        await_that("each node has restarted", is_done, patience=400)

    def audit(self) -> None:
        for writer in self.writers:
            writer.stopping.set()
        faults: Counter[str] = Counter()
        for writer in self.writers:
            writer.join()
            faults.update(writer.audit())
        ledgers = [ledger for writer in self.writers for ledger in writer.ledgers.values()]
        counts = Counter(outcome for ledger in ledgers for outcome in ledger.outcomes.values())
        print(f"{len(self.writers)} clients, {KEYS} keys, {len(ledgers)} workspaces. Writes:",
              ", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome))
        print("Faults:", ", ".join(f"{count} {kind}" for kind, count in sorted(faults.items())))
        require(faults.total() == 0, "the cluster broke a promise")
        require(counts[Outcome.UNCERTAIN], "no fault struck a call in progress")

    def check_web_app(self) -> None:
        client = E2b(self.cluster.connect(), self.spare_key)
        sandbox = client.create(network={"allowPublicTraffic": True})
        client.shell(sandbox, f"echo {sandbox} >name; python3 -m http.server 3000 >log 2>&1 &")

        def fetch() -> bytes:
            with contextlib.suppress(Unavailable):
                return self.cluster.connect().request(
                    "GET", "/name", b"", {"Host": f"3000-{sandbox}.apps.example.org"})
            return b""

        await_that("the web app listens", fetch)
        # The proxy takes the nodes in turn.
        for _ in self.cluster.machines:
            require(fetch() == f"{sandbox}\n".encode(), "a node does not serve the web app")

    def check_alerts(self) -> None:
        """A rule about a metric that does not exist would never fire."""
        wanted = set(re.findall(r"sandboxd_\w+", (DEPLOY / "prometheus/alerts.yml").read_text()))
        page = metrics(self.cluster.machines[0], self.spare_key)
        absent = wanted - set(re.findall(r"^# TYPE (\w+)", page, re.M))
        require(not absent, f"the alerts use {absent}, which a node does not serve")

    def replace_key(self) -> None:
        def nodes_that_accept(key: str) -> int:
            count = 0
            for machine in self.cluster.machines:
                with contextlib.suppress(WrongAnswer):
                    require(metrics(machine, key), f"{machine.name} is away")
                    count += 1
            return count

        old, everyone = self.spare_key, len(self.cluster.machines)
        require(nodes_that_accept(old) == everyone, "the old key does not work")
        self.cluster.operator.ctl("key", "revoke", "spare")
        self.spare_key = self.cluster.add_key("spare")
        self.nomad.change_variable(f"keys=@{self.cluster.keys}")
        seconds = await_that("the key is replaced", lambda: (
            nodes_that_accept(old), nodes_that_accept(self.spare_key)) == (0, everyone))
        print(f"A replaced key reached every node in {seconds:.1f} s")

    def retire_node(self) -> None:
        cluster = self.cluster
        leaving = cluster.machines.pop()
        self.nomad.change_variable(f"draining={leaving.name}")
        await_that("it drains", lambda: cluster.gauge(leaving, "draining") == 1)
        made = {self.spare_client().create() for _ in range(20)}
        require(not made & self.workspaces_on(leaving), "a draining node took a workspace")
        self.nomad.command("node", "drain", "-enable", "-yes", self.nomad.client(leaving)["ID"])
        await_that("it is missed", lambda: all(
            cluster.gauge(machine, "nodes_unreachable") == 1 for machine in cluster.machines))
        self.nomad.change_variable(f"retired={leaving.name}")
        await_that("it is forgotten", cluster.is_whole)
        print(f"A draining node took none of {len(made)} new workspaces, and was then retired")


def main(folder: Path) -> None:
    cluster = Cluster(folder, Path(sys.argv[1]), Path(sys.argv[2]))
    writers = []
    try:
        trial = Trial(cluster)
        writers = trial.writers
        trial.run_faults()
        trial.audit()
        trial.check_web_app()
        trial.check_alerts()
        trial.replace_key()
        trial.retire_node()
    finally:
        for writer in writers:
            for answer in writer.wrong_answers[:3]:
                print(answer, file=sys.stderr)
        cluster.keep_node_logs()


if __name__ == "__main__":
    run_isolated(main, Path(sys.argv[1], "cluster-logs"))
