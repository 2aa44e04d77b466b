"""The tarball, in a root that has no library but glibc's."""

import contextlib
import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.api import KEY
from support.images import archive, system
from support.installed import check_pull, check_released_state, check_review, unpack_tarball
from support.registries import Mock
from support.releases import EACH_RELEASE
from support.roots import make_glibc_root
from support.site import TOP, ok

pytestmark = pytest.mark.xdist_group("tarball")
# A library path could not hold this one.
PLACE = "opt/a b:c;$LIB"


@pytest.fixture(scope="module")
def root():
    """As in an install by hand, only links to the programs are on the PATH."""
    with tempfile.TemporaryDirectory(prefix="sandboxd-tarball-", dir="/var/tmp") as folder:
        root = make_glibc_root(Path(folder, "root"))
        for name in PLACE, "links":
            (root.folder / name).mkdir(parents=True)
        for program in unpack_tarball(root.folder / PLACE).iterdir():
            if program.is_file():
                (root.folder / "links" / program.name).symlink_to(
                    "/" / program.relative_to(root.folder))
        yield root


@pytest.fixture
def run(root, site):
    return lambda script: ok(root.at_site(site, "/links", script))


@pytest.mark.both_accounts
def test_a_change_is_reviewed_and_applied(run):
    check_review(run)


@pytest.mark.both_accounts
def test_an_image_is_pulled(site, run):
    check_pull(site, run)


@EACH_RELEASE
def test_a_releases_state_opens(site, account, release, run):
    check_released_state(site, release / account, run)


def test_the_server_and_the_policy_tool_work(site, run):
    site.write("call", json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
        "name": "shell_execute", "arguments": {"command": "echo 42"}, "_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {}}}}) + "\n")
    answer = run("""sandbox-policy --version >/dev/null; mkfifo ../answer
        (cat call; head -n 1 ../answer >../said) | sandbox-mcp >../answer; cat ../said""")
    assert json.loads(answer)["result"]["structuredContent"]["stdout"] == "42\n"


@pytest.mark.both_accounts
def test_a_secret_reaches_its_host(site, run):
    """That takes sandbox-tls."""
    with contextlib.closing(Mock()) as server:
        server.answer = lambda request: request.reply(200, b"ok")
        host = f"api.test:{server.server_port}"
        assert run(f"""TOKEN={KEY} sandbox-run --secret TOKEN@{host} \\
            --add-host api.test:127.0.0.1 \\
            sh -c 'wget -qO- --header "Authorization: $TOKEN" http://{host}/'""") == "ok"
        assert server.logins_seen() == {KEY}


def test_it_may_be_moved_even_under_a_running_daemon(root, site, run):
    site.write(site.top / "image.tar", archive(system()))
    subprocess.run(["cp", "-a", root.folder / PLACE / "sandboxd", site.top / "first"], check=True)
    assert run("""../first/bin/sandbox-run true; mv ../first ../second
        PATH=$PWD/../second/bin:$PATH
        sandbox-ctl rootfs import tiny ../image.tar >/dev/null
        sandbox-ctl stop >/dev/null; sandbox-run sh -c 'echo made >file' 2>/dev/null
        sandbox-ctl apply >/dev/null; cat file
        sandbox-run -q --rootfs tiny busybox cat /etc/name""") == "made\ntiny\n"


def test_a_workload_gets_neither_the_library_path_nor_its_descriptor(run):
    seen = run("sandbox-run sh -c 'env; ls -l /proc/$$/fd/'")
    assert "PATH=" in seen and " 2 -> " in seen
    assert "LD_" not in seen and "sandboxd-libraries" not in seen


def test_another_build_loads_nothing_from_a_folder_beside_it(site):
    site.host_sh(f"""mkdir -p ../bin/sandboxd-libraries; cp {site.programs}/sandboxd ../bin
        cp {site.programs}/sandbox-ctl {site.programs}/sandbox-run ../bin""")
    site.write(site.top / "bin/sandboxd-libraries/libseccomp.so.2", "not a library" * 100)
    check_review(lambda script: site.host_sh(f"PATH={site.top}/bin:$PATH; {script}"))


def test_each_library_comes_with_its_copyright(root):
    top = root.folder / PLACE / "sandboxd"
    notices = top / "share/doc/sandboxd/third-party"
    listed = subprocess.check_output(
        ["dpkg", "-L", *(file.stem for file in notices.glob("*.copyright"))], text=True)
    bundled = {file.name for file in (top / "bin/sandboxd-libraries").iterdir()}
    assert bundled and bundled <= {Path(path).name for path in listed.splitlines()}


def test_the_manual_names_the_glibc_that_it_needs(root):
    notice = root.folder / PLACE / "sandboxd/share/doc/sandboxd/third-party/README"
    needed = re.search(r"glibc [\d.]+ or later", notice.read_text())[0]
    assert needed in (TOP / "docs/operations.md").read_text()
