"""One run of a network, which can be fed piece by piece and changed on the way."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from spinnhmax.backends.fast import kernel, tables
from spinnhmax.backends.fast.program import Needs, compile_network
from spinnhmax.backends.fast.traces import Chosen, Traces
from spinnhmax.errors import InputError
from spinnhmax.network import Activity, Network, Spikes, Stimulus
from spinnhmax.network.cells import Cell, realise
from spinnhmax.network.firmware import LARGEST_STATE, ONE, fixed
from spinnhmax.network.poisson import Source
from spinnhmax.network.values import per_neuron

_NO_SPIKES: np.ndarray = np.zeros(0, np.int32)
_NO_PROBES = np.zeros(0, np.int64)
_CHECKED_EVERY = 500
"""Ticks, so that a long run that overflows early is not simulated to its end first."""


class Simulation:
    """A run on `fast`, from the network's initial state.

    `voltages` names the layers whose voltages are recorded, or maps each to some of its neurons.
    If a sum of weights overflows, the step is run again with more room, and `network` becomes the
    network that has it.

    >>> from spinnhmax.network import Layer, Network, Neuron
    >>> clock = Network([Layer("clock", 1, Neuron(tau_m=np.inf, bias=0.25))])
    >>> Simulation(clock).advance(5).advance(12).activity(["clock"])["clock"].tick.tolist()
    [3, 7, 11]
    """

    def __init__(self, network: Network, voltages: Chosen = ()) -> None:
        self.network, self.tick = network, 0
        self._needs = Needs()
        self._compiled = compile_network(network, self._needs)
        self._state = self._compiled.start()
        self._spikes: np.ndarray = np.empty(2 * len(self._state.neurons) + 2**16, np.int32)
        self._starts: np.ndarray = np.zeros(1, np.int64)
        self._sources = [(0, self._compiled.sources)]  # the Poisson inputs from each tick on
        self._counts: dict[str, np.ndarray] = {}
        self._counted_ticks = 0
        self._traces = Traces()
        self._traces.choose(network, voltages, synaptic=False)

    def advance(self, inputs: Stimulus) -> "Simulation":
        """Run on to the duration of `inputs`; spikes on ticks already simulated are ignored."""
        given = self.network.stimulus(inputs, poisson=False)
        start, stop = self.tick, self.network.duration(inputs)
        if stop <= start:
            return self
        spikes = self._given(given, stop)
        if not self._needs.repeats and any(
            kernel.repeats(spikes.ticks[first:last], spikes.neurons[first:last])
            for first, last in spikes.left[: len(self.network.inputs)].tolist()
        ):
            self._load(self.network, self._needs._replace(repeats=True))
        probes = self._traces.probes(self.network, self._compiled)
        trace = np.empty((stop - start, len(probes)), np.int32)
        while (network := self._attempt(spikes, probes, trace)) is not self.network:
            self._load(network, self._needs)
        self.tick = stop
        self._traces.keep(self.network, start, trace)
        if self._compiled.watch.counted:
            self._check_rounding(start)
        return self

    def activity(self, record: Sequence[str], since: int = 0) -> Activity:
        """The spikes from tick `since` on. Row 0 of any recorded voltages is that tick."""
        since = min(max(since, 0), self.tick)
        activity = {}
        for name in record:
            size, traced = self.network[name].size, name in self._traces.neurons
            voltages = self._traces.between(name, since, self.tick)[:, 0] if traced else None
            activity[name] = Spikes(*self._gather(name, since), size, self.tick, voltages)
        return activity

    def trace(self, voltages: Chosen, synaptic: bool = False) -> None:
        """Record these neurons from now on, and with `synaptic` their synaptic inputs too."""
        self._traces.choose(self.network, voltages, synaptic)
        if (seen := frozenset(voltages if synaptic else ())) != self._needs.seen:
            self._load(self.network, self._needs._replace(seen=seen))

    def synaptic_inputs(self, name: str, since: int = 0) -> np.ndarray:
        """The cell's recorded excitation and inhibition in nA or uS, shape (2, ticks, neurons)."""
        if name not in self._needs.seen:
            raise InputError(f"the synaptic inputs of {name} are not recorded; see trace")
        return self._traces.between(name, since, self.tick)[:, 1:].swapaxes(0, 1)

    def voltages(self, name: str) -> np.ndarray:
        """A layer's present voltages in mV, shape (size,)."""
        return realise(self.network, name).millivolts(self._row(name, tables.VOLTAGE) / ONE)

    def set_voltages(self, name: str, millivolts: ArrayLike) -> None:
        """Give a layer these voltages: one for all, or a flat array."""
        if np.shape(millivolts) not in ((), (size := self.network[name].size,)):
            raise InputError(f"layer {name} needs one voltage, or {size}")
        if (neuron := self.network[name].neuron) and neuron.subtract:
            raise InputError(f"layer {name} subtracts, so its voltages cannot be set during a run")
        if not self._needs.altered:
            self._load(self.network, self._needs._replace(altered=True))
        self._put_voltages(name, per_neuron(millivolts, "a voltage"))

    def switch(self, network: Network) -> None:
        """Go on with other parameters, rates or connections between the same layers.

        Voltages, currents and refractory times are kept. Spikes under way take the new synapses.
        """
        if _outline(network) != _outline(self.network):
            raise InputError(
                "a run can switch only to a network with the same layers, cell types and tick"
            )
        self._load(network, self._needs._replace(altered=True))
        if self._compiled.sources:
            self._sources.append((self.tick, self._compiled.sources))

    def _row(self, name: str, row: int) -> np.ndarray:
        return self._state.neurons[self._compiled.place(self.network.names.index(name), row)]

    def _put(self, name: str, row: int, values: np.ndarray) -> None:
        if not np.all(np.abs(values) * ONE <= LARGEST_STATE):
            raise InputError(
                f"layer {name}: the firmware cannot hold so large a voltage or current"
            )
        self._row(name, row)[:] = fixed(values)

    def _put_voltages(self, name: str, millivolts: float | np.ndarray) -> None:
        cell = realise(self.network, name)
        self._put(name, tables.VOLTAGE, np.asarray(millivolts * cell.gain + cell.offset))

    def _load(self, network: Network, needs: Needs) -> None:
        """Change the program, and carry the state over."""
        earlier, held = self.network, self._state.neurons
        self._compiled = compile_network(network, needs)
        self.network, self._needs, self._state = network, needs, self._compiled.start()
        if not (self.tick or needs.altered):
            return
        for number, layer in enumerate(network.neural, len(network.inputs)):
            old, new = realise(earlier, layer.name), realise(network, layer.name)
            v, wait, exc, inh = (held[self._compiled.place(number, row)] for row in range(4))
            self._row(layer.name, tables.WAIT)[:] = wait
            self._put_voltages(layer.name, old.millivolts(v / ONE))
            for row, current in zip(
                (tables.EXC, tables.INH), _carried(exc, inh, old, new), strict=True
            ):
                self._put(layer.name, row, current / ONE)
        self._refill_rings()

    def _refill_rings(self) -> None:
        """Put the spikes that are under way back into the rings of counts and of sums."""
        layers = self._compiled.program.layers
        for name in self._compiled.sources:
            layer = layers[self.network.names.index(name)]
            slots, size = layer["slots"], layer["size"]
            ring = self._state.counts[layer["ring"] :][: slots * layer["padded"]].reshape(slots, -1)
            for source, start, stop in self._settings_since(name, max(self.tick - slots, 0)):
                for tick in range(start, stop):
                    ring[tick % slots, :size] = source.counts(size, tick)
        spread = int(layers["slots"][len(self.network.inputs) :].max(initial=1)) - 1
        nothing = kernel.Given(_NO_SPIKES, _NO_SPIKES, np.zeros((0, 2), np.int64))
        start, no_trace = max(self.tick - spread, 0), np.zeros((0, 0), np.int32)
        self._call(nothing, _NO_PROBES, no_trace, start, self.tick, replay=True)

    def _given(self, given: Activity, stop: int) -> kernel.Given:
        """The input spikes from the present tick up to `stop`."""
        left = np.zeros((len(self.network.layers), 2), np.int64)
        ticks, neurons, count = [_NO_SPIKES], [_NO_SPIKES], 0
        for number, layer in enumerate(self.network.inputs):
            if (spikes := given.get(layer.name)) is not None:
                first, last = spikes.tick.searchsorted(np.array([self.tick, stop], np.int32))
                ticks.append(spikes.tick[first:last])
                neurons.append(spikes.neuron[first:last])
                left[number] = count, count + last - first
                count += last - first
        return kernel.Given(np.concatenate(ticks), np.concatenate(neurons), left)

    def _attempt(self, given: kernel.Given, probes: np.ndarray, trace: np.ndarray) -> Network:
        """Simulate as many ticks as `trace` has rows, or go back and return a roomier network."""
        watch, layers = self._compiled.watch, len(self.network.layers)
        tick, stop = self.tick, self.tick + len(trace)
        if stop * layers >= len(self._starts):
            self._starts = np.concatenate([self._starts, np.zeros(stop * layers, np.int64)])
        before = self._state.neurons.copy() if watch.can_widen else self._state.neurons
        given = given._replace(left=given.left.copy())
        while tick < stop:
            pause = min(tick + _CHECKED_EVERY, stop) if watch.can_widen else stop
            tick = self._call(given, probes, trace[: pause - self.tick], tick, pause, replay=False)
            if (network := watch.widened(self._state.highs)) is not self.network:
                self._state.neurons[:] = before
                return network
            if tick < pause:
                used = self._starts[tick * layers]
                larger = np.empty(2 * (len(self._spikes) + len(given.ticks)), np.int32)
                larger[:used], self._spikes = self._spikes[:used], larger
        return self.network

    def _call(
        self,
        given: kernel.Given,
        probes: np.ndarray,
        trace: np.ndarray,
        start: int,
        stop: int,
        replay: bool,
    ) -> int:
        program, spikes, starts = self._compiled.program, self._spikes, self._starts
        return int(
            kernel.advance(
                program, self._state, given, spikes, starts, probes, trace, start, stop, replay
            )
        )

    def _settings_since(self, name: str, since: int) -> list[tuple[Source, int, int]]:
        """A Poisson layer's settings from tick `since` on, each with its first and end tick."""
        settings, stop = [], self.tick
        for start, sources in reversed(self._sources):
            settings.append((sources[name], max(start, since), stop))
            if (stop := start) <= since:
                break
        return settings[::-1]

    def _gather(self, name: str, since: int) -> tuple[np.ndarray, np.ndarray]:
        if (layer := self.network[name]).poisson:
            settings = self._settings_since(name, since)
            drawn = (source.spikes(layer.size, start, stop) for source, start, stop in settings)
            ticks, neurons = zip(*drawn, strict=True)
            return np.concatenate(ticks), np.concatenate(neurons)
        names = self.network.names
        number = names.index(name)
        return kernel.gather(self._spikes, self._starts, len(names), number, since, self.tick)

    def _check_rounding(self, since: int) -> None:
        for name in self._compiled.watch.counted:
            counts = np.bincount(self._gather(name, since)[1], minlength=self.network[name].size)
            self._counts[name] = self._counts.get(name, 0) + counts
        self._counted_ticks += self.tick - since
        self._compiled.watch.check_rounding(self._counts, self._counted_ticks)


def _carried(exc: np.ndarray, inh: np.ndarray, old: Cell, new: Cell) -> list[np.ndarray]:
    """A cell's synaptic currents in another's units."""
    ratio, moved = new.gain / old.gain, 0
    if new.weights.route.neuron.subtract:  # the currents are the voltage, less its resting level
        before, after = (cell.numbers.v_rest + cell.numbers.i_offset for cell in (old, new))
        moved = (before * ratio - after) * (new.numbers.decay_exc / 2**32)
    return [exc * ratio + np.maximum(moved, 0), inh * ratio + np.maximum(-moved, 0)]


def _outline(network: Network) -> tuple:
    """What the layout of a run's state depends on."""
    kinds = [
        (layer.neuron.cell, layer.neuron.subtract) if layer.neuron else bool(layer.poisson)
        for layer in network.layers
    ]
    return network.tick_ms, network.names, [layer.size for layer in network.layers], kinds
