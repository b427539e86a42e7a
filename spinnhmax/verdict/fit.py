"""Whether a network fits a board, boots there and keeps real time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spinnhmax.backends.spinnaker.toolchain import Core, Layout
from spinnhmax.backends.spinnaker.virtual import place
from spinnhmax.errors import FitError
from spinnhmax.mapping.boards import Board, Chip
from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.estimate import Estimate
from spinnhmax.mapping.planner import Packing, assess
from spinnhmax.network import Activity, Network, Spikes
from spinnhmax.parallel.sandbox import Sandbox
from spinnhmax.verdict import power
from spinnhmax.verdict.remedies import remedies

_VERIFIED_RECORDINGS = 3
_SILENT_TICKS = 5


@dataclass(frozen=True, eq=False)
class Fit:
    """The cost model's estimate and the toolchain's layout; with no layout, `refusal` says why."""

    network: Network
    board: Board
    sample: Sequence[Activity]
    estimate: Estimate
    layout: Layout | None
    refusal: str | None

    def tile(self, core: Core) -> int:
        """The number that the estimate's arrays give to a core's tile."""
        return self.estimate.demands.each[core.part].tiles.start + core.first // math.prod(
            self.estimate.demands.parts[core.part].per_core
        )

    @cached_property
    def chips(self) -> dict[Chip, dict[str, Any]]:
        """Each chip in use. Its packets are those that its cores send or receive."""
        demands, timed, found = self.estimate.demands, self.estimate.timing, {}
        held = np.bincount(demands.sender, minlength=demands.count)
        cores = self.layout.cores if self.layout else ()
        for chip in sorted({(core.x, core.y) for core in cores}):
            own = [core for core in cores if (core.x, core.y) == chip]
            tiles = [self.tile(core) for core in own]
            passing = demands.hears[:, tiles].any(1) | np.isin(range(demands.count), tiles)
            packets = None if timed is None else timed.fired @ passing.astype(np.float32)
            found[chip] = {
                "cores": len(own),
                "neurons": sum(int(held[self.tile(c)]) for c in own if c.role == "neurons"),
                "sdram": sum(core.sdram for core in own),
                "routes": self.layout and self.layout.routes.get(chip, 0),
                "mean_packets": None if packets is None else float(packets.mean()),
                "peak_packets": None if packets is None else int(packets.max()),
            }
        return found

    def figures(self) -> dict[str, Any]:
        """Everything as JSON data. Loads are shares of a 1 ms tick, and packets are a tick."""
        found, plan, fits = self.estimate, self.estimate.plan, self.layout is not None
        cores = self.layout.cores if self.layout else ()
        work = power.working_watts(found, sum(c["mean_packets"] or 0 for c in self.chips.values()))
        watts = power.idle_watts(self.board) + work
        ticks = [activity[self.network.input.name].duration for activity in self.sample]
        seconds = float(np.mean(ticks)) * plan.slowdown / 1000 if ticks and fits else None
        return {
            "board": self.board.name,
            "fits": fits,
            "boots": fits and found.boots,
            "real_time": None if found.timing is None else fits and found.real_time,
            "slowdown": found.slowdown if fits else None,
            "cores": plan.cores,
            "board_cores": self.board.cores,
            "cores_over": max(0, plan.cores - self.board.cores),
            "chips": len(self.chips) or math.ceil(plan.cores / max(self.board.chips.values())),
            "neurons": found.demands.wiring.network.size,
            "off_board": self.network.names[1 : self.network.names.index(plan.parts[0].layer) + 1],
            "sample": len(self.sample),
            "layers": {
                name: vars(layer)
                | {"sdram": sum(c.sdram for c in cores if c.layer == name) if fits else None}
                for name, layer in found.layers.items()
            },
            "by_chip": [{"x": x, "y": y} | chip for (x, y), chip in self.chips.items()],
            "watts": watts if fits else None,
            "chip_watts": len(self.chips) * power.IDLE_CHIP_W + work if fits else None,
            "joules": seconds and watts * seconds,
            "refusal": self.refusal,
            "remedies": [] if fits else remedies(found, self.board),
        }

    def verify(self) -> dict[str, Any]:
        """Run the plan on the emulated board, on the sample's busiest recordings or silent."""
        from spinnhmax.backends.spinnaker import trial

        source, timed = self.network.input, self.estimate.timing
        chosen = []
        if timed is not None:
            ends = np.cumsum([activity[source.name].duration for activity in self.sample])
            busiest = dict.fromkeys(np.searchsorted(ends, timed.worst_ticks, "right").tolist())
            chosen = [self.sample[number] for number in busiest][:_VERIFIED_RECORDINGS]
        inputs = [activity[source.name] for activity in chosen]
        silence = Spikes.of([], [], source.size, _SILENT_TICKS)
        result = trial(self.network, self.estimate.plan, self.board, inputs or [silence])
        differences = sum(
            spikes.differences(expected[name])
            for expected, activity in zip(chosen, result.activities, strict=False)
            for name, spikes in activity.items()
        )
        layers: dict[str, dict[str, Any]] = {}
        for core, measured in result.statistics.items():
            if measured.free_dtcm is not None:
                layer = layers.setdefault(core.layer, {"dtcm": 0, "load": 0.0})
                layer["dtcm"] = max(layer["dtcm"], costs.DTCM_BYTES - measured.free_dtcm)
                # A core also pauses on its last tick, at leisure.
                busiest_tick = measured.cycles[:-1].max(initial=0)
                layer["load"] = max(layer["load"], float(busiest_tick) / costs.TICK_CYCLES)
        return {
            "confirmed": not (result.crash or result.faults or differences),
            "crash": result.crash,
            "faults": [str(fault) for fault in result.faults],
            "recordings": len(chosen),
            "spike_differences": differences,
            "layers": layers,
        }


def check_fit(
    network: Network,
    board: Board,
    sample: Sequence[Activity] = (),
    pack: Packing = "real-time",
    first: str | None = None,
    sandbox: Sandbox | None = None,
) -> Fit:
    """Plan a network as `plan_network` does, and have sPyNNaker place and route it.

    A `sandbox` that was started earlier has already imported the toolchain.
    """
    found = assess(network, board, sample, pack=pack, first=first)
    if (over := found.plan.cores - board.cores) > 0:
        refusal = (
            f"it needs {found.plan.cores} cores, {over} more than {board.name}'s {board.cores}"
        )
        return Fit(network, board, sample, found, None, refusal)
    try:
        return Fit(network, board, sample, found, place(network, found.plan, board, sandbox), None)
    except FitError as error:
        return Fit(network, board, sample, found, None, str(error).rpartition("would. ")[2])
