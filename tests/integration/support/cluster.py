"""Nodes on loopback, each with a state folder and a daemon of its own, and a load balancer."""

import contextlib
import itertools
import json
import os
import select
import socket
import threading
from urllib.parse import urlsplit

from .e2b import E2b
from .site import kill_and_wait, ok, wait_until
from .team import Member, Team, fetch


class Node:
    def __init__(self, cluster, name, *flags, **options):
        self.cluster, self.name, self.flags, self.options = cluster, name, flags, options
        site = cluster.site
        self.env = {"SANDBOX_HOME": str(site.mkdir(site.top / f"node-{name}"))}
        site.write(site.top / f"node-{name}/config.json", json.dumps({"cgroup": "off"}))
        self.start()

    def start(self):
        cluster = self.cluster
        self.team = Team(cluster.site, "--e2b", "--node", self.name, "--peers", cluster.peers,
                         "--cluster-secret", cluster.secret, "--keys", cluster.keys, *self.flags,
                         env=self.env, **self.options)
        self.base, self.url = self.team.base, self.team.url

    def ctl(self, *arguments):
        return self.cluster.site.ctl(*arguments, env=self.env)

    def workspaces(self):
        return {each["workspace_id"]
                for each in json.loads(ok(self.ctl("list", "--json")))["workspaces"]}

    def kill(self):
        """As a machine that loses its power: the server and the daemon end at once."""
        daemon = json.loads(ok(self.ctl("status", "--json")))["system_info"]["pid"]
        self.team.process.kill()
        kill_and_wait(daemon)
        self.team.process.wait()

    def metric(self, name):
        text = fetch(self.base + "/metrics", headers={"Authorization": f"Bearer {self.cluster.key}"}
                     ).text
        return next((float(line.split()[-1]) for line in text.splitlines()
                     if line.startswith(f"sandboxd_cluster_{name} ")), None)

    def member(self, key=None):
        return Member(self.team, key or self.cluster.key)

    def e2b(self, key=None):
        return E2b(self.cluster.site, team=self.team, key=key or self.cluster.key)


class Cluster:
    def __init__(self, site):
        self.site = site
        self.nodes = {}
        self.peers = site.write(site.top / "peers")
        self.secret = site.write(site.top / "secret", os.urandom(32).hex() + "\n")
        self.keys = site.top / "keys.json"
        self.key = self.add_key("ada", "developer", "--workspaces", "100")

    def close(self):
        for node in self.nodes.values():
            node.team.process.kill()
            node.team.process.wait()
            node.ctl("stop")

    def __getitem__(self, name):
        return self.nodes[name]

    def replace(self, path, text):
        self.site.write(path.with_suffix(".new"), text).rename(path)

    def hand_out_keys(self):
        self.replace(self.keys, (self.site.state / "keys.json").read_text())

    def add_key(self, name, role="developer", *limits):
        key = ok(self.site.ctl("key", "add", name, "--role", role, "--e2b", *limits)).strip()
        self.hand_out_keys()
        for node in self.nodes.values():
            wait_until(lambda: node.e2b(key).request("POST", "/unknown")[0] != 401)
        return key

    def add(self, *names, flags=()):
        for name in names:
            self.nodes[name] = Node(self, name, *flags)
        self.list_peers()

    def list_peers(self, **notes):
        """A note is 'draining', 'retired', or None to leave a node out. It waits for the nodes."""
        self.replace(self.peers, "".join(
            f"{name} retired\n" if notes.get(name) == "retired"
            else f"{name} {node.base} {notes.get(name, '')}\n"
            for name, node in self.nodes.items() if notes.get(name, "") is not None))
        known = [name for name in self.nodes if notes.get(name) != "retired"]
        up = [self[name] for name in known if self[name].team.process.poll() is None]
        for node in up:
            wanted = [len(known), len(known) - len(up), notes.get(node.name) == "draining"]
            wait_until(lambda: wanted == [
                node.metric(name) for name in ("nodes", "nodes_unreachable", "draining")])
            wait_until(lambda: len(node.member().ok("get_sandbox_status")["missing_nodes"])
                       == wanted[1])

    def restart(self, name):
        self[name].start()
        self.list_peers()

    def owner_of(self, workspace):
        return next(node for node in self.nodes.values() if workspace in node.workspaces())

    def others(self, *nodes):
        return [node for node in self.nodes.values() if node not in nodes]

    def one_on_each(self, create):
        """Calls `create` until each node has one of the ids that it gives."""
        found = {}
        for _ in range(60):
            made = create()
            found.setdefault(self.owner_of(made).name, made)
            if len(found) == len(self.nodes):
                return found
        raise AssertionError(f"only {list(found)} got any")


class Balancer:
    """Gives each request to the next node that accepts a connection."""

    def __init__(self, cluster):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.base = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = self.base + "/mcp"
        self.turns = itertools.cycle(cluster.nodes.values())
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, server = self.listener.accept()[0], None
                while not server:
                    with contextlib.suppress(ConnectionRefusedError):
                        server = socket.create_connection(
                            ("127.0.0.1", urlsplit(next(self.turns).base).port))
                threading.Thread(target=self._relay, args=(client, server), daemon=True).start()

    @staticmethod
    def _relay(client, server):
        with contextlib.suppress(OSError), client, server:
            server.sendall(client.recv(1 << 16).replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    break
                (server if source is client else client).sendall(data)
            # A node may refuse a request before its body has come. Closing would reset the client.
            client.shutdown(socket.SHUT_WR)
            while client.recv(1 << 16):
                pass

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
