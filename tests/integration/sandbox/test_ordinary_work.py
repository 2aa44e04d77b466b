"""Programs that know nothing of the sandbox run in it unchanged."""

import os
import shutil

import pytest

from support.site import ok

PYTHON_CASES = {
    "process pool": ("""
import multiprocessing
with multiprocessing.get_context("fork").Pool(2) as pool: print(pool.map(abs, [-4, 5, -6]))
""", "[4, 5, 6]\n"),
    "shared memory": ("""
from multiprocessing.shared_memory import SharedMemory
block = SharedMemory(create=True, size=9); print(block.size); block.unlink()
""", "9\n"),
    "a thread wakes an idle event loop": ("""
import asyncio, time
async def main():
    call = asyncio.create_task(asyncio.to_thread(time.sleep, 0.3))
    alarm = asyncio.create_task(asyncio.sleep(30))
    await asyncio.wait([call, alarm], return_when=asyncio.FIRST_COMPLETED)
    print("late" if alarm.done() else "woke")
asyncio.run(main())
""", "woke\n"),
    "account and home": ("""
import grp, os, pathlib, pwd
grp.getgrgid(os.getgid())
assert pwd.getpwuid(os.getuid()).pw_dir == os.environ["HOME"]
cache = pathlib.Path.home() / ".cache/demo"; cache.mkdir(parents=True)
(cache / "k").write_text("cached"); print((cache / "k").read_text())
""", "cached\n"),
    "four threads for each CPU": ("""
import os, threading
count = 4 * len(os.sched_getaffinity(0)); barrier = threading.Barrier(count + 1, timeout=30)
for _ in range(count): threading.Thread(target=barrier.wait).start()
barrier.wait(); print("all started")
""", "all started\n"),
    "localhost and the host name": ("""
import socket
server = socket.create_server(("127.0.0.1", 0))
for name in "localhost", socket.gethostname():
    socket.create_connection((name, server.getsockname()[1]), 30).sendall(b"ping")
    print(server.accept()[0].recv(4).decode())
""", "ping\nping\n"),
    "unix sockets": ("""
import socket
for address in "/tmp/s", "s", "\\0s":
    server = socket.socket(socket.AF_UNIX); server.bind(address); server.listen()
    print(socket.socket(socket.AF_UNIX).connect_ex(address), end="")
""", "000"),
    "a pty of its own": ("import os; print(os.ttyname(os.openpty()[1]))", "/dev/pts/0\n"),
    "locks and databases": ("""
import fcntl, sqlite3
fcntl.flock(open("lock", "w"), fcntl.LOCK_EX)
print(sqlite3.connect("db").execute("pragma journal_mode=wal").fetchone()[0])
""", "wal\n"),
}

SHELL_CASES = {
    "streams by name": (
        "echo one | cat /dev/stdin && echo two | cat /dev/fd/3 3<&0 && echo three >>/dev/stdout"
        " && echo x >/dev/null && cat /dev/stdin && : >>/dev/stderr && echo four",
        "one\ntwo\nthree\nfour\n"),
    "process substitution": ("bash -c 'cat <(echo in)'", "in\n"),
    "devices": ("head -c 3 /dev/zero | wc -c; head -c 5 /dev/urandom | wc -c", "3\n5\n"),
    "temporary files": ("for d in /tmp /var/tmp /dev/shm; do test -f $(mktemp -p $d); done", ""),
    "archives": ("cd /tmp; mkdir a b; echo x >a/f; tar c a | tar x -C b; cp -a b c; cat c/a/f",
                 "x\n"),
    "process listing": ("ps -o comm= -p $$", "sh\n"),
}


@pytest.mark.both_accounts
@pytest.mark.parametrize("case", PYTHON_CASES)
def test_python(site, case):
    code, expected = PYTHON_CASES[case]
    finished = site.python(code, "--discard")
    assert (ok(finished), finished.stderr) == (expected, "")


@pytest.mark.parametrize("case", SHELL_CASES)
def test_shell(site, case):
    script, expected = SHELL_CASES[case]
    finished = site.sh(script)
    assert (ok(finished), finished.stderr) == (expected, "")


def installed(program, package):
    """Options that make a program visible, wherever this host has it."""
    found = shutil.which(program)
    if found is None:
        pytest.skip(f"install {package}, which has {program}")
    folder = os.path.dirname(os.path.realpath(found))
    return ["--ro", os.path.dirname(folder), "--env", f"PATH={folder}:/usr/bin:/bin"]


def test_gcc_builds_a_threaded_program(site):
    site.write("t.c", """#include <pthread.h>
#include <stdio.h>
static void *say(void *text) { puts(text); return 0; }
int main(void) {
  pthread_t thread;
  return pthread_create(&thread, 0, say, "thread ran") || pthread_join(thread, 0);
}""")
    finished = site.sh("gcc -pthread t.c -o t && ./t", "--discard")
    assert (ok(finished), finished.stderr) == ("thread ran\n", "")


