"""The last word on a plan: a run on the emulated board."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spinnhmax.backends.fast import Fast
from spinnhmax.backends.spinnaker.faults import Fault
from spinnhmax.backends.spinnaker.trial import Trial, trial
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.estimate import Estimate
from spinnhmax.network import Activity, Network, Spikes, Stimulus

_RECORDINGS = 3
_SILENT_TICKS = 5


@dataclass(frozen=True)
class Measured:
    """The bytes of DTCM in use on a layer's fullest core, and the ms of its busiest tick."""

    dtcm: int
    load: float


@dataclass(frozen=True)
class Verification:
    """What the emulated board made of a plan, on a sample's busiest `recordings` or in silence."""

    crash: str | None
    faults: list[Fault]
    recordings: int
    spike_differences: int  # from `fast`
    layers: dict[str, Measured]

    @property
    def confirmed(self) -> bool:
        """Whether every core ran, and gave the spikes of `fast` on time."""
        return not (self.crash or self.faults or self.spike_differences)

    def describe(self, clock_ms: float) -> str:
        """Half a sentence. `clock_ms` is what a tick took."""
        if not self.confirmed:
            seen = self.crash or "; ".join(map(str, self.faults))
            return f"not confirmed; {seen or 'the spikes differ from those of fast'}"
        if not self.recordings:
            return "every core boots"
        peak = max(layer.load for layer in self.layers.values()) / clock_ms
        tried = f"{self.recordings} busiest recordings" if self.recordings > 1 else "busiest run"
        return f"every core boots, and no spike of the {tried} is lost; the peak load is {peak:.0%}"


def verify(
    network: Network, estimate: Estimate, board: Board, sample: Sequence[Activity]
) -> Verification:
    """Run an estimate's plan, on the recordings of its sample that hold the busiest ticks."""
    chosen, plan = _busiest(estimate, sample), estimate.plan
    inputs = [stimulus_of(network, activity) for activity in chosen]
    silence = {layer.name: Spikes.of([], [], layer.size, _SILENT_TICKS) for layer in network.layers}
    voltages = [part.layer for part in plan.parts if part.voltages]
    outcome = trial(network, plan, board, inputs or [stimulus_of(network, silence)], voltages)
    twin = Fast().run(network, inputs, network.names)
    differences = sum(
        spikes.differences(expected[name])
        for expected, activity in zip(twin, outcome.activities, strict=False)
        for name, spikes in activity.items()
    )
    return Verification(
        crash=outcome.crash,
        faults=outcome.faults,
        recordings=len(chosen),
        spike_differences=differences,
        layers=_by_layer(outcome, estimate.clock.cycles_per_ms),
    )


def stimulus_of(network: Network, activity: Activity) -> Stimulus:
    """What a network was given, from the spikes of all its layers."""
    given = {layer.name: activity[layer.name] for layer in network.inputs if not layer.poisson}
    return given or durations([activity])[0]


def durations(sample: Sequence[Activity]) -> list[int]:
    """The ticks of each recording."""
    return [next(iter(activity.values())).duration for activity in sample]


def _busiest(estimate: Estimate, sample: Sequence[Activity]) -> list[Activity]:
    if estimate.timing is None:
        return []
    numbers = np.searchsorted(np.cumsum(durations(sample)), estimate.timing.worst_ticks, "right")
    return [sample[number] for number in dict.fromkeys(numbers.tolist())][:_RECORDINGS]


def _by_layer(outcome: Trial, cycles_per_ms: float) -> dict[str, Measured]:
    layers: dict[str, Measured] = {}
    for core, measured in outcome.statistics.items():
        if measured.free_dtcm is not None:
            so_far = layers.get(core.layer, Measured(dtcm=0, load=0.0))
            layers[core.layer] = Measured(
                dtcm=max(so_far.dtcm, costs.DTCM_BYTES - measured.free_dtcm),
                load=max(so_far.load, measured.peak_cycles / cycles_per_ms),
            )
    return layers
