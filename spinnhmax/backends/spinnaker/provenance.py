"""What a board says went wrong: its cores' and routers' counters, and the logs of crashed cores."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from spinnhmax.backends.spinnaker.toolchain import Core

LOST, LATE, OVERRUN = "lost spikes", "late spikes", "overrun ticks"
SATURATED, DROPPED = "saturated weights", "dropped packets"

_CORE_COUNTERS = {
    "Times_the_input_buffer_lost_packets": LOST,
    "Number_of_late_spikes": LATE,
    "Late spikes": LATE,
    "Max late spike": LATE,
    "Late_packets": LATE,
    "Times_the_timer_tic_over_ran": OVERRUN,
    "Times_the_background_queue_overloaded": OVERRUN,
    "Times_the_callback_queue_was_overloaded": OVERRUN,
    "Times_the_dma_queue_was_overloaded": OVERRUN,
    "Times_the_user_queue_was_overloaded": OVERRUN,
    "Times_the_transmission_of_spikes_overran": OVERRUN,
    "Timer tick overruns": OVERRUN,
    "Times_the_transfer_did_not_complete_in_time": OVERRUN,
    "Times_a_time_step_was_skipped": OVERRUN,
    "Max_backgrounds_queued": OVERRUN,
    "Times_synaptic_weights_have_saturated": SATURATED,
}
_NOT_RESENT = ("Missed_For_Reinjection", "Reinjection_Overflows", "Dumped_from_a_processor")


class Fault(NamedTuple):
    """`count` is a lower bound: the largest of each core's counters of that kind, added up."""

    layer: str
    kind: str
    count: int  # type: ignore[assignment]

    def __str__(self) -> str:
        return f"{self.layer}: {self.count:,} {self.kind}"


def read_faults(database: Path, cores: Sequence[Core], reinjected: bool) -> list[Fault]:
    """The faults in the toolchain's record of a run."""
    with closing(sqlite3.connect(database)) as connection:
        of_cores = "SELECT x, y, p, description, the_value FROM core_provenance_view"
        of_routers = "SELECT description, the_value FROM router_provenance"
        counters = connection.execute(of_cores).fetchall()
        routers = connection.execute(of_routers).fetchall()
    return count_faults(counters, routers, cores, reinjected)


def count_faults(
    counters: Iterable[tuple[int, int, int, str, int]],
    routers: Iterable[tuple[str, int]],
    cores: Sequence[Core],
    reinjected: bool,
) -> list[Fault]:
    """Sum (x, y, p, name, value) of cores by layer, and (name, value) of routers."""
    layers = {(core.x, core.y, core.p): core.layer for core in cores}
    worst: Counter[tuple[tuple[int, int, int], str]] = Counter()
    for x, y, p, name, value in counters:
        if name in _CORE_COUNTERS and (x, y, p) in layers:
            key = (x, y, p), _CORE_COUNTERS[name]
            # One queued update is the tick under way.
            worst[key] = max(worst[key], value - (name == "Max_backgrounds_queued"))
    totals: Counter[tuple[str, str]] = Counter()
    for (core, kind), count in worst.items():
        totals[layers[core], kind] += count
    names = _NOT_RESENT if reinjected else ("Dropped_Multicast_Packets",)
    watched = {f"Run{name}" for name in names}
    totals["routers", DROPPED] = sum(value for name, value in routers if name in watched)
    return [Fault(*key, count) for key, count in totals.items() if count]


def describe_crash(transceiver: Any, cores: Sequence[Core]) -> str:
    """Name the layers of the crashed cores and quote the first one's log; "" if there are none."""
    from spinn_machine import CoreSubset, CoreSubsets
    from spinn_utilities.make_tools.replacer import Replacer

    def subsets(chosen: Sequence[Core]) -> Any:
        return CoreSubsets([CoreSubset(core.x, core.y, [core.p]) for core in chosen])

    infos = transceiver.get_cpu_infos(subsets(cores))
    states = {core: infos.get_cpu_info(core.x, core.y, core.p).state.name for core in cores}
    if not (failed := [c for c in cores if states[c] in ("RUN_TIME_EXCEPTION", "WATCHDOG")]):
        return ""
    first, [log] = failed[0], transceiver.get_iobuf(subsets(failed[:1]))
    with Replacer() as replacer:
        lines = [replacer.replace(line) for line in log.iobuf.splitlines() if line.strip()]
    return (
        f"{len(failed)} of the cores of {', '.join(dict.fromkeys(c.layer for c in failed))} "
        f"crashed; give them fewer neurons, smaller buffers or shorter delays. Core "
        f"{first.x},{first.y},{first.p} has {first.neurons} neurons, its state is {states[first]}, "
        f"and its log ends:\n  " + "\n  ".join(lines[-6:] or ["(empty)"])
    )
