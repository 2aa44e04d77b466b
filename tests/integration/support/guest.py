"""A QEMU guest on Debian's Linux 6.1, with cgroup v2, a scratch disk, swap and no network."""

import base64
import select
import shlex
import shutil
import subprocess

import pytest

from .site import BUILD, TOP, USER_ID

MODULES = """virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci virtio_blk
    netfs fscache 9pnet 9pnet_virtio 9p overlay crc32c_generic crc16 mbcache jbd2 ext4
    veth""".split()
PATIENCE = 300


def make_initramfs(folder, kernel, programs):
    root = folder / "initramfs"
    shutil.copytree(programs, root / "programs")
    for name in "bin", "modules":
        (root / name).mkdir()
    shutil.copy("/bin/busybox", root / "bin")
    shutil.copy(TOP / "tests/guest/init.sh", root / "init")
    shutil.copy(TOP / "tests/guest/serve.sh", root)
    for order, name in enumerate(MODULES):
        shutil.copy(next(kernel.rglob(f"{name}.ko")), root / f"modules/{order:02}-{name}.ko")
    subprocess.run("find . | cpio --quiet -o -H newc >../initrd", shell=True, cwd=root, check=True)


class Guest:
    def __init__(self, folder, programs, disk_content=None, cores=2):
        """A later guest in the same folder boots with the disk that the last one left."""
        kernel = BUILD / "guest-kernel"
        if not kernel.exists():
            pytest.skip("run tools/dev test, which unpacks linux-image-amd64 for the guest")
        drives, is_first = [], not (folder / "disk").exists()
        for name, size in ("disk", 1 << 30), ("swap", 512 << 20):
            with open(folder / name, "ab") as image:
                image.truncate(size)
            drives += ["-drive", f"file={folder / name},format=raw,if=virtio,cache=unsafe"]
        if is_first:
            content = ["-d", disk_content] if disk_content else []
            subprocess.run(["/sbin/mkfs.ext4", "-q", *content, folder / "disk"], check=True)
            make_initramfs(folder, kernel, programs)
        self.console = folder / "console.log"
        self.qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg", "-m", "1G", "-smp", str(cores), "-nic", "none",
             "-display", "none", "-monitor", "none", "-no-reboot", *drives,
             "-serial", f"file:{self.console}", "-serial", "stdio",
             "-kernel", next(kernel.glob("boot/vmlinuz-*")),
             "-initrd", folder / "initrd",
             "-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check",
             "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,"
                        "multidevs=remap"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def close(self):
        with self.qemu:
            self.qemu.kill()

    def read_line(self, patience=PATIENCE):
        answered = select.select([self.qemu.stdout], [], [], patience)[0]
        line = self.qemu.stdout.readline() if answered else ""
        assert line, self.console.read_text(errors="replace")[-3000:]
        return line.strip()

    def pytest(self, *arguments, patience=3 * PATIENCE):
        """Runs integration tests of this checkout in the guest."""
        return self.as_root(
            f"ip link set lo up; cd /host{shlex.quote(str(TOP))}/tests; TEST_PATIENCE={PATIENCE}"
            f" python3 -m pytest -p no:cacheprovider --tb=short {shlex.join(arguments)}", patience)

    def as_root(self, script, patience=PATIENCE):
        print(base64.b64encode(script.encode()).decode(), file=self.qemu.stdin, flush=True)
        status, *streams = self.read_line(patience).split(",")
        return subprocess.CompletedProcess(
            script, int(status), *(base64.b64decode(stream).decode() for stream in streams))

    def as_user(self, script, cgroup="user/shell"):
        return self.as_root(
            f"echo $$ >/sys/fs/cgroup/{cgroup}/cgroup.procs; cd /disk/home/project;"
            f" HOME=/disk/home exec setpriv --reuid {USER_ID} --regid {USER_ID} --clear-groups"
            f" sh -c {shlex.quote(script)}")
