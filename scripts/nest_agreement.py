"""Print the table of docs/nest.md: how closely NEST and `fast` agree, feature by feature.

python scripts/nest_agreement.py
"""

from spinnhmax.backends.nest import Nest
from spinnhmax.bench.agreement import agreement

RECORDINGS, TICKS = 10, 300


def main() -> None:
    rounded, unrounded = (agreement(Nest(rounded), RECORDINGS, TICKS) for rounded in (True, False))
    for same, free in zip(rounded, unrounded, strict=True):
        cells = (
            same.feature,
            f"{same.spikes:,}",
            f"{same.differences / same.spikes:.1%}",
            f"{free.differences / free.spikes:.1%}",
            f"{free.nest_spikes / free.spikes - 1:+.2%}",
            f"{free.voltage_error:.2%}",
        )
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
