"""From a network and a board to a verdict: plan, have sPyNNaker place it, and perhaps emulate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike

import numpy as np

from spinnhmax.backends.fast import Fast, with_room
from spinnhmax.backends.spinnaker.toolchain import Placement
from spinnhmax.backends.spinnaker.virtual import Refusal, place
from spinnhmax.lowering.runtime.internals.provenance import PlacedCore
from spinnhmax.mapping.boards import Board, Chip, load_board
from spinnhmax.mapping.cost.estimate import Estimate, summarise
from spinnhmax.mapping.cost.siting import placed_sites
from spinnhmax.mapping.cost.timing import timing
from spinnhmax.mapping.planner import Packing, assess
from spinnhmax.network import Activity, Network, Stimulus
from spinnhmax.parallel.sandbox import Sandbox
from spinnhmax.verdict import verification
from spinnhmax.verdict.power import estimate_power
from spinnhmax.verdict.remedies import remedies
from spinnhmax.verdict.verdict import ChipUse, Verdict


@dataclass(frozen=True, eq=False)
class Fit:
    """The cost model's estimate and the toolchain's placement; with none, `refusal` says why."""

    network: Network
    board: Board
    sample: Sequence[Activity]
    estimate: Estimate
    placement: Placement | None = None
    refusal: str | None = None

    def tile(self, core: PlacedCore) -> int:
        """The number that the estimate's arrays give to a core's tile."""
        demands = self.estimate.demands
        share = math.prod(demands.parts[core.part].per_core)
        return demands.each[core.part].tiles.start + core.first // share

    def as_placed(self) -> "Fit":
        """With the timing for the chips that sPyNNaker chose, if they are not the expected ones."""
        demands, timed, clock = self.estimate.demands, self.estimate.timing, self.estimate.clock
        if timed is None or self.placement is None:
            return self
        chips = {self.tile(core): (core.x, core.y) for core in self.placement.cores}
        real = placed_sites(self.board, [chips[tile] for tile in range(demands.count)])
        expected = timed.machine.sites
        if real.chips == expected.chips and np.array_equal(real.chip_of, expected.chip_of):
            return self
        timed = timing(demands, timed.spikes, timed.firsts, clock, real)
        return replace(self, estimate=summarise(demands, timed, clock))

    @cached_property
    def chips(self) -> dict[Chip, ChipUse]:
        """Each chip in use."""
        if self.placement is None:
            return {}
        demands, timed, chips = self.estimate.demands, self.estimate.timing, {}
        held = np.bincount(demands.sender, minlength=demands.count)
        for x, y in sorted({(core.x, core.y) for core in self.placement.cores}):
            own = [core for core in self.placement.cores if (core.x, core.y) == (x, y)]
            tiles = [self.tile(core) for core in own]
            passing = demands.hears[:, tiles].any(1) | np.isin(range(demands.count), tiles)
            packets = None if timed is None else timed.fired @ passing.astype(np.float32)
            chips[x, y] = ChipUse(
                x=x,
                y=y,
                cores=len(own),
                neurons=sum(int(held[self.tile(core)]) for core in own if core.role == "neurons"),
                sdram=sum(core.sdram for core in own),
                routes=self.placement.routes.get((x, y), 0),
                mean_packets=None if packets is None else float(packets.mean()),
                peak_packets=None if packets is None else int(packets.max()),
            )
        return chips

    def verdict(self, verify: bool = False) -> Verdict:
        """The verdict. With `verify`, a plan that fits is run on the emulated board first."""
        if self.placement is None:
            return self._refused()
        estimate, sdram = self.estimate, dict.fromkeys(self.estimate.layers, 0)
        for core in self.placement.cores:
            sdram[core.layer] += core.sdram
        ticks = verification.durations(self.sample)
        verdict = replace(
            self._planned(),
            fits=True,
            boots=estimate.boots,
            real_time=estimate.real_time,
            slowdown=estimate.slowdown,
            clock_ms=estimate.slowdown and estimate.clock_ms,
            chips=len(self.chips),
            sdram=sdram,
            by_chip=list(self.chips.values()),
            power=estimate_power(estimate, self.board, float(np.mean(ticks)) if ticks else None),
        )
        if not verify:
            return verdict
        checked = verification.verify(self.network, estimate, self.board, self.sample)
        verdict = replace(verdict, boots=not checked.crash, verified=checked)
        if self.sample and not checked.confirmed:
            return replace(verdict, real_time=False, slowdown=None, clock_ms=None)
        return verdict

    def _planned(self) -> Verdict:
        """What is known of a plan that has not been placed."""
        network, plan = self.network, self.estimate.plan
        on_host = plan.host_layers(network)
        return Verdict(
            board=self.board.name,
            fits=False,
            boots=False,
            real_time=False if self.sample else None,
            slowdown=None,
            wall_ms=self.estimate.wall_ms,
            clock_ms=None,
            cores=plan.cores,
            board_cores=self.board.cores,
            chips=math.ceil(plan.cores / max(self.board.chips.values())),
            neurons=sum(layer.size for layer in network.layers if layer.name not in on_host),
            off_board=[name for name in on_host if network[name].neuron],
            sample=len(self.sample),
            layers=self.estimate.layers,
        )

    def _refused(self) -> Verdict:
        ways = remedies(self.estimate, self.board)
        return replace(self._planned(), refusal=self.refusal, remedies=ways)


def check_fit(
    network: Network,
    board: Board,
    sample: Sequence[Activity] = (),
    *,
    pack: Packing = "real-time",
    first: str | None = None,
    wall_ms: float | None = None,
    voltages: Sequence[str] = (),
    sandbox: Sandbox | None = None,
) -> Fit:
    """Plan a network as `assess` does, and have sPyNNaker place and route it.

    A `sandbox` that was started earlier has already imported the toolchain.
    """
    if sample:  # the scale of the weights that a run on those inputs would have
        network = with_room(network, [verification.stimulus_of(network, one) for one in sample])
    estimate = assess(
        network, board, sample, pack=pack, first=first, wall_ms=wall_ms, voltages=voltages
    )
    fit = Fit(network, board, sample, estimate, refusal=estimate.plan.shortage(board))
    if fit.refusal:
        return fit
    placed = place(network, estimate.plan, board, sandbox)
    if isinstance(placed, Refusal):
        return replace(fit, refusal=f"sPyNNaker reports: {placed.reason}")
    return replace(fit, placement=placed).as_placed()


def judge(
    network: Network,
    board: str | PathLike[str] | Board = "spin2",
    inputs: Sequence[Stimulus] = (),
    *,
    verify: bool = False,
    pack: Packing = "real-time",
    first: str | None = None,
    wall_ms: float | None = None,
    voltages: Sequence[str] = (),
) -> Verdict:
    """Whether a network fits a board, boots there, and keeps time on some typical inputs.

    The inputs are those of `Backend.run`. With `verify`, the busiest of them are also run on the
    emulated board. `wall_ms` is what a tick may take on the wall clock, by default the network's
    own tick. `pack`, `first` and `voltages` are those of `assess`.

    >>> from spinnhmax.network import Layer, Network, Neuron, Sparse
    >>> layers = Layer("input", 8), Layer("cells", 70_000, Neuron(tau_m=10))
    >>> network = Network(layers, (Sparse.of("input", "cells", np.eye(8, 70_000)),))
    >>> judge(network, "spin2").refusal
    "the network needs 80 cores, 12 more than spin2's 68"
    """
    sample = list(Fast().run(network, inputs, network.names)) if inputs else []
    fit = check_fit(
        network,
        load_board(board),
        sample,
        pack=pack,
        first=first,
        wall_ms=wall_ms,
        voltages=voltages,
    )
    return fit.verdict(verify)
