"""What a workload can see and reach. Each probe aims only at what its own test made."""

import fcntl
import json
import os
import socket

import pytest

from support.site import descendants, ok, refused, sleepers, unique_seconds, wait_until

NAMESPACES = ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"]


def mounts_inside(site, *flags):
    lines = ok(site.run(*flags, "cat", "/proc/self/mounts")).splitlines()
    return {fields[1]: set(fields[3].split(",")) for fields in map(str.split, lines)}


@pytest.mark.both_accounts
def test_every_namespace_is_new(site):
    links = [f"/proc/self/ns/{name}" for name in NAMESPACES]
    inside = ok(site.run("readlink", *links)).split()
    assert len(inside) == len(links) and not set(inside) & set(map(os.readlink, links))


def test_only_loopback_exists(site):
    assert ok(site.python("import socket; print(socket.if_nameindex())")) == "[(1, 'lo')]\n"


@pytest.mark.both_accounts
def test_no_descriptor_leaks_in(site):
    """Guard 2. The daemon too is started by a client that holds one."""
    with open(site.write(site.top / "secret", "x")) as secret:
        listing = site.sh("ls /proc/$$/fd", pass_fds=[secret.fileno()])
    assert ok(listing).split() == ["0", "1", "2"]


def test_only_listed_variables_pass(site):
    """Guard 2."""
    outer = {"API_TOKEN": "secret", "WANTED": "yes", "LC_TIME": "C"}
    lines = ok(site.run("--env", "WANTED", "--env", "SET=a=b", "env", env=outer)).splitlines()
    inside = dict(line.split("=", 1) for line in lines)
    assert set(inside) == {"HOME", "LANG", "LC_TIME", "LOGNAME", "PATH", "PWD", "SET", "SHELL",
                           "USER", "WANTED", "PYTHONUNBUFFERED", "GIT_CONFIG_SYSTEM",
                           "NPM_CONFIG_FETCH_RETRIES", "NPM_CONFIG_UPDATE_NOTIFIER"}
    assert (inside["WANTED"], inside["SET"]) == ("yes", "a=b")
    assert b"secret" not in open(f"/proc/{site.daemon_pid()}/environ", "rb").read()


@pytest.mark.both_accounts
def test_the_working_folder_does_not_lead_out(site):
    """Guard 2."""
    site.write(site.top / "beside", "secret")
    assert ok(site.sh("ls /proc/self/cwd/..")).split() == ["home", "project"]
    refused(site.run("-C", site.sandbox_home, "true"), "cannot start in")


@pytest.mark.both_accounts
@pytest.mark.parametrize("folder", ["/", "home"])
def test_root_and_home_are_not_projects(site, folder):
    site.write(site.home / ".ssh/id", "secret")
    assert ok(site.sh("pwd; ls -A . ~", cwd=site.top / folder)).split() == [
        "/project", ".:", f"{site.home}:"]
    refused(site.run("--write", "true", cwd=site.top / folder), "cd into a project")


@pytest.mark.both_accounts
def test_a_file_on_stdin_cannot_be_reopened(site):
    """Guard 3."""
    file = site.write(site.top / "input", "original\n", 0o666)
    with open(file) as stream:
        assert ok(site.sh("head -n 1; echo changed >/proc/self/fd/0", stdin=stream)) == "original\n"
    assert file.read_text() == "original\n"


@pytest.mark.both_accounts
def test_a_folder_on_stdin_leads_nowhere(site):
    """Guard 3."""
    folder = site.write(site.top / "folder/secret", "x").parent
    descriptor = os.open(folder, os.O_RDONLY)
    finished = site.sh("cat /proc/self/fd/0/secret", stdin=descriptor)
    os.close(descriptor)
    assert finished.returncode == 1 and "Not a directory" in finished.stderr


@pytest.mark.both_accounts
def test_init_and_the_shepherd_are_out_of_reach(site):
    """Guard 4, even where the policy allows ptrace."""
    code = """
import ctypes, os
for pid in 1, os.getppid():
    for name in "exe", "mem", "environ", "fd/3", "root/etc/passwd":
        try: os.open(f"/proc/{pid}/{name}", os.O_RDONLY); print("opened", pid, name)
        except PermissionError: pass
    print(ctypes.CDLL(None).ptrace(0x4206, pid, 0, 0))
"""
    policy = site.policy(seccomp={"allow": ["ptrace"]})
    assert ok(site.python(code, "--policy", policy)) == "-1\n-1\n"


