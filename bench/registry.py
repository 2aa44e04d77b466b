"""An npm registry on loopback, with the packages of a node_modules folder and some plain files."""

import http.server
import io
import json
import tarfile
import threading
import urllib.parse
from pathlib import Path
from typing import Any


def pack(folder: Path) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        tar.add(folder, "package",
                filter=lambda entry: None if entry.name == "package/node_modules" else entry)
    return archive.getvalue()


class Registry(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, installed: Path, files: dict[str, bytes]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://localhost:{self.server_port}"
        self.files = dict(files)
        packages: dict[str, dict[str, Any]] = {}
        for path in json.loads((installed / "package-lock.json").read_text())["packages"]:
            if not path or not (installed / path).exists():
                continue
            manifest = json.loads((installed / path / "package.json").read_text())
            name, version = manifest["name"], manifest["version"]
            self.files[f"/{name}/-/{version}.tgz"] = pack(installed / path)
            manifest["dist"] = {"tarball": f"{self.url}/{name}/-/{version}.tgz"}
            package = packages.setdefault(name, {"name": name, "versions": {}})
            package["versions"][version] = manifest
            package["dist-tags"] = {"latest": version}
        self.files |= {f"/{name}": json.dumps(package).encode()
                       for name, package in packages.items()}
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Registry

    def do_GET(self) -> None:
        content = self.server.files.get(urllib.parse.unquote(self.path))
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_: object) -> None:
        pass
