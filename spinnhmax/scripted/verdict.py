"""What the emulated board made of a script, by population."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from spinnhmax.scripted.observations import Observation, PopulationVerdict


@dataclass(frozen=True)
class Cure:
    """Settings for an overloaded script. If `checked`, it ran with them and lost nothing."""

    time_scale_factor: int
    spike_buffer: int | None = None
    """`incoming_spike_buffer_size`, if that must grow too."""
    checked: bool = False
    saturates: bool = False
    """In that run, some input still outgrew its range."""
    failed: bool = False
    """It ran with these, the most that were tried, and was still overloaded."""
    obstacle: str | None = None
    """Why it could not be run again."""

    @property
    def settings(self) -> str:
        """What to change, and where."""
        clock = f"time_scale_factor={self.time_scale_factor} in setup()"
        buffer = f"incoming_spike_buffer_size = {self.spike_buffer} under [Simulation]"
        return f"{clock} and {buffer} in spynnaker.cfg" if self.spike_buffer else clock

    def __str__(self) -> str:
        settings = self.settings
        if self.checked:
            but = ", but some input was still cut off" if self.saturates else ""
            return f"Cure: {settings}. In a trial with that, it lost no spike and kept time{but}."
        if self.failed:
            return (
                f"No cure found: it is overloaded or crashes with {settings}. Put fewer neurons "
                "on a core, or send fewer spikes in one tick."
            )
        return f"Try {settings}. That is an estimate, and was not checked: {self.obstacle}."


@dataclass(frozen=True)
class ScriptVerdict:
    """Whether a script's networks fit, boot, keep their spikes and keep time, when emulated."""

    board: str
    populations: tuple[PopulationVerdict, ...] = ()
    runs: int = 0
    time_scale_factor: float = 1
    """The largest that the script used."""
    spike_buffer: int = 0
    dropped_packets: int = 0
    misfit: str | None = None
    crash: str | None = None
    cure: Cure | None = None
    error: str | None = None
    """Why the script did not reach its end, if the board is not to blame."""

    @classmethod
    def of(cls, board: str, observations: Iterable[Observation]) -> "ScriptVerdict":
        """Sum up observations that are in order of time."""
        every = list(observations)
        loads = {(seen.setup, seen.load): seen for seen in every}.values()
        setups = list(dict.fromkeys(seen.setup for seen in loads))
        merged: dict[tuple[int, str], PopulationVerdict] = {}
        for seen in loads:
            setup = setups.index(seen.setup) + 1
            for population in seen.populations:
                earlier = merged.get((setup, population.label))
                merged[setup, population.label] = (
                    earlier.then(population) if earlier else replace(population, setup=setup)
                )
        return cls(
            board=board,
            populations=tuple(sorted(merged.values(), key=lambda population: population.setup)),
            runs=len(every),
            time_scale_factor=max((seen.time_scale_factor for seen in every), default=1),
            spike_buffer=max((seen.spike_buffer for seen in every), default=0),
            dropped_packets=sum(seen.dropped_packets for seen in loads),
            misfit=next((seen.misfit for seen in every if seen.misfit), None),
            crash=next((seen.crash for seen in every if seen.crash), None),
        )

    def with_loads_of(self, trial: "ScriptVerdict") -> "ScriptVerdict":
        """With the loads from another run of the script, where they are better than its own."""
        others = {(other.setup, other.label): other for other in trial.populations}

        def bettered(own: PopulationVerdict) -> PopulationVerdict:
            other = others.get((own.setup, own.label))
            if other is None or not (other.load_is_exact or other.load > own.load):
                return own
            return replace(own, load=other.load, load_is_exact=other.load_is_exact)

        return replace(self, populations=tuple(map(bettered, self.populations)))

    @property
    def fits(self) -> bool:
        return self.misfit is None

    @property
    def boots(self) -> bool:
        """Something ran, and no core crashed."""
        return self.runs > 0 and self.fits and self.crash is None

    @property
    def cores(self) -> int:
        """The most that one of the script's simulations used."""
        setups = {population.setup for population in self.populations}
        used = (sum(p.cores for p in self.populations if p.setup == setup) for setup in setups)
        return max(used, default=0)

    @property
    def load(self) -> float:
        return max((population.load for population in self.populations), default=0.0)

    @property
    def lost_spikes(self) -> int:
        """At cores and at routers."""
        return sum(p.lost_spikes for p in self.populations) + self.dropped_packets

    @property
    def late_spikes(self) -> int:
        return sum(population.late_spikes for population in self.populations)

    @property
    def late_ticks(self) -> int:
        return sum(population.late_ticks for population in self.populations)

    @property
    def saturations(self) -> int:
        return sum(population.saturations for population in self.populations)

    @property
    def overloaded(self) -> bool:
        """Spikes were lost or late, or a tick overran."""
        return bool(self.lost_spikes or self.late_spikes or self.late_ticks)

    @property
    def _may_have_lost(self) -> bool:
        """It was overloaded, or some core gave no counters."""
        return self.overloaded or any(population.silent_cores for population in self.populations)

    @property
    def faulty(self) -> bool:
        """The network did not fit or boot, or the board changed its results or may have."""
        return bool(self.misfit or self.crash or self.saturations or self._may_have_lost)

    @property
    def ok(self) -> bool:
        """The script ran to its end, and the board's counters show no fault."""
        return self.boots and not (self.faulty or self.error)

    @property
    def real_time(self) -> bool:
        """It kept time, with no slow-down."""
        return self.boots and not self._may_have_lost and self.time_scale_factor <= 1

    def as_dict(self) -> dict[str, Any]:
        """What `emulate --json` prints."""
        totals = (
            "board ok fits boots real_time cores load lost_spikes late_spikes late_ticks "
            "saturations dropped_packets time_scale_factor runs misfit crash error"
        )
        slowdown: float | None
        if self.cure:
            slowdown = None if self.cure.failed else self.cure.time_scale_factor
        else:
            slowdown = self.time_scale_factor if self.boots and not self._may_have_lost else None
        return {name: getattr(self, name) for name in totals.split()} | {
            "emulated": True,
            "slowdown": slowdown,
            "cure": self.cure and asdict(self.cure),
            "populations": [asdict(each) | {"dtcm": each.dtcm} for each in self.populations],
        }

    def _names(self, chosen: Callable[[PopulationVerdict], object]) -> str:
        return ", ".join(dict.fromkeys(each.label for each in filter(chosen, self.populations)))

    def __str__(self) -> str:
        where = f"on the emulated {self.board}"
        if self.misfit:
            return f"It does not fit {where}. sPyNNaker reports: {self.misfit}"
        if self.crash:
            return f"It does not boot {where}: {self.crash}"
        if not self.runs:
            return f"Nothing ran {where}."
        lines = []
        if self.overloaded:
            names = self._names(lambda population: population.overloaded)
            lines.append(
                f"Its results cannot be trusted: {self.lost_spikes:,} spikes were lost, "
                f"{self.late_spikes:,} came late and {self.late_ticks:,} ticks overran {where}, "
                f"in {names or 'the routers'}."
            )
        if self.saturations:
            names = self._names(lambda population: population.saturations)
            lines.append(
                f"Input to {names} was cut off {self.saturations:,} times {where}, because it "
                "outgrew the range that sPyNNaker chose. No slow-down cures that: give the "
                "population a larger max_expected_summed_weight in its additional_parameters."
            )
        if names := self._names(lambda population: population.silent_cores):
            lines.append(f"Nobody knows what {names} lost {where}: leave the provenance on.")
        if not lines:
            pace = "in real time" if self.real_time else f"slowed {self.time_scale_factor:g} times"
            cores = f"{self.cores} core{'s' * (self.cores != 1)}"
            start = "In the runs that it finished, it" if self.error else "It"
            lines.append(f"{start} lost nothing {where}, on {cores}, {pace}.")
        if names := self._names(lambda population: not population.sums_are_checked):
            lines.append(f"The cores of {names} would not report an input that outgrew its range.")
        return "\n".join(lines + [str(self.cure)] * bool(self.cure))
