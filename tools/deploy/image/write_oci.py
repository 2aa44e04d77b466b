#!/usr/bin/env python3
"""Writes an OCI archive of a node, whose one layer is the tarball on standard input."""

import argparse
import gzip
import hashlib
import io
import json
import sys
import tarfile
import tempfile
from typing import IO

MEDIA_TYPE = "application/vnd.oci.image."
# Where Debian's name for an architecture is not Go's.
ARCHITECTURES = {"i386": "386", "armhf": "arm", "ppc64el": "ppc64le"}
CONTAINER = {
    # The daemon detaches, so PID 1 must reap it.
    "Entrypoint": ["/usr/bin/tini", "--", "/usr/local/bin/sandbox-node"],
    "Cmd": ["--help"],
    "Env": ["PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "HOME=/home/sandboxd",
            "SANDBOX_HOME=/var/lib/sandboxd/node"],
    "WorkingDir": "/",
    "Volumes": {"/var/lib/sandboxd": {}},
    "ExposedPorts": {"8080/tcp": {}, "8081/tcp": {}},
}


def as_file(document: object) -> IO[bytes]:
    return io.BytesIO(json.dumps(document).encode())


def add_file(archive: tarfile.TarFile, name: str, content: IO[bytes]) -> int:
    member = tarfile.TarInfo(name)
    member.size = content.seek(0, io.SEEK_END)
    content.seek(0)
    archive.addfile(member, content)
    return member.size


def add_blob(archive: tarfile.TarFile, kind: str, content: IO[bytes]) -> dict[str, object]:
    """Gives the blob's descriptor."""
    digest = hashlib.sha256()
    content.seek(0)
    while block := content.read(1 << 20):
        digest.update(block)
    size = add_file(archive, f"blobs/sha256/{digest.hexdigest()}", content)
    return {"mediaType": MEDIA_TYPE + kind, "digest": f"sha256:{digest.hexdigest()}", "size": size}


def compress(source: IO[bytes], target: IO[bytes]) -> str:
    """Gives the digest of the plain content, by which the configuration names a layer."""
    digest = hashlib.sha256()
    with gzip.GzipFile("", "wb", compresslevel=6, fileobj=target, mtime=0) as packed:
        while block := source.read(1 << 20):
            digest.update(block)
            packed.write(block)
    return f"sha256:{digest.hexdigest()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--user", "--version", "--architecture"):
        parser.add_argument(name, required=True)
    parser.add_argument("archive")
    options = parser.parse_args()
    with tarfile.open(options.archive, "w") as archive, tempfile.TemporaryFile() as layer:
        configuration = {
            "os": "linux",
            "architecture": ARCHITECTURES.get(options.architecture, options.architecture),
            "rootfs": {"type": "layers", "diff_ids": [compress(sys.stdin.buffer, layer)]},
            "config": CONTAINER | {"User": options.user, "Labels": {
                "org.opencontainers.image.title": "sandboxd",
                "org.opencontainers.image.version": options.version}}}
        manifest = add_blob(archive, "manifest.v1+json", as_file({
            "schemaVersion": 2, "mediaType": MEDIA_TYPE + "manifest.v1+json",
            "config": add_blob(archive, "config.v1+json", as_file(configuration)),
            "layers": [add_blob(archive, "layer.v1.tar+gzip", layer)]}))
        manifest["annotations"] = {"org.opencontainers.image.ref.name": options.version}
        add_file(archive, "index.json", as_file({"schemaVersion": 2, "manifests": [manifest]}))
        add_file(archive, "oci-layout", as_file({"imageLayoutVersion": "1.0.0"}))


if __name__ == "__main__":
    main()
