import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support.mcp import Server
from support.servers import Lab
from support.site import BUILD, Site, conda_program
from support.team import Team

PROGRAMS = ["sandboxd", "sandbox-run", "sandbox-ctl", "sandbox-mcp", "sandbox-policy",
            "tests/probes/call", "tests/probes/hog"]


def pytest_configure():
    # A background job ignores these, and so would every program that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_generate_tests(metafunc):
    if "account" in metafunc.fixturenames:
        only = [name for name in ("root", "user")
                if metafunc.definition.get_closest_marker("only_" + name)]
        metafunc.parametrize("account", only or ["root", "user"])


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"


@pytest.fixture(scope="session")
def programs():
    """Copies that an ordinary user can reach, wherever the checkout is."""
    with tempfile.TemporaryDirectory(prefix="sandboxd-programs-", dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        for program in PROGRAMS:
            shutil.copy(BUILD / program, folder)
        yield Path(folder)


@pytest.fixture
def site(account, programs):
    if account == "root" and os.geteuid() != 0:
        pytest.skip("this case needs the tests to be started as root")
    site = Site(account, programs)
    yield site
    site.close()


@pytest.fixture
def server(site):
    return Server(site)


@pytest.fixture
def science():
    """The interpreter of rootfs/science.yml."""
    return conda_program("science")


@pytest.fixture
def oldest_python():
    return conda_program("oldest_python")


@pytest.fixture
def new_node():
    return conda_program("node", "node")


@pytest.fixture
def team(site):
    return Team(site)


@pytest.fixture
def bare_python(site):
    """An interpreter with nothing but the standard library."""
    site.host_sh(f"python3 -m venv --without-pip {site.top}/bare")
    return str(site.top / "bare/bin/python")


@pytest.fixture
def lab():
    if os.geteuid() != 0:
        pytest.skip("a network namespace for the servers needs the tests to be started as root")
    lab = Lab()
    yield lab
    lab.close()
