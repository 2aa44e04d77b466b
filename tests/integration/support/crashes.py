"""A worker that is stopped, or cut short, at a chosen syscall."""

import contextlib
import os
import re
import signal
import subprocess

from .site import PATIENCE, descendants, processes_with, wait_until


class HeldWorker:
    """Starts a daemon and a sandbox-ctl command, whose worker stops at its Nth such call."""

    def __init__(self, site, call, number, *command):
        self.trace = site.write(site.top / "trace")
        self.tracer = site.spawn(
            "strace", "-f", "-o", self.trace, "-e", f"trace={call}", "-e", "signal=STOP",
            "-e", f"inject={call}:signal=STOP:when={number}", site.programs / "sandboxd",
            stderr=subprocess.DEVNULL)
        self.daemon = wait_until(lambda: set(descendants(self.tracer.pid, levels=1))
                                 & set(processes_with("sandboxd", "comm"))).pop()
        wait_until(lambda: self._stopped() or site.socket.exists())
        self.client = site.spawn(site.programs / "sandbox-ctl", *command)
        wait_until(lambda: self._stopped() or self.client.poll() is not None)
        # Empty if the worker makes fewer such calls.
        self.workers = self._stopped()

    def _stopped(self):
        # The daemon makes some of these calls too.
        os.kill(self.daemon, signal.SIGCONT)
        stopped = re.findall(r"(\d+) +--- stopped by", self.trace.read_text())
        return set(descendants(self.daemon)) & set(map(int, stopped))

    def signal_workers(self, number):
        for worker in self.workers:
            os.kill(worker, number)

    def release_all(self):
        for process in self.daemon, *descendants(self.daemon):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGCONT)

    def kill_daemon(self, workers_signal):
        os.kill(self.daemon, signal.SIGKILL)
        self.signal_workers(workers_signal)
        self.tracer.wait(PATIENCE)
        # If it had not yet connected, it starts another daemon, and works through that.
        self.client.wait(PATIENCE)

    def finish(self):
        """Lets the command end, and then ends the daemon. Gives the status and the messages."""
        self.release_all()
        while self.client.poll() is None:
            # A later worker is stopped at the same call.
            self.release_all()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.client.wait(0.01)
        os.kill(self.daemon, signal.SIGKILL)
        self.tracer.wait(PATIENCE)
        return self.client.returncode, self.client.stderr.read()


def kill_held_worker(held):
    held.signal_workers(signal.SIGKILL)
    # The worker that rolls back is stopped at the same call.
    wait_until(lambda: held.release_all() or held.client.poll() is not None)
    return held.finish()[0]


def apply_until(site, workspace, call, number, victims, meanwhile=":"):
    """Stops the worker at its Nth such call, and kills. False if it makes fewer."""
    held = HeldWorker(site, call, number, "apply", workspace)
    site.host_sh(meanwhile)
    held.kill_daemon(signal.SIGKILL if victims == "both" else signal.SIGCONT)
    return bool(held.workers)
