#!/usr/bin/env python3
"""100 clients on loopback, ten to a key, each make 100 calls at once, and check each result.

Usage: load_http.py FOLDER_OF_PROGRAMS
"""

import http.client
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from scene import PATIENCE, Scene, median_and_p99, new_scene, require

CLIENTS = 100
CALLS = 100
KEYS = 10
VERSION = "2026-07-28"


def shell(connection: http.client.HTTPConnection, key: str, command: str) -> str:
    # Every client uses the same id, so a server that went by ids would mix them up.
    connection.request("POST", "/mcp", json.dumps({
        "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
            "name": "shell_execute", "arguments": {"command": command},
            "_meta": {"io.modelcontextprotocol/protocolVersion": VERSION,
                      "io.modelcontextprotocol/clientCapabilities": {}}}}).encode(), {
        "Authorization": f"Bearer {key}", "Content-Type": "application/json",
        "MCP-Protocol-Version": VERSION, "Mcp-Method": "tools/call", "Mcp-Name": "shell_execute"})
    response = connection.getresponse()
    reply = json.loads(response.read())
    require(response.status == 200 and not reply["result"]["isError"], reply)
    return str(reply["result"]["structuredContent"]["stdout"])


def measure(scene: Scene) -> None:
    keys = [scene.ctl("key", "add", f"key{number}", "--role", "developer")
            for number in range(KEYS)]
    server = scene.start("sandbox-mcp", "--http", 0)
    assert server.stderr
    port = urlsplit(json.loads(server.stderr.readline())["url"]).port
    threading.Thread(target=server.stderr.read, daemon=True).start()

    def converse(client: int) -> list[float]:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        times = []
        for call in range(CALLS):
            start = time.perf_counter()
            said = shell(connection, keys[client % KEYS],
                         f"read key <who; echo $key {client} {call}")
            times.append((time.perf_counter() - start) * 1000)
            require(said == f"{client % KEYS} {client} {call}\n", f"client {client} got {said!r}")
        return times

    try:
        for number, key in enumerate(keys):
            shell(http.client.HTTPConnection("127.0.0.1", port), key, f"echo {number} >who")
        print(f"\nOne HTTP client, {CALLS} calls: {median_and_p99(converse(0))}")
        start = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            times = [one for client in pool.map(converse, range(CLIENTS)) for one in client]
        print(f"{CLIENTS} clients, {len(times)} calls, no error: {median_and_p99(times)}, "
              f"{len(times) / (time.perf_counter() - start):.0f} calls a second")
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    with new_scene(Path(sys.argv[1]).resolve()) as private:
        measure(private)
