"""The checks of tools/dev lint that are our own can fail."""

import subprocess

import pytest

from support.site import TOP


@pytest.mark.parametrize("files, phrase", [
    ({"runtime/sandbox/a.cpp": '#include "workspace/workspace.h"'}, "not below sandbox"),
    ({"runtime/store/a.h": '#include "ipc/codec.h"'}, "not below store"),
    ({"mcp/tools/a.cpp": '#include "tools/ctl/commands.h"'}, "not below mcp/tools"),
    ({"runtime/base/a.cpp": '#include "base/../daemon/daemon.h"'}, "not below base"),
    ({"runtime/new/a.cpp": ""}, "in no layer"),
    ({"rootfs/kernel/a.py": "from .b import x", "rootfs/kernel/b.py": "def f():\n from . import a"},
     "import each other"),
    ({f"runtime/base/{number}.h": "" for number in range(41)}, "41 source files"),
    ({"runtime/daemon/requests/a.cpp": "\n" * 3000}, "3000 lines"),
])
def test_check_layers_names_the_fault(tmp_path, files, phrase):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = subprocess.run([TOP / "tools/check_layers.py", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and phrase in done.stderr
