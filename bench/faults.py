"""Things that go wrong. Each checks what is left afterwards, and gives a line of figures."""

import collections
import contextlib
import itertools
import os
import random
import signal
import subprocess
import threading
import time

from processes import children, descendants, figure, named
from scene import McpClient, Scene, eventually, require


class Writer:
    """Writes numbered files in every way there is, and remembers those that were acknowledged."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.numbers = itertools.count()
        self.acknowledged: set[int] = set()
        self.stopping = False

    def over_mcp(self) -> None:
        while not self.stopping:
            with contextlib.suppress(BrokenPipeError), McpClient(self.scene) as client:
                while not self.stopping:
                    self.call_once(client)

    def call_once(self, client: McpClient) -> None:
        number = next(self.numbers)
        here = {"workspace_id": "work"}
        if number % 2:
            result = client.attempt("write_file", path=str(number), content=f"{number}\n", **here)
        else:
            result = client.attempt("shell_execute", command=f"echo {number} >{number}", **here)
        if result["success"]:
            self.acknowledged.add(number)
        if number % 97 == 0:
            client.attempt("manage_snapshot", action="create", name="last", **here)
            client.attempt("manage_snapshot", action="delete", name="last", **here)

    def at_the_shell(self) -> None:
        while not self.stopping:
            number = next(self.numbers)
            script = f"setsid sleep 100 >/dev/null 2>&1 & sleep 0.02; echo {number} >{number}"
            if self.scene.attempt("sandbox-run", "--workspace", "work", "sh", "-c",
                                  script).returncode == 0:
                self.acknowledged.add(number)


def kill_one(kind: str) -> bool:
    ours = children(os.getpid())
    candidates = [pid for parent in ours for pid in children(parent)] if kind == "init" else ours
    program = {"daemon": "/sandboxd ", "front": "/sandbox-mcp ", "client": "/sandbox-run ",
               "init": "sandbox-init "}[kind]
    victims = [pid for pid, name in zip(candidates, named(candidates)) if program in name]
    with contextlib.suppress(ProcessLookupError, IndexError):
        os.kill(random.choice(victims), signal.SIGKILL)
        return True
    return False


def kills(scene: Scene, count: int) -> str:
    scene.ctl("create", "--name", "work")
    writer = Writer(scene)
    threads = [threading.Thread(target=way, daemon=True)
               for way in (writer.over_mcp, writer.at_the_shell)]
    for thread in threads:
        thread.start()
    killed: collections.Counter[str] = collections.Counter()
    kinds = ["daemon", "front", "init", "client"] * (count // 4)
    for kind in random.sample(kinds, len(kinds)):
        so_far = len(writer.acknowledged)
        eventually(lambda: len(writer.acknowledged) > so_far, lambda: f"no write after {killed}")
        time.sleep(random.uniform(0, 0.1))
        eventually(lambda: kill_one(kind), lambda: f"there is no {kind}")
        killed[kind] += 1
    writer.stopping = True
    for thread in threads:
        thread.join()

    # The daemon's last death must take all with it too, so it gets no chance to tidy up.
    kill_one("daemon")
    eventually(lambda: not descendants(os.getpid()),
               lambda: f"orphans: {named(descendants(os.getpid()))}")
    # The kernel may take a moment longer to close its socket.
    eventually(lambda: scene.attempt("sandbox-ctl", "list").returncode == 0,
               lambda: "no new daemon answers")
    lines = scene.run("sandbox-run", "--workspace", "work", "grep", "-r", "").split()
    lost = {f"{number}:{number}" for number in writer.acknowledged} - set(lines)
    require(not lost, f"acknowledged writes were lost: {lost}")
    return (f"{killed.total()} kills lost none of {len(writer.acknowledged)} acknowledged writes, "
            "and left no process")


def full_disk(scene: Scene, megabytes: int) -> str:
    """It needs a mount namespace of its own, and the right to mount there."""
    scene.state.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "state", scene.state],
                   check=True)
    try:
        return outlast_full_disk(scene)
    finally:
        scene.ctl("stop")
        subprocess.run(["umount", "--lazy", scene.state], check=True)


def outlast_full_disk(scene: Scene) -> str:
    (scene.project / "source").write_text("x" * 100_000)
    with McpClient(scene) as client:
        client.call("write_file", path="kept", content="before")
        plan = client.call("create_task_plan", tasks=[{"command": "true"}])["plan_id"]
        daemon = scene.daemon()
        with contextlib.suppress(OSError), (scene.state / "ballast").open("wb", 0) as ballast:
            while ballast.write(bytes(4096)):
                pass
        refusals = [
            client.attempt("write_file", path="kept", content="after" * 9999),
            client.attempt("shell_execute", command="cp source copy"),
            client.attempt("manage_snapshot", action="create"),
            client.attempt("create_sandbox_workspace"),
            client.attempt("execute_task_plan", plan_id=plan)]
        for refusal in refusals:
            require(not refusal["success"] and "space" in str(refusal), refusal)
        require(client.call("read_file", path="kept")["content"] == "before", "a file was lost")

        (scene.state / "ballast").unlink()
        require(client.sh("cp source copy; cat kept") == "before", "a file was lost")
        client.call("execute_task_plan", plan_id=plan)
        client.call("create_sandbox_workspace")
        require(client.call("get_execution_history")["total_actions"] > 0, "the journal is empty")
        require(scene.daemon() == daemon, "the daemon did not survive")
    return f"{len(refusals)} writes to a full disk were refused by name, and nothing was lost"


def stalled_reader(scene: Scene, count: int) -> str:
    daemon = scene.daemon()
    with McpClient(scene) as stalled, McpClient(scene) as neighbour:
        neighbour.sh("true")
        before = figure(daemon, "VmRSS") + figure(stalled.server.pid, "VmRSS")

        def flood() -> None:
            with contextlib.suppress(OSError, ValueError):
                for _ in range(count):
                    stalled.send("tools/call", {"name": "shell_execute",
                                                "arguments": {"command": "seq 4000"}})
        threading.Thread(target=flood, daemon=True).start()
        unread = scene.start("sandbox-run", "head", "-c", "1G", "/dev/zero")
        for _ in range(count // 5):
            require(neighbour.sh("sleep 0.01; echo served") == "served\n", "the neighbour")
        grown = figure(daemon, "VmRSS") + figure(stalled.server.pid, "VmRSS") - before
        require(unread.poll() is None and figure(unread.pid, "VmRSS") < 20_000, "output piled up")
        require(grown < 64_000, f"memory grew by {grown} kB")
        unread.kill()
        unread.communicate()
    eventually(lambda: not any(name.startswith("head") for name in named(descendants(daemon))),
               lambda: "its command goes on")
    return f"{count} unread calls and 1G of unread output took {grown >> 10} MB, and held nobody up"
