"""What the `emulated_board` fixture gives a test."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from spinnhmax.lowering.runtime.internals import redirection
from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.scripted.emulation import emulate_script, estimate_cure
from spinnhmax.scripted.observations import Observation
from spinnhmax.scripted.process import TIMEOUT_S
from spinnhmax.scripted.verdict import ScriptVerdict
from spinnhmax.scripted.watch import Watch


@dataclass(eq=False)
class BoardUnderTest:
    """An emulated board, on which `pyNN.spiNNaker` runs for the length of a test."""

    board: Board
    observations: list[Observation] = field(default_factory=list, repr=False)
    _seen: int = field(default=0, repr=False)

    @property
    def verdict(self) -> ScriptVerdict:
        """The verdict on all that the test has run in its own process so far."""
        self._seen = len(self.observations)
        verdict = ScriptVerdict.of(self.board.name, self.observations)
        if not verdict.overloaded:
            return verdict
        cure = replace(estimate_cure(verdict), obstacle="a test is not run twice")
        return replace(verdict, cure=cure)

    def run(
        self, script: str | os.PathLike[str], *arguments: str, timeout_s: float = TIMEOUT_S
    ) -> ScriptVerdict:
        """Run a script in a process of its own, on a board like this one, and give its verdict."""
        return emulate_script(script, arguments, self.board, timeout_s=timeout_s, cure=False)

    def unseen_failure(self) -> ScriptVerdict | None:
        """The verdict, if it is bad and the test has not looked at it since its last run."""
        if self._seen == len(self.observations):
            return None
        verdict = self.verdict
        return verdict if verdict.boots and verdict.faulty else None


@contextmanager
def under_test(board: str | os.PathLike[str] | Board, folder: Path) -> Iterator[BoardUnderTest]:
    """Lend a board to this process. sPyNNaker's reports go to `folder`."""
    lent = BoardUnderTest(load_board(board))
    with Watch(lent.board, folder, lent.observations.append).watching():
        try:
            yield lent
        finally:
            redirection.end_simulation()
