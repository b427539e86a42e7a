"""Whether a plan boots and keeps time, from the cost model alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.clock import Clock
from spinnhmax.mapping.cost.demand import Demand, Demands
from spinnhmax.mapping.cost.siting import sites
from spinnhmax.mapping.cost.timing import Timing, timing
from spinnhmax.mapping.cost.traffic import first_ticks, spike_matrix
from spinnhmax.mapping.plan import Plan
from spinnhmax.mapping.wiring import Wiring
from spinnhmax.network import Activity, Network

_QUEUE_MARGIN = 1.1
"""For the error of the longest queue, which cannot exceed the packets of a tick."""


@dataclass(frozen=True)
class LayerEstimate:
    """One layer's fullest and busiest core. Without a sample, `load` and `finish` are None."""

    neurons: int
    cores: int
    connector: str  # "input", "convolution", "list" or "list, split"
    per_core: int
    dtcm: int  # bytes
    load: float | None  # ms of work on the busiest tick
    finish: float | None  # ms into a tick at which the work ends, at the latest
    overflows: bool  # more spikes wait for a core than it can queue
    drops: bool = False  # a router may drop its spikes


class Losses:
    """Which of some `layers` may lose spikes."""

    layers: dict[str, LayerEstimate]

    @property
    def overflowing(self) -> list[str]:
        """The layers that may lose spikes however slow the clock."""
        return [name for name, layer in self.layers.items() if layer.overflows]

    @property
    def dropping(self) -> list[str]:
        """The layers whose spikes a router may drop."""
        return [name for name, layer in self.layers.items() if layer.drops]


@dataclass(frozen=True, eq=False)
class Estimate(Losses):
    """A plan with the cost model's figures. Without a sample, nothing is known of its timing."""

    layers: dict[str, LayerEstimate]
    demands: Demands
    timing: Timing | None
    clock: Clock

    @property
    def plan(self) -> Plan:
        """The parts, at the clock that the sample needs."""
        return Plan(tuple(self.demands.parts), self.slowdown or 1, self.demands.wiring.off_board)

    @property
    def boots(self) -> bool:
        """Whether every core's data fits its memory."""
        return all(layer.dtcm <= costs.DTCM_LIMIT for layer in self.layers.values())

    @property
    def slowdown(self) -> float | None:
        """The fastest clock at which no spike of the sample is late, as `Plan.slowdown`."""
        return None if self.timing is None else self.timing.slowdown

    @property
    def wall_ms(self) -> float:
        """The wall time that a tick may take in order to keep up with the sensor."""
        return self.clock.wall_ms

    @property
    def clock_ms(self) -> float:
        """The wall time that a tick takes at the plan's clock."""
        return round(self.plan.slowdown * self.clock.tick_ms, 6)

    @property
    def finish_ms(self) -> float:
        """How far into a tick the latest layer's work ends; 0 without a sample."""
        return max(layer.finish or 0 for layer in self.layers.values())

    @property
    def flaws(self) -> tuple[bool, int, bool]:
        """What a slower clock does not cure: failing to boot, layers that overflow, and drops."""
        return not self.boots, len(self.overflowing), bool(self.dropping)

    @property
    def real_time(self) -> bool | None:
        """Whether it boots, loses no spike of the sample, and keeps up with the sensor."""
        if self.timing is None:
            return None
        return self.clock.keeps_up(self.plan.slowdown) and not any(self.flaws)

    def __str__(self) -> str:
        """A line a layer. Load and finish are shares of the wall time that a tick may take."""
        lines = []
        for name, layer in self.layers.items():
            line = (
                f"{name:10} {layer.neurons:7} neurons {layer.cores:4} cores of up to "
                f"{layer.per_core:5} {layer.connector:16} DTCM {layer.dtcm / costs.DTCM_BYTES:4.0%}"
            )
            if layer.load is not None and layer.finish is not None:
                load, finish = layer.load / self.wall_ms, layer.finish / self.wall_ms
                line += f"  load {load:4.0%}  finish {finish:4.0%}"
            lines.append(line)
        return "\n".join(lines)


def estimate(
    network: Network,
    plan: Plan,
    sample: Sequence[Activity] | None = None,
    wall_ms: float | None = None,
    board: Board | None = None,
) -> Estimate:
    """Price a plan's parts. The other arguments are those of `planner.assess`."""
    wiring = Wiring(network, plan.off_board, plan.lags)
    wall_ms = network.tick_ms if wall_ms is None else wall_ms
    clock = Clock(network.tick_ms, wall_ms, board.cost_ratio if board else 1.0)
    demands = Demands(wiring, plan.parts)
    if not sample:
        return summarise(demands, None, clock)
    spikes, firsts = spike_matrix(wiring, sample), first_ticks(wiring, sample)
    timed = timing(demands, spikes, firsts, clock, sites(demands, board))
    return summarise(demands, timed, clock)


def summarise(demands: Demands, timed: Timing | None, clock: Clock) -> Estimate:
    """Each layer's worst tile, by each measure."""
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
            overflows=timed is not None and any(_overflows(demand, timed) for demand in own),
            drops=timed is not None and bool(timed.dropped[tiles].any()),
        )
    return Estimate(layers, demands, timed, clock)


def _overflows(demand: Demand, timed: Timing) -> bool:
    longest = np.minimum(_QUEUE_MARGIN * timed.queued, timed.packets)[demand.tiles].max()
    return bool(longest >= demand.part.spike_buffer)
