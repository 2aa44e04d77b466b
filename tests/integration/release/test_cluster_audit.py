"""The cluster trial is not run here, but its audit must be able to find each fault."""

import runpy

import pytest

from support.site import TOP

AUDIT = runpy.run_path(str(TOP / "tools/deploy/checks/ledger.py"))


@pytest.mark.parametrize("lines, faults", [
    ("acknowledged", {}),
    ("acknowledged uncertain", {}),
    ("uncertain", {"acknowledged but lost": 1}),
    ("acknowledged refused", {"refused but ran": 1}),
    ("acknowledged uncertain uncertain", {"ran twice": 1}),
    ("acknowledged foreign", {"in the wrong workspace": 1})])
def test_the_audit_counts_each_fault(lines, faults):
    ledger = AUDIT["Ledger"]({outcome.value: outcome for outcome in AUDIT["Outcome"]})
    assert +ledger.audit(lines.split()) == faults
