import json
import os
import time

import pytest

from support.mcp import Server
from support.site import ok

MANIFESTS = {
    "pyproject.toml": (
        '[project]\nname = "shop"\ndependencies = ["Flask[async] >=3.0; os_name == \'posix\'"]\n'
        '[project.optional-dependencies]\ntest = ["pytest"]\n',
        [("flask", ">=3.0", "runtime"), ("pytest", "", "test")]),
    "requirements-dev.txt": (
        "# tools\n-r base.txt\nruff==0.4 \\\n  --hash=sha256:00\nPy_YAML  # any\n",
        [("ruff", "==0.4", "dev"), ("py-yaml", "", "dev")]),
    "setup.cfg": (
        "[options]\ninstall_requires =\n  django>=4\n[options.extras_require]\npdf = weasyprint\n",
        [("django", ">=4", "runtime"), ("weasyprint", "", "optional")]),
    "package.json": (
        '{\n"dependencies": {"express": "^4.18.0"},\n"devDependencies": {"jest": "29"}\n}\n',
        [("express", "^4.18.0", "runtime"), ("jest", "29", "dev")]),
    "pom.xml": (
        "<project>\n<properties><junit>5.9.1</junit></properties>\n<dependencies><dependency>\n"
        "<groupId>org.junit</groupId><artifactId>api</artifactId><version>${junit}</version>\n"
        "<scope>test</scope></dependency></dependencies></project>\n",
        [("org.junit:api", "5.9.1", "test")]),
    "build.gradle": (
        "def v = '2.1'\ndependencies {\n  implementation \"a.b:c:$v\"\n  // api 'x:y:1'\n"
        "  testImplementation(group: 'junit', name: 'junit', version: '4.13')\n}\n",
        [("a.b:c", "2.1", "runtime"), ("junit:junit", "4.13", "test")]),
    "Cargo.toml": (
        '[dependencies]\nserde = {workspace = true}\n[dev-dependencies]\ninsta = "1"\n'
        '[workspace.dependencies]\nserde = {version = "1.0.9"}\n',
        [("serde", "1.0.9", "runtime"), ("insta", "1", "dev")]),
    "go.mod": (
        "module example.com/m\nrequire a.io/x v1.2.0\nrequire (\n\tb.io/y v0.1.0 // indirect\n)\n",
        [("a.io/x", "v1.2.0", "runtime"), ("b.io/y", "v0.1.0", "indirect")]),
    "CMakeLists.txt": (
        "find_package(GTest 1.12\n  REQUIRED)\n# find_package(Old)\nfind_package(ZLIB)\n"
        "pkg_check_modules(UV REQUIRED libuv>=1.4)\n",
        [("GTest", "1.12", "runtime"), ("ZLIB", "", "optional"), ("libuv", ">=1.4", "runtime")]),
    "meson.build": (
        "project('p')\nz = dependency('zlib',\n  version: '>=1.2', required: false)\n"
        "declare_dependency('no')\n",
        [("zlib", ">=1.2", "optional")]),
}


def write_all(site, files):
    for path, content in files.items():
        site.write(path, content)


def analyse(site, files, **arguments):
    write_all(site, files)
    return Server(site).ok("analyze_codebase", **arguments)


def test_lines_are_counted_by_language(site):
    analysis = analyse(site, {
        "app.py": '"""Doc\n\n# text\n"""\n\n# note\nif a and b:  # why\n    pass\n',
        "lib/a.c": '/* one\n\n   two */\nchar* s = "/* no";\n\nint x; // tail',
        "lib/image.c": b"\x7fELF\0\0",
        "lib/made.c": "int made;\n",
        "lib/.ignore": "made.*\n",
        ".gitignore": "/out/\n",
        "out/x.py": "x = 1\n",
        "node_modules/m/index.js": "x\n",
        "env/pyvenv.cfg": "",
        "env/site.py": "x = 1\n"})["analysis"]
    assert analysis["languages"] == {
        "Python": {"files": 1, "code": 6, "comments": 1, "blanks": 1},
        "C": {"files": 1, "code": 2, "comments": 3, "blanks": 1}}
    assert (analysis["files_count"], analysis["lines_of_code"]) == (5, 8)
    assert analysis["complexity_score"] == 25
    assert analysis["complexity"]["hot_spots"] == [{"file": "app.py", "branches": 2, "code": 6}]


@pytest.mark.parametrize("encoding, line_end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"),
                                                ("utf-16", "\r\n")])
