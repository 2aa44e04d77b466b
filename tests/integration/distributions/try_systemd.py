"""The Debian package, installed by dpkg in a guest that boots Debian 12 under systemd, and used by
an ordinary user who logs in. `tools/dev distributions` runs this, since it needs apt's mirror."""

import json
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.guest import Guest
from support.installed import check_review, newest
from support.roots import debian_root
from support.site import BUILD, TOP, ok

SERVICE = """[Unit]
After=systemd-logind.service systemd-user-sessions.service
[Service]
ExecStart=/bin/sh /root/serve.sh
[Install]
WantedBy=multi-user.target
"""


def make_system():
    """The guest has no network, so what the package depends on is there beforehand."""
    root = debian_root(BUILD / "debian-12-guest", "bookworm", ["systemd-sysv", "dbus-user-session"])
    package = shutil.copy(newest("sandboxd_*.deb"), root.folder / "root/sandboxd.deb")
    depends = subprocess.check_output(["dpkg", "-f", package, "Depends"], text=True).strip()
    shutil.copy(TOP / "tests/guest/serve.sh", root.folder / "root")
    (root.folder / "etc/systemd/system/serve.service").write_text(SERVICE)
    ok(root.run(f"""apt-get update; apt-get satisfy -y --no-install-recommends '{depends}'
        apt-get clean; rm -r /var/lib/apt/lists/*; id tess || useradd --create-home tess
        systemctl --root / enable serve.service; systemctl --root / mask getty.target"""))
    return root.folder


@pytest.fixture(scope="module")
def guest():
    with tempfile.TemporaryDirectory(prefix="sandboxd-guest-", dir="/var/tmp") as folder:
        (programs := Path(folder, "programs")).mkdir()
        (programs / "boot-from-disk").touch()
        guest = Guest(Path(folder), programs, make_system())
        try:
            assert guest.read_line() == "ready"
            assert ok(guest.as_root("cat /proc/1/comm")) == "systemd\n"
            ok(guest.as_root("dpkg --install /root/sandboxd.deb && loginctl enable-linger tess"))
            yield guest
        finally:
            guest.close()


def logged_in(guest, script):
    script = f"set -e; mkdir -p project; cd project; {script}"
    return ok(guest.as_root(f"runuser --login tess --command {shlex.quote(script)}"))


def check_memory_limit(guest):
    """Gives the daemon's cgroup."""
    def fill(limit):
        return json.loads(logged_in(guest, f"""sandbox-run --memory {limit} --report ../report \\
            dd if=/dev/zero of=/dev/null bs=100M count=1 || :; cat ../report"""))

    def kills():
        return int(ok(guest.as_root("grep -w oom_kill /proc/vmstat")).split()[1])

    before, killed = kills(), fill("32M")
    assert (killed["verdict"], killed["limits"]["enforced_by"]) == ("out_of_memory", "cgroup2")
    assert kills() > before, "it was not the kernel that killed it"
    assert fill("200M")["exit_code"] == 0
    daemon = json.loads(logged_in(guest, "sandbox-ctl status --json"))["system_info"]["pid"]
    return ok(guest.as_root(f"cat /proc/{daemon}/cgroup"))


def test_with_no_setup_the_daemon_gets_a_scope(guest):
    assert ".scope/sandboxd-" in check_memory_limit(guest)
    checks = json.loads(logged_in(guest, "sandbox-ctl doctor --json"))["checks"]
    # By default systemd does not delegate the io controller to users.
    assert len(checks) > 20 and [each["name"] for each in checks if not each["on"]] == ["I/O limit"]


def test_the_packages_units_start_it(guest):
    logged_in(guest, "sandbox-ctl stop; systemctl --user enable --now sandboxd.socket")
    assert "/sandboxd.service/" in check_memory_limit(guest)
    check_review(lambda script: logged_in(guest, script))
