"""What the firmware's work costs a core, in cycles and in bytes of data memory (DTCM).

Both costs are linear in counts of things, with one price list for each binary.
scripts/fit_costs.py measures the prices on the emulator and writes costs.json.
"""

import json
import math
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

TICK_CYCLES = 200_000
DTCM_BYTES = 65_536
DTCM_LIMIT = DTCM_BYTES - 64
"""What a plan may use: the rest covers the rounding of the firmware's allocations."""
LONGEST_ROW = 256
"""The most synapses that one neuron can have on one core."""
LATEST_FINISH = 0.92
"""The share of a tick within which work counts as on time: the rest covers the model's error."""
SOURCE_PHASE = 0.05
"""The share of a tick, however slow, by which the toolchain holds back the input's spikes."""

SOURCE, CONVOLUTION, SYNAPSES = "source", "convolution", "synapses"

_BLOCK_HEADER = 8
_PRICES = json.loads((files("spinnhmax.mapping.cost") / "costs.json").read_text("utf-8"))


def deadline(slowdown: int) -> float:
    """The latest finish, in ms, that is on time. A finish includes one real-time source phase."""
    return LATEST_FINISH * slowdown - SOURCE_PHASE * (slowdown - 1)


def slowdown_for(finish: float) -> int:
    """The fewest wall-clock ms a tick at which that finish is on time."""
    return max(1, math.ceil((finish - SOURCE_PHASE) / (LATEST_FINISH - SOURCE_PHASE)))


def neuron_binary(cell: str) -> str:
    """The binary that updates these neurons when synapse cores take their spikes."""
    return f"{cell}_neuron"


def cycles(binary: str, **counts: Any) -> Any:
    """Cycles for these counts, which may be numbers or arrays."""
    return _total(_PRICES["cycles"][binary], counts)


def dtcm(binary: str, counts: Mapping[str, float]) -> float:
    """Bytes that the binary needs in order to start."""
    return float(_total(_PRICES["dtcm"][binary], counts))


def _total(prices: Mapping[str, float], counts: Mapping[str, Any]) -> Any:
    return sum(prices[name] * count for name, count in counts.items() if name in prices)


def power_of_two(number: float) -> int:
    """The smallest power of two that is at least the number."""
    return 1 << max(0, math.ceil(number) - 1).bit_length()


def neuron_counts(neurons: int) -> dict[str, float]:
    """A core keeps input, and looks for it on every tick, in a power of two of slots."""
    return {"neuron": neurons, "slot": power_of_two(neurons)}


def memory_counts(
    neurons: int, delay: int, spike_buffer: int, sources: int, kernels: int = 0, weights: int = 0
) -> dict[str, float]:
    """What a core allocates for. Ring buffers hold two receptors' input for each tick of delay."""
    return {
        "base": 1,
        **neuron_counts(neurons),
        "ring": 2 * max(2, power_of_two(neurons)) * max(2, power_of_two(delay)),
        "buffer": spike_buffer,
        "source": sources,
        "kernel": kernels,
        "weight": weights,
    }


def filter_bytes(neurons: int) -> int:
    """A bit for each neuron of a source population, which spares a core fetching empty rows."""
    return 4 * math.ceil(neurons / 32) + _BLOCK_HEADER


def neurons_within_delay(delay: int) -> int:
    """The most neurons a core whose ring buffers still cover this delay without delay cores."""
    return 2**13 // max(2, power_of_two(delay))
