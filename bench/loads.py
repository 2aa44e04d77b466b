"""Much at once, and much in a row. Each checks what it does, and gives a line of figures."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from processes import descendants, figure, proc_text
from scene import McpClient, Scene, eventually, median_and_p99, milliseconds, require


def live(scene: Scene, count: int) -> str:
    daemon = scene.daemon()
    # Each has three pipes here.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    runs: list[subprocess.Popen[bytes]] = []

    def start_one() -> None:
        run = scene.start("sandbox-run", "--discard", "sh", "-c",
                          f"echo {len(runs)} >mine; echo up; read line; cat mine")
        runs.append(run)
        assert run.stdout
        if run.stdout.readline() != b"up\n":
            require(False, (len(runs), run.communicate()))

    try:
        starts = [milliseconds(start_one) for _ in range(count)]
        for number, run in enumerate(runs):
            require(run.communicate(b"\n") == (f"{number}\n".encode(), b""), f"run {number}")
    finally:
        for run in runs:
            run.kill()
    first, last = statistics.median(starts[:count // 10]), statistics.median(starts[-count // 10:])
    return (f"{count} sandboxes were live after {sum(starts) / 1000:.1f} s; the first tenth "
            f"started in {first:.1f} ms and the last in {last:.1f} ms; the daemon's peak was "
            f"{figure(daemon, 'VmHWM') >> 10} MB")


def holdings(scene: Scene, daemon: int) -> dict[str, int]:
    everyone = descendants(os.getpid())
    return {"descriptors": len(os.listdir(f"/proc/{daemon}/fd")),
            "threads": sum(figure(pid, "Threads") for pid in [daemon, *descendants(daemon)]),
            "mounts": proc_text(daemon, "mountinfo").count("\n"),
            "processes": len(everyone),
            "files": sum(len(files) + len(folders) for _, folders, files in os.walk(scene.state))}


def churn(scene: Scene, count: int) -> str:
    # A pool's spare folders vary in number, which would hide a slow leak.
    scene.configure(pool_size=1)
    daemon = scene.daemon()
    scripts = ["true", "echo x >file", "exit 3", "sleep 9 & kill -9 $$"]

    def one_run(number: int) -> None:
        finished = scene.attempt("sandbox-run", "--discard", "sh", "-c", scripts[number % 4])
        require(finished.returncode == [0, 0, 3, 137][number % 4], finished)

    def go_through(runs: int) -> tuple[dict[str, int], int]:
        with ThreadPoolExecutor(2) as pool:
            calls = pool.submit(lambda: [client.sh("true") for _ in range(runs // 2)])
            list(pool.map(one_run, range(runs // 2)))
            calls.result()
        time.sleep(1)
        return holdings(scene, daemon), sum(figure(pid, "RssAnon") for pid in
                                            (daemon, client.server.pid))

    with McpClient(scene) as client:
        # A workspace gets its watchdog's threads with the first command that lasts.
        client.sh("sleep 0.2")
        before, memory_before = go_through(count // 5)
        _, memory = go_through(count)
        eventually(lambda: all(now <= before[name]
                               for name, now in holdings(scene, daemon).items()),
                   lambda: f"{before} has grown to {holdings(scene, daemon)}")
        # The server adds a thread when a call arrives before the last one's thread is free.
        require(figure(client.server.pid, "Threads") < 10, "the server's threads have piled up")
    # SQLite's cache fills up to 2 MB, and the allocator keeps some.
    require(memory - memory_before < 4096, f"memory has grown from {memory_before} to {memory} kB")
    return (f"{count} runs left {', '.join(before)} as they were; memory went from "
            f"{memory_before / 1024:.1f} to {memory / 1024:.1f} MB")


# Each part stops by itself.
HOG = """
for n in 1 2 3 4 5 6 7 8; do timeout 60 sh -c 'while :; do :; done' & done
timeout 60 sh -c 'while :; do head -c 20M /dev/zero | tee file; done' &
n=0; while [ $n -lt 300 ]; do (sleep 60 &) 2>/dev/null; n=$((n + 1)); done &
echo ready >&2; wait"""


def hog(scene: Scene, count: int) -> str:
    with McpClient(scene) as quiet, McpClient(scene, "--cpus", 1, "--pids", 100) as greedy:
        def time_calls() -> list[float]:
            return [milliseconds(lambda: quiet.sh("echo quiet")) for _ in range(count)]
        alone = time_calls()
        here = {"workspace_id": greedy.call("create_sandbox_workspace")["workspace_id"]}
        job = greedy.call("shell_execute", command=HOG, background=True, **here)["job_id"]
        beside = time_calls()
        require(greedy.call("manage_job", action="output", job_id=job)["status"] == "running", job)
    return f"a call takes {median_and_p99(alone)} alone, and {median_and_p99(beside)} beside a hog"


def scaling(scene: Scene, files: int) -> str:
    """Ratios are for a person to read, since a test must not depend on time."""
    def with_files(client: McpClient, scale: int) -> Callable[[], object]:
        client.sh(f"seq {files * scale} | xargs touch")

        def review() -> None:
            require(client.call("get_changes")["total_changes"] == files * scale, "changes")
            client.call("manage_snapshot", action="create")
        return review

    def with_output(client: McpClient, scale: int) -> Callable[[], object]:
        return lambda: client.sh(f"head -c {files * scale * 10_000} /dev/zero")

    def with_history(client: McpClient, scale: int) -> Callable[[], object]:
        for _ in range(files * scale // 3):
            client.sh("true")
        return lambda: [client.call("get_execution_history") for _ in range(10)]

    lines = []
    for prepare in (with_files, with_output, with_history):
        figures = []
        for scale in (1, 10):
            with McpClient(scene) as client:
                took = milliseconds(prepare(client, scale))
                figures.append((took, figure(scene.daemon(), "VmHWM") +
                                figure(client.server.pid, "VmHWM")))
                client.call("cleanup_workspace")
            scene.ctl("stop")
            for journal in scene.state.glob("journal.db*"):
                journal.unlink()
        (time_one, memory_one), (time_ten, memory_ten) = figures
        require(memory_ten < 10 * memory_one, f"{prepare.__name__} takes {memory_ten} kB")
        lines.append(f"{prepare.__name__.removeprefix('with_')} {time_ten / time_one:.1f}x the "
                     f"time and {memory_ten / memory_one:.1f}x the memory")
    return "at ten times the size: " + "; ".join(lines)
