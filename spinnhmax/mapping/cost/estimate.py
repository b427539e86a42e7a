"""Whether a plan boots and keeps time, from the cost model alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.timing import Timing, timing
from spinnhmax.mapping.cost.traffic import spike_matrix
from spinnhmax.mapping.plan import Plan
from spinnhmax.mapping.wiring import Wiring
from spinnhmax.network import Activity, Network


@dataclass(frozen=True)
class LayerEstimate:
    """One layer's fullest and busiest core. Without a sample, `load` and `finish` are None."""

    neurons: int
    cores: int
    connector: str
    per_core: int
    dtcm: int  # bytes
    load: float | None  # shares of a 1 ms tick
    finish: float | None
    overflows: bool  # more spikes arrive in a tick than a core can queue


@dataclass(frozen=True, eq=False)
class Estimate:
    layers: dict[str, LayerEstimate]
    demands: Demands
    timing: Timing | None

    @property
    def plan(self) -> Plan:
        """The parts, at the clock that the sample needs."""
        return Plan(tuple(self.demands.parts), self.slowdown or 1)

    @property
    def boots(self) -> bool:
        return all(layer.dtcm <= costs.DTCM_LIMIT for layer in self.layers.values())

    @property
    def slowdown(self) -> int | None:
        """The fewest wall-clock milliseconds a tick at which no spike of the sample is late."""
        return None if self.timing is None else costs.slowdown_for(self.timing.finish.max())

    @property
    def overflowing(self) -> list[str]:
        """The layers that may lose spikes however slow the clock."""
        return [name for name, layer in self.layers.items() if layer.overflows]

    @property
    def real_time(self) -> bool | None:
        if self.timing is None:
            return None
        return self.slowdown == 1 and self.boots and not self.overflowing

    def __str__(self) -> str:
        return "\n".join(
            f"{name:10} {layer.neurons:7} neurons {layer.cores:4} cores of up to "
            f"{layer.per_core:5} {layer.connector:16} DTCM {layer.dtcm / costs.DTCM_BYTES:4.0%}"
            + (
                ""
                if layer.load is None
                else f"  load {layer.load:4.0%}  finish {layer.finish:4.0%}"
            )
            for name, layer in self.layers.items()
        )


def estimate(network: Network, plan: Plan, sample: Sequence[Activity] | None = None) -> Estimate:
    """Price a plan. `sample` holds the spikes of every layer on the board, for some recordings."""
    wiring = Wiring(network.between(plan.parts[0].layer))
    demands = Demands(wiring, plan.parts)
    return summarise(demands, timing(demands, spike_matrix(wiring, sample)) if sample else None)


def summarise(demands: Demands, timed: Timing | None) -> Estimate:
    layers = {}
    for layer in demands.wiring.network.layers:
        own = [demand for demand in demands.each if demand.part.layer == layer.name]
        tiles = np.r_[tuple(demand.tiles for demand in own)]
        layers[layer.name] = LayerEstimate(
            neurons=layer.size,
            cores=sum(demand.part.cores for demand in own),
            connector={
                costs.SOURCE: "input",
                costs.CONVOLUTION: "convolution",
                costs.SYNAPSES: "list, split",
            }.get(own[0].receiver, "list"),
            per_core=max(int((demand.part.tiles >= 0).sum(1).max()) for demand in own),
            dtcm=round(max(demand.dtcm for demand in own)),
            load=float(timed.load[tiles].max()) if timed else None,
            finish=float(timed.finish[tiles].max()) if timed else None,
            overflows=timed is not None
            and any(timed.packets[d.tiles].max() >= d.part.spike_buffer for d in own),
        )
    return Estimate(layers, demands, timed)
