"""The one simulation of this process, in the form that PyNN's base classes expect."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from pyNN import common

from spinnhmax.errors import InputError

if TYPE_CHECKING:
    from spinnhmax.pynn.engine import Engine

name = "spinnhmax"

_VIEW_METHODS = {"get", "set", "initialize", "record", "get_data", "spinnaker_get_data"}


class ID(int, common.IDMixin):
    """One cell. As in sPyNNaker, it also has the main methods of a view."""

    local = True

    def __getattr__(self, attribute: str) -> Any:
        if attribute in _VIEW_METHODS:
            return getattr(self.as_view(), attribute)
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return super().__getattr__(attribute)


class State(common.control.BaseState):
    """What the script has built, and how far it has run. Time is counted in whole ticks."""

    mpi_rank = 0
    num_processes = 1

    def __init__(self) -> None:
        self.clear(None, tick_us=100)

    def clear(
        self,
        engine: "Engine | None",
        tick_us: int,
        min_delay: float | str = "auto",
        max_delay: float | str = "auto",
        seed: int = 0,
    ) -> None:
        """Start a new simulation, with nothing in it."""
        super().__init__()
        self._engine, self.tick_us, self.seed = engine, tick_us, seed
        self._min_delay, self._max_delay = min_delay, max_delay
        self.seeds = np.random.default_rng(seed)
        self.populations: list[Any] = []
        self.projections: list[Any] = []
        self.currents: list[Any] = []
        self.id_counter = self.segment_counter = self.tick = 0

    @property
    def engine(self) -> "Engine":
        if self._engine is None:
            raise InputError("call setup() before building or running a network")
        return self._engine

    @property
    def dt(self) -> float:
        return self.tick_us / 1000

    @property
    def t(self) -> float:
        return self.ms(self.tick)

    def ms(self, ticks: Any) -> Any:
        """Ticks as times, which are the nearest floats to their decimal values."""
        return ticks * float(self.tick_us) / 1000

    def first_tick(self, ms: Any) -> np.ndarray:
        """The first tick at or after each time, which is cut to microseconds as in sPyNNaker."""
        return np.ceil(np.floor(np.asarray(ms, float) * 1000) / self.tick_us)

    @property
    def default_delay(self) -> float:
        return self.dt if self._min_delay == "auto" else float(self._min_delay)

    @property
    def min_delay(self) -> float:
        if self._min_delay != "auto":
            return float(self._min_delay)
        return self.ms(min((int(p.delays.min()) for p in self.projections if len(p)), default=1))

    @property
    def max_delay(self) -> float:
        if self._max_delay != "auto":
            return float(self._max_delay)
        return self.ms(max((int(p.delays.max()) for p in self.projections if len(p)), default=1))

    def run_until(self, time: float) -> None:
        if not np.isfinite(time):
            raise InputError(f"a run must have an end, not {time}")
        ticks = time / self.dt
        stop = int(np.ceil(ticks - 1e-6))
        if stop - ticks > 1e-6:
            warn(f"the run is made longer, to end on a whole step of {self.dt} ms")
        if stop > self.tick and self.populations:
            self.engine.run_until(stop)
        self.tick, self.running = max(stop, self.tick), True

    def reset(self) -> None:
        self.engine.reset()
        self.segment_counter += self.running
        self.tick, self.running = 0, False


def warn(text: str) -> None:
    warnings.warn(text, stacklevel=2)


state = State()
