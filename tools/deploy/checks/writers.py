"""Clients that append to files in their workspaces without pause, and remember each answer."""

import contextlib
import itertools
import threading
import time
from collections import Counter
from dataclasses import dataclass

from api_clients import E2b, Mcp, Unavailable, WrongAnswer
from ledger import Ledger, Outcome

# The load leaves CPU time for Nomad's heartbeats, on a machine with two cores.
PAUSE = 0.05
PAGE = 500


@dataclass(frozen=True)
class Call:
    workspace: str
    outcome: Outcome


class Writer(threading.Thread):
    """It writes to each of its workspaces in turn, and makes more until it has `wanted`."""

    def __init__(self, name: str, client: Mcp | E2b, *workspaces: str) -> None:
        super().__init__(name=name, daemon=True)
        self.client = client
        self.ledgers = {workspace: Ledger() for workspace in workspaces}
        self.wanted = len(workspaces)
        self.calls: list[Call] = []
        self.wrong_answers: list[str] = []
        self.foreign_results = 0
        self.tokens = (f"{name}-{number}" for number in itertools.count())
        self.stopping = threading.Event()

    def run(self) -> None:
        for turn in itertools.count():
            if self.stopping.wait(PAUSE):
                return
            try:
                self.take_turn(turn)
            except WrongAnswer as error:
                self.wrong_answers.append(f"{time.strftime('%X')} {self.name}: {error}")

    def take_turn(self, turn: int) -> None:
        if len(self.ledgers) < self.wanted:
            with contextlib.suppress(Unavailable):
                self.ledgers[self.client.create()] = Ledger()
        if self.ledgers:
            workspace = list(self.ledgers)[turn % len(self.ledgers)]
            self.calls.append(Call(workspace, self.write(workspace)))

    def write(self, workspace: str) -> Outcome:
        token = next(self.tokens)
        outcomes = self.ledgers[workspace].outcomes
        outcomes[token] = Outcome.UNCERTAIN
        try:
            # The sleep makes most faults strike between a write and its answer.
            said = self.client.shell(workspace, f"echo {token} >>ledger; sleep 0.2; tail -1 ledger")
            outcomes[token] = Outcome.ACKNOWLEDGED
            # A write of our own that was given up for lost may still land after this one.
            late = outcomes.get(said.strip()) is Outcome.UNCERTAIN
            self.foreign_results += said != token + "\n" and not late
        except Unavailable as failure:
            outcomes[token] = failure.outcome
        return outcomes[token]

    def read_ledger(self, workspace: str) -> list[str]:
        lines: list[str] = []
        while page := self.client.shell(
                workspace, f"touch ledger; tail -n +{len(lines) + 1} ledger | head -n {PAGE}"):
            lines += page.splitlines()
        return lines

    def audit(self) -> Counter[str]:
        faults = Counter({"reached the wrong client": self.foreign_results,
                          "other wrong answers": len(self.wrong_answers)})
        for workspace, ledger in self.ledgers.items():
            faults.update(ledger.audit(self.read_ledger(workspace)))
        return faults
