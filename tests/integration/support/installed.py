"""What each way of installing must be able to do. `run` takes a script, and gives its output."""

import contextlib
import subprocess

from .images import system
from .registries import Mock
from .servers import make_certificate
from .site import BUILD
from .upgrade import Upgrade


def newest(pattern):
    return max(BUILD.glob(pattern), key=lambda path: path.stat().st_mtime)


def unpack_tarball(folder):
    """Gives the folder of the programs."""
    subprocess.run(["tar", "-xf", newest("sandboxd-*.tar.gz"), "-C", folder], check=True)
    return folder / "sandboxd/bin"


def check_review(run):
    """A run, a diff, and an apply that merges with the user's own edit."""
    printed = run("""seq 9 >file; id=$(sandbox-ctl create)
        sandbox-run -q --workspace $id sed -i s/1/ours/ file
        sandbox-ctl diff $id | grep '^[-+][^-+]'; head -n 1 file
        sed -i s/9/theirs/ file; sandbox-ctl apply $id >/dev/null; sed -n '1p;$p' file""")
    assert printed.split() == ["-1", "+ours", "1", "ours", "theirs"]


def check_pull(site, run):
    """Over TLS. The image is then unpacked, and run."""
    certificate, key = make_certificate(site, "localhost")
    with contextlib.closing(Mock(certificate=(certificate, key))) as registry:
        registry.tags["latest"] = registry.blobs.image([system()])
        assert run(f"""export SSL_CERT_FILE={certificate}
            sandbox-ctl rootfs pull localhost:{registry.server_port}/app >/dev/null
            sandbox-run -q --rootfs app busybox cat /etc/name""") == "tiny\n"


def check_released_state(site, state, run):
    """test_released_state.py has the details, for the programs as they are built."""
    told = Upgrade(site, state).told
    listing = run("sandbox-ctl list --json")
    assert told["workspaces"] and all(name in listing for name in told["workspaces"])
    assert run("""sandbox-ctl restore clone early >/dev/null
        sandbox-run -q --workspace clone cat edited
        sandbox-ctl apply applied-live >/dev/null; cat ../applied-live/b""").split() == [
        "early", "second"]
