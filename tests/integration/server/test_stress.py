"""The short forms of bench/stress.py."""

import pytest

from support.site import TOP, ok

BOUNDS_MEMORY = pytest.mark.unsanitized(reason="a sanitizer's own memory is over its bound")


@pytest.mark.parametrize("name", [
    "live", "hog", "scaling", "kills", "full_disk", pytest.param("churn", marks=BOUNDS_MEMORY),
    pytest.param("stalled_reader", marks=BOUNDS_MEMORY)])
def test_a_load_or_a_fault_leaves_all_in_order(site, name):
    for script in (TOP / "bench").glob("*.py"):
        site.write(script.name, script.read_text())
    assert ok(site.host("python3", "stress.py", site.programs, "--short", name)).startswith(name)