@pytest.mark.both_accounts
def test_a_mount_target_does_not_follow_a_link(site):
    """Guard 5."""
    outside = site.mkdir(site.top / "outside")
    os.symlink(outside, site.project / "link")
    for mode in "--discard", "--write":
        refused(site.run(mode, "--ro", f"/usr/share:{site.project}/link/made", "true"),
                "symbolic link")
    assert os.listdir(outside) == []


@pytest.mark.both_accounts
def test_a_swapped_source_is_not_served_from_the_pool(site):
    """Guard 5."""
    data = site.top / "data"
    for content in "first", "second", "third":
        if data.exists():
            data.rename(site.top / f"before-{content}")
        site.write(data / "file", content)
        assert ok(site.run("--ro", data, "cat", data / "file")) == content
        wait_until(lambda: site.status()["cache_stats"]["pooled_sandboxes"] > 0)


@pytest.mark.both_accounts
def test_the_daemons_files_are_masked_under_any_grant(site):
    """Guard 6."""
    for grant in ["--ro", site.top], ["--rw", f"{site.top}:/alias"]:
        top = str(grant[1]).split(":")[-1]
        assert ok(site.sh(f"test -d {top}/sandboxd && ls -A {top}/sandboxd", *grant)) == ""
    refused(site.run("--ro", site.socket.parent, "true"), "the daemon's own files")
    refused(site.run("true", cwd=site.state), "the daemon's own files")


@pytest.mark.both_accounts
def test_a_configuration_behind_a_link_cannot_be_changed(site):
    """Guard 6."""
    link = site.sandbox_home / "config.json"
    real = site.write("config.json", link.read_text())
    link.unlink()
    link.symlink_to(real)
    assert ok(site.sh("cat config.json; echo {} >config.json; rm config.json; :", "--write")) == ""
    assert "pool_size" in real.read_text()


@pytest.mark.both_accounts
def test_the_daemons_files_are_masked_under_a_bind_mount(site):
    """Guard 6."""
    alias = site.mkdir(site.top / "shown/alias")
    finished = site.with_mounts(
        f"mount --bind {site.sandbox_home} {alias}",
        f"sandbox-run --ro {alias.parent} ls -A {alias} && ls {alias}/state/run")
    assert ok(finished) == "daemon.lock\ndaemon.sock\n"


def test_a_peer_inside_a_sandbox_is_refused(site):
    """Guard 6. The test hands the socket in by a hard link, which no mask can know of."""
    ok(site.run("true"))
    os.link(site.socket, site.mkdir(site.top / "given") / "socket")
    code = f"""
import socket
peer = socket.socket(socket.AF_UNIX); peer.connect("{site.top}/given/socket")
peer.shutdown(socket.SHUT_WR)
print(peer.recv(4096)[4:].decode())
"""
    reply = json.loads(ok(site.python(code, "--rw", site.top / "given")))
    assert reply["type"] == "Error" and "outside any sandbox" in reply["body"]["message"]


@pytest.mark.both_accounts
def test_the_hosts_sockets_are_not_reachable(site):
    """Guard 7."""
    addresses = [str(site.home / "agent"), f"\0{site.top}"]
    with socket.socket(socket.AF_UNIX) as named, socket.socket(socket.AF_UNIX) as abstract, \
            socket.create_server(("127.0.0.1", 0)) as tcp:
        for listener, address in zip([named, abstract], addresses):
            listener.bind(address)
            listener.listen()
        os.chmod(addresses[0], 0o777)
        code = f"""
import errno, os, socket
for address in {addresses}:
    print(errno.errorcode.get(socket.socket(socket.AF_UNIX).connect_ex(address)))
print(errno.errorcode.get(socket.socket().connect_ex({tcp.getsockname()})), os.path.exists("/run"))
"""
        assert ok(site.python(code)).split() == ["ENOENT", "ECONNREFUSED", "ECONNREFUSED", "False"]


@pytest.mark.both_accounts
def test_the_workload_has_no_privileges(site):
    """Guard 11, seen from the host."""
    seconds = unique_seconds()
    site.start("sleep", seconds)
    pid = wait_until(lambda: [pid for pid in sleepers(seconds)
                              if open(f"/proc/{pid}/comm").read() == "sleep\n"])[0]
    status = {name: value.split() for name, _, value in
              (line.partition(":") for line in open(f"/proc/{pid}/status"))}
    for name in "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb":
        assert status[name] == ["0" * 16]
    assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
    assert "0" not in status["Uid"] + status["Gid"] + status["Groups"]
    assert ok(site.run("id", "-u")) != "0\n"