def test_cargo_builds_and_runs(site):
    site.write("Cargo.toml", '[package]\nname = "demo"\nversion = "0.1.0"\n')
    site.write("src/main.rs", 'fn main() { println!("rust {}", 6 * 7); }')
    finished = site.run("--discard", "cargo", "run", "--offline", "--quiet")
    assert (ok(finished), finished.stderr) == ("rust 42\n", "")


def test_java_runs_under_a_memory_limit(site):
    site.write("A.java", 'class A { public static void main(String[] a) {'
                         ' System.out.println("java " + 6 * 7); } }')
    finished = site.sh("java -XX:-UsePerfData A.java && javac A.java && java A",
                       "--discard", "--memory", "512M", *installed("javac", "default-jdk-headless"))
    assert (ok(finished), finished.stderr) == ("java 42\n" * 2, "")


def test_node_reserves_address_space_under_a_memory_limit(site):
    finished = site.run("--memory", "512M", *installed("node", "nodejs"), "node", "-p",
                        "new WebAssembly.Memory({initial: 1}).buffer.byteLength")
    assert (ok(finished), finished.stderr) == ("65536\n", "")


@pytest.mark.both_accounts
def test_a_correct_program_passes_the_leak_check_but_cannot_trace_init(site):
    site.write("ok.c", 'int puts(const char *); int main(void) { puts("fine"); }')
    finished = site.sh("gcc -fsanitize=address ok.c -o ok && ./ok", "--discard")
    assert (ok(finished), finished.stderr) == ("fine\n", "")
    for victim in "1", "$PPID":
        assert "not permitted" in site.sh(f"timeout 20 strace -p {victim}").stderr
    assert "ptrace" in site.reported("--policy", "strict", "strace", "true").report["reason"]


def test_memory_and_cpu_counts_agree_with_the_limits(site):
    printed = ok(site.sh(
        "nproc; getconf _NPROCESSORS_ONLN; grep -c ^processor /proc/cpuinfo; "
        "node -p 'os.cpus().length + \" \" + os.totalmem()'; "
        "echo $(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE))); free -b | awk '/Mem/ {print $2}'",
        "--cpus", "1", "--memory", "512M"))
    assert printed.split() == ["1"] * 4 + [str(512 << 20)] * 3
    ok(site.python("free = next(int(line.split()[1]) for line in open('/proc/meminfo')"
                   " if 'MemAvailable' in line); b'x' * min(free * 256, 1 << 30)",
                   "--memory", "256M"))


@pytest.mark.both_accounts
def test_ssh_accepts_the_systems_settings(site):
    site.write("config", "Include /etc/ssh/ssh_config\n")
    assert "\nport 22\n" in ok(site.run("ssh", "-G", "-F", "config", "localhost"))


def test_ssh_accepts_roots_drop_in_files(site):
    assert "port 2222\n" == ok(site.with_mounts(
        "mount -t tmpfs -o mode=755 none /etc/ssh/ssh_config.d; "
        "echo Port 2222 >/etc/ssh/ssh_config.d/own.conf",
        "sandbox-run ssh -G localhost | grep '^port '"))


@pytest.mark.both_accounts
@pytest.mark.parametrize("flags", [[], ["--allow-host", "a.test"]])
def test_low_ports_can_be_bound(site, flags):
    ok(site.python("from socket import *; s = create_server(('', 80));"
                   "create_connection(('localhost', 80));"
                   "socket(AF_INET, SOCK_DGRAM).bind(('127.0.0.1', 53))", *flags))
    assert site.sh("echo 9 >/proc/sys/net/ipv4/ip_unprivileged_port_start").returncode != 0


CHANGES_OF_ID = """
import errno, os
file = os.open("/tmp", os.O_TMPFILE | os.O_RDWR)
name, here = "file", os.open(".", os.O_RDONLY)
user, group = os.getuid(), os.getgid()
for call, own in [
        (lambda *ids: os.chown(name, *ids), [user, group]),
        (lambda *ids: os.lchown(name, *ids), [user, group]),
        (lambda *ids: os.fchown(file, *ids), [user, group]),
        (lambda *ids: os.chown(name, *ids, dir_fd=here), [user, group]),
        (os.setuid, [user]), (os.setreuid, [user] * 2), (os.setresuid, [user] * 3),
        (os.setgid, [group]), (os.setregid, [group] * 2), (os.setresgid, [group] * 3)]:
    call(*own)
    for place in range(len(own)):
        if len(own) > 1:
            call(*own[:place], -1, *own[place + 1:])
        for other in 0, 4321:
            try:
                call(*own[:place], other, *own[place + 1:])
            except OSError as error:
                print(errno.errorcode[error.errno])
"""


@pytest.mark.both_accounts
def test_another_users_id_is_refused_as_it_is_outside(site):
    site.write("file")
    finished = site.python(CHANGES_OF_ID, "--discard")
    assert (ok(finished), finished.stderr) == ("EPERM\n" * 40, "")
    if not site.is_root:
        assert ok(site.host("python3", "-c", CHANGES_OF_ID)) == finished.stdout
