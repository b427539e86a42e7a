"""Print the table of docs/nest.md: how closely NEST and `fast` agree, feature by feature.

python scripts/nest_agreement.py
"""

from spinnhmax.backends.nest import Nest
from spinnhmax.bench.agreement import agreement

RECORDINGS, TICKS = 10, 300


def main() -> None:
    rounded, unrounded = (agreement(Nest(rounded), RECORDINGS, TICKS) for rounded in (True, False))
    for feature, same in rounded.items():
        free = unrounded[feature]
        shares = same.first, same.second, free.first, free.second
        cells = (
            feature,
            *(f"{share:.1%}" for share in shares),
            f"{free.count:+.2%}",
            f"{free.voltage:.2%}",
        )
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
