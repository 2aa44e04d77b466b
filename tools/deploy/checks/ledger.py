"""What each client was told about its writes, and the audit of that against the files."""

import enum
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field


class Outcome(enum.Enum):
    ACKNOWLEDGED = "acknowledged"
    # The client was told that the command never ran.
    REFUSED = "refused"
    UNCERTAIN = "uncertain"


@dataclass
class Ledger:
    """Each command appends its own token to one file of the workspace."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)

    def audit(self, lines: Iterable[str]) -> Counter[str]:
        """Counts each kind of fault."""
        found = Counter(lines)
        faults = Counter({"ran twice": sum(count > 1 for count in found.values()),
                          "in the wrong workspace": len(found.keys() - self.outcomes.keys())})
        for token, outcome in self.outcomes.items():
            faults["acknowledged but lost"] += outcome is Outcome.ACKNOWLEDGED and not found[token]
            faults["refused but ran"] += outcome is Outcome.REFUSED and token in found
        return faults
