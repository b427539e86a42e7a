"""Check the planner's verdicts against the emulated board, on networks that it was not fitted on.

    python scripts/validate_costs.py [NETWORKS [SEED]]

At each of four clocks, that many random networks get input that brings their estimated finish to
between 80% and 105% of a tick. As many again have a core whose estimated memory is within a few
neurons of the limit. It exits with 1 on a false "boots" or "real time", or on a peak load that is
more than 5% too low. One that is too high costs cores, and is only reported.
"""

import sys
from collections import Counter

import numpy as np

from spinnhmax.bench.edge_cases import Judged, near_the_deadline, near_the_memory_limit, peak_error
from spinnhmax.bench.trials import try_cases

CLOCKS = (1, 1), (0.1, 0.1), (1, 0.3), (1, 2.5)
"""A network's tick and the wall time that it may take, in ms."""
VERDICTS = {
    (True, True): "true yes",
    (True, False): "false yes",
    (False, False): "true no",
    (False, True): "cautious no",
}


def check(title: str, judged: list[Judged], slowdown: float, verdict: str) -> bool:
    """Print how the estimates' `verdict` fared, and return whether that is good enough."""
    outcomes = list(try_cases([case for case, _ in judged], slowdown))
    truths = [outcome.boots if verdict == "boots" else outcome.on_time for outcome in outcomes]
    claims = [getattr(estimate, verdict) for _, estimate in judged]
    counts = Counter(zip(claims, truths, strict=True))
    # A late core's load cannot be measured, so those networks run again on a slower clock.
    late = [n for n, outcome in enumerate(outcomes) if outcome.boots and not outcome.on_time]
    for n, outcome in zip(
        late, try_cases([judged[n].case for n in late], 2 * slowdown), strict=True
    ):
        outcomes[n] = outcome
    pairs = zip(judged, outcomes, strict=True)
    errors = np.array(
        [peak_error(one.estimate, outcome) for one, outcome in pairs if outcome.boots]
    )
    print(
        f"{title}: {', '.join(f'{counts[pair]} {name}' for pair, name in VERDICTS.items())}; peak "
        f"load {errors.min():+.1%} to {errors.max():+.1%}, mean {abs(errors).mean():.1%} off",
        flush=True,
    )
    return not counts[True, False] and errors.min() >= -0.05


def main(networks: int = 12, seed: int = 5) -> None:
    rng, good = np.random.default_rng(seed), True
    for tick_ms, wall_ms in CLOCKS:
        judged = [near_the_deadline(rng, tick_ms, wall_ms) for _ in range(networks)]
        title = f"real time, {tick_ms} ms in {wall_ms} ms"
        good &= check(title, judged, slowdown=wall_ms / tick_ms, verdict="real_time")
    judged = [near_the_memory_limit(rng) for _ in range(networks)]
    good &= check("boots", judged, slowdown=1, verdict="boots")
    sys.exit(int(not good))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
