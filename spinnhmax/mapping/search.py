"""Finds the budget of cycles at which a packing just keeps time.

The packer fills each core up to a budget, but a core finishes later than its load says, by an
amount that only the timeline shows. So the search first tries the deadline itself as the budget.
If that plan is late, it lowers the budget; if the board lacks the cores, it raises it. The two
bounds close in as in a bisection, on a logarithmic scale, and the best plan seen wins.

One budget for all layers wastes cores: a layer whose spikes come late must be lightly loaded, one
that feeds it must finish early, and the others may take their time. So each layer then gets a
budget of its own, in proportion to how early or late it finished. That is repeated while it helps.
The finish that is aimed at moves later while the board lacks the cores, and earlier while it has
some to spare and the margin is short.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, islice

import numpy as np

from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost.clock import Clock
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.estimate import Estimate, summarise
from spinnhmax.mapping.cost.siting import fits, has_cores, sites
from spinnhmax.mapping.cost.timing import timing
from spinnhmax.mapping.plan import Part
from spinnhmax.mapping.tiling.packing import Packer, cores_of

MARGIN = 1.2
"""Where the board has room, a tick may be this much busier than the sample's busiest."""

_ATTEMPTS = 7
"""Each packs the whole network. So many halvings bring bounds 20 times apart to within 2.5%."""
_CLOSE = 0.05
"""Budgets and finishes within this share of each other count as equal."""
_LEAST_BUDGET = 1 / 4
"""As a share of the goal. Below it, most of a core's work is hearing packets, which stays."""
_WITHIN_REACH = 1.5
"""Budgets for each layer gain a fifth or so. They are not tried on a plan this many times late."""
_BALANCINGS, _PATIENCE = 16, 3
"""At most; and without a better plan, once one keeps time."""
_MANY_CORES = 100
"""An attempt on more takes seconds, which is not spent on a plan that already has its margin."""
_LONGEST_STEP = 1.2
"""The factor by which a layer's budget changes at a time, at most."""
_HEELS = 0.7
"""A source that ends before this share of a layer's finish is not what holds it up."""
_NUDGE = 0.03
"""The share by which the aim moves at a time."""


def merit(estimate: Estimate) -> tuple[float, ...]:
    """Least is best: no loss, keeping up with the sensor, the margin, and then few cores."""
    clock = estimate.clock
    lasts_ms = max(estimate.plan.slowdown * clock.tick_ms, clock.wall_ms)
    short_of_margin = max(0.0, estimate.finish_ms * MARGIN / clock.deadline(lasts_ms) - 1)
    return (
        *estimate.flaws,
        round(lasts_ms, 6),
        math.ceil(short_of_margin / _CLOSE),
        estimate.plan.cores,
    )


def _alike(parts: Sequence[Part], attempt: Estimate) -> bool:
    """Whether every layer has as many cores in both."""
    return all(
        layer.cores == cores_of(part for part in parts if part.layer == name)
        for name, layer in attempt.layers.items()
    )


def _without(board: Board, cores: int) -> Board:
    """With so many cores dead, chip after chip: together they cost the most large tiles."""
    dead: list[tuple[int, int, int]] = []
    for chip, usable in sorted(board.chips.items(), reverse=True):
        places = ((*chip, number) for number in count(1))
        dead += islice((place for place in places if place not in board.down_cores), usable)
    return replace(board, down_cores=board.down_cores | set(dead[: max(cores, 0)]))


