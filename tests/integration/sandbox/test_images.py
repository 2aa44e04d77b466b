"""Images: importing, building, and running in them."""

import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from support.mcp import Server
from support.site import BUILD, USER_ID, ok, refused

BUSYBOX = Path(shutil.which("busybox") or "/bin/busybox")


def archive(entries):
    """Each value is a file's content, or (type, the target of a link)."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as tar:
        for name, value in entries.items():
            entry = tarfile.TarInfo(name)
            entry.mode = 0o6755
            if isinstance(value, tuple):
                entry.type, entry.linkname = value
            else:
                entry.size = len(value)
            tar.addfile(entry, io.BytesIO(value) if entry.size else None)
    return content.getvalue()


def system():
    return {"usr/bin/busybox": BUSYBOX.read_bytes(), "bin": (tarfile.SYMTYPE, "/usr/bin"),
            "bin/sh": (tarfile.LNKTYPE, "usr/bin/busybox"), "etc/name": b"tiny\n",
            "etc/passwd": b"root:x:0:0::/root:/bin/sh\n", "dev/disk": (tarfile.BLKTYPE, "")}


def layout(layers):
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(content, **more):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"digest": f"sha256:{digest}", "size": len(content), **more}

    manifest = {"config": blob({"config": {"Env": ["PATH=/bin", "FROM=image"]}}),
                "layers": [blob(gzip.compress(archive(layer), 1, mtime=0)) for layer in layers]}
    files["index.json"] = json.dumps({"manifests": [blob({"manifests": [
        blob({}, platform={"os": "linux", "architecture": "s390x"}), blob(manifest)]})]}).encode()
    return files


def images(site):
    return {each["name"]: each
            for each in json.loads(ok(site.ctl("rootfs", "list", "--json")))["images"]}


def import_tarball(site, name, content):
    return site.ctl("rootfs", "import", name, site.write(site.top / f"{name}.tar", content))


@pytest.fixture
def tiny(site):
    ok(import_tarball(site, "tiny", gzip.compress(archive(system()), 1)))
    return ["--rootfs", "tiny"]


@pytest.mark.both_accounts
def test_a_program_runs_in_an_image_that_is_copy_on_write(site, tiny):
    site.write("own", "project\n")
    script = "cat /etc/name own; ls /usr; stat -c %a /bin/sh; echo new >/etc/name; mv /usr /moved"
    for _ in range(2):
        assert ok(site.sh(script, *tiny, "--discard")) == "tiny\nproject\nbin\n755\n"
    assert "kept" not in site.sh("true", *tiny).stderr
    assert "--continue" in site.sh("mkdir /new; echo kept >/new/file", *tiny).stderr
    assert ok(site.sh("cat /new/file", "--continue")) == "kept\n"
    for change in ("rm /etc/name", "mkdir /empty"):
        assert "--continue" in site.sh(change, *tiny).stderr
    ok(site.ctl("rootfs", "rm", "tiny"))
    ok(import_tarball(site, "tiny", archive(system() | {"newer": b""})))
    assert "another version" in site.sh("true", "--continue").stderr


@pytest.mark.both_accounts
def test_root_inside_has_no_capability_and_is_not_the_hosts(site, tiny):
    """Guard 11."""
    policy = site.policy(image={"rootfs": "tiny", "as_root": True})
    printed = ok(site.sh("id -u; touch /f; chown 33:33 /f && stat -c %u /f; cat /proc/self/uid_map;"
                         "grep ^Cap /proc/self/status | grep -c 0000000000000000;"
                         "mount -t tmpfs x /tmp || echo refused", "--policy", policy)).split()
    assert printed[:3] == ["0", "0", "0"] and printed[3] != "0" and printed[5:] == ["5", "refused"]
    assert ok(site.sh("id -u; chown 33 /etc/name || echo refused", *tiny)).split()[1] == "refused"
    refused(site.run("--as-root", "true"), "--rootfs")


@pytest.mark.both_accounts
def test_a_workspace_keeps_and_snapshots_its_system(site, tiny):
    server = Server(site, *tiny)
    server.sh("echo one >/etc/added")
    server.ok("manage_snapshot", action="create", name="s")
    server.ok("write_file", path="/etc/added", content="two")
    ok(site.ctl("stop"))
    assert server.sh("cat /etc/added") == "two"
    server.ok("manage_snapshot", action="restore", name="s")
    assert server.sh("cat /etc/added") == "one\n" and server.ok("get_changes")["changes"] == []


@pytest.mark.parametrize("form", ["folder", "archive"])
def test_an_oci_layout_with_whiteouts(site, form):
    files = layout([system() | {"a/gone": b"1", "a/stays": b"1", "b/old": b"1", "b/in/old": b"1",
                                "c/x": b"1"},
                    {"a/.wh.gone": b"", "b/in/new": b"2", "b/.wh..wh..opq": b"", ".wh.c": b""}])
    for name, content in files.items():
        site.write(site.top / "layout" / name, content)
    source = site.top / "layout" if form == "folder" else site.write(site.top / "l.tar",
                                                                     archive(files))
    ok(site.ctl("rootfs", "import", "oci", source))
    assert ok(site.sh("find /a /b /c -type f 2>&-; echo $FROM $PATH", "--rootfs",
                      "oci")).split() == [
        "/a/stays", "/b/in/new", "image", "/bin"]
    layer = max((site.top / "layout/blobs/sha256").iterdir(), key=lambda path: path.stat().st_size)
    layer.write_bytes(gzip.compress(archive({"x": b"x"})))
    ok(site.ctl("rootfs", "rm", "oci"))
    ok(site.ctl("stop"))
    refused(site.ctl("rootfs", "import", "bad", site.top / "layout"), "does not have its digest")


def test_images_share_their_files_and_outlast_a_removal_while_in_use(site, tiny):
    ok(site.ctl("rootfs", "import", "twin", site.top / "tiny.tar"))
    refused(site.ctl("rootfs", "import", "twin", site.top / "tiny.tar"), "exists already")
    assert images(site)["twin"]["digest"] == images(site)["tiny"]["digest"]
    assert len(os.listdir(site.state / "images/trees")) == 1
    server = Server(site, *tiny)
    job = server.ok("shell_execute", command="read line; cat /etc/name", background=True)["job_id"]
    for name in ("tiny", "twin"):
        ok(site.ctl("rootfs", "rm", name))
    server.ok("manage_job", action="input", job_id=job, input="\n")
    assert server.ok("manage_job", action="wait", job_id=job)["stdout"] == "tiny\n"
    refused(site.run(*tiny, "true"), "no image 'tiny'")
    ok(site.ctl("stop"))
    ok(site.ctl("gc"))
    assert os.listdir(site.state / "images/trees") == []


@pytest.mark.both_accounts
def test_a_folder_can_be_the_root(site):
    site.write(site.top / "root/bin/sh", BUSYBOX.read_bytes(), 0o755)
    assert ok(site.sh("echo x >/bin/new; ls /bin", "--rootfs", site.top / "root")) == "new\nsh\n"
    assert os.listdir(site.top / "root") == ["bin"] and os.listdir(site.top / "root/bin") == ["sh"]
    refused(site.run("--rootfs", site.top, "true"), "home folder")


@pytest.mark.both_accounts
def test_a_broken_or_escaping_archive_leaves_nothing(site):
    """Guard 26."""
    site.configure(max_total_disk="20M")
    outside = site.mkdir(site.top / "outside")
    site.write(outside / "secret")
    for content, phrase in [
            (archive({"../x": b"x"}), "leads out"),
            (archive({"up": (tarfile.SYMTYPE, str(outside)), "up/x": b"x"}), "no folder within"),
            (archive({"x": (tarfile.LNKTYPE, f"{outside}/secret")}), "link to"),
            (archive({"x": b"x" * 9999})[:2000], "not a whole tar"),
            (b"junk" * 999, "not a whole tar"),
            (gzip.compress(archive({"x": bytes(30 << 20)}), 1), "max_total_disk"),
            (archive(layout([{"a/b": b""}, {"a/.wh...": b""}])), "names no file")]:
        refused(import_tarball(site, "bad", content), phrase)
    refused(site.ctl("rootfs", "import", "../x", site.top / "bad.tar"), "not a valid name")
    assert images(site) == {} and os.listdir(outside) == ["secret"]
    assert not [path for path in (site.state / "scratch").rglob("*")]


def test_dpkg_installs_a_package_in_a_built_image(lab, site):
    shutil.copytree(BUILD / "image-packages", site.top / "mirror")
    site.top.chmod(0o755)
    site.write("hello/DEBIAN/control", "Package: hello\nVersion: 1\nArchitecture: all\n"
               "Maintainer: Tests <t@example.invalid>\nDescription: greets\n")
    site.write("hello/DEBIAN/postinst", "#!/bin/sh -e\nchown daemon:adm /usr/bin/hello\n", 0o755)
    site.write("hello/usr/bin/hello", "#!/bin/sh\necho hello from $(. /etc/os-release; echo $ID)\n",
               0o755)
    site.host_sh("dpkg-deb --root-owner-group --build hello")
    build = f"sandbox-ctl rootfs build --mirror 'deb [trusted=yes] copy://{site.top}/mirror ./'"
    refused(site.host("sh", "-c", f"{site.programs}/{build}"), "subordinate ids", "usermod")

    etc = site.mkdir(site.top / "etc")
    site.write(etc / "passwd",
               f"{Path('/etc/passwd').read_text()}builder:x:{USER_ID}:{USER_ID}::/:/bin/sh\n")
    for name in ("subuid", "subgid"):
        site.write(etc / name, "builder:200000:65536\n")
    ok(site.ctl("stop"))
    built = site.with_mounts(f"mount -t overlay -o lowerdir={etc}:/etc overlay /etc", build,
                             patience=600)
    assert built.stdout == "debian\n", built.stderr
    assert "built already" in site.host("sh", "-c", f"{site.programs}/{build} again").stderr
    ok(site.run("--rootfs", "again", "--as-root", "dpkg", "-i", "hello.deb"))
    assert ok(site.run("--continue", "hello")) == "hello from debian\n"
    assert site.run("--rootfs", "debian", "hello").returncode == 127
