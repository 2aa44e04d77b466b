"""Machines on one bridge, each with its own network namespace and its own disk."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from isolation import AS_NODE, UID, await_that, node_folder, run, start

# The range that is reserved for documentation, as in haproxy.cfg.
HUB = "192.0.2.1"


def make_bridge() -> None:
    run("ip", "-batch", "-", stdin=f"""link add hub type bridge
        link set hub address 02:00:00:00:00:01 up
        address add {HUB}/24 dev hub""")


class Machine:
    def __init__(self, folder: Path, number: int) -> None:
        self.name = f"node{number}"
        self.address = f"192.0.2.{10 + number}"
        self.log = folder / f"{self.name}.log"
        self.disk = folder / self.name
        for name in ("lib", "lib/sandboxd", "home/sandboxd"):
            node_folder(self.disk / name)
        (self.disk / "passwd").write_text(
            f"root:x:0:0::/root:/bin/sh\nsandboxd:x:{UID}:{UID}::/home/sandboxd:/bin/sh\n")
        self.network = self.disk / "network"
        self.network.touch()
        run("unshare", f"--net={self.network}", "true")
        run("ip", "link", "add", self.name, "up", "master", "hub", "type", "veth",
            "peer", "name", "eth0", "netns", self.network)
        run("nsenter", f"--net={self.network}", "ip", "-batch", "-", stdin=f"""link set lo up
            link set eth0 up
            address add {self.address}/24 dev eth0""")

    def start(self, *command: object) -> subprocess.Popen[bytes]:
        mounts = ('mount --bind "$0/lib" /var/lib; mount --bind "$0/home" /home; '
                  'mount --bind "$0/passwd" /etc/passwd; exec "$@"')
        return start(self.log, "nsenter", f"--net={self.network}", "unshare", "--mount",
                     "sh", "-ec", mounts, self.disk, *AS_NODE, *command)

    def processes(self) -> set[int]:
        """Without the sandboxes, which end with their daemon. /proc has only the trial's own."""
        found = set()
        for link in Path("/proc").glob("[0-9]*/ns/net"):
            with contextlib.suppress(OSError):
                if link.samefile(self.network):
                    found.add(int(link.parts[2]))
        return found

    def signal_all(self, number: signal.Signals) -> set[int]:
        processes = self.processes()
        for pid in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        return processes

    def kill(self) -> None:
        # Stopping them first leaves none the time to tidy up after another.
        self.signal_all(signal.SIGSTOP)
        await_that(f"{self.name} is dead", lambda: not self.signal_all(signal.SIGKILL))

    def cut_off(self) -> None:
        """The link stays up, so its packets vanish and nobody is told."""
        run("ip", "link", "set", self.name, "nomaster")

    def reconnect(self) -> None:
        run("ip", "link", "set", self.name, "master", "hub")
