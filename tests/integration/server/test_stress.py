"""The short forms of bench/stress.py."""

import pytest

from support.site import TOP, ok


@pytest.mark.parametrize("name", ["live", "churn", "hog", "scaling", "kills", "full_disk",
                                  "stalled_reader"])
def test_a_load_or_a_fault_leaves_all_in_order(site, name):
    for script in (TOP / "bench").glob("*.py"):
        site.write(script.name, script.read_text())
    assert ok(site.host("python3", "stress.py", site.programs, "--short", name)).startswith(name)
