"""What the emulator measures of an application."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

STATE_NAMES = {
    2: "RUN_TIME_EXCEPTION",
    4: "INITIALISING",
    5: "READY",
    6: "C_MAIN",
    7: "RUNNING",
    8: "SYNC0",
    9: "SYNC1",
    10: "PAUSED",
    11: "FINISHED",
}


@dataclass(frozen=True)
class CoreStatistics:
    """One core since it was loaded. Cycles are estimates, from the instructions that it ran."""

    binary: str
    """The name that the firmware gives itself, cut to 15 characters."""
    state: str
    """As `spinnman` names it."""
    free_dtcm: int | None
    """Bytes left on the core's heap, or None if it crashed or has not yet started."""
    ticks: int
    tick_cycles: int
    """The length of a tick: 200,000 for 1 ms in real time."""
    peak_cycles: int
    mean_cycles: float
    overrun_ticks: int
    """Ticks whose work was not done in time. A synapse core's time ends with its hand-over."""
    cycles: np.ndarray = field(repr=False, compare=False)
    """Busy cycles in each of the last 65,536 ticks, shape (ticks,)."""
    packets_sent: int
    packets_received: int

    @property
    def crashed(self) -> bool:
        """Whether the firmware stopped with an error."""
        return self.state == "RUN_TIME_EXCEPTION"

    @property
    def peak_load(self) -> float:
        """The busiest tick's work, as a share of what a real core can do in a tick.

        An overloaded core drops work, so this is a lower bound if `overrun_ticks` is not 0. A
        board of higher `speed` drops nothing, and so measures loads above 1.
        """
        return self.peak_cycles / self.tick_cycles if self.ticks else 0.0

    @property
    def mean_load(self) -> float:
        """As `peak_load`, for the mean tick."""
        return self.mean_cycles / self.tick_cycles if self.ticks else 0.0


@dataclass(frozen=True)
class ChipStatistics:
    """Multicast packets through one router during the application's ticks."""

    local_packets: int
    external_packets: int
    dropped_packets: int


@dataclass(frozen=True)
class Statistics:
    """The application that is running or, if none is, the last one."""

    cores: dict[tuple[int, int, int], CoreStatistics]
    chips: dict[tuple[int, int], ChipStatistics]
    core_ticks: int
    """Ticks that all cores have run since the board started."""
    cpu_seconds: float
    """The host's CPU time since the board was ready."""
    lag_seconds: float
    """The furthest that the last run fell behind the wall clock."""
