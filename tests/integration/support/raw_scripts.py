"""Runs a script that talks to the daemon through raw_client.py."""

import textwrap
from pathlib import Path

from .site import PATIENCE, ok

CLIENT = Path(__file__).with_name("raw_client.py").read_text()


def as_client(site, script):
    """The script's own assertions are the test."""
    version = ok(site.ctl("--version")).split()[1]
    ok(site.run("true"))
    ok(site.host("python3", "-c", CLIENT + textwrap.dedent(script), site.socket, version,
                 timeout=PATIENCE))
