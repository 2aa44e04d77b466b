"""The coding agents that tools/dev test installs."""

import os
import platform
from pathlib import Path

import pytest

MODULES = Path(f"/var/tmp/sandboxd-conda-{os.geteuid()}/agents/node_modules")
CPU = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
# The install scripts of the last two would only put these in place.
PROGRAMS = {"codex": ".bin/codex", "gemini": ".bin/gemini",
            "claude": f"@anthropic-ai/claude-code-linux-{CPU}/claude",
            "opencode": f"opencode-linux-{CPU}/bin/opencode",
            "mcp-server-filesystem": ".bin/mcp-server-filesystem"}


def put_agents_on_path(site, new_node):
    if not MODULES.exists():
        pytest.skip("run tools/dev test, which installs the agents")
    folder = site.mkdir(site.home / ".local/bin")
    for name, path in PROGRAMS.items():
        (folder / name).symlink_to((MODULES / path).resolve())
    site.env["PATH"] = f"{folder}:{Path(new_node).parent}:{site.env['PATH']}"
