"""What the firmware's work costs a core, in cycles and in bytes of data memory (DTCM).

Both costs are linear in counts of things, with one price list for each binary.
scripts/fit_costs.py measures the prices on the emulator and writes costs.json, whose shape is
{"cycles" or "dtcm": {binary: {thing: price}}}. A thing that a binary has no price for is free.

A binary is a cell type, which takes its own spikes; that type with "_neuron", beside a "synapses"
core that takes them; "convolution"; or "source", which plays an input. The things are:

tick, base    once a tick; once at boot
neuron        each neuron, padding included
slot          each pair of places for a tick's input, used or not: see `neuron_counts`
filled        each receptor of a neuron that has input to take in
voltage       each neuron whose voltage is recorded
fired         each spike fired, and `logged`, each neuron of a core that has spikes to record
copied        each spike that an input core reads from SDRAM, and `message`, each batch of those
summed        each slot that a neuron core reads from one of its synapse cores
packet        each spike heard, and `lookup`, each step of the search for its source
row           each spike whose synapses are fetched from SDRAM, and `synapse`, each of those
rouse         each packet that finds the core with no other to work on; `wake`, with no work at all
repeat        each spike that shares the row of the one before, in place of a `row`
ring, buffer  each entry of the delay buffers, and of the queue of incoming spikes
source        each population that the core hears
kernel, line, tap, inside, weight    a convolution core's: see `tiling.convolution`
"""

import json
import math
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from spinnhmax.mapping.cost.hardware import KEYS_A_MESSAGE

TICK_CYCLES = 200_000
"""In 1 ms, at 200 MHz."""
DTCM_BYTES = 65_536
DTCM_LIMIT = DTCM_BYTES - 64
"""What a plan may use: the rest covers the rounding of the firmware's allocations."""
LONGEST_ROW = 256
"""The most synapses in a row. A neuron with more on one core has several rows there."""
NEURONS_A_CORE = 256
"""What sPyNNaker allows a script. A plan's cores are bounded by their memory instead."""

SOURCE, CONVOLUTION, SYNAPSES = "source", "convolution", "synapses"

_BLOCK_HEADER = 8
"""Bytes that the firmware's heap adds to each allocation."""
_RING_ENTRIES = 2**13
"""For each receptor: sPyNNaker gives a neuron's number and its delay 13 bits between them."""
_PRICES = json.loads((files("spinnhmax.mapping.cost") / "costs.json").read_text("utf-8"))


def neuron_binary(cell: str) -> str:
    """The binary that updates these neurons when synapse cores take their spikes."""
    return f"{cell}_neuron"


def can_split(cell: str) -> bool:
    """Whether sPyNNaker ships that binary."""
    return neuron_binary(cell) in _PRICES["cycles"]


def cycles(binary: str, **counts: Any) -> Any:
    """Cycles for these counts, which may be numbers or arrays."""
    return _total(_PRICES["cycles"][binary], counts)


def source_cycles(fired: float) -> float:
    """What an input core spends on each of several ticks with so many spikes."""
    messages = math.ceil(fired / KEYS_A_MESSAGE)
    return float(cycles(SOURCE, tick=1, fired=fired, copied=fired, message=messages))


def dtcm(binary: str, counts: Mapping[str, float]) -> float:
    """Bytes that the binary needs in order to start."""
    return float(_total(_PRICES["dtcm"][binary], counts))


def _total(prices: Mapping[str, float], counts: Mapping[str, Any]) -> Any:
    priced = [prices[name] * count for name, count in counts.items() if name in prices]
    return sum(priced[1:], start=priced[0]) if priced else 0.0


def power_of_two(number: float) -> int:
    """The smallest power of two that is at least the number."""
    return 1 << max(0, math.ceil(number) - 1).bit_length()


def neuron_counts(
    neurons: int, voltages: bool = False, receptors: int | None = None
) -> dict[str, float]:
    """A core looks for input on every tick, in a place for each neuron and receptor.

    A core that takes its own spikes from lists has just those of its `receptors`: 1 if nothing
    inhibits it. For others that is None. They have both, for a power of two of neurons.
    """
    slots = power_of_two(neurons) if receptors is None else neurons * receptors / 2
    return {"neuron": neurons, "slot": slots, "voltage": voltages * neurons}


def memory_counts(
    neurons: int,
    delay: int,
    spike_buffer: int,
    sources: int,
    voltages: bool = False,
    kernels: int = 0,
    weights: int = 0,
    receptors: int | None = None,
) -> dict[str, float]:
    """What a core allocates for. Ring buffers hold the places for input for each tick of delay."""
    if receptors is None:
        ring = 2 * max(2, power_of_two(neurons)) * max(2, power_of_two(delay))
    else:
        ring = power_of_two(neurons * receptors) * power_of_two(delay)
    return {
        "base": 1,
        **neuron_counts(neurons, voltages, receptors),
        "ring": ring,
        "buffer": spike_buffer,
        "source": sources,
        "kernel": kernels,
        "weight": weights,
    }


def lookups(sources: int) -> float:
    """The mean steps of a binary search among a core's source populations."""
    return (1 + 1 / sources) * math.log2(sources + 1) - 1 if sources else 0


def filter_bytes(neurons: int) -> int:
    """A bit for each neuron of a source population, which spares a core fetching empty rows."""
    return 4 * math.ceil(neurons / 32) + _BLOCK_HEADER


def neurons_within_delay(delay: int) -> int:
    """The most neurons a core whose ring buffers still cover this delay without delay cores."""
    return _RING_ENTRIES // max(2, power_of_two(delay))
