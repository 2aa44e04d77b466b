"""The package `tiny`, as each kind of index serves it."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile


def archive(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as packed:
        for name, text in files.items():
            packed.writestr(name, text)
    return content.getvalue()


def wheel(version):
    return archive({
        "tiny.py": f"version = '{version}'\ndef main(): print('tiny', version)",
        **{f"tiny-{version}.dist-info/{name}": text for name, text in {
            "METADATA": f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n", "RECORD": "",
            "entry_points.txt": "[console_scripts]\ntiny = tiny:main\n"}.items()}})


def tarball(files, mode="w:gz"):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as packed:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            packed.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


def python_index():
    wheels = {f"/tiny-{version}-py3-none-any.whl": wheel(version) for version in ("1.0", "2.0")}
    return wheels | {"/simple/tiny/": "".join(
        f'<a href="{path}">{path[1:]}</a>' for path in wheels).encode()}


def npm_registry(url):
    package = {"name": "tiny", "version": "1.0.0", "bin": {"tiny": "cli.js"}}
    packed = tarball({"package/package.json": json.dumps(package),
                      "package/index.js": "module.exports = 42",
                      "package/cli.js": "#!/usr/bin/env node\nconsole.log(require('./index'))"})
    dist = {"tarball": f"{url}/tiny/-/tiny-1.0.0.tgz", "shasum": hashlib.sha1(packed).hexdigest(),
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(packed).digest()).decode()}
    listing = {"name": "tiny", "dist-tags": {"latest": "1.0.0"},
               "time": {"1.0.0": "2020-01-01T00:00:00Z"},
               "versions": {"1.0.0": package | {"dist": dist}}}
    return {"/tiny": json.dumps(listing).encode(), "/tiny/-/tiny-1.0.0.tgz": packed}


def maven_repository():
    pom = ("<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>{}"
           "</artifactId><version>1</version><packaging>{}</packaging></project>")
    return {"/demo/tiny/1/tiny-1.pom": pom.format("tiny", "jar").encode(),
            "/demo/tiny/1/tiny-1.jar": archive({"tiny": ""}),
            "/demo/parent/1/parent-1.pom": pom.format("parent", "pom").encode()}


def go_proxy():
    module = "module tiny.test/tiny\n"
    top = "/tiny.test/tiny/@v/"
    return {top + "list": b"v1.0.0\n", top + "v1.0.0.info": b'{"Version": "v1.0.0"}',
            top + "v1.0.0.mod": module.encode(),
            top + "v1.0.0.zip": archive({"tiny.test/tiny@v1.0.0/go.mod": module,
                                         "tiny.test/tiny@v1.0.0/a.go": "package tiny\n"})}


def conda_channel(name):
    record = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "depends": [],
              "noarch": "generic", "subdir": "noarch"}
    packed = tarball({"info/index.json": json.dumps(record), "info/files": "tiny.txt\n",
                      "tiny.txt": "42\n"}, "w:bz2")
    record |= {"size": len(packed), "md5": hashlib.md5(packed).hexdigest()}
    return {f"/{name}/noarch/repodata.json": json.dumps(
        {"packages": {"tiny-1-0.tar.bz2": record}}).encode(),
        f"/{name}/linux-64/repodata.json": b'{"packages": {}}',
        f"/{name}/noarch/tiny-1-0.tar.bz2": packed}
