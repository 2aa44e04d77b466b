"""An apply that is cut short at a chosen syscall."""

import os
import re
import signal
import subprocess

from .site import PATIENCE, descendants, processes_with, wait_until


def apply_until(site, workspace, call, number, victims, meanwhile=":"):
    """Stops the worker before its Nth such call, and kills. False if it makes fewer."""
    trace = site.write(site.top / "trace")
    tracer = site.spawn("strace", "-f", "-o", trace, "-e", f"trace={call}", "-e", "signal=STOP",
                        "-e", f"inject={call}:signal=STOP:when={number}",
                        site.programs / "sandboxd", stderr=subprocess.DEVNULL)
    daemon = wait_until(lambda: set(descendants(tracer.pid, levels=1))
                        & set(processes_with("sandboxd", "comm"))).pop()

    def stopped_workers():
        # The daemon makes some of these calls too.
        os.kill(daemon, signal.SIGCONT)
        stopped = re.findall(r"(\d+) +--- stopped by", trace.read_text())
        return set(descendants(daemon)) & set(map(int, stopped))

    wait_until(lambda: stopped_workers() or site.socket.exists())
    client = site.spawn(site.programs / "sandbox-ctl", "apply", workspace)
    wait_until(lambda: stopped_workers() or client.poll() is not None)
    workers = stopped_workers()
    site.host_sh(meanwhile)
    os.kill(daemon, signal.SIGKILL)
    for worker in workers:
        os.kill(worker, signal.SIGKILL if victims == "both" else signal.SIGCONT)
    tracer.wait(PATIENCE)
    return bool(workers)
