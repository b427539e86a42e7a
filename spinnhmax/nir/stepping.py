"""A circuit in discrete time. The floating-point run and the board's network are made from this.

In one step, with x the weighted spikes that arrive:

    i = synapse * i + x + bias
    v = membrane * v + i + offset
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spinnhmax.nir.circuit import Circuit, Population, Signal, Stage
from spinnhmax.nir.graph import GraphError
from spinnhmax.nir.semantics import Reset, Semantics

INPUT = "input"
CLOCK = "bias.clock"
"""A layer of one neuron that fires on every tick. Its weights are biases that must start late."""
LONGEST_DELAY = 4000
"""Steps."""


class Link(NamedTuple):
    source: str
    delay: int  # steps; 0 acts within the step in which the source fires
    weights: sparse.csr_array  # (sources, targets)


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The linear part of some neurons. Each array has one number a neuron."""

    links: tuple[Link, ...]
    synapse: np.ndarray
    membrane: np.ndarray
    bias: np.ndarray
    offset: np.ndarray
    v_init: np.ndarray


@dataclass(frozen=True, eq=False)
class Cells:
    """Spiking neurons, which fire when v is above the threshold."""

    shape: tuple[int, int, int]
    dynamics: Dynamics
    threshold: np.ndarray
    v_reset: np.ndarray
    reset: Reset
    many: bool  # whether they fire once for each threshold in v
    floor: float | None


@dataclass(frozen=True, eq=False)
class Stepped:
    """`cells` act in order. `output` is what the label is read from, if the graph has one."""

    input_shape: tuple[int, int, int]
    cells: dict[str, Cells]
    output: Dynamics | None


def coefficients(stage: Stage, semantics: Semantics) -> tuple[np.ndarray, np.ndarray]:
    """The share of an integrator's state that one step leaves, and the gain of its input."""
    dt, update = semantics.dt, semantics.update
    if stage.tau is None:
        # Sinabs, Norse and Spyx write r = 1 for a step, whatever its length.
        by_second = np.median(stage.r) * dt >= 0.05
        return np.ones_like(stage.r), stage.r * dt if by_second else stage.r
    with np.errstate(all="ignore"):
        rate = dt / stage.tau
        exponential = update in ("exponential", "exponential-raw", "rockpool")
        decay = np.exp(-rate) if exponential else 1 - rate
        if update.endswith("-raw"):
            gain = np.ones_like(rate)
        elif update == "norse" and stage.role == "synapse":
            gain = stage.r
        elif update == "rockpool" and stage.node.kind.startswith("Cuba"):
            gain = decay if stage.role == "synapse" else np.ones_like(rate)
        elif update == "exponential":
            gain = stage.r * -np.expm1(-rate)
        else:
            gain = stage.r * rate
    gain = np.where(np.isinf(stage.r), 1, gain)
    # snnTorch and Spyx clip a learned decay as they run, and export it unclipped.
    clipped = update.startswith("euler") and np.allclose(gain, 1, rtol=1e-2)
    if not clipped and ((stage.tau <= 0).any() or decay.min() < -1e-3):
        raise GraphError(
            f"{stage.node} has a time constant of {stage.tau.min():g} s, with which its state "
            f"would grow or swing in steps of {dt:g} s. Check --dt, or train it again with "
            "positive time constants."
        )
    return np.clip(decay, 0, 1), gain


def step(
    circuit: Circuit, semantics: Semantics, wiring: sparse.csr_array, shape: tuple[int, int, int]
) -> Stepped:
    """`wiring` leads from an input layer of this shape to the graph's Input."""
    output, populations = None, dict(circuit.populations)
    if len(circuit.outputs) == 1:
        (output,) = circuit.outputs.values()
        if (last := output_population(circuit)) and semantics.readout not in ("spikes", "first"):
            output = populations.pop(last).drive
    order = {name: place for place, name in enumerate([circuit.input, *populations])}

    def dynamics(signal: Signal, place: int) -> Dynamics:
        links = []
        for (source, seconds), weights in signal.terms.items():
            delay = round(min(seconds / semantics.dt, LONGEST_DELAY + 1))
            if delay > LONGEST_DELAY:
                raise GraphError(
                    f"it delays {source!r} by {seconds:g} s, over {LONGEST_DELAY} steps of "
                    f"{semantics.dt:g} s. Check --dt."
                )
            if source == circuit.input:
                links.append(Link(INPUT, delay, wiring @ weights))
            else:
                least = int(order[source] >= place)  # a loop takes a step
                links.append(Link(layer_name(source), max(delay, least), weights))
        return _dynamics(signal, links, semantics)

    cells = {
        layer_name(name): _cells(cells, dynamics(cells.drive, order[name]), semantics)
        for name, cells in populations.items()
    }
    return Stepped(shape, cells, None if output is None else dynamics(output, len(order)))


