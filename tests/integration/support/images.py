"""Container images, made by hand in each of their forms."""

import gzip
import hashlib
import io
import json
import platform
import shutil
import tarfile
from pathlib import Path

from support.site import ok

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
HERE = {"os": "linux", "architecture": ARCHITECTURE}
OCI = "application/vnd.oci.image"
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


def digest_of(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def packed(entries):
    return gzip.compress(archive(entries), 1, mtime=0)


class Blobs(dict):
    """Maps digests to content. Each method returns a descriptor, with `more` in it."""

    def add(self, content, kind, **more):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self[digest_of(content)] = content
        return {"mediaType": f"{OCI}.{kind}", "digest": digest_of(content), "size": len(content),
                **more}

    def image(self, layers, env=("PATH=/bin", "FROM=image"), made_for=HERE, **more):
        """A layer is its bytes, or the entries of an archive."""
        tars = [digest_of(each if isinstance(each, bytes) else archive(each)) for each in layers]
        config = made_for | {"config": {"Env": env}, "rootfs": {"type": "layers", "diff_ids": tars}}
        return self.add({
            "schemaVersion": 2, "mediaType": f"{OCI}.manifest.v1+json",
            "config": self.add(config, "config.v1+json"),
            "layers": [self.add(each if isinstance(each, bytes) else packed(each),
                                "layer.v1.tar+gzip") for each in layers]},
            "manifest.v1+json", **more)

    def index(self, *entries, **more):
        return self.add({"schemaVersion": 2, "mediaType": f"{OCI}.index.v1+json",
                         "manifests": entries}, "index.v1+json", **more)

    def layout(self, *entries):
        """The files of an OCI image layout."""
        return {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}',
                "index.json": json.dumps({"schemaVersion": 2, "manifests": entries}).encode(),
                **{"blobs/" + digest.replace(":", "/"): blob for digest, blob in self.items()}}


def write_folder(site, name, files):
    for path, content in files.items():
        site.write(site.top / name / path, content)
    return site.top / name


def skopeo_copy(site, source, target, *options):
    ok(site.host("skopeo", "--insecure-policy", "--tmpdir", site.top, "copy", "-q", *options,
                 source, target, env={"XDG_RUNTIME_DIR": str(site.home)}))


def images(site):
    return {each["name"]: each
            for each in json.loads(ok(site.ctl("rootfs", "list", "--json")))["images"]}
