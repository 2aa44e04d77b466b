#!/usr/bin/env python3
"""What a secret adds to a request on a kept-alive connection, and to a run's start.

Usage: compare_secrets.py FOLDER_OF_PROGRAMS
"""

import os
import subprocess
import sys
from pathlib import Path

from results import print_ratio
from scene import Scene, milliseconds, new_scene, require

REQUESTS = 2000
ROUNDS = 9
# It answers 401 unless it gets the real token, and prints its port.
SERVER = """
const read = require("fs").readFileSync, body = Buffer.alloc(2048, "data ");
const server = require("https").createServer({key: read("key.pem"), cert: read("ca.pem")},
  (request, response) => {
    if (request.headers.authorization != "Bearer " + process.env.TOKEN) response.statusCode = 401;
    response.end(body);
  }).listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


def request_times(scene: Scene, host: str, options: list[str]) -> list[float]:
    lines = scene.run(
        "sandbox-run", *options, "sh", "-c",
        f'curl -sSf -H "Authorization: Bearer $TOKEN" -o /dev/null "https://{host}/[0-{REQUESTS}]" '
        "-w '%{num_connects} %{time_total}\\n' >/tmp/times && cat /tmp/times").splitlines()[1:]
    require(len(lines) == REQUESTS and all(line.startswith("0 ") for line in lines), lines[:5])
    return [float(line.split()[1]) * 1000 for line in lines]


def compare(scene: Scene, host: str) -> None:
    both = ["--add-host", "bench.test:127.0.0.1", "--ca-file", str(scene.folder / "ca.pem")]
    ways = [[*both, "--secret", f"TOKEN@{host}"], [*both, "--allow-host", host, "--env", "TOKEN"]]
    requests: list[list[float]] = [[], []]
    starts: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        for index, options in enumerate(ways):
            requests[index] += request_times(scene, host, options)
            starts[index].append(milliseconds(lambda: scene.run(
                "sandbox-run", *options, "sh", "-c",
                f'curl -sSf -H "Authorization: Bearer $TOKEN" https://{host}')))
    print_ratio("A kept-alive request with a secret", requests[0], "the plain gateway", requests[1],
                1.5)
    print_ratio("A run with one such request", starts[0], "the plain gateway", starts[1])


def main() -> None:
    os.environ["TOKEN"] = "made-up-" + os.urandom(16).hex()
    with new_scene(Path(sys.argv[1]).resolve()) as scene:
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "
                       "/CN=bench.test -addext subjectAltName=DNS:bench.test -keyout key.pem -out "
                       "ca.pem".split(), cwd=scene.folder, check=True, capture_output=True)
        with subprocess.Popen(["node", "-e", SERVER], cwd=scene.folder,
                              stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                compare(scene, f"bench.test:{int(server.stdout.readline())}")
            finally:
                server.kill()


if __name__ == "__main__":
    main()
