"""How long a tick may last, and how fast the board's clock can run.

A network's tick stands for `tick_ms` of model time. On the board it lasts `slowdown` times that,
which is sPyNNaker's time_scale_factor. The network keeps real time if this is no more than
`wall_ms`, the time in which the sensor delivers one tick's events.
"""

import math
from dataclasses import dataclass

from spinnhmax.errors import InputError
from spinnhmax.mapping.cost.costs import TICK_CYCLES

LATEST_FINISH = 0.975
"""The share of a tick within which work counts as on time: the rest covers the model's error."""
LEAST_MARGIN_CYCLES = 500
"""Part of that error is the same on any tick. So none keeps less free than one of 0.1 ms does,
which is the shortest on which the model has been checked."""


@dataclass(frozen=True)
class Clock:
    """The network's tick, and the wall time that one may take, both in ms.

    >>> Clock(tick_ms=1, wall_ms=10).slowdown(finish_ms=2.0)
    3
    >>> Clock(tick_ms=1, wall_ms=2.5).slowdown(finish_ms=2.0)
    2.5
    """

    tick_ms: float
    wall_ms: float
    cost_ratio: float = 1.0  # as `Board.cost_ratio`

    def __post_init__(self) -> None:
        if not 0.001 <= self.wall_ms < math.inf:
            raise InputError(f"a tick needs 0.001 ms of wall time or more, not {self.wall_ms}")

    @property
    def cycles_per_ms(self) -> float:
        """How many of the cost model's cycles the board gets through in 1 ms."""
        return TICK_CYCLES / self.cost_ratio

    @property
    def sensor_slowdown(self) -> float:
        """The slow-down that just keeps up. A core's timer counts whole microseconds."""
        return math.floor(round(1000 * self.wall_ms, 6)) / round(1000 * self.tick_ms)

    @property
    def _least_margin_ms(self) -> float:
        return LEAST_MARGIN_CYCLES / self.cycles_per_ms

    def deadline(self, lasts_ms: float) -> float:
        """The latest estimated finish, in ms, that is on time in a tick that lasts so long."""
        return min(LATEST_FINISH * lasts_ms, lasts_ms - self._least_margin_ms)

    def slowdown(self, finish_ms: float) -> float:
        """The least whole slow-down at which that finish is on time.

        Where that would fall behind the sensor although the work fits, it is the sensor's own pace.
        """
        needed_ms = max(finish_ms / LATEST_FINISH, finish_ms + self._least_margin_ms)
        whole = max(1, math.ceil(round(needed_ms / self.tick_ms, 9)))
        if needed_ms <= self.wall_ms and not self.keeps_up(whole):
            return self.sensor_slowdown
        return whole

    def keeps_up(self, slowdown: float) -> bool:
        """Whether a board at this slow-down keeps up with the sensor."""
        return slowdown <= self.sensor_slowdown
