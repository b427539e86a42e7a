"""Finds the budget of cycles at which a packing just keeps time.

The packer fills each core up to a budget, but a core finishes later than its load says, by an
amount that only the timeline shows. So the search first tries the deadline itself as the budget.
If that plan is late, it lowers the budget; if the board lacks the cores, it raises it. The two
bounds close in as in a bisection, on a logarithmic scale, and the best plan seen wins.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.clock import Clock
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.estimate import Estimate, summarise
from spinnhmax.mapping.cost.timing import timing
from spinnhmax.mapping.plan import Part
from spinnhmax.mapping.tiling.packing import Packer, cores_of

MARGIN = 1.2
"""Where the board has room, a tick may be this much busier than the sample's busiest."""

_ATTEMPTS = 7
"""Each packs the whole network. So many halvings bring bounds 20 times apart to within 2.5%."""
_CLOSE = 0.05
"""Budgets and finishes within this share of each other count as equal: the model's own error."""
_LEAST_BUDGET = 1 / 4
"""As a share of the goal. Below it, most of a core's work is hearing packets, which stays."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """A packing, priced on the busiest ticks."""

    estimate: Estimate
    finish_ms: float

    @property
    def merit(self) -> tuple[float, ...]:
        """Least is best: no loss, keeping up with the sensor, the margin, and then few cores."""
        estimate, clock = self.estimate, self.estimate.clock
        lasts_ms = max(estimate.plan.slowdown * clock.tick_ms, clock.wall_ms)
        short_of_margin = max(0.0, self.finish_ms * MARGIN / clock.deadline(lasts_ms) - 1)
        return (
            not estimate.boots,
            len(estimate.overflowing),
            round(lasts_ms, 6),
            math.ceil(short_of_margin / _CLOSE),
            estimate.plan.cores,
        )


class Search:
    """Tries budgets on the ticks that the packer holds."""

    def __init__(self, packer: Packer, clock: Clock, board: Board, spare_cores: int) -> None:
        self.packer, self.clock = packer, clock
        self.room = board.cores - spare_cores
        self.chips = len(board.chips)

    @cached_property
    def smallest(self) -> Attempt:
        """The fewest cores that boot, however late they are."""
        most = self.packer.wiring.size
        return self._priced(self.packer.pack(budget=math.inf, most=most, may_split=False))

    def best(self) -> Attempt:
        """The attempt of best merit; the smallest if not even that fits the board."""
        goal = self.clock.deadline(self.clock.wall_ms) / MARGIN
        if self.smallest.finish_ms <= goal or self.smallest.estimate.plan.cores > self.room:
            return self.smallest
        tried = [self.smallest]
        low, budget, high = goal * _LEAST_BUDGET, goal, self.smallest.finish_ms
        for _ in range(_ATTEMPTS):
            attempt = self._attempt(budget)
            aimed = 0.0
            if attempt is None:
                low = budget
            else:
                tried.append(attempt)
                if attempt.finish_ms > goal:
                    high = budget
                    aimed = budget * (goal / attempt.finish_ms - _CLOSE)
                elif budget == goal or attempt.finish_ms >= goal / (1 + _CLOSE):
                    break
                else:
                    low = budget
            if high < low * (1 + _CLOSE / 2):
                break
            # Aim for the goal in proportion, but cover at most half of what is left.
            budget = max(aimed, math.sqrt(low * high))
        return min(tried, key=lambda attempt: attempt.merit)

    def _attempt(self, budget_ms: float) -> Attempt | None:
        """The fewest cores that each keep within a budget; None if the board lacks them."""
        budget = budget_ms * costs.TICK_CYCLES
        parts = self.packer.pack(budget, self.room, may_split=True)
        # A neuron core and its synapse core share a chip, which can leave a core of each unused.
        if cores_of(parts) > self.room - self.chips and any(p.synapse_cores for p in parts):
            parts = self.packer.pack(budget, self.room, may_split=False)
        return self._priced(parts) if parts else None

    def _priced(self, parts: Sequence[Part]) -> Attempt:
        demands = Demands(self.packer.wiring, parts)
        timed = timing(demands, self.packer.spikes, self.clock)
        return Attempt(summarise(demands, timed, self.clock), float(timed.finish.max()))
