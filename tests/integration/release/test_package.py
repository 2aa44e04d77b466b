"""The Debian package, unpacked somewhere else, with the checkout out of sight."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.installed import check_released_state, check_review, newest
from support.releases import EACH_RELEASE, differing_examples
from support.site import TOP, ok

pytestmark = pytest.mark.xdist_group("package")
NAMES = ["sandboxd", "sandbox-run", "sandbox-ctl", "sandbox-mcp", "sandbox-policy"]


@pytest.fixture(scope="module")
def package():
    return newest("sandboxd_*.deb")


@pytest.fixture(scope="module")
def programs(package):
    with tempfile.TemporaryDirectory(prefix="sandboxd-package-", dir="/var/tmp") as folder:
        subprocess.run(["dpkg", "-x", package, folder], check=True)
        yield Path(folder, "usr/bin")


def without_checkout(site, script):
    return ok(site.with_mounts(f"mount -t tmpfs none {TOP}", f"set -e; {script}", patience=300))


@pytest.mark.both_accounts
def test_it_runs(site):
    script = "sandbox-run sh -c 'echo 42 >a; cat a'; sandbox-ctl analyze $(sandbox-ctl create)"
    assert without_checkout(site, script).startswith("42\n")


def test_a_change_is_reviewed_and_applied(site):
    check_review(lambda script: without_checkout(site, script))


@EACH_RELEASE
def test_a_releases_state_opens(site, account, release):
    check_released_state(site, release / account, lambda script: without_checkout(site, script))


def test_it_names_its_libraries_and_its_own_paths(package, programs):
    depends = subprocess.check_output(["dpkg", "-f", package, "Depends"], text=True)
    assert all(name in depends for name in ("libseccomp2", "libgit2", "libarchive", "libssl"))
    for file in ("lib/systemd/user/sandboxd.service", "share/sandboxd/apparmor/sandboxd"):
        assert "/usr/bin/sandboxd" in (programs.parent / file).read_text()


@pytest.mark.parametrize("frozen", [None, *differing_examples()],
                         ids=lambda folder: folder.parent.name if folder else "packaged")
def test_the_examples_build_and_run(site, programs, frozen):
    """So do each release's, which are built only once they differ from the package's."""
    for file in (frozen or programs.parent / "share/doc/sandboxd/examples").iterdir():
        site.write(file.name, file.read_bytes())
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
        "name": "shell_execute", "arguments": {"command": "cat note"}, "_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {}}}}
    site.write("call", json.dumps(call) + "\n")
    site.write("note", "from the project")
    first, second = without_checkout(site, f"""
        export PKG_CONFIG_PATH=$(dirname $(find {programs.parent} -name sandboxd-mcp.pc))
        sed -n 's|^//   ||p' *.cpp | sh -e
        ./run_command sh -c 'cat; touch made'
        mkfifo answer
        (cat call; read -r line <answer; echo "$line" >&3) 3>said | ./own_server >answer
        cat said""").splitlines()
    assert first == "hello" and not (site.project / "made").exists()
    assert json.loads(second)["result"]["structuredContent"]["stdout"] == "from the project"


@pytest.mark.parametrize("name", NAMES)
def test_each_man_page_is_well_formed_and_has_each_option(site, programs, name):
    page = site.host("man", "--warnings", "-M", programs.parent / "share/man", name,
                     env={"MANWIDTH": "300"})
    options = [word for line in ok(site.host(programs / name, "--help")).splitlines()
               for word in line.split()[:1] if word.startswith("--")]
    assert all(option in ok(page) for option in [*options, "EXAMPLES"]) and page.stderr == ""


def test_completions(site, programs):
    share = programs.parent / "share"
    assert ok(site.host("bash", "-c", f"""source {share}/bash-completion/completions/sandbox-ctl
        for line in 'sandbox-ctl an' 'sandbox-ctl key add x --ro'; do
          COMP_WORDS=($line); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
          _sandbox_ctl; echo ${{COMPREPLY[@]}}
        done""")) == "analyze\n--role\n"
    assert ok(site.host("fish", "-c", f"""source {share}/fish/vendor_completions.d/sandbox-ctl.fish
        complete -C 'sandbox-ctl plan app'""")).startswith("approve\t")
    assert ok(site.host("zsh", "-fc", f"""_describe() {{ print -rl -- ${{(P)2}} }}
        fpath=({share}/zsh/vendor-completions); autoload _sandbox-ctl
        words=(sandbox-ctl plan approve --e); CURRENT=4; PREFIX=--e
        _sandbox-ctl""")).startswith("--edition:")
