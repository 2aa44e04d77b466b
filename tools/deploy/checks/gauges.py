"""What each node's /metrics says of the cluster."""

import re

from api_clients import Connection, Unavailable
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


def is_whole(machines: list[Machine], key: str) -> bool:
    wanted = {"nodes": len(machines), "nodes_unreachable": 0, "draining": 0}
    return all(gauge(machine, key, name) == value
               for machine in machines for name, value in wanted.items())
