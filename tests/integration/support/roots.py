"""Folders that stand in for another machine's file system. Its kernel and network are ours."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from .images import BUSYBOX
from .site import PATIENCE


def need_root():
    if os.geteuid() != 0:
        pytest.skip("start tools/dev as root: this case makes mounts")


class Root:
    def __init__(self, folder):
        need_root()
        self.folder = folder

    def run(self, script, shared=(), user="0:0", env=None, cwd="/", patience=5 * PATIENCE):
        """`shared` holds our folders that show there too. No process outlasts the script."""
        for path in "/proc", "/sys", "/dev", *shared:
            (self.folder / Path(path).relative_to("/")).mkdir(parents=True, exist_ok=True)
        # The root is moved, since a process in a mere chroot may make no user namespace.
        enter = f"""mount --bind "$0" "$0"; cd "$0"
            mount -t proc none proc; mount --rbind /dev dev
            for path in /sys {shlex.join(map(str, shared))}; do mount --bind "$path" ".$path"; done
            mount --no-mtab --move . /
            exec {shutil.which("chroot")} --userspec {user} --groups '' . /bin/sh -ec "$1" """
        return subprocess.run(
            ["unshare", "--mount", "--propagation", "private", "--pid", "--kill-child",
             "sh", "-ec", enter, self.folder, f"cd {shlex.quote(str(cwd))}; {script}"],
            env=env or {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=patience)

    def at_site(self, site, programs, script):
        """Runs a script in the site's project, as its account, with `programs` on the PATH."""
        return self.run(script, [site.top], f"{site.uid}:{site.gid}",
                        site.env | {"PATH": f"{programs}:/usr/bin"}, site.project)


def make_glibc_root(folder):
    """It has no library but glibc's, and no program but a static busybox. Even the smallest Debian
    has libstdc++, libseccomp and more, and so would hide the need for them."""
    root = Root(folder)
    for name in "usr/bin", "usr/lib", "usr/lib64", "etc", "tmp":
        (folder / name).mkdir(parents=True)
    for name in "bin", "lib", "lib64":
        (folder / name).symlink_to(f"usr/{name}")
    for path in subprocess.check_output(["dpkg", "-L", "libc6"], text=True).splitlines():
        if ".so." in Path(path).name and Path(path).is_file():
            (folder / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / path[1:])
    shutil.copy(BUSYBOX, folder / "usr/bin")
    subprocess.run([folder / "usr/bin/busybox", "--install", folder / "usr/bin"], check=True)
    for name in "passwd", "group", "resolv.conf":
        (folder / "etc" / name).touch()
    (folder / "etc/hosts").write_text("127.0.0.1 localhost\n")
    return root


def asked_of_apt(*command):
    return subprocess.check_output(command, text=True).splitlines()


def debian_root(folder, suite, packages=()):
    """A minimal Debian from this machine's own mirror, with its settings for reaching that. One
    that is there already is kept."""
    root = Root(folder)
    if folder.exists():
        return root
    mirrors = asked_of_apt("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
    assert mirrors, "apt knows no mirror of Debian: run apt-get update"
    settings = [line for line in asked_of_apt("apt-config", "dump") if line.startswith(
        ("Acquire::http::", "Acquire::https::", "Acquire::Check-"))]
    if mirrors[0].startswith("https:"):
        packages = [*packages, "ca-certificates"]
    draft = folder.with_name(folder.name + ".new")
    shutil.rmtree(draft, ignore_errors=True)
    subprocess.run(
        ["unshare", "--mount", "--propagation", "private", "mmdebstrap", "--quiet", "--variant=apt",
         *(f"--include={package}" for package in packages),
         *(f"--aptopt={line}" for line in settings), suite, draft,
         f"deb {mirrors[0]} {suite} main"], stdin=subprocess.DEVNULL, check=True)
    shutil.copy("/etc/hosts", draft / "etc")
    draft.rename(folder)
    return root
