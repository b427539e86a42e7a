"""From a network and a plan to a blueprint: PyNN populations and projections as plain data.

The `runtime` package describes and builds it. Weights are the integers that `fast` uses, and each
population says what a weight of 1 stands for.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.lowering.runtime import board, nest, player
from spinnhmax.lowering.runtime.blueprint import Blueprint, Cells, Kernel, Population, SynapseList
from spinnhmax.mapping.cost.costs import neurons_within_delay
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.tiling.convolution import square_kernel
from spinnhmax.network import Connection, Convolution, Layer, Network, Spikes
from spinnhmax.network.fixed_point import (
    ONE,
    Synapses,
    board_units,
    fixed,
    membrane_time,
    quantise,
    resistance,
)

_NEVER_MV = 65_000.0
_LIST_NEURONS = _LONGEST_ROW = 256


def to_pynn(network: Network, sim: Any, plan: Plan | None = None) -> player.Circuit:
    """Build a network in your own script, after `sim.setup(timestep=1.0)`.

    `sim` is `pyNN.nest`, set up with spike_precision="on_grid", or `pyNN.spiNNaker`. Without a
    plan there is one population a layer, labelled with its name; the first is a SpikeSourceArray.
    """
    if not (player.is_nest(sim) or hasattr(sim, "ConvolutionConnector")):
        raise InputError("sim must be pyNN.nest or pyNN.spiNNaker")
    if sim.get_time_step() != 1:
        raise InputError("networks need a step of 1 ms; call sim.setup(timestep=1.0) first")
    if player.is_nest(sim) and sim.simulator.state.spike_precision != "on_grid":
        raise InputError('networks need sim.setup(timestep=1.0, spike_precision="on_grid")')
    builder = nest if player.is_nest(sim) else board
    return builder.build(sim, lower(network, plan))


def flat_plan(network: Network) -> Plan:
    """One population a layer, with as many neurons a core as the toolchain allows."""
    parts = []
    for layer in network.layers:
        share = min(_LIST_NEURONS, _most_a_core(network, layer.name), layer.size)
        parts.append(Part(layer.name, np.arange(layer.size), (share,)))
    return Plan(tuple(parts))


def host_layers(network: Network, plan: Plan) -> list[str]:
    """The layers whose spikes the host provides."""
    return network.names[: network.names.index(plan.parts[0].layer) + 1]


def check_input(network: Network, spikes: Spikes) -> Spikes:
    if spikes.size != (size := network.input.size):
        raise InputError(f"the input spikes are not those of this network's {size} inputs")
    return spikes


def lower(network: Network, plan: Plan | None = None) -> Blueprint:
    """The blueprint. Population i is the plan's part i, and projections refer to that number."""
    plan = plan or flat_plan(network)
    on_host = host_layers(network, plan)
    members: dict[str, dict[int, Part]] = {name: {} for name in network.names}
    for number, part in enumerate(plan.parts):
        members[network[part.layer].name][number] = part
    populations = {}
    kernels: list[Kernel] = []
    lists: dict[tuple[int, int], list[SynapseList]] = {}
    for layer in network.layers:
        parts = members[layer.name]
        if layer.name in on_host and not parts:
            continue
        _check(layer, list(parts.values()))
        synapses = None if layer.name in on_host else quantise(network, layer.name)
        for place, (number, part) in enumerate(parts.items()):
            label = layer.name if len(parts) == 1 else f"{layer.name}[{place}]"
            populations[number] = _population(network, part, label, synapses)
        for link in synapses.connections if synapses else ():
            if not members[link.pre]:
                raise InputError(f"the plan has no part for {link.pre}, which feeds {link.post}")
            for new in _lists(network, link, members[link.pre], parts):
                _join(lists.setdefault((new.pre, new.post), []), new, populations[new.post])
            for number, part in parts.items():
                if part.convolution:
                    _check_convolution(network, link, on_host)
                    kernels += _kernels(network, link, members[link.pre], number, part)
    return Blueprint(
        layers={layer.name: layer.size for layer in network.layers},
        populations=tuple(populations[number] for number in range(len(plan.parts))),
        projections=(*kernels, *(link for pair in lists.values() for link in pair)),
        slowdown=int(plan.slowdown),
    )


def _most_a_core(network: Network, name: str) -> int:
    """Delay cores are no way round this: sPyNNaker misaddresses them, and never resets them."""
    return neurons_within_delay(max((link.delay for link in network.incoming(name)), default=1))


def _check(layer: Layer, parts: list[Part]) -> None:
    held = np.sort(np.hstack([np.zeros(0, int), *(p.neurons[p.neurons >= 0] for p in parts)]))
    if not np.array_equal(held, np.arange(layer.size)):
        raise InputError(f"the plan must hold each neuron of {layer.name} exactly once")
    for part in parts:
        shape, tile = part.neurons.shape, part.per_core
        if len(tile) != len(shape) or (len(shape) > 1 and np.remainder(shape, tile).any()):
            raise InputError(f"the plan's tiles of {tile} do not divide {layer.name}'s {shape}")


