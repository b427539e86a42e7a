"""Chooses the fewest cores that boot and keep time. The package's docstring is the overview."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.errors import InputError
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost.clock import Clock
from spinnhmax.mapping.cost.costs import power_of_two
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.estimate import Estimate, summarise
from spinnhmax.mapping.cost.siting import sites
from spinnhmax.mapping.cost.timing import timing
from spinnhmax.mapping.cost.traffic import busiest_ticks, first_ticks, spike_matrix
from spinnhmax.mapping.plan import Plan, host_layers
from spinnhmax.mapping.search import Search, merit
from spinnhmax.mapping.tiling.packing import Packer, cores_of
from spinnhmax.mapping.wiring import Wiring
from spinnhmax.network import Activity, Network

Packing = Literal["real-time", "size"]

_ROUNDS = 3
"""Searches at most. Another is made only when the last overlooked a tick that makes it late."""


def plan_network(
    network: Network, board: Board, sample: Sequence[Activity] | None = None, **options: Any
) -> Plan:
    """The plan that `assess` makes, which takes the same options.

    >>> from spinnhmax import HMAX
    >>> from spinnhmax.mapping.boards import load_board
    >>> network = HMAX.from_recipe("hmax-classic").outline()
    >>> plan_network(network, load_board("spin4")).cores
    53
    """
    return assess(network, board, sample, **options).plan


def assess(
    network: Network,
    board: Board,
    sample: Sequence[Activity] | None = None,
    *,
    pack: Packing = "real-time",
    first: str | None = None,
    spare_cores: int = 0,
    convolution_cores: bool = True,
    replay: bool = True,
    wall_ms: float | None = None,
    voltages: Collection[str] = (),
    spike_buffers: Mapping[str, int] | None = None,
    roomy_queues: bool = False,
    input_cores: int | None = None,
) -> Estimate:
    """Plan a network for a board, with the cost model's figures for that plan.

    `sample` holds the spikes of the board's layers, and of those that feed them, for some
    recordings. `wall_ms` is the wall time that a tick may take, by default the network's own tick.
    The host computes the layers up to `first`, and `spare_cores` of the board are left free.
    `voltages` names the layers whose cores must also record those. `spike_buffers` gives, by layer,
    the fewest incoming spikes that its cores must be able to queue, whatever the sample shows. With
    `roomy_queues`, every core can queue all that its layer's sources send on the sample's busiest
    tick, and half as much again: later input may be busy where the sample was quiet.
    `input_cores` spreads the busiest input over so many cores, where the planner would take the
    number that gives the fewest in all.

    `pack="size"` takes the fewest cores that boot, as does any plan with no sample. "real-time"
    takes the fewest that also keep time or, failing that, the least slow-down that the board
    allows. A network that is too large for the board gets its smallest plan. No counter shows a
    convolution core's overload, or an overflow of the sums of several synapse cores. A run that has
    only the counters to go by must turn `convolution_cores` off, which rules out both. With
    `replay`, the host may take over an input's long delays, by playing its spikes again late; a
    camera that is wired to the board, and `to_pynn`, must do without.

    >>> from spinnhmax import HMAX
    >>> from spinnhmax.mapping.boards import load_board
    >>> network = HMAX.from_recipe("hmax-classic").outline()
    >>> estimate = assess(network, load_board("spin2"), first="s1")
    >>> estimate.boots, estimate.real_time, estimate.layers["s2"].cores
    (True, None, 7)
    """
    if pack not in ("real-time", "size"):
        raise InputError(f"pack must be real-time or size, not {pack!r}")
    if first and (obstacle := host_obstacle(network, first)):
        raise InputError(f"the host cannot compute the layers up to {first}: {obstacle}")
    clock = Clock(
        network.tick_ms, network.tick_ms if wall_ms is None else wall_ms, board.cost_ratio
    )
    packer = partial(
        Packer,
        convolution_cores=convolution_cores,
        input_cores=input_cores,
        roomy_queues=roomy_queues,
        voltages={network[name].name for name in voltages},
        spike_buffers={
            network[name].name: power_of_two(least) for name, least in (spike_buffers or {}).items()
        },
    )
    wirings = [Wiring(network, first)]
    if replay and (lags := wirings[0].useful_lags()):
        wirings.append(Wiring(network, first, lags))
    if not sample:
        options = [(wiring, packer(wiring, None).smallest()) for wiring in wirings]
        wiring, parts = min(options, key=lambda option: cores_of(option[1]))
        return summarise(Demands(wiring, parts), None, clock)

    def search(wiring: Wiring, spikes: csr_array, firsts: np.ndarray) -> Search:
        return Search(packer(wiring, spikes), firsts, clock, board, spare_cores)

    estimates = [_searched(wiring, sample, search, pack) for wiring in wirings]
    if pack == "size":
        return min(estimates, key=lambda estimate: (*estimate.flaws, estimate.plan.cores))
    room = board.cores - spare_cores
    return min(estimates, key=lambda estimate: (max(estimate.plan.cores, room), *merit(estimate)))


def _searched(
    wiring: Wiring,
    sample: Sequence[Activity],
    new_search: Callable[[Wiring, csr_array, np.ndarray], Search],
    pack: Packing,
) -> Estimate:
    """The plan that a search on the busiest ticks finds, priced on the whole sample."""
    spikes, firsts = spike_matrix(wiring, sample), first_ticks(wiring, sample)
    ticks = busiest_ticks(wiring, spikes)
    estimates = []
    for _ in range(_ROUNDS):
        search = new_search(wiring, spikes[ticks], np.flatnonzero(np.isin(ticks, firsts)))
        best = search.smallest if pack == "size" else search.best()
        demands = best.demands
        timed = timing(demands, spikes, firsts, search.clock, sites(demands, search.board))
        estimates.append(summarise(demands, timed, search.clock))
        if pack == "size" or estimates[-1].real_time or not best.real_time:
            break
        ticks = np.union1d(ticks, timed.worst_ticks)
    return min(estimates, key=lambda estimate: (*estimate.flaws, estimate.clock_ms))


def host_obstacle(network: Network, first: str) -> str | None:
    """Why a network cannot be cut after this layer, with spikes going only to the board."""
    on_host = host_layers(network, first)
    if len(on_host) == len(network.layers):
        return f"{first} is the last layer, which would leave nothing on the board"
    for link in network.connections:
        if link.post in on_host and link.pre not in on_host:
            return f"{link.post} also hears {link.pre}, which comes later; choose another layer"
    return None
