"""Unrelated networks side by side on the emulated board, which is far quicker than one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spinnhmax.backends.fast import Simulation
from spinnhmax.backends.spinnaker import SpiNNaker, toolchain
from spinnhmax.backends.spinnaker.connection import connected
from spinnhmax.backends.spinnaker.faults import Fault
from spinnhmax.errors import CrashError
from spinnhmax.lowering.lower import lower
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.plan import Plan
from spinnhmax.network import Network, Neuron, Spikes

_CORES_AT_ONCE = 300
"""Each emulated core takes some megabytes."""


@dataclass(frozen=True, eq=False)
class Case:
    network: Network
    plan: Plan
    spikes: Spikes


@dataclass(frozen=True)
class Outcome:
    """`statistics` is the emulator's for each core, whose `part` numbers the case's own plan."""

    boots: bool
    statistics: dict[toolchain.Core, Any]
    faults: Sequence[Fault] = ()
    differences: int = 0  # spikes that the board and `fast` do not share

    @property
    def on_time(self) -> bool:
        # A synapse core works up to the end of every tick by design, so only its counters tell.
        overran = any(s.overrun_ticks for c, s in self.statistics.items() if c.role != "synapses")
        return self.boots and not (self.faults or self.differences or overran)


def joined(networks: Sequence[Network]) -> Network:
    """One network with every input first, and layers called "number/name".

    A network has one input, so the others get a neuron. It is never used: the host plays them.
    """
    inputs, layers, links = [], [], []
    for number, network in enumerate(networks):
        first, *rest = (replace(one, name=f"{number}/{one.name}") for one in network.layers)
        inputs.append(replace(first, neuron=Neuron(1) if number else None, threshold=1.0))
        layers += rest
        links += [
            replace(link, pre=f"{number}/{link.pre}", post=f"{number}/{link.post}")
            for link in network.connections
        ]
    return Network((*inputs, *layers), tuple(links))


def owner(layer: str) -> int | None:
    """The number of the network that a joined layer came from; None for the routers."""
    return int(layer.partition("/")[0]) if "/" in layer else None


def try_cases(cases: Sequence[Case], slowdown: int = 1) -> Iterator[Outcome]:
    """Yield what becomes of each case. Their spikes must all have one duration."""
    start = cores = 0
    for end, case in enumerate(cases):
        if cores and cores + case.plan.cores > _CORES_AT_ONCE:
            yield from _together(cases[start:end], slowdown)
            start, cores = end, 0
        cores += case.plan.cores
    yield from _together(cases[start:], slowdown)


def _together(cases: Sequence[Case], slowdown: int) -> list[Outcome]:
    """A crash stops the whole run, so the other cases are run again."""
    if not cases:
        return []
    network = joined([case.network for case in cases])
    # The host plays every layer up to the first part's, so the last input's parts come first.
    numbered = [
        (n, *pair) for n in reversed(range(len(cases))) for pair in enumerate(cases[n].plan.parts)
    ]
    plan = Plan(tuple(replace(p, layer=f"{n}/{p.layer}") for n, _, p in numbered), slowdown)
    small = load_board("spin2")
    board = small if plan.cores <= small.cores - len(small.chips) else load_board("spin4")
    given = {network.names[n]: (c.spikes.tick, c.spikes.neuron) for n, c in enumerate(cases)}
    with SpiNNaker(emulate=True).located(board) as (machine, emulator):
        with connected(toolchain.settings(board, **machine), board) as sandbox:
            sandbox.call("load", lower(network, plan), network.names)
            try:
                found, faults, _ = sandbox.call("play", cases[0].spikes.duration, given)
            except CrashError as error:
                crash: CrashError | None = error
            else:
                crash = None
            layout = sandbox.call("placement")
        measured = emulator.statistics().cores
    statistics: list[dict[toolchain.Core, Any]] = [{} for _ in cases]
    for core in layout.cores:
        if at := measured.get((core.x, core.y, core.p)):
            number, part, _ = numbered[core.part]
            statistics[number][replace(core, part=part)] = at
    if crash:
        crashed = [any(core.crashed for core in own.values()) for own in statistics]
        if not any(crashed):
            raise crash
        again = iter(
            _together([c for c, bad in zip(cases, crashed, strict=True) if not bad], slowdown)
        )
        return [
            Outcome(False, own) if bad else next(again)
            for own, bad in zip(statistics, crashed, strict=True)
        ]
    outcomes = []
    for number, case in enumerate(cases):
        expected = Simulation(case.network).advance(case.spikes).activity(case.network.names[1:])
        differences = 0
        for name, spikes in expected.items():
            tick, neuron = found[f"{number}/{name}"]
            differences += spikes.differences(Spikes.of(tick, neuron, spikes.size, spikes.duration))
        own = [fault for fault in faults if owner(fault.layer) in (number, None)]
        outcomes.append(Outcome(True, statistics[number], own, differences))
    return outcomes
