"""Check the planner's verdicts against the emulated board, on networks that it was not fitted on.

    python scripts/validate_costs.py [NETWORKS [SEED]]

Four in five get input that brings their estimated finish to between 80% and 105% of a tick, at one
of four clocks. Some of those, a third of all, take several chips and congest the routers. The rest
have a core whose estimated memory is within a few neurons of the limit. It exits with 1 on a false
"boots" or "real time", or if over a fifth of the verdicts are a "no" that the board did not need.

A fifth as many again flood their routers from all sides. Whether those lock is only bounded, so
they are reported apart, and only a false "real time" counts against them.

Each network that is timed has a board to itself, since others would share its SDRAM and routers.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spinnhmax.bench.edge_cases import (
    Judged,
    congesting,
    finish_error,
    firing_at_once,
    near_the_deadline,
    near_the_memory_limit,
)
from spinnhmax.bench.trials import Outcome, try_cases

CLOCKS = (1, 1), (0.1, 0.1), (1, 0.3), (1, 2.5)
"""A network's tick and the wall time that it may take, in ms."""
VERDICTS = {
    (True, True): "true yes",
    (True, False): "false yes",
    (False, False): "true no",
    (False, True): "cautious no",
}
MOST_CAUTIOUS = 0.2


class Result(NamedTuple):
    """A network of some `kind`, what was said of it, and what became of it."""

    kind: str
    judged: Judged
    outcome: Outcome

    @property
    def verdict(self) -> str:
        estimate, outcome = self.judged.estimate, self.outcome
        if self.kind == "memory":
            return VERDICTS[estimate.boots, outcome.boots]
        return VERDICTS[bool(estimate.real_time), outcome.on_time]

    @property
    def is_timed(self) -> bool:
        """Whether its finish can be compared with the estimate."""
        return self.kind in ("calm", "bursty") and self.outcome.on_time

    def packets(self, counter: str) -> int:
        """One of the routers' counters, over all chips."""
        return sum(getattr(chip, f"{counter}_packets") for chip in self.outcome.chips.values())


def results(networks: int, seed: int) -> Iterator[Result]:
    rng, full, bursty = np.random.default_rng(seed), networks // 5, -(-networks // 3)
    for number in range(networks - full):
        tick_ms, wall_ms = CLOCKS[number % len(CLOCKS)]
        judged = (congesting if bursty else near_the_deadline)(rng, tick_ms, wall_ms)
        [outcome] = try_cases([judged.case], slowdown=wall_ms / tick_ms)
        result = Result("calm", judged, outcome)
        if bursty and result.packets("waited"):  # by the routers' counters, not by the estimate
            result, bursty = result._replace(kind="bursty"), bursty - 1
        yield result
    fullest = [near_the_memory_limit(rng) for _ in range(full)]
    for judged, outcome in zip(fullest, try_cases([one.case for one in fullest]), strict=True):
        yield Result("memory", judged, outcome)


def flooded(networks: int, seed: int) -> Iterator[Result]:
    rng = np.random.default_rng(seed)
    for _ in range(networks):
        judged = firing_at_once(rng)
        [outcome] = try_cases([judged.case])
        yield Result("flooded", judged, outcome)


def announced(result: Result) -> Result:
    """Show progress, with a line for each network."""
    estimate = result.judged.estimate
    finish = estimate.finish_ms / estimate.wall_ms
    case = (
        f"{result.kind}, {estimate.plan.cores} cores, done by {finish:.1%} of {estimate.wall_ms} ms"
    )
    if result.is_timed:
        case += f" ({finish_error(estimate, result.outcome):+.1%} against the emulator)"
    print(
        f"{case}: {result.verdict}", *result.outcome.faults, sep="; ", file=sys.stderr, flush=True
    )
    return result


def summary(title: str, some: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in some)
    line = f"{title}: {', '.join(f'{counts[name]} {name}' for name in VERDICTS.values())}"
    timed = [one for one in some if one.is_timed]
    if errors := [finish_error(one.judged.estimate, one.outcome) for one in timed]:
        line += f"; finish {min(errors):+.1%} to {max(errors):+.1%} of a tick"
    return line


def congestion(bursty: Sequence[Result]) -> str:
    waited = [
        one.packets("waited") / (one.packets("local") + one.packets("external")) for one in bursty
    ]
    dropping = sum(one.packets("dropped") > 0 for one in bursty)
    return (
        f"In the {len(bursty)} bursty networks, routers held up {min(waited):.1%} to "
        f"{max(waited):.0%} of packets (median {np.median(waited):.0%}); {dropping} dropped any."
    )


def main(networks: int = 100, seed: int = 0) -> None:
    every = list(map(announced, results(networks, seed)))
    for kind in "calm", "bursty", "memory":
        print(summary(kind, [one for one in every if one.kind == kind]))
    print(summary("all", every))
    print(congestion([one for one in every if one.kind == "bursty"]), flush=True)
    apart = list(map(announced, flooded(networks // 5, seed)))
    print(summary("flooded", apart))
    is_wrong = any(result.verdict == "false yes" for result in (*every, *apart))
    cautious = sum(result.verdict == "cautious no" for result in every)
    sys.exit(int(is_wrong or cautious > MOST_CAUTIOUS * networks))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
