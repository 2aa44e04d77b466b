"""Each real package manager against an index on loopback, and then from its cache."""

import json
import re

import pytest

from support import packages
from support.site import ok

LOCAL = "http://127.0.0.1:4873"
NAMED = "http://index.test:4873"
GRADLE_BUILD = """configurations { libs }
dependencies { libs "demo:tiny:1" }
task show { doLast { println configurations.libs.singleFile.name } }"""
MAVEN_PROJECT = ("<project><modelVersion>4.0.0</modelVersion><parent><groupId>demo</groupId>"
                 "<artifactId>parent</artifactId><version>1</version><relativePath/></parent>"
                 "<artifactId>a</artifactId></project>")
NODE_PROJECT = {"package.json": json.dumps({"name": "a", "dependencies": {"tiny": "1.0.0"}})}
NODE_CHECK = " >&2; node -p 'require(\"tiny\")'"
# The settings, the project, the command, its output, and the option that keeps it offline.
MANAGERS = {
    "uv": ({".config/uv/uv.toml": "[[index]]\nurl = 'URL/simple'\ndefault = true\n"}, {},
           "uv pip install -q --python /usr/bin/python3 --target t tiny OFFLINE; ls t/tiny.py",
           "t/tiny.py\n", "--offline"),
    "yarn 1": ({".yarnrc": 'registry "URL"\n'}, NODE_PROJECT,
               "yarnpkg install OFFLINE" + NODE_CHECK, "42\n", "--offline"),
    "yarn 4": ({".yarnrc.yml": "npmRegistryServer: URL\nnodeLinker: node-modules\nnpmAuthToken: "
                "hunter2\nenableTelemetry: false\nunsafeHttpWhitelist:\n  - '*'\n"}, NODE_PROJECT,
               "OFFLINE node $(dirname $(which uv))/yarn.js install" + NODE_CHECK, "42\n",
               "YARN_ENABLE_OFFLINE_MODE=1"),
    "pnpm": ({".config/pnpm/rc": "registry=URL\n"}, NODE_PROJECT,
             "pnpm install OFFLINE" + NODE_CHECK + "; test ! -e .pnpm-store", "42\n", "--offline"),
    "bun": ({".bunfig.toml": "[install]\nregistry = { url = 'URL', token = 'hunter2' }\n"},
            NODE_PROJECT, "bun install OFFLINE" + NODE_CHECK, "42\n", ""),
    "gradle": ({".gradle/init.gradle": "allprojects { repositories { maven { url 'URL' } } }"},
               {"build.gradle": GRADLE_BUILD}, "gradle --no-daemon -q OFFLINE show 2>/dev/null",
               "tiny-1.jar\n", "--offline"),
    "maven": ({".m2/settings.xml": "<settings><profiles><profile><id>p</id><properties><x>hunter2"
               "</x></properties><repositories><repository><id>central</id><url>URL</url>"
               "</repository></repositories></profile></profiles><activeProfiles><activeProfile>p"
               "</activeProfile></activeProfiles></settings>"}, {"pom.xml": MAVEN_PROJECT},
              "mvn -q -B validate >&2; ls ~/.m2/repository/demo", "parent\n", None),
    "conda": ({".condarc": "channel_alias: URL\nchannels: [own]\nsolver: classic\n"}, {},
              "conda create -qy -p ./e tiny >&2; cat e/tiny.txt", "42\n", None),
    "go": ({".config/go/env": "GOPROXY=URL\nGOSUMDB=off\n"}, {"go.mod": "module a\n"},
           "OFFLINE go get tiny.test/tiny@v1.0.0; go list tiny.test/tiny", "tiny.test/tiny\n", "")}


def set_up(site, lab, name, url):
    settings, project, *rest = MANAGERS[name]
    lab.http(4873, packages.python_index() | packages.npm_registry(url) | packages.go_proxy()
             | packages.maven_repository() | packages.conda_channel("own"))
    for path, text in settings.items():
        site.write(site.home / path, text.replace("URL", url))
    for path, text in project.items():
        site.write(path, text)
    return rest


@pytest.mark.parametrize("name", MANAGERS)
def test_it_installs_from_the_index_in_its_own_settings(site, user_tools, lab, name):
    # Maven blocks plain HTTP to any other host.
    command, expected, _ = set_up(site, lab, name, LOCAL if name == "maven" else NAMED)
    finished = site.sh("set -e; " + command.replace("OFFLINE", ""), "--discard", "--allow-packages",
                       "--add-host", "index.test:127.0.0.1", "--env", "NODE_PATH")
    assert ok(finished) == expected
    assert lab.requests and not any("hunter2" in str(headers) for _, headers in lab.requests)


@pytest.mark.parametrize("name", [name for name in MANAGERS if MANAGERS[name][-1] is not None])
def test_it_works_from_its_cache_with_no_network(site, user_tools, lab, name):
    command, expected, offline = set_up(site, lab, name, LOCAL)
    # Java takes the home folder from the account, which this user lacks outside.
    site.env["GRADLE_USER_HOME"] = str(site.home / ".gradle")
    site.host_sh(command.replace("OFFLINE", "") + "; rm -rf t node_modules .yarn")
    finished = site.sh("set -e; " + command.replace("OFFLINE", offline), "--env", "NODE_PATH")
    assert ok(finished) == expected


def allowed_hosts(site, path):
    """`learn` writes down what the option has opened."""
    finished = site.host(site.programs / "sandbox-policy", "learn", "--allow-packages", "--",
                         "/bin/true", env={"PATH": str(path)})
    assert "opens the network to" in finished.stderr
    return set(json.loads(ok(finished))["network"]["allow"])


@pytest.mark.parametrize("program, least", [
    ("python3", 2), ("npm", 1), ("yarnpkg", 1), ("go", 2), ("mvn", 1), ("gradle", 3), ("uv", 1),
    ("pnpm", 1), ("bun", 1), ("yarn", 1), ("conda", 2)])
def test_each_default_index_is_read_from_the_tool(site, user_tools, lab, program, least):
    folder = site.mkdir(site.top / "only")
    site.write(site.home / ".cargo/config.toml", "[registries.a]\nindex = 'https://a.test'\n")
    without = allowed_hosts(site, folder)
    site.host_sh(f"ln -s $(which {program}) {folder}")
    found = allowed_hosts(site, folder) - without
    assert len(found) >= least and all(re.fullmatch(r"[*a-z.]+:443", host) for host in found)


def test_a_default_that_cannot_be_read_is_told(site):
    site.write(site.top / "tools/bin/python3", "#!/bin/sh\n", 0o755)
    finished = site.run("--allow-packages", "/bin/true", env={"PATH": f"{site.top}/tools/bin"})
    assert "default index of pip" in finished.stderr and "--allow-host" in finished.stderr


def test_uvs_variables_lose_their_logins(site, lab):
    printed = ok(site.sh("echo $UV_INDEX; getent ahostsv4 a.test", "--allow-packages",
                         env={"UV_INDEX": "own=https://me:hunter2@a.test/simple"}))
    assert printed.startswith("own=https://a.test/simple\n")


@pytest.mark.parametrize("registry, named", [("https://a.test", "--allow-host a.test"),
                                             (LOCAL, LOCAL)])
def test_with_no_network_npm_fails_before_it_retries(site, registry, named):
    site.write(site.home / ".npmrc", f"registry={registry}\n")
    # Its retries alone would take 70 s.
    finished = site.reported("--timeout", "60s", "npm", "install", "tiny")
    assert finished.report["verdict"] == "exited" and finished.returncode == 1
    assert named in finished.stderr and "--allow-packages" in finished.stderr