@pytest.mark.both_accounts
def test_mounts_are_inert_and_the_system_is_read_only(site):
    """Guards 11 and 12."""
    mounts = mounts_inside(site, "--ro", site.programs)
    for point, options in mounts.items():
        assert "nosuid" in options and ("nodev" in options or point.startswith("/dev/")), point
    assert {point for point, options in mounts.items() if "rw" in options} == {
        "/proc", "/dev/pts", "/dev/shm", "/tmp", "/var/tmp", str(site.home), str(site.project)}


@pytest.mark.both_accounts
def test_proc_and_sys_reveal_little(site):
    """Guard 12."""
    script = "cat /proc/cmdline /proc/kallsyms /proc/keys 2>/dev/null; ls /sys /sys/devices"
    assert ok(site.sh(script)).split() == ["/sys:", "devices", "/sys/devices:", "system"]
    assert "ro" in mounts_inside(site)["/proc/sys"]


@pytest.mark.only_root
def test_roots_workload_cannot_leave_a_setuid_file(site):
    """Guard 11."""
    code = """
import os
open("a", "w")
for attempt in lambda: os.chmod("a", 0o4755), lambda: os.open("b", os.O_CREAT, 0o6755):
    try: attempt()
    except PermissionError: print("denied")
"""
    assert ok(site.python(code, "--write")) == "denied\n" * 2
    assert not any(path.stat().st_mode & 0o6000 for path in site.project.iterdir())


@pytest.mark.both_accounts
def test_a_pooled_sandbox_is_used_once(site):
    """Guard 16."""
    places = "/tmp/x /var/tmp/x /dev/shm/x ~/x x"
    script = (f"for f in {places}; do test ! -e $f && touch $f || exit; done;"
              " tail -n +2 /proc/sysvipc/shm; ipcmk -M 4096 >/dev/null")
    for _ in range(8):
        assert ok(site.sh(script, "--discard")) == ""
        wait_until(lambda: site.status()["cache_stats"]["pooled_sandboxes"] > 0)
    assert site.status()["cache_stats"]["pool_hits"] >= 7


@pytest.mark.both_accounts
def test_a_pooled_sandbox_keeps_no_earlier_grant(site):
    """Guard 16."""
    secret = site.write(site.top / "data/secret", "x")
    ok(site.run("--ro", secret.parent, "cat", secret))
    wait_until(lambda: site.status()["cache_stats"]["pooled_sandboxes"] > 0)
    assert site.run("cat", secret).returncode == 1


def test_a_projects_own_policy_is_ignored(site):
    """Guard 20."""
    secret = site.write(site.home / "secret", "x")
    wider = json.dumps({"filesystem": {"read_only": [str(secret)]}})
    for name in "default", "default.json", "policy.json", ".sandbox.json", "policies/default.json":
        site.write(name, wider)
    site.write("config.json", '{"policy": "%s/policy.json"}' % site.project)
    assert site.run("cat", secret).returncode == 1
    assert site.run("--policy", "default", "cat", secret).returncode == 1
    refused(site.ctl("config", "set", "policy", "policy.json"), "absolute path")
    assert ok(site.run("--policy", "policy.json", "cat", secret)) == "x"


@pytest.mark.both_accounts
def test_a_hidden_file_that_the_host_replaces_ends_the_run(site):
    site.write(".env", "old secret")
    run = site.start("--write", "--hide", ".env", "sh", "-c", "echo ready; sleep 30; cat .env")
    run.stdout.readline()
    site.write("draft", "new secret").rename(site.project / ".env")
    output, notes = run.communicate()
    assert output == "" and "the host replaced" in notes


@pytest.mark.only_root
def test_init_runs_from_a_sealed_copy(site):
    """Guard 4. Only root can look."""
    ok(site.run("true"))
    wait_until(lambda: site.status()["cache_stats"]["pooled_sandboxes"] > 0)
    wait_until(lambda: len(descendants(site.daemon_pid(), levels=1)) == 1)
    with open(f"/proc/{descendants(site.daemon_pid())[0]}/exe") as image:
        assert fcntl.fcntl(image, fcntl.F_GET_SEALS) & fcntl.F_SEAL_WRITE
