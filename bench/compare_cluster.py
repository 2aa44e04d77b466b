#!/usr/bin/env python3
"""Three nodes on loopback: what forwarding and a search cost, and how new workspaces spread.

Usage: compare_cluster.py FOLDER_OF_PROGRAMS
"""

import contextlib
import http.client
import json
import os
import secrets
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from results import print_figure, print_ratio
from scene import PATIENCE, Scene, eventually, milliseconds, new_scene, require

NAMES = "abc"
WORKSPACES = 300
VERSION = "2026-07-28"


class Client:
    def __init__(self, url: str, key: str) -> None:
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)
        self.key = key

    def attempt(self, tool: str, **arguments: object) -> Any:
        self.connection.request("POST", "/mcp", json.dumps({
            "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
                "name": tool, "arguments": arguments,
                "_meta": {"io.modelcontextprotocol/protocolVersion": VERSION,
                          "io.modelcontextprotocol/clientCapabilities": {}}}}).encode(), {
            "Authorization": f"Bearer {self.key}", "Content-Type": "application/json",
            "MCP-Protocol-Version": VERSION, "Mcp-Method": "tools/call", "Mcp-Name": tool})
        return json.loads(self.connection.getresponse().read())["result"]["structuredContent"]

    def call(self, tool: str, **arguments: object) -> Any:
        result = self.attempt(tool, **arguments)
        require(result["success"], result)
        return result

    def times(self, count: int, tool: str, **arguments: object) -> list[float]:
        return [milliseconds(lambda: self.attempt(tool, **arguments)) for _ in range(count)]


@contextlib.contextmanager
def running_node(scene: Scene, name: str) -> Iterator[tuple[str, int]]:
    """Gives its URL, and its server's process id."""
    home = str(scene.folder / name)
    os.environ["SANDBOX_HOME"] = home
    scene.configure(cgroup="off")
    server = scene.start("sandbox-mcp", "--http", 0, "--node", name, "--peers", "../peers",
                         "--cluster-secret", "../secret", "--keys", scene.state / "keys.json")
    assert server.stderr
    try:
        url = json.loads(server.stderr.readline())["url"]
        threading.Thread(target=server.stderr.read, daemon=True).start()
        yield url, server.pid
    finally:
        server.terminate()
        server.wait()
        os.environ["SANDBOX_HOME"] = home
        scene.ctl("stop")
        os.environ["SANDBOX_HOME"] = str(scene.state.parent)


def cpu_milliseconds(pid: int) -> float:
    """With the threads that have ended."""
    clock = (~pid << 3) | 2
    return time.clock_gettime(clock) * 1000


def compare_calls(clients: dict[str, Client]) -> None:
    default = clients["a"].call("shell_execute", command="true")["workspace_id"]
    owner = clients["a"].call("get_sandbox_status")["workspaces"][0]["node"]
    direct, other = clients[owner], clients[next(name for name in NAMES if name != owner)]
    cases: dict[str, dict[str, Any]] = {"by its id": {"workspace_id": default},
                                        "the default one": {}}
    for label, arguments in cases.items():
        times: dict[Client, list[float]] = {direct: [], other: []}
        for _ in range(20):
            for client, samples in times.items():
                samples += client.times(25, "shell_execute", command="true", **arguments)
        print_ratio(f"Cluster: a forwarded shell_execute, {label}", times[other], "direct",
                    times[direct], 1.5)
    print_ratio("Cluster: a search of all nodes for a name",
                other.times(200, "read_file", path="a", workspace_id="none"), "one direct call",
                direct.times(200, "shell_execute", command="true"))
    direct.call("cleanup_workspace")


def measure(scene: Scene) -> None:
    key = scene.ctl("key", "add", "bench", "--role", "developer", "--rate", 1_000_000,
                    "--workspaces", WORKSPACES)
    (scene.folder / "secret").write_text(secrets.token_hex(32))
    (scene.folder / "peers").touch()
    with contextlib.ExitStack() as stack:
        nodes = {name: stack.enter_context(running_node(scene, name)) for name in NAMES}
        (scene.folder / "peers").write_text(
            "".join(f"{name} {url}\n" for name, (url, _) in nodes.items()))
        clients = {name: Client(url, key) for name, (url, _) in nodes.items()}
        for client in clients.values():
            eventually(lambda: len(client.call("get_sandbox_status")["nodes"]) == len(NAMES),
                       lambda: "the nodes do not find each other")
        compare_calls(clients)

        before = cpu_milliseconds(nodes["a"][1])
        time.sleep(10)
        print_figure("Cluster: an idle server's CPU time, for each peer",
                     (cpu_milliseconds(nodes["a"][1]) - before) / 10 / (len(NAMES) - 1), "ms/s")

        def create(number: int) -> str:
            client = Client(nodes[NAMES[number % len(NAMES)]][0], key)
            return str(client.call("create_sandbox_workspace", live=True)["workspace_id"])

        with ThreadPoolExecutor(16) as pool:
            by_tag = Counter(id[:-8] for id in pool.map(create, range(WORKSPACES)))
        even = WORKSPACES / len(NAMES)
        counts = [*by_tag.values(), *[0] * (len(NAMES) - len(by_tag))]
        print_figure(f"Cluster: {WORKSPACES} new workspaces as {counts}, off even by",
                     max(abs(count - even) for count in counts) / even * 100, "%", 20)


if __name__ == "__main__":
    with new_scene(Path(sys.argv[1]).resolve()) as private:
        measure(private)
