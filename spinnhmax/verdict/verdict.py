"""The answer to three questions: does a network fit a board, boot there, and keep time?"""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from spinnhmax.mapping.cost.estimate import LayerEstimate, Losses
from spinnhmax.verdict.power import Power
from spinnhmax.verdict.verification import Verification


@dataclass(frozen=True)
class ChipUse:
    """A chip in use. Its packets are those that its cores send or receive on a tick."""

    x: int
    y: int
    cores: int
    neurons: int
    sdram: int  # bytes
    routes: int
    mean_packets: float | None
    peak_packets: int | None


@dataclass(frozen=True)
class Verdict(Losses):
    """What `spinnhmax map` says of a network on a board.

    `fits` is sPyNNaker's own word. `boots` and `real_time` are estimates, unless the plan has been
    `verified` on the emulated board, which then has the last word.

    Attributes:
        real_time: whether it keeps up with the sensor and loses no spike; None without a sample.
        slowdown: sPyNNaker's time_scale_factor for the fastest clock that is on time, if known.
        wall_ms: what a tick may take in order to keep up with the sensor.
        clock_ms: what a tick takes at that fastest clock.
        off_board: the layers of neurons that the host computes.
        sample: the number of recordings from which the loads come.
        layers, sdram: each layer's fullest and busiest core, and its bytes on all cores.
        refusal, remedies: why it does not fit, and what would make it fit or keep up.
        shortest_tick_us: for stretched recordings, a recipe's `tick_us` that would keep up.

    >>> from spinnhmax.model.storage import read_model
    >>> from spinnhmax.verdict.fit import judge
    >>> verdict = judge(read_model("nmnist-spin2").network, "spin2")  # doctest: +SKIP
    >>> verdict.fits, verdict.boots, verdict.real_time  # doctest: +SKIP
    (True, True, None)
    """

    board: str
    fits: bool
    boots: bool
    real_time: bool | None
    slowdown: float | None
    wall_ms: float
    clock_ms: float | None
    cores: int
    board_cores: int
    chips: int
    neurons: int
    off_board: list[str]
    sample: int
    layers: dict[str, LayerEstimate]
    sdram: dict[str, int] = field(default_factory=dict)
    by_chip: list[ChipUse] = field(default_factory=list)
    power: Power | None = None
    refusal: str | None = None
    remedies: list[str] = field(default_factory=list)
    verified: Verification | None = None
    shortest_tick_us: int | None = None

    @property
    def ok(self) -> bool:
        """Whether it fits, boots and keeps its spikes, if need be on a slow clock."""
        keeps_spikes = not (self.overflowing or self.dropping)
        return self.boots and (self.verified.confirmed if self.verified else keeps_spikes)

    @property
    def severity(self) -> tuple[bool, bool, bool, int]:
        """Of several verdicts, the worst has the largest."""
        return not self.fits, not self.ok, self.real_time is False, self.cores

    @property
    def speed(self) -> float | None:
        """How many times as fast as the sensor it can run; 1 or more keeps up."""
        return self.clock_ms and self.wall_ms / self.clock_ms

    def figures(self) -> dict[str, Any]:
        """Everything as JSON data. A layer's `load` and `finish` are in ms."""
        figures = asdict(self)
        sdram, power, verified = (figures.pop(key) for key in ("sdram", "power", "verified"))
        for name, layer in figures["layers"].items():
            layer["sdram"] = sdram.get(name)
        figures |= {"speed": self.speed, "cores_over": max(0, self.cores - self.board_cores)}
        figures |= power or dict.fromkeys(each.name for each in fields(Power))
        if self.verified:
            figures["verified"] = verified | {
                "confirmed": self.verified.confirmed,
                "faults": [str(fault) for fault in self.verified.faults],
            }
        return figures

    def lines(self) -> list[str]:
        """The verdict in sentences, each saying whether it is mapped, estimated or emulated."""
        ways = [f"  - {way}" for way in self.remedies]
        if not self.fits:
            return [f"Fits: no, {self.refusal}. Any of these would help:", *ways]
        lines = [f"The host computes {', '.join(self.off_board)}."] if self.off_board else []
        lines += [
            f"Fits: yes, on {self.cores} of {self.board}'s {self.board_cores} cores and "
            f"{self.chips} of its chips (placed and routed by sPyNNaker).",
            f"Boots: {self._memory()}.",
            f"Real time: {self._pace()}.",
            *ways,
        ]
        if power := self.power:
            energy = f"; {power.joules:.2f} J an inference" if power.joules else ", with no spikes"
            lines.append(
                f"Power: {power.watts:.1f} W for the board, {power.chip_watts:.2f} W for the chips "
                f"in use{energy} (estimated)."
            )
        if self.verified:
            lines.append(f"Emulated: {self.verified.describe(self.clock_ms or self.wall_ms)}.")
        return lines

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def _memory(self) -> str:
        fullest = max(self.layers, key=lambda name: self.layers[name].dtcm)
        return (
            f"{'yes' if self.boots else 'no'}; the fullest core, in {fullest}, needs "
            f"{self.layers[fullest].dtcm / 2**10:.1f} of 64 KB (estimated)"
        )

    def _pace(self) -> str:
        if self.real_time is None:
            return "unknown; give recordings with --sample DATA"
        if not self.boots:
            return "no, as it does not boot"
        if self.clock_ms is None:
            return "no, by the emulator's counters"
        if self.overflowing:
            return (
                f"no; more spikes reach {', '.join(self.overflowing)} on one tick than a core can "
                f"queue, so some may be lost at any speed. Give it fewer spikes a tick, as a "
                f"recipe's max_events does"
            )
        if self.dropping:
            return (
                f"no; so many spikes of {', '.join(self.dropping)} cross between chips at once "
                f"that the routers may block each other and drop some (estimated). --verify tries "
                f"it; fewer spikes on one tick would help"
            )
        finishes = {name: layer.finish or 0 for name, layer in self.layers.items()}
        latest = max(finishes, key=lambda name: finishes[name])
        work = (
            f"a tick may take {self.wall_ms:g} ms, and on the sample's busiest tick "
            f"{latest} is done after {finishes[latest]:.2f} ms (estimated)"
        )
        if self.real_time:
            return f"yes; {work}"
        return (
            f"no, {self.clock_ms / self.wall_ms:.3g} times slower than the sensor; {work}. "
            f"Try longer ticks, a larger board or fewer spikes"
        )
