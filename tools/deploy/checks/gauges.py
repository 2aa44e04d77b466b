"""What each node says of the cluster."""

import re

from api_clients import Connection, Mcp, Unavailable
from machines import Machine


def metrics(machine: Machine, key: str) -> str:
    """Empty if the node is away."""
    try:
        return Connection(machine.address, 8080).request(
            "GET", "/metrics", b"", {"Authorization": f"Bearer {key}"}).decode()
    except Unavailable:
        return ""


def gauge(machine: Machine, key: str, name: str) -> float | None:
    found = re.search(rf"^sandboxd_cluster_{name} (\S+)$", metrics(machine, key), re.M)
    return float(found[1]) if found else None


def reaches_all(machine: Machine, key: str) -> bool:
    try:
        status = Mcp(Connection(machine.address, 8080), key).call("get_sandbox_status")
    except Unavailable:
        return False
    return not status.get("missing_nodes")


def is_whole(machines: list[Machine], key: str) -> bool:
    wanted = {"nodes": len(machines), "nodes_unreachable": 0, "draining": 0}
    # The gauges count a peer as reachable until it has missed a poll, so a listing must confirm it.
    return all(gauge(machine, key, name) == value
               for machine in machines for name, value in wanted.items()
               ) and all(reaches_all(machine, key) for machine in machines)
