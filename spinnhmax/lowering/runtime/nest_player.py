"""Plays recordings through a blueprint on `pyNN.nest`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from .blueprint import Blueprint, Population
from .nest import NEVER_MV, THRESHOLDS, build, pick, set_parameters
from .player import BasePlayer, Layers, Recorded, spike_trains

_SYNAPTIC_TIMES = "tau_syn_ex", "tau_syn_in"
_SOURCE_STEPS = 2
"""From the start of a recording to its tick 0: PyNN's sources are a generator and a relay."""


class Player(BasePlayer):
    """Plays recordings one after another in one simulation, since NEST has no reset.

    Between two recordings every neuron sleeps: it cannot fire, and what is under way dies out.
    Each layer is woken in its initial state just before its own tick 0.
    """

    def __init__(
        self, sim: Any, blueprint: Blueprint, record: Sequence[str], voltages: Sequence[str] = ()
    ) -> None:
        super().__init__(sim, blueprint, build(sim, blueprint), record, voltages)
        self._recorders = [self._device("spike_recorder", built) for _, built in self.recorded]
        self._meters = [self._device("voltmeter", built) for _, built in self.probed]
        self._sleep()
        sim.run(blueprint.tick_ms)  # PyNN wires up its sources on the first run
        references = blueprint.references.values()
        refractory = max((np.max(one.parameters["t_ref"]) for one in references), default=0)
        self._gap = self._steps(sim.nest.max_delay + refractory) + 2 * _SOURCE_STEPS

    def _device(self, model: str, population: Any) -> Any:
        """NEST's own: PyNN's recorders make an object of every neuron's spikes."""
        nest, cells = self.sim.nest, population.node_collection
        if model == "voltmeter":
            nest.Connect(device := nest.Create(model, 1, {"interval": nest.resolution}), cells)
        else:
            nest.Connect(cells, device := nest.Create(model))
        return device

    def play(self, recordings: Sequence[tuple[int, Layers]]) -> list[Recorded]:
        lags, tick_ms = self.circuit.lags, self.blueprint.tick_ms
        recordings = [(n, self.blueprint.with_copies(n, inputs)) for n, inputs in recordings]
        # The step of each recording's tick 0 without lag, and last that of the next batch.
        lengths = [duration + max(lags.values()) + self._gap for duration, _ in recordings]
        zeros = (
            self._steps(self.sim.nest.biological_time) + _SOURCE_STEPS + np.cumsum([0, *lengths])
        )
        for part, population in self.sources:
            given = [inputs[part.layer] for _, inputs in recordings]
            steps = [ticks + zero - 1 for (ticks, _), zero in zip(given, zeros, strict=False)]
            trains = spike_trains(part, np.hstack(steps), np.hstack([n for _, n in given]))
            population.node_collection_source.set([{"spike_times": t * tick_ms} for t in trains])
        results = []
        for (duration, _), zero, following in zip(recordings, zeros, zeros[1:], strict=False):
            for lag in sorted(set(lags.values())):
                self._run_to(zero + lag - 1)
                self._wake(lag)
            began = time.perf_counter()
            self._run_to(zero + max(lags.values()) + duration - 1)
            self.run_s += time.perf_counter() - began
            self._sleep()
            self._run_to(following - _SOURCE_STEPS)
            results.append(self._fetch(zero, duration))
        return results

    def _steps(self, ms: Any) -> Any:
        return np.rint(np.divide(ms, self.blueprint.tick_ms)).astype(np.int64)

    def _run_to(self, step: int) -> None:
        if steps := step - self._steps(self.sim.nest.biological_time):
            self.sim.nest.Simulate(float(steps * self.blueprint.tick_ms))

    def _sleep(self) -> None:
        for part, population in self.neurons:
            reference = self.blueprint.references[part.layer]
            values = dict.fromkeys(reference.parameters.keys() & THRESHOLDS, NEVER_MV)
            if reference.model == "iaf_psc_exp":  # its currents cannot be set, only made to vanish
                values |= dict.fromkeys(_SYNAPTIC_TIMES, 1e-4 * self.blueprint.tick_ms)
            population.node_collection.set(values)

    def _wake(self, lag: int) -> None:
        for part, population in self.neurons:
            if self.circuit.lags[part.layer] == lag:
                reference = self.blueprint.references[part.layer]
                changed = reference.parameters.keys() & {"V_m", *THRESHOLDS, *_SYNAPTIC_TIMES}
                values = {name: reference.parameters[name] for name in changed}
                if reference.model == "iaf_cond_exp":
                    values |= {"g_ex": 0.0, "g_in": 0.0}
                set_parameters(population, part, values)

    def _fetch(self, zero: int, duration: int) -> Recorded:
        def take(device: Any, part: Population, population: Any) -> tuple[Any, Any, Any]:
            """Empty a device: the ticks and cell indices of its events, and any voltages."""
            events = device.get("events")
            device.set(n_events=0)
            ticks = self._steps(events["times"]) - zero - self.circuit.lags[part.layer]
            indices = np.asarray(events["senders"], int) - int(population.first_id)
            return ticks, indices, np.asarray(events.get("V_m", ()))

        fired = [
            take(recorder, part, population)[:2]
            for recorder, (part, population) in zip(self._recorders, self.recorded, strict=True)
        ]
        traces = []
        for meter, (part, population) in zip(self._meters, self.probed, strict=True):
            ticks, indices, millivolts = take(meter, part, population)
            own = (ticks >= 0) & (ticks < duration)
            traces.append(np.zeros((duration, population.size)))
            traces[-1][ticks[own], indices[own]] = millivolts[own]
        spikes, voltages = self.by_layer(fired, duration), self.voltages_by_layer(traces)
        for name, trace in voltages.items():
            # As on a board, a neuron that subtracts shows v_reset on the tick on which it fires.
            v_reset = self.blueprint.references[name].parameters["V_reset"]
            trace[spikes[name]] = pick(v_reset, spikes[name][1])
        return Recorded(spikes, voltages)
