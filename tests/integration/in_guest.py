"""Runs integration tests on Linux 6.1, in the guest. Its arguments go to pytest there."""

import sys
import tempfile
from pathlib import Path

from support.guest import Guest

USUAL = [f"integration/{name}.py" for name in """
    workspaces/test_following workspaces/test_merging workspaces/test_undo workspaces/test_projects
    workspaces/test_shell_review workspaces/test_workspace_properties mcp/test_parallel_plans
    mcp/test_apply_each_call""".split()]

with tempfile.TemporaryDirectory(prefix="sandboxd-guest-", dir="/var/tmp") as folder:
    Path(folder, "programs").mkdir()
    guest = Guest(Path(folder), Path(folder, "programs"))
    try:
        assert guest.read_line() == "ready"
        finished = guest.pytest(*sys.argv[1:] or USUAL, patience=None)
    finally:
        guest.close()
print(finished.stdout, finished.stderr)
sys.exit(finished.returncode)
