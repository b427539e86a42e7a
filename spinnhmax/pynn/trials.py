"""What a population has recorded in one trial, as arrays."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from neo import SpikeTrain
from neo.core.spiketrainlist import SpikeTrainList

from spinnhmax.pynn.simulator import state

NONE = np.zeros(0, int)


@dataclass
class Trial:
    """What a population has recorded from tick `start`: since a reset, or since it was cleared."""

    start: int
    number: int
    tick_us: int = field(default_factory=lambda: state.tick_us)
    stop: int = 0
    step: int = 1
    """Ticks from one sample to the next."""
    cells: dict[str, np.ndarray] = field(default_factory=dict)
    spikes: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    """Ticks and cells, a run at a time."""
    traces: dict[str, list[tuple[np.ndarray, ...]]] = field(default_factory=dict)
    """Sample numbers, cells, and values of shape (samples, cells), a run at a time."""
    annotations: dict[str, Any] = field(default_factory=dict)

    def ms(self, ticks: Any) -> Any:
        return ticks * float(self.tick_us) / 1000

    def spikes_of(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Times in ms and cells, in order of time."""
        ticks, fired = map(np.concatenate, zip((NONE, NONE), *self.spikes, strict=True))
        chosen = np.isin(fired, cells)
        return self.ms(ticks[chosen]), fired[chosen]

    def trace_of(self, variable: str, cells: np.ndarray) -> np.ndarray:
        """Shape (samples, cells), and NaN where a cell was not yet recorded."""
        trace = np.full(((self.stop - self.start) // self.step + 1, len(cells)), np.nan)
        for samples, recorded, values in self.traces.get(variable, ()):
            _, to, of = np.intersect1d(cells, recorded, assume_unique=True, return_indices=True)
            trace[np.ix_(samples, to)] = values[:, of]
        return trace


class SpikeTrains(SpikeTrainList):
    """Makes its trains with one sort. Neo's list would search all the spikes for each cell."""

    _spike_time_array: Any
    _channel_id_array: Any
    _all_channel_ids: Any

    def _spiketrains_from_array(self) -> None:
        order = np.argsort(self._channel_id_array, kind="stable")
        times = self._spike_time_array.magnitude[order]
        starts = np.searchsorted(self._channel_id_array[order], self._all_channel_ids[1:])
        self._items = []
        for at, own in enumerate(np.split(times, starts)):
            notes = {
                name: value if isinstance(value, str) else int(value[at])
                for name, value in self._annotations.items()
            }
            notes["channel_id"] = int(self._all_channel_ids[at])
            train = SpikeTrain(own * self._spike_time_array.units, **self._spiketrain_metadata)
            train.annotations.update(notes)
            train.segment = self.segment
            self._items.append(train)
        # Neo would go on answering from the arrays, even after trains have been added.
        self._spike_time_array = self._channel_id_array = self._all_channel_ids = None

    def __add__(self, other: Any) -> SpikeTrainList:
        return SpikeTrainList(items=[*self, *other], parent=self.segment)

    def __iadd__(self, other: Any) -> "SpikeTrains":
        self.extend(list(other))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A saved file holds Neo's own class, so that it can be read without spinnhmax."""
        return SpikeTrainList, (), vars(self)