def test_manifests_are_read_however_they_were_saved(site, encoding, line_end):
    result = analyse(site, {name: text.replace("\n", line_end).encode(encoding)
                            for name, (text, _) in MANIFESTS.items()})
    assert result["warnings"] == []
    found = {}
    for one in result["analysis"]["dependencies"]:
        found.setdefault(one["file"], []).append((one["name"], one["version"], one["scope"]))
    assert found == {name: wanted for name, (_, wanted) in MANIFESTS.items()}
    assert {name: one["file"] for name, one in result["analysis"]["frameworks"].items()} == {
        "Flask": "pyproject.toml", "pytest": "pyproject.toml", "Django": "setup.cfg",
        "Express": "package.json", "Jest": "package.json", "JUnit": "build.gradle",
        "Serde": "Cargo.toml", "GoogleTest": "CMakeLists.txt", "Ruff": "requirements-dev.txt"}


def test_a_broken_manifest_is_named_and_the_rest_is_analysed(site):
    broken = {"a/package.json": "[" * 100_000, "b/Cargo.toml": "a." * 100_000 + "a = 1",
              "c/pom.xml": "<a>" * 100_000, "d/go.mod": "require (", "e/pyproject.toml": "[[[",
              "f/CMakeLists.txt": "project(x", "g/requirements.txt": "two words"}
    result = analyse(site, broken | {"requirements.txt": "flask\n"})
    assert [warning.split(":")[0] for warning in result["warnings"]] == list(broken)
    assert result["analysis"]["dependencies_count"] == 1


def test_imports_are_resolved_in_each_language(site):
    imports = analyse(site, {
        "py/src/shop/__init__.py": "",
        "py/src/shop/a.py": "import os\nfrom . import (\n    b,\n)\n",
        "py/src/shop/b.py": "from shop.a import thing\n# import shop\n",
        "js/app.ts": "import {x} from './lib/index.js'\nconst y = require('../js/y')\n",
        "js/lib/index.ts": "", "js/y.js": "",
        "go/go.mod": "module m.io/app\n",
        "go/main.go": 'package main\nimport (\n\t"fmt"\n\td "m.io/app/db"\n)\n',
        "go/db/db.go": "package db\n",
        "java/a/A.java": "package a;\nimport static b.B.go;\n", "java/b/B.java": "package b;\n",
        "rs/src/main.rs": "mod a;\n", "rs/src/a.rs": "use crate::{b::{X, Y}, c};\n",
        "rs/src/b/mod.rs": "", "rs/src/c.rs": "",
        "c/src/m.c": '#include <stdio.h>\n#include "p/m.h"\n', "c/include/p/m.h": "",
    }, detail="imports")["analysis"]["imports"]
    assert {one["module"]: one["imports"] for one in imports["graph"] if one["imports"]} == {
        "py/src/shop/a.py": ["py/src/shop/b.py"], "py/src/shop/b.py": ["py/src/shop/a.py"],
        "js/app.ts": ["js/y.js", "js/lib/index.ts"], "go": ["go/db"], "java/a": ["java/b"],
        "rs/src/main.rs": ["rs/src/a.rs"], "rs/src/a.rs": ["rs/src/c.rs", "rs/src/b/mod.rs"],
        "c/src/m.c": ["c/include/p/m.h"]}
    assert imports["cycles"] == [{"modules": ["py/src/shop/a.py", "py/src/shop/b.py"]}]


@pytest.mark.both_accounts
def test_symbols_and_entry_points_come_without_running_the_project(site):
    site.write("ctags", "#!/bin/sh\ntouch ran\n", mode=0o755)
    write_all(site, {
        "setup.py": "open('ran', 'w')\n",
        ".ctags.d/off.ctags": "--languages=-Python\n",
        "cart.py": "class Cart:\n    def add(self): pass\nif __name__ == '__main__': pass\n"})
    server = Server(site)
    analysis = server.ok("analyze_codebase")["analysis"]
    assert analysis["symbols"] == [{"file": "cart.py", "symbols": ["class Cart:1", "method add:2"]}]
    assert analysis["entry_points"] == [{"file": "cart.py", "kind": "main"}]
    server.sh("test ! -e ran")