def layer_name(node: str) -> str:
    return f"{node}.neurons" if node in (INPUT, CLOCK) else node


def output_population(circuit: Circuit) -> str | None:
    """The population whose spikes are the output, if they are that and feed nothing else."""
    (output,) = circuit.outputs.values()
    ((name, _), matrix), *others = output.terms.items()
    if others or output.stages or name == circuit.input or matrix.nnz != matrix.shape[0]:
        return None
    if matrix.shape[0] != matrix.shape[1] or (matrix.diagonal() != 1).any():
        return None
    drives = (cells.drive for cells in circuit.populations.values())
    return None if any(source == name for drive in drives for source, _ in drive.terms) else name


def _dynamics(signal: Signal, links: list[Link], semantics: Semantics) -> Dynamics:
    zeros = np.zeros_like(signal.bias)
    absent = [(zeros, zeros + 1, zeros)] * (2 - len(signal.stages))
    present = [(*coefficients(stage, semantics), stage.rest) for stage in signal.stages]
    (synapse, synapse_gain, current), (membrane, membrane_gain, rest) = absent + present
    gain = synapse_gain * membrane_gain
    merged: dict[tuple[str, int], sparse.csr_array] = {}
    for source, delay, weights in links:
        scaled = (weights.data * gain[weights.indices], weights.indices, weights.indptr)
        matrix = sparse.csr_array(scaled, weights.shape)
        merged[source, delay] = matrix + merged.get((source, delay), 0)
    return Dynamics(
        links=tuple(Link(source, delay, matrix) for (source, delay), matrix in merged.items()),
        synapse=synapse,
        membrane=membrane,
        bias=signal.bias * gain,
        offset=current * membrane_gain + rest * (1 - membrane),
        v_init=rest,
    )


def _cells(population: Population, dynamics: Dynamics, semantics: Semantics) -> Cells:
    """A node's own metadata, as `export_nir` writes it, comes before the graph's semantics."""
    node, threshold = population.node, population.threshold
    own = node.metadata.get("spinnhmax", {})
    semantics = replace(semantics, **{key: own[key] for key in ("reset", "floor") if key in own})
    resets = population.v_reset is not None
    v_reset = np.zeros_like(threshold) if population.v_reset is None else population.v_reset
    if (threshold <= v_reset).any():
        raise GraphError(
            f"{node} has a threshold of {threshold.min():g}, not above the voltage that it resets "
            "to, so it would never stop firing. Train it with positive thresholds."
        )
    if semantics.leak is not None and (dynamics.membrane == 1).all():
        dynamics = replace(dynamics, membrane=dynamics.membrane * math.exp(-1 / semantics.leak))
    return Cells(
        shape=population.shape,
        dynamics=dynamics,
        threshold=threshold,
        v_reset=v_reset,
        reset=semantics.reset if resets else "none",
        many=resets and semantics.firing == "many",
        floor=semantics.floor if resets else None,
    )


def finer(stepped: Stepped, parts: int) -> Stepped:
    """Nearly the same circuit, with each step cut into parts."""

    def cut(dynamics: Dynamics) -> Dynamics:
        synapse, membrane = dynamics.synapse ** (1 / parts), dynamics.membrane ** (1 / parts)
        # A spike brings the same charge as before, and a constant input the same voltage.
        gain = 1 / sum(synapse**part for part in range(parts))
        share = 1 / sum(membrane**part for part in range(parts))
        return Dynamics(
            links=tuple(
                Link(source, delay * parts, weights @ sparse.diags_array(gain).tocsr())
                for source, delay, weights in dynamics.links
            ),
            synapse=synapse,
            membrane=membrane,
            bias=dynamics.bias * gain * share,
            offset=dynamics.offset * share,
            v_init=dynamics.v_init,
        )

    if parts == 1:
        return stepped
    cells = {name: replace(own, dynamics=cut(own.dynamics)) for name, own in stepped.cells.items()}
    return Stepped(stepped.input_shape, cells, stepped.output and cut(stepped.output))


def size_of(stepped: Stepped, name: str) -> int:
    return math.prod(stepped.input_shape if name == INPUT else stepped.cells[name].shape)
