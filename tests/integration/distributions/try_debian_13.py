"""The tarball and the source on Debian 13. `tools/dev distributions` runs this, and CI does not,
since it needs apt's mirror and a whole build. The roots stay in build/, for the next time."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from support.installed import check_pull, check_released_state, check_review, unpack_tarball
from support.releases import EACH_RELEASE
from support.roots import debian_root
from support.site import BUILD, TOP, ok


def debian_13(name, *packages):
    root = debian_root(BUILD / name, "trixie", packages)
    assert ok(root.run("cat /etc/debian_version")).startswith("13.")
    return root


@pytest.fixture(scope="module")
def programs():
    """They only stop a site's daemon."""
    with tempfile.TemporaryDirectory(prefix="sandboxd-tarball-", dir="/var/tmp") as folder:
        Path(folder).chmod(0o755)
        yield unpack_tarball(Path(folder))


@pytest.fixture(scope="module")
def with_tarball():
    root = debian_13("debian-13-minimal")
    ok(root.run("rm -rf /opt/sandboxd"))
    unpack_tarball(root.folder / "opt")
    return root, "/opt/sandboxd/bin"


@pytest.fixture(scope="module")
def with_clone():
    """Built from the last commit as the manual says. Then the checkout is put out of reach."""
    root = debian_13("debian-13-builder", "git")
    origin = subprocess.check_output(
        ["git", "rev-parse", "--path-format=absolute", "--git-common-dir"], cwd=TOP, text=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=TOP, text=True)
    built = root.run(f"""git config --global safe.directory '*'; rm -rf /opt/built /root/sandboxd
        if [ -d /root/put-away ]; then mv /root/put-away /root/sandboxd
        else git clone 'file://{origin.strip()}' /root/sandboxd; fi
        trap 'mv /root/sandboxd /root/put-away' EXIT
        cd /root/sandboxd; git fetch origin {commit.strip()}; git checkout --detach FETCH_HEAD
        tools/dev build
        meson configure build --prefix /opt/built
        meson install -C build""", shared=[origin.strip()], patience=None)
    assert built.returncode == 0, built.stdout[-6000:] + built.stderr
    return root, "/opt/built/bin"


@pytest.fixture(params=["tarball", "clone"])
def run(request, site):
    root, programs = request.getfixturevalue(f"with_{request.param}")
    return lambda script: ok(root.at_site(site, programs, script))


def test_a_change_is_reviewed_and_applied(run):
    assert run("sandbox-run -q cat /etc/debian_version").startswith("13.")
    check_review(run)


def test_an_image_is_pulled(site, run):
    check_pull(site, run)


def test_a_manifest_is_analysed(site, run):
    """Debian 13's toml++ has other inner headers, which the analyser patches."""
    site.write("Cargo.toml", '[package]\nname = "café"\n[dependencies]\nserde = "1"\n')
    assert "serde" in run("sandbox-ctl analyze $(sandbox-ctl create) --json")


def test_the_other_programs_start(run):
    assert run("sandbox-mcp --version; sandbox-policy --version").split()[::2] == [
        "sandbox-mcp", "sandbox-policy"]


@EACH_RELEASE
def test_a_releases_state_opens(site, account, release, run):
    check_released_state(site, release / account, run)