def test_one_command_tests_every_project_of_a_monorepo(site):
    check = "import unittest\nclass T(unittest.TestCase):\n    def test(self): open('ran', 'w')\n"
    write_all(site, {
        "it's here/pyproject.toml": "", "it's here/tests/test_a.py": check,
        "-b/pyproject.toml": "", "-b/tests/test_b.py": check,
        "-b/tests/fixtures/x/package.json": "{",
        "web/package.json": '{"workspaces": ["./parts/*"]}',
        "web/parts/c/package.json": '{"name": "c", "scripts": {"test": "touch ran"}}'})
    server = Server(site)
    result = server.ok("analyze_codebase", detail="commands")
    assert result["warnings"] == []
    assert [(one["folder"], one["build_system"]) for one in result["analysis"]["projects"]] == [
        ("-b", "pip"), ("it's here", "pip"), ("web", "npm")]
    server.sh(result["analysis"]["commands"]["test"])
    assert server.sh("find . -name ran | sort") == "./-b/ran\n./it's here/ran\n./web/parts/c/ran\n"


def test_a_cargo_workspace_covers_all_but_what_it_excludes(site):
    projects = analyse(site, {
        "Cargo.toml": '[workspace]\nmembers = ["app"]\nexclude = ["apart"]\n',
        "app/Cargo.toml": "", "libs/used/Cargo.toml": "", "apart/one/Cargo.toml": "",
        "fuzz/Cargo.toml": "[workspace]\n"})["analysis"]["projects"]
    assert [one["folder"] for one in projects] == [".", "apart/one", "fuzz"]


def test_only_changed_files_are_read_again(site):
    write_all(site, {"a.py": "a = 1\n", "b.py": "b = 1\n", "package.json": "{}"})
    server = Server(site)

    def read_and_code():
        # A file that has only just been written is not trusted to the cache.
        time.sleep(0.1)
        result = server.ok("analyze_codebase")
        return result["files_read"], result["analysis"]["languages"]["Python"]["code"]

    server.sh("true")
    assert [read_and_code(), read_and_code()] == [(3, 2), (0, 2)]
    server.sh("cp -p a.py /tmp/old; echo '# = 1' >a.py; touch -r /tmp/old a.py")
    assert read_and_code() == (1, 1)


def test_odd_trees_are_bounded(site):
    site.write("big.js", b"x" * (33 << 20))
    site.write("packed.js", "if(a)b();" * 100_000)
    site.write("d/" * 70 + "deep.py", "x = 1\n")
    site.write(os.fsdecode(b"caf\xe9.py"), "x = 1\n")
    server = Server(site)
    server.sh("ln -s . loop; ln -s self.py self.py; mkfifo pipe.py .gitignore")
    result = server.ok("analyze_codebase")
    assert result["warnings"] == ["d/" * 64 + "d is left out: it lies too deep",
                                  "big.js was not read: it is larger than 32M"]
    assert (result["analysis"]["lines_of_code"], result["analysis"]["complexity_score"]) == (2, 0)


def test_a_large_part_is_paged(site):
    names = [f"package-{number}" for number in range(2000)]
    site.write("requirements.txt", "\n".join(names))
    server = Server(site)
    summary = server.ok("analyze_codebase")["analysis"]
    assert len(summary["dependencies"]) + summary["left_out"]["dependencies"] == 2000
    found, page = [], {"next_offset": 0}
    while "next_offset" in page:
        page = server.ok("analyze_codebase", detail="dependencies", offset=page["next_offset"])
        assert len(json.dumps(page, separators=",:")) < 24_000
        found += [one["name"] for one in page["analysis"]["dependencies"]]
    assert found == names


def test_a_path_narrows_the_analysis(site):
    write_all(site, {".gitignore": "made.go\n", "a/go.mod": "module a\n", "a/a.go": "package a\n",
                     "a/made.go": "package a\n", "b/b.py": "x = 1\n"})
    server = Server(site)
    analysis = server.ok("analyze_codebase", path="a")["analysis"]
    assert analysis["languages"] == {"Go": {"files": 1, "code": 1, "comments": 0, "blanks": 0}}
    assert analysis["commands"]["test"] == "(cd ./a && go test ./...)"
    for path in ["..", "missing", "b/b.py"]:
        assert path in server.error("analyze_codebase", path=path)["message"]


def test_the_command_line_gives_a_part_whole(site):
    site.write("requirements.txt", "".join(f"package-{number}\n" for number in range(2000)))
    answer = ok(site.ctl("analyze", site.create(), "--detail", "dependencies", "--json"))
    assert len(json.loads(answer)["analysis"]["dependencies"]) == 2000
