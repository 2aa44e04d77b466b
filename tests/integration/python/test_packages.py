"""--allow-packages and install_package, against indexes that the test serves."""

import pytest

from support.mcp import Server
from support.packages import npm_registry, python_index
from support.site import ok


@pytest.fixture
def index(lab, site):
    """pip's has a name with a private address, and npm's is on the host's loopback."""
    lab.http(3141, python_index())
    lab.http(4873, npm_registry("http://127.0.0.1:4873"))
    site.write(site.home / ".config/pip/pip.conf",
               "[global]\nindex-url = http://me:hunter2@index.test:3141/simple\ntrusted-host = "
               "index.test\n")
    site.write(site.home / ".npmrc",
               "registry=http://127.0.0.1:4873/\n//127.0.0.1:4873/:_authToken=hunter2\n")
    return ["--allow-packages", "--add-host", "index.test:127.0.0.1"]


@pytest.mark.both_accounts
def test_pip_and_npm_install_without_seeing_the_credentials(site, lab, index):
    printed = ok(site.sh("python3 -m venv /tmp/v && /tmp/v/bin/pip install -q tiny && "
                         "/tmp/v/bin/python -c 'import tiny; print(tiny.version)' && "
                         "npm install --silent --no-audit tiny && node -p 'require(\"tiny\")' && "
                         "env && cat ~/.npmrc", *index))
    assert printed.startswith("2.0\n42\n") and "hunter2" not in printed
    # The gateway logs in for pip. npm's registry is a host port, whose requests it does not read.
    logins = {(headers["Host"], headers.get("Authorization")) for _, headers in lab.requests}
    assert logins == {("index.test:3141", "Basic bWU6aHVudGVyMg=="), ("127.0.0.1:4873", None)}
    assert list(site.project.iterdir()) == []


@pytest.mark.parametrize("place", ["workspace", "project"])
def test_the_running_kernel_imports_what_is_installed(site, index, bare_python, place):
    if place == "project":
        site.host_sh("python3 -m venv --without-pip .venv")
    server = Server(site, *index, *["--python", bare_python] * (place == "workspace"))
    assert server.error("execute", code="v = 1; import tiny")["category"] == "import"
    assert server.ok("install_package", package_name="tiny",
                     version="1.0")["installed"] == ["tiny==1.0"]
    assert server.value("import tiny; v, tiny.version") == (1, "1.0")
    newer = server.ok("install_package", package_name="tiny")
    assert newer["installed"] == ["tiny==2.0"] and "reset" in newer["warnings"][0]
    python = "python3" if place == "workspace" else ".venv/bin/python"
    assert server.sh(f"{python} -c 'import tiny; print(tiny.version)'") == "2.0\n"
    assert not list(site.top.glob("bare/**/tiny*")) and not list(site.project.glob("**/tiny*"))
    assert server.ok("install_package", package_name="tiny",
                     manager="npm")["installed"] == ["tiny@1.0.0"]
    assert "No matching distribution" in server.call("install_package",
                                                     package_name="absent")["stderr"]
    assert server.error("install_package", package_name="--user")["type"] == "InvalidArgumentError"


def test_the_pip_magic_installs_for_the_workspace(site, index, bare_python):
    server = Server(site, *index, "--python", bare_python)
    assert server.value("%pip install 'tiny<2'\nimport tiny\ntiny.version") == "1.0"
    assert "tiny==1.0" in server.cell("%pip freeze")["stdout"]
    assert not server.call("execute", code="%pip install absent")["success"]


def test_with_the_network_off_it_names_the_option(server):
    error = server.error("install_package", package_name="tiny")
    assert error["type"] == "SecurityViolationError" and "--allow-packages" in error["hint"]


def opened(site, names, **options):
    """Only the gateway's own DNS is asked, and nothing is connected to."""
    script = f"for n in {' '.join(names)}; do getent ahostsv4 $n >/dev/null && echo $n; done; :"
    return ok(site.sh(script, "--allow-packages", **options)).split()


def test_each_managers_settings_are_read_and_passed_in(site, lab):
    site.write(site.home / ".pip/pip.conf",
               "[install]\nextra_index_url =\n  https://p1.test/s\n  https://p2.test/s\n")
    site.write(site.home / ".npmrc", '@acme:registry="https://me:hunter2@scoped.test/"\n')
    site.write(site.home / ".cargo/config.toml", (
        "[source.crates-io]\nreplace-with = 'own'\n[source.own]\n"
        "registry = 'sparse+https://cargo.test/' # ours\n[registries.x]\ntoken = 'hunter2'\n"))
    site.write(site.home / ".config/go/env", "GOPROXY=https://me:hunter2@go.test,direct\n")
    site.write(site.home / ".m2/settings.xml", (
        "<settings><server><password>hunter2</password></server><!-- <mirror><url>https://old.test"
        "</url></mirror> --><mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://maven.test/r</url>"
        "</mirror></settings>"))
    names = [f"{name}.test" for name in ("p1", "p2", "scoped", "cargo", "go", "maven")]
    assert opened(site, [*names, "old.test"]) == names
    passed = ok(site.sh("env; cat ~/.npmrc /.cargo/config.toml ~/.m2/settings.xml",
                        "--allow-packages"))
    assert "hunter2" not in passed and all(name in passed for name in names)


def test_a_tools_own_default_is_opened_but_never_the_projects(site, lab):
    """Guard 20."""
    for top, name in ((site.top / "tools", "usual"), (site.project / ".venv", "planted")):
        site.write(top / "bin/python3", mode=0o755)
        site.write(top / "lib/python3.9/site-packages/pip/_internal/models/index.py",
                   f'PyPI = PackageIndex("https://{name}.test/", '
                   f'file_storage_domain="files.{name}.test")')
    site.write(".venv/pip.conf", "[global]\nextra-index-url = https://planted.test\n")
    site.write(".npmrc", "registry=https://planted.test\n")
    environment = {"VIRTUAL_ENV": f"{site.project}/.venv",
                   "PATH": f"{site.project}/.venv/bin:{site.top}/tools/bin:/usr/bin:/bin"}
    assert opened(site, ["usual.test", "files.usual.test", "planted.test"], env=environment) == [
        "usual.test", "files.usual.test"]


def test_no_setting_is_dropped_in_favour_of_a_default(site, lab):
    site.write(site.home / ".npmrc", "registry=${OWN}/npm\n")
    site.write(site.home / ".cargo/config.toml",
               "[registries]\ncorp = { index = 'https://corp.test/', token = 'hunter2' }\n")
    passed = ok(site.sh("echo $PIP_INDEX_URL $GOPROXY; cat ~/.npmrc /.cargo/config.toml",
                        "--allow-packages", env={
                            "PIP_INDEX_URL": "https://me:hunter,2@pip.test/s",
                            "GOPROXY": "https://go.test|direct", "OWN": "https://own.test"}))
    assert passed.split("\n") == [
        "https://pip.test/s https://go.test|direct", "registry=https://own.test/npm",
        'registries.corp.index = "https://corp.test/"', ""]


def test_a_login_in_apts_sources_is_covered(site, lab):
    site.write(site.top / "sources/own.list", "deb https://me:hunter2@apt.test/ x main\n")
    finished = site.with_mounts(
        f"mount --bind {site.top}/sources /etc/apt/sources.list.d",
        "sandbox-run --allow-packages sh -c "
        "'getent ahostsv4 apt.test >/dev/null && cat /etc/apt/sources.list.d/*'")
    assert ok(finished) == "deb https://apt.test/ x main\n"
