import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support.cluster import Balancer, Cluster
from support.mcp import Server
from support.page import Browser, Ui
from support.real_agents import put_agents_on_path
from support.sanitizers import sanitized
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
        only_root = metafunc.definition.get_closest_marker("only_root")
        metafunc.parametrize("account", ["root"] if only_root else ["root", "user"])


def is_wanted(case):
    is_root = hasattr(case, "callspec") and case.callspec.params.get("account") == "root"
    return not is_root or any(map(case.get_closest_marker, ["both_accounts", "only_root"]))


@pytest.hookimpl(hookwrapper=True)
def pytest_pycollect_makeitem():
    """Drops root's cases unless they are asked for. A pytest.param's marks show no earlier."""
    cases = (yield).get_result()
    if isinstance(cases, list):
        cases[:] = filter(is_wanted, cases)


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
        daemon = os.environ.get("SANITIZED_DAEMON")
        with sanitized(daemon, Path(folder)) if daemon else contextlib.nullcontext():
            yield Path(folder)


@pytest.fixture
def site(account, programs):
    if account == "root" and os.geteuid() != 0:
        pytest.skip("start tools/dev test as root: this case runs a root daemon")
    site = Site(account, programs)
    yield site
    site.close()


@pytest.fixture
def server(site):
    return Server(site)


@pytest.fixture
def ui(site):
    return Ui(site)


@pytest.fixture
def browser(ui):
    browser = Browser(ui)
    yield browser
    browser.close()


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
def user_tools(site):
    """Puts the programs of tests/user_tools.yml last on the PATH, and gives their folder."""
    folder = Path(conda_program("user_tools", "uv")).parent
    site.env["PATH"] += f":{folder}"
    # Debian's yarnpkg and mocha need this under any other build of Node.js than Debian's.
    site.env["NODE_PATH"] = "/usr/share/nodejs"
    return folder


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
        pytest.skip("start tools/dev test as root: this case makes a network namespace")
    lab = Lab()
    yield lab
    lab.close()


@pytest.fixture
def agents(site, lab, new_node):
    """With `lab`, so that they cannot call out."""
    put_agents_on_path(site, new_node)


@pytest.fixture
def empty_cluster(site):
    cluster = Cluster(site)
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(empty_cluster):
    empty_cluster.add("a", "b", "c")
    return empty_cluster


@pytest.fixture
def balancer(cluster):
    balancer = Balancer(cluster)
    yield balancer
    balancer.close()