def _population(network: Network, part: Part, label: str, synapses: Synapses | None) -> Population:
    layer = network[part.layer]
    per_core = tuple(np.minimum(part.per_core, part.neurons.shape).tolist())
    source = Population(label=label, layer=part.layer, neurons=part.neurons, per_core=per_core)
    if synapses is None or (neuron := layer.neuron) is None:
        return source
    share = math.prod(per_core)
    most = _most_a_core(network, part.layer)
    if share > (most := most if part.convolution else min(most, _LIST_NEURONS)):
        raise InputError(f"the plan puts {share} neurons of {part.layer} on a core; {most} can be")
    parameters = {
        "tau_m": membrane_time(neuron),
        "cm": membrane_time(neuron) / resistance(neuron),
        "tau_refrac": float(neuron.tau_refrac),
    }
    exact = {"v_rest": neuron.v_rest, "v_reset": neuron.v_reset}
    if neuron.tau_syn:
        exact |= {"tau_syn_E": neuron.tau_syn, "tau_syn_I": neuron.tau_syn}
    if neuron.e_rev:
        exact |= {"e_rev_E": neuron.e_rev[0], "e_rev_I": neuron.e_rev[1]}
    held = part.neurons.ravel()
    thresholds = np.broadcast_to(layer.threshold, layer.shape).flat[held]
    thresholds = np.where(held < 0, _NEVER_MV, fixed(thresholds) / ONE)
    cells = Cells(
        model=neuron.cell,
        parameters=parameters | {name: float(fixed(v) / ONE) for name, v in exact.items()},
        threshold=thresholds if np.ptp(thresholds) else float(thresholds[0]),
        step=synapses.step,
        step_mv=synapses.step / board_units(neuron),
    )
    return replace(
        source,
        cells=cells,
        spike_buffer=int(part.spike_buffer),
        convolution=bool(part.convolution),
        synapse_cores=int(part.synapse_cores),
    )


def _lists(
    network: Network, link: Connection, sources: dict[int, Part], targets: dict[int, Part]
) -> Iterator[SynapseList]:
    """A connection's synapses onto the parts that take lists, one projection a pair of parts."""
    numbers = [number for number, part in targets.items() if not part.convolution]
    if not numbers:
        return
    owner = np.full(network[link.post].size, len(numbers), np.uint16)
    index = np.zeros(len(owner), np.int32)
    for place, number in enumerate(numbers):
        held = targets[number].neurons.ravel()
        owner[held[held >= 0]], index[held[held >= 0]] = place, np.flatnonzero(held >= 0)
    matrix = network.matrix(link)
    for pre, part in sources.items():
        real = np.flatnonzero(part.neurons >= 0).astype(np.int32)
        rows = matrix[part.neurons.ravel()[real]]
        senders, owners = np.repeat(real, np.diff(rows.indptr)), owner[rows.indices]
        order, counts = np.argsort(owners, kind="stable"), np.bincount(owners)[: len(numbers)]
        ends = counts.cumsum()
        for place in np.flatnonzero(counts).tolist():
            chosen = order[ends[place] - counts[place] : ends[place]]
            yield SynapseList(
                pre=pre,
                post=numbers[place],
                sources=senders[chosen],
                targets=index[rows.indices[chosen]],
                weights=rows.data[chosen],
                delays=np.full(len(chosen), link.delay, np.uint8),
            )


def _join(earlier: list[SynapseList], new: SynapseList, post: Population) -> None:
    """Add a list to the last between the same parts, as each list costs a row fetch a spike."""
    if earlier:
        last = earlier[-1]
        joined = replace(
            new,
            sources=np.hstack([last.sources, new.sources]),
            targets=np.hstack([last.targets, new.targets]),
            weights=np.hstack([last.weights, new.weights]),
            delays=np.hstack([last.delays, new.delays]),
        )
        if joined.row_lengths(post).max() <= _LONGEST_ROW:
            earlier[-1] = joined
            return
    earlier.append(new)


def _check_convolution(network: Network, link: Connection, on_host: list[str]) -> None:
    """Refuse what convolution cores get silently wrong."""
    neuron = network[link.post].neuron
    if not (
        isinstance(link, Convolution)
        and link.stride == 1
        and link.pre in on_host
        and neuron
        and neuron.cell == "IF_curr_exp"
    ):
        raise InputError(
            f"the plan puts {link.post} on convolution cores, which take only IF_curr_exp cells "
            f"and convolutions of stride 1 from the host's layers"
        )


def _window(layer: Layer, part: Part) -> tuple[np.ndarray, int]:
    """The (y, x) in its layer of a 2-D part's top left corner, and the part's channel."""
    if part.neurons.ndim == 2:
        y, x, channel = np.unravel_index(part.neurons[part.neurons >= 0], layer.shape)
        rows, columns = np.nonzero(part.neurons >= 0)
        corners = np.stack([y - rows, x - columns, channel])
        if not np.ptp(corners, axis=1).any():
            return corners[:2, 0], int(channel[0])
    raise InputError(f"convolution cores need each part of {layer.name} to be one channel in 2-D")


def _kernels(
    network: Network, link: Any, sources: dict[int, Part], post: int, part: Part
) -> Iterator[Kernel]:
    """A convolution onto one part, in the odd square kernels that the firmware gets right."""
    corner, channel = _window(network[link.post], part)
    used = link.weights[..., channel].any()
    for pre, source in sources.items():
        source_corner, source_channel = _window(network[link.pre], source)
        kernel = link.weights[:, :, source_channel, channel]
        if used and not kernel.any():
            continue
        used = True  # even a part without synapses needs one kernel to get a convolution core
        square, padding = square_kernel(kernel, link.padding + source_corner - corner)
        yield Kernel(
            pre=pre,
            post=post,
            weights=square,
            padding=tuple(padding.tolist()),
            delay=int(link.delay),
        )
