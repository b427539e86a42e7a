"""One direction of the network between host and board, which may lose, repeat or delay."""

import heapq
import itertools
import random
from collections import Counter
from collections.abc import Iterator

from spinnhmax.emulator.faults import Faults
from spinnhmax.emulator.monitor.sdp import Datagram


class Wire:
    """The fate of the n-th datagram depends only on the seed and the `direction`'s name.

    Times are in seconds. `counts` has the datagrams "carried", "lost", "repeated" and "delayed".
    """

    def __init__(self, faults: Faults, direction: str) -> None:
        self._faults = faults
        self._random = random.Random(f"{direction} {faults.seed}")
        self._travelling: list[tuple[float, int, Datagram]] = []  # a heap, by arrival
        self._order = itertools.count()
        self.counts: Counter[str] = Counter()

    def put(self, datagram: Datagram, now: float) -> None:
        """Send a datagram on its way."""
        faults, draw = self._faults, self._random.random
        lost, repeated, delayed = (
            draw() < chance for chance in (faults.lost, faults.repeated, faults.delayed)
        )
        self.counts["carried"] += 1
        if lost:
            self.counts["lost"] += 1
            return
        self.counts["repeated"] += repeated
        self.counts["delayed"] += delayed
        arrival = now + (faults.round_trip_ms / 2 + delayed * faults.delay_ms) / 1000
        for _ in range(1 + repeated):
            heapq.heappush(self._travelling, (arrival, next(self._order), datagram))

    def arrivals(self, now: float) -> Iterator[Datagram]:
        """Take the datagrams that have arrived."""
        while self._travelling and self._travelling[0][0] <= now:
            yield heapq.heappop(self._travelling)[2]

    def wait(self, now: float) -> float | None:
        """The time until the next arrival, or None if nothing is on its way."""
        return max(self._travelling[0][0] - now, 0.0) if self._travelling else None