class Search:
    """Tries budgets on the ticks that the packer holds. An attempt is a packing, priced on them.

    `firsts` are those of them on which a recording starts.
    """

    def __init__(
        self, packer: Packer, firsts: np.ndarray, clock: Clock, board: Board, spare_cores: int
    ) -> None:
        self.packer, self.firsts, self.clock, self.board = packer, firsts, clock, board
        self.room = board.cores - spare_cores
        self._left = _without(board, spare_cores)

    @cached_property
    def smallest(self) -> Estimate:
        """The fewest cores that boot, however late they are."""
        return self._priced(self.packer.smallest())

    def best(self) -> Estimate:
        """The attempt of best merit; the smallest if not even that fits the board."""
        goal = self.clock.deadline(self.clock.wall_ms) / MARGIN
        if self.smallest.finish_ms <= goal or self.smallest.plan.cores > self.room:
            return self.smallest
        tried = [self.smallest, *self._bisected(goal)]
        best = min(tried, key=merit)
        near = [one for one in tried if one.finish_ms < _WITHIN_REACH * MARGIN * goal]
        if near and not (best.finish_ms <= goal and best.plan.cores > _MANY_CORES):
            # It is easier to add cores where they are missed than to find those that are not.
            start = min(near, key=lambda one: one.plan.cores * max(one.finish_ms, goal))
            tried += self._balanced(start, goal)
        return min(tried, key=merit)

    def _bisected(self, goal: float) -> Iterator[Estimate]:
        """Attempts with one budget for all layers."""
        low, budget, high = goal * _LEAST_BUDGET, goal, self.smallest.finish_ms
        for _ in range(_ATTEMPTS):
            attempt = self._attempt(budget)
            aimed = 0.0
            if attempt is None:
                low = budget
            else:
                yield attempt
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

    def _balanced(self, attempt: Estimate, goal: float) -> Iterator[Estimate]:
        """Ever better attempts with a budget for each layer. Those between may be too large."""
        best, failures = attempt, 0
        latest = MARGIN * goal * (1 - _NUDGE / 2)
        # The finish that the board's cores would give, if it fell in proportion.
        aim = min(max(goal, attempt.finish_ms * attempt.plan.cores / self.room), latest)
        budgets = {name: attempt.layers[name].load or 0 for name in self.packer.tilers}
        for _ in range(_BALANCINGS):
            earlier, budgets = budgets, self._rebudgeted(budgets, attempt, aim)
            cycles = {name: budget * self.clock.cycles_per_ms for name, budget in budgets.items()}
            if failures == _PATIENCE or (budgets == earlier and attempt is best):
                return
            parts = self.packer.pack(
                budget=goal * self.clock.cycles_per_ms,
                most=2 * self.room,
                synapse_cores=self.packer.most_synapse_cores,
                own=cycles,
            )
            if not parts or (best.real_time and _alike(parts, attempt)):
                return
            attempt = self._priced(parts)
            failures += bool(best.real_time)
            if not self._has_room(attempt):
                aim = min(aim * (1 + _NUDGE), latest)
                continue
            if merit(attempt) < merit(best):
                best, failures = attempt, 0
                yield attempt
            if attempt.finish_ms < aim * (1 + _NUDGE):
                aim = max(goal, aim * (1 - _NUDGE))

    def _rebudgeted(
        self, budgets: Mapping[str, float], attempt: Estimate, aim: float
    ) -> dict[str, float]:
        """Each layer's budget in ms, for a finish nearer to the aim."""
        layers = attempt.layers
        loads = {name: layers[name].load or 0 for name in budgets}
        finishes = {name: layers[name].finish or 0 for name in budgets}
        for name in reversed(list(budgets)):
            # A layer that waits for its spikes is as late as its sources make it. But the neurons
            # beside synapse cores send on time, however busy those are.
            load, finish = loads[name], layers[name].finish or 0
            for source in budgets.keys() & self.packer.wiring.sources(name):
                held_up = min(finish - load, finishes[source] - _HEELS * finish) > _CLOSE * aim
                if held_up and not layers[source].connector.endswith("split"):
                    finishes[source] = max(finishes[source], finishes[name])
        changed = dict(budgets)
        for name, finish in finishes.items():
            spread_thin = layers[name].cores > self.smallest.layers[name].cores
            if finish > aim:
                step = max(aim / finish - _NUDGE / 2, 1 / _LONGEST_STEP)
                changed[name] = min(budgets[name], loads[name]) * step
            elif spread_thin and finish * (1 + _CLOSE) < aim:
                changed[name] = min(budgets[name] * min(aim / finish, _LONGEST_STEP), aim)
        return changed

    def _has_room(self, attempt: Estimate) -> bool:
        return attempt.plan.cores <= self.room and fits(attempt.demands, self._left)

    def _attempt(self, budget_ms: float) -> Estimate | None:
        """The fewest cores that each keep within a budget; None if the board lacks them."""
        budget = budget_ms * self.clock.cycles_per_ms
        parts = self.packer.pack(budget, self.room, synapse_cores=self.packer.most_synapse_cores)
        attempt = self._priced(parts) if parts and has_cores(parts, self._left) else None
        if attempt and not self._has_room(attempt):
            attempt = None
        split = not parts or any(part.synapse_cores for part in parts)
        # Neurons beside synapse cores all send at once, which can lock the routers.
        wanting = attempt is None or attempt.dropping
        if split and wanting and (plain := self.packer.pack(budget, self.room, synapse_cores=0)):
            return self._priced(plain)
        return attempt

    def _priced(self, parts: Sequence[Part]) -> Estimate:
        demands = Demands(self.packer.wiring, parts)
        placed = sites(demands, self.board)
        timed = timing(demands, self.packer.spikes, self.firsts, self.clock, placed, hasty=True)
        return summarise(demands, timed, self.clock)
