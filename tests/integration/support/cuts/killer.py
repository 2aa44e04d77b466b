"""Kills one of this process's own descendants at a random moment of a command."""

import collections
import contextlib
import os
import select
import signal
import time

from processes import descendants, proc_text

from ..site import PATIENCE

NAMES = {"daemon": ["sandboxd"], "worker": ["sandbox-worker"], "init": ["sandbox-init"],
         "client": ["sandbox-ctl", "sandbox-run"],
         # A worker outlives its daemon, so only this leaves work for the next daemon.
         "daemon and worker": ["sandboxd", "sandbox-worker"]}
GLANCE = 0.0002


def ours(names):
    """Parents come before their children."""
    return [(pid, name) for pid in descendants(os.getpid())
            if (name := proc_text(pid, "comm").strip()) in names]


def has_socket(pid):
    with contextlib.suppress(OSError):
        return any(os.readlink(entry).startswith("socket:")
                   for entry in os.scandir(f"/proc/{pid}/fd"))


def reap_orphans():
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def find_victims(kind):
    found = ours(NAMES[kind])
    if len({name for _, name in found}) < len(kind.split(" and ")):
        return []
    return [pid for pid, _ in (found if " and " in kind else found[:1])]


def kill(victims, has_succeeded):
    """Gives whether all were alive, and the command had not succeeded just after the signals."""
    with contextlib.ExitStack() as stack, contextlib.suppress(ProcessLookupError):
        handles = []
        for pid in victims:
            handles.append(os.pidfd_open(pid))
            stack.callback(os.close, handles[-1])
        were_alive = not select.select(handles, [], [], 0)[0]
        for handle in handles:
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        landed = were_alive and not has_succeeded()
        for handle in handles:
            assert select.select([handle], [], [], PATIENCE)[0]
        return landed
    return False


class Killer:
    def __init__(self, chance):
        self.chance = chance
        self.durations = collections.defaultdict(lambda: collections.deque(maxlen=8))

    def run(self, site, name, script, kind, has_begun=has_socket, after_kill=lambda: None):
        """Gives whether the kill landed in the command, and whether that was acknowledged.

        Some commands are spared, since the moments are drawn from the times that those take.
        """
        durations = self.durations[name]
        is_spared = self.chance.random() < 0.08 or not durations
        share, sample = self.chance.random(), self.chance.random()
        client = site.spawn("sh", "-c", script)
        ended, deadline = os.pidfd_open(client.pid), time.monotonic() + PATIENCE

        def ends_within(seconds=0):
            assert time.monotonic() < deadline, f"{name} hangs"
            return bool(select.select([ended], [], [], seconds)[0])

        while not has_begun(client.pid) and not ends_within(GLANCE):
            pass
        begun, victims = time.monotonic(), []
        if not is_spared and not ends_within(share * durations[int(sample * len(durations))]):
            while not (victims := find_victims(kind)) and not ends_within(GLANCE):
                pass
        landed = bool(victims) and kill(victims, lambda: client.poll() == 0)
        if victims and kind == "client":
            landed = client.wait(PATIENCE) in (-signal.SIGKILL, 128 + signal.SIGKILL)
        if landed:
            after_kill()
        output, errors = client.communicate(timeout=PATIENCE)
        if is_spared:
            durations.append(time.monotonic() - begun)
        os.close(ended)
        site.children.remove(client)
        assert victims or client.returncode == 0, (script, client.returncode, output, errors)
        return landed, client.returncode == 0
