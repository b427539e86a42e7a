"""Gives this process's sPyNNaker an emulated board, and observes each of its runs."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from spinnhmax.backends.spinnaker import faults, toolchain
from spinnhmax.backends.spinnaker.connection import emulated
from spinnhmax.emulator import CoreStatistics, EmulatedBoard
from spinnhmax.lowering.runtime.internals import provenance, redirection, simulator, waiting
from spinnhmax.lowering.runtime.internals.provenance import Place, PlacedCore
from spinnhmax.mapping.boards import Board
from spinnhmax.scripted import inside
from spinnhmax.scripted.observations import Observation, PopulationVerdict
from spinnhmax.scripted.verdict import Cure

_LOCAL_BINARIES = ("IF_curr_exp_con", "IF_curr_exp_poo")
"""The convolution and pooling firmware, whose names the board cuts to 15 characters."""
_NO_CURE = Cure(time_scale_factor=0)
_UNTIL_EXIT = ExitStack()
"""Never closed: a script's own exit handlers may need its board, which ends with the process."""


def settings(board: Board, machine: dict[str, str]) -> toolchain.Settings:
    """What sPyNNaker needs to use the board that `machine` leads to, and to report its losses."""
    monitors = ("enable_advanced_monitor_support", "enable_reinjection")
    return {
        "Machine": machine | dict.fromkeys(monitors, str(board.monitors)),
        "Reports": dict(toolchain.COUNTERS),
    }


@dataclass(frozen=True)
class Trial:
    """Another run of a script, which ends after `runs`: with a cure, or on faster cores."""

    runs: int = 0
    cure: Cure = _NO_CURE
    speed: float = 1


@dataclass(eq=False)
class Watch:
    """Within `watching()`, each simulation runs on an emulated `board`.

    sPyNNaker's reports go to `folder`, and `tell` gets an observation after every run.
    """

    board: Board
    folder: Path
    tell: Callable[[Observation], None]
    trial: Trial = Trial()

    @contextmanager
    def watching(self) -> Iterator[None]:
        # By process, as a script may fork.
        self._boards: dict[int, tuple[dict[str, str], EmulatedBoard]] = {}
        self._setups = self._loads = 0
        with (
            ExitStack() as self._stack,
            redirection.redirected(self),
            waiting.start_not_awaited(),
            waiting.sleep_skipped(lambda seconds: self._emulator.skip(seconds)),
        ):
            yield

    def setting_up(self) -> Mapping[str, Mapping[str, str]]:
        self._setups += 1
        if os.getpid() not in self._boards:
            board = emulated(self.board, speed=self.trial.speed)
            self._boards[os.getpid()] = self._stack.enter_context(board)
        machine, self._emulator = self._boards[os.getpid()]
        chosen = settings(self.board, machine)
        folder = self.folder / str(os.getpid())
        folder.mkdir(exist_ok=True)
        chosen["Reports"] |= toolchain.QUIET | {"default_report_file_path": str(folder)}
        chosen |= {"Logging": {"default": "warning"}, "Java": {"use_java": "False"}}
        if size := self.trial.cure.spike_buffer:
            chosen["Simulation"] = {"incoming_spike_buffer_size": str(size)}
        return chosen

    def slowdown(self, own: float) -> float:
        chosen = max(own, self.trial.cure.time_scale_factor)
        self._stretch = chosen / own
        return chosen

    def loading(self) -> None:
        self._loads += 1
        self._dropped: dict[int, int] = {}

    def ran(self) -> None:
        counters = provenance.read_counters()
        self._dropped[redirection.resets()] = faults.dropped_packets(counters, self.board.monitors)
        counted = faults.core_faults(counters)
        for core in provenance.placed_cores():
            if not counters.cores.get(core.place, {}).keys() & faults.CORE_COUNTERS.keys():
                counted[core.place] = Counter([faults.MISSING])
        populations = self._populations(counted)
        dropped = sum(self._dropped.values())
        self.tell(replace(self._observation(), populations=populations, dropped_packets=dropped))

    def failed(self) -> None:
        with suppress(Exception):  # the script must get the error that caused this call
            if crash := faults.describe_crash(provenance.placed_cores()):
                populations = self._populations({})
                self.tell(replace(self._observation(), populations=populations, crash=crash))

    def refused(self, reason: str) -> None:
        self.tell(replace(self._observation(), misfit=reason))

    def _observation(self) -> Observation:
        return Observation(
            setup=(os.getpid(), self._setups),
            load=self._loads,
            time_scale_factor=simulator.clock()[1],
            spike_buffer=redirection.spike_buffer(),
        )

    def _populations(self, counted: Mapping[Place, Counter[str]]) -> tuple[PopulationVerdict, ...]:
        measured = self._emulator.statistics().cores
        by_label = defaultdict(list)
        for core in provenance.placed_cores():
            if core.role != "other":
                by_label[core.label].append(core)
        populations = (_population(cores, counted, measured) for cores in by_label.values())
        # A load is a share of the tick that the script asked for, whatever a trial makes of that.
        scale = self._stretch * self.board.cost_ratio
        return tuple(replace(each, load=each.load * scale) for each in populations)


def _population(
    cores: list[PlacedCore],
    counted: Mapping[Place, Counter[str]],
    measured: Mapping[Place, CoreStatistics],
) -> PopulationVerdict:
    totals: Counter[str] = Counter()
    started = [measured[core.place] for core in cores if core.place in measured]
    for core in cores:
        own = counted.get(core.place, Counter())
        # A convolution core puts its next tick off until it is done, and counts nothing.
        overruns = measured[core.place].overrun_ticks if core.place in measured else 0
        totals += own | Counter({faults.OVERRUN: overruns})
    late_ticks = totals[faults.OVERRUN] + totals[faults.HANDOVER]
    roles = Counter(core.role for core in cores)
    convolves = any(core.binary.startswith(_LOCAL_BINARIES) for core in started)
    memories = [core.free_dtcm for core in started if core.free_dtcm is not None]
    return PopulationVerdict(
        label=cores[0].label,
        neurons=sum(core.neurons for core in cores if core.role in ("neurons", "source")),
        cores=len(cores),
        crashed_cores=sum(core.crashed for core in started),
        free_dtcm=min(memories, default=None),
        load=max((core.peak_load for core in started), default=0.0),
        load_is_exact=not (late_ticks or totals[faults.LOST]),
        lost_spikes=totals[faults.LOST],
        late_spikes=totals[faults.LATE],
        late_ticks=late_ticks,
        saturations=totals[faults.SATURATED],
        silent_cores=totals[faults.MISSING],
        sums_are_checked=roles["synapses"] <= roles["neurons"] and not convolves,
    )


def watch_script(orders: tuple[Board, Trial | None]) -> None:
    """In a script's process: watch to its end, or only until a trial has made its runs."""
    board, trial = orders
    folder = inside.scratch_folder()

    def tell(observation: Observation) -> None:
        inside.leave(observation)
        if trial and len(os.listdir(folder / inside.RECORDS)) >= trial.runs:
            os._exit(0)

    _UNTIL_EXIT.enter_context(Watch(board, folder, tell, trial or Trial()).watching())
