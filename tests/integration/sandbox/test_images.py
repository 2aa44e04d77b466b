"""Images: importing, building, and running in them."""

import gzip
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from support.images import (ARCHITECTURE, BUSYBOX, HERE, Blobs, archive, digest_of, images, packed,
                            skopeo_copy, system, write_folder)
from support.mcp import Server
from support.site import BUILD, USER_ID, ok, refused


def layout(layers):
    blobs = Blobs()
    other = blobs.image([], platform={"os": "linux", "architecture": "s390x"})
    return blobs.layout(blobs.index(other, blobs.image(layers)))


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
    write_folder(site, "layout", files)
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


def imported(site, name, files, script="echo $FROM"):
    ok(import_tarball(site, name, archive(files)))
    return ok(site.sh(script, "--rootfs", name)).strip()


def test_attestations_and_signatures_are_not_images(site):
    blobs = Blobs()
    image = blobs.image([system()], platform=HERE)
    unknown = {"os": "unknown", "architecture": "unknown"}
    extras = [blobs.image([f"statement {number}".encode()], **more) for number, more in enumerate([
        {"annotations": {"io.containerd.manifest.subject": image["digest"]}},
        {"annotations": {"vnd.docker.reference.type": "attestation-manifest"}},
        {"annotations": {"kind": "dev.cosignproject.cosign/sigs"}},
        {"artifactType": "application/spdx+json"}, {"platform": unknown}])]
    assert imported(site, "saved", blobs.layout(*extras, blobs.index(*extras, image))) == "image"
    refused(import_tarball(site, "bad", archive(blobs.layout(*extras))), "no image for linux/")


def test_the_first_platform_that_runs_here_and_was_saved_is_taken(site):
    blobs = Blobs()
    future, plain, newer = (
        blobs.image([system()], [f"FROM={variant}", "PATH=/bin"],
                    platform=HERE | {"variant": variant})
        for variant in ("v99", "", "v2" if ARCHITECTURE == "amd64" else "v8"))
    variant = newer["platform"]["variant"]
    assert imported(site, "nested", blobs.layout(blobs.index(future, plain, newer))) == ""
    assert imported(site, "flat", blobs.layout(future, newer, plain)) == variant
    del blobs[plain["digest"]]
    assert imported(site, "partial", blobs.layout(blobs.index(plain, newer))) == variant
    refused(import_tarball(site, "bad", archive(blobs.layout(future))), "it is for", "/v99")


def test_two_tags_are_one_image_but_two_images_are_refused(site):
    blobs = Blobs()

    def tagged(tag, env):
        return blobs.image([system()], [env], platform=HERE,
                           annotations={"org.opencontainers.image.ref.name": tag})

    assert imported(site, "one", blobs.layout(tagged("a", "FROM=a"), tagged("b", "FROM=a"))) == "a"
    for entries in ([tagged("a", "FROM=a"), tagged("b", "FROM=b")],
                    [blobs.image([]), blobs.image([system()])]):
        refused(import_tarball(site, "two", archive(blobs.layout(*entries))), "2 images")


def test_a_layer_may_be_empty_but_not_cut_short(site):
    empty = [subprocess.run([packer], input=content, capture_output=True, check=True).stdout
             for packer in ("cat", "gzip", "zstd") for content in (b"", bytes(512), bytes(1024))]
    blobs = Blobs()
    files = blobs.layout(blobs.image([*empty, system(), *empty, {"last": b"1"}]))
    assert imported(site, "sparse", files, "cat /last") == "1"
    for length in (3, 12, 40, 5000):
        cut = blobs.layout(blobs.image([packed(system())[:length]]))
        refused(import_tarball(site, "cut", archive(cut)), "not a whole tar")
    refused(import_tarball(site, "nothing", b""), "holds no files")


def test_an_images_variables_go_before_the_hosts_unless_they_are_named(site, tiny):
    blobs = Blobs()
    imported(site, "own", blobs.layout(blobs.image([system()], ["LANG=image", "TZ=image"])))
    host = {"env": dict.fromkeys(["LANG", "LC_ALL", "TZ", "TERM"], "host")}
    script = 'echo "$LANG,$LC_ALL,$TZ,$TERM"'
    assert ok(site.sh(script, "--rootfs", "own", **host)) == "image,,image,host\n"
    assert ok(site.sh(script, "--rootfs", "own", "--env", "LANG", "--env", "TZ=set",
                      **host)) == "host,,set,host\n"
    assert ok(site.sh(script, *tiny, **host)) == "host,host,host,host\n"


def test_an_archive_in_dockers_own_format(site):
    """It is what podman save writes by default."""
    blobs = Blobs()
    image = blobs.image([system() | {"gone": b"1"}, {".wh.gone": b"", "new": b"2"}])
    folder = write_folder(site, "layout", blobs.layout(image))
    skopeo_copy(site, f"oci:{folder}", f"docker-archive:{site.top}/saved.tar:app:1")
    saved = (site.top / "saved.tar").read_bytes()
    ok(import_tarball(site, "plain", saved))
    assert ok(site.sh("ls /gone /new 2>&-; echo $FROM", "--rootfs", "plain")) == "/new\nimage\n"
    ok(import_tarball(site, "packed", gzip.compress(saved, 1)))
    assert images(site)["packed"]["digest"] == images(site)["plain"]["digest"]
    ok(site.ctl("rootfs", "rm", "plain"))
    ok(site.ctl("rootfs", "rm", "packed"))
    ok(site.ctl("stop"))
    ok(site.ctl("gc"))
    for old, new in [(b"tiny\n", b"tint\n"), (b"FROM=image", b"FROM=other")]:
        refused(import_tarball(site, "bad", saved.replace(old, new)), "does not have its digest")


def test_dockers_format_with_linked_and_compressed_layers(site):
    top = {"top": b"1"}
    tars = [digest_of(archive(each)) for each in (system(), top, top)]
    listed = {"Config": "config.json", "Layers": ["a.tar.gz", "b/layer.tar", "c/layer.tar"]}
    files = {"config.json": json.dumps({"rootfs": {"diff_ids": tars}}).encode(),
             "a.tar.gz": packed(system()), "b/layer.tar": archive(top),
             "c/layer.tar": (tarfile.SYMTYPE, "../b/layer.tar"),
             "manifest.json": json.dumps([listed, listed]).encode()}
    outside = site.write(site.top / "outside.tar", archive(top))
    for change, phrase in [
            ({"c/layer.tar": (tarfile.SYMTYPE, str(outside))}, "No such file"),
            ({"a.tar.gz": packed(top)}, "does not have its digest"),
            ({"manifest.json": json.dumps([listed, {"Config": "x"}]).encode()}, "2 images"),
            ({"manifest.json": json.dumps([listed | {"Layers": []}]).encode()}, "different layers"),
            ({"manifest.json": b"{}"}, "not a list of images")]:
        refused(import_tarball(site, "bad", archive(files | change)), phrase)
    assert imported(site, "good", files, "cat /top") == "1"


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
