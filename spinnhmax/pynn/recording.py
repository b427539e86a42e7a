"""What populations record, and its form in Neo."""

from collections.abc import Iterable
from datetime import datetime
from functools import reduce
from typing import Any

import neo
import numpy as np
import quantities as pq
from pyNN import errors, recording

from spinnhmax.pynn import simulator
from spinnhmax.pynn.simulator import state
from spinnhmax.pynn.trials import NONE, SpikeTrains, Trial


class Recorder(recording.Recorder):
    """A population's records. The engine hands it each run's spikes and traces."""

    _simulator = simulator

    def __init__(self, population: Any, file: str | None = None) -> None:
        super().__init__(population, file)
        state.recorders.discard(self)  # until its population has been built
        self.cells: dict[str, np.ndarray] = {}
        """Which are recorded, by variable, in rising order."""
        self._earlier: list[Trial] = []
        self._trial = Trial(state.tick, state.segment_counter)
        self._cleared = False

    def record(
        self,
        variables: Any,
        ids: Any,
        sampling_interval: float | None = None,
        locations: Any = None,
    ) -> None:
        recordable = self.population.celltype.recordable
        names = [variables] if isinstance(variables, str) else list(variables)
        if "all" in names:
            names = [name for name in recordable if state.engine.can_record(name)]
        for name in names:
            state.engine.check_recordable(name)
        super().record(names, ids, sampling_interval, locations)

    def _record(self, variable: Any, new_ids: set[int], sampling_interval: float | None) -> None:
        state.engine.catch_up()
        added = np.fromiter(new_ids, int) - int(self.population.first_id)
        self.cells[variable.name] = np.union1d(self.cells.get(variable.name, NONE), added)
        if sampling_interval is not None and variable.name != "spikes":
            steps = sampling_interval / state.dt
            if round(steps) < 1 or abs(steps - round(steps)) > 1e-6:
                raise ValueError(f"sampling_interval must be a multiple of the step, {state.dt} ms")
            self.sampling_interval = sampling_interval

    def _reset(self) -> None:
        state.engine.catch_up()
        self.cells = {}

    @property
    def traced(self) -> np.ndarray:
        """The cells that record anything but spikes."""
        own = (cells for variable, cells in self.cells.items() if variable != "spikes")
        return reduce(np.union1d, own, NONE)

    def forget_trial(self) -> None:
        """Drop what the trial under way has recorded, as it is about to be given again."""
        self._trial.spikes, self._trial.traces = [], {}

    def take_spikes(self, ticks: np.ndarray, cells: np.ndarray) -> None:
        if (recorded := self.cells.get("spikes")) is None:
            return
        kept = np.isin(cells, recorded) & (ticks >= self._trial.start)
        self._trial.spikes.append((ticks[kept], cells[kept]))
        self._cleared = False

    def take_trace(
        self, variable: str, first_tick: int, values: np.ndarray, cells: np.ndarray
    ) -> None:
        """Keep what is recorded of `values`, which has a row a tick and a column for each cell."""
        if (recorded := self.cells.get(variable)) is None:
            return
        step = self._trial.step = round(self.sampling_interval / state.dt)
        samples, rest = np.divmod(np.arange(len(values)) + first_tick - self._trial.start, step)
        kept = (rest == 0) & (samples >= 0)
        piece = samples[kept], recorded, values[np.ix_(kept, np.isin(cells, recorded))]
        self._trial.traces.setdefault(variable, []).append(piece)
        self._cleared = False

    @property
    def _under_way(self) -> bool:
        """A trial has begun, and no later `setup` has ended it."""
        return state.running and self in state.recorders

    def _present(self) -> Trial:
        """The trial under way, brought up to date."""
        if self._under_way:
            state.engine.catch_up()
            self._trial.stop, self._trial.cells = state.tick, dict(self.cells)
        return self._trial

    def store_to_cache(self, annotations: dict[str, Any] | None = None) -> None:
        if state.running and not (self._cleared and self._trial.start == state.tick):
            self._present().annotations = dict(annotations or {})
            self._earlier.append(self._trial)
        self._trial = Trial(0, state.segment_counter + state.running)
        self._cleared = False

    def clear(self) -> None:
        state.engine.catch_up()
        self._earlier, self._cleared = [], True
        self._trial = Trial(state.tick, state.segment_counter)

    def _chosen(self, trial: Trial, variable: str, ids: Iterable[int] | None) -> np.ndarray:
        """The cells among `ids` that have recorded a variable."""
        cells = trial.cells.get(variable, NONE)
        if ids is None:
            return cells
        return np.intersect1d(cells, np.fromiter(ids, int) - int(self.population.first_id))

    def get(
        self,
        variables: Any,
        gather: bool = False,
        filter_ids: Any = None,
        clear: bool = False,
        annotations: dict[str, Any] | None = None,
        locations: Any = None,
    ) -> neo.Block:
        """A segment for each trial. PyNN's own loses the earlier traces of a named variable."""
        names = [variables] if isinstance(variables, str) else list(variables)
        for name in names:
            if name != "all" and not self.population.can_record(name):
                raise errors.RecordingError(name, self.population.celltype)
        trials = self._earlier + [self._present()] * self._under_way
        block = neo.Block(name=self.population.label, rec_datetime=datetime.now())
        block.annotate(**self.metadata | state.engine.annotations | (annotations or {}))
        block.description = f"{self.population.size} {type(self.population.celltype).__name__}"
        for trial in trials:
            segment = neo.Segment(f"segment{trial.number:03d}", rec_datetime=block.rec_datetime)
            segment.annotate(**trial.annotations)
            for name in trial.cells if "all" in names else names:
                if len(cells := self._chosen(trial, name, filter_ids)):
                    self._add(segment, trial, name, cells)
            block.segments.append(segment)
        if clear:
            self.clear()
        return block

    def _add(self, segment: neo.Segment, trial: Trial, variable: str, cells: np.ndarray) -> None:
        first_id, label = int(self.population.first_id), self.population.label
        if variable == "spikes":
            times, fired = trial.spikes_of(cells)
            segment.spiketrains = SpikeTrains.from_spike_time_array(
                times * pq.ms,
                fired + first_id,
                cells + first_id,
                t_start=trial.ms(trial.start) * pq.ms,
                t_stop=trial.ms(trial.stop) * pq.ms,
                source_population=label,
                source_index=cells,
                source_id=cells + first_id,
            )
            segment.spiketrains.segment = segment
            return
        signal = neo.AnalogSignal(
            trial.trace_of(variable, cells),
            units=self.population.celltype.units[variable],
            t_start=trial.ms(trial.start) * pq.ms,
            sampling_period=trial.ms(trial.step) * pq.ms,
            name=variable,
            source_population=label,
            channel_ids=cells + first_id,
            source_ids=(cells + first_id).tolist(),
            channel_names=cells,
            array_annotations={"channel_index": cells.copy()},
        )
        segment.analogsignals.append(signal)

    def _local_count(self, variable: Any, filter_ids: Any = None) -> dict[int, int]:
        trial = self._present()
        cells = self._chosen(trial, "spikes", filter_ids)
        counts = np.bincount(trial.spikes_of(cells)[1], minlength=self.population.size)
        ids = cells + int(self.population.first_id)
        return dict(zip(ids.tolist(), counts[cells].tolist(), strict=True))

    def as_array(self, variable: Any, indices: np.ndarray, as_matrix: bool) -> np.ndarray:
        """The latest trial in the form of sPyNNaker's `spinnaker_get_data`."""
        [name] = [variable] if isinstance(variable, str) else variable
        trial = self._present() if self._under_way or not self._earlier else self._earlier[-1]
        if name not in trial.cells:
            return np.zeros((0, 0))
        cells = np.intersect1d(trial.cells[name], indices)
        if name == "spikes":
            times, fired = trial.spikes_of(cells)
            return np.column_stack([fired, times])[np.argsort(fired, kind="stable")]
        samples = -((trial.start - trial.stop) // trial.step)  # sPyNNaker has none at the end
        trace = trial.trace_of(name, cells)[:samples]
        if as_matrix:
            return trace
        times = trial.ms(trial.start + trial.step * np.arange(samples))
        return np.column_stack([cells.repeat(samples), np.tile(times, len(cells)), trace.T.ravel()])
