"""What sPyNNaker reserves of a chip's SDRAM for one tile, in bytes.

Its placer fills a chip until the cores or that memory run out, so these decide where tiles go.
The two large terms, an input's spikes and a tile's rows, are the toolchain's own
formulas. The rest is rounded to within some tens of kilobytes.
"""

import math
from typing import Any

import numpy as np

from spinnhmax.mapping.cost import hardware

_MESSAGE_HEADER = 6
"""Before each batch of an input's spikes."""
_SOURCE_CORE, _NEURON_CORE = 600, 2000
"""A core's settings and counters."""
_NEURON = 480
"""Its parameters and state, twice, and the recipe from which the board expands them."""


def source_bytes(cells: int) -> int:
    """An input's core has room for a spike of each reserved cell on each reserved tick."""
    cells = min(cells, hardware.RESERVED_CELLS)
    messages = math.ceil(cells / hardware.KEYS_A_MESSAGE)
    a_tick = hardware.WORD_BYTES * cells + _MESSAGE_HEADER * messages
    return _SOURCE_CORE + hardware.RESERVED_TICKS * a_tick


def recorded_words(neurons: Any, voltages: bool) -> Any:
    """What a core records of a tick: a bit for each spike and a word for each voltage, both timed.

    `neurons` is a number, or an array of them.
    """
    return 1 + np.ceil(neurons / 32) + voltages * (1 + neurons)


def neuron_bytes(neurons: int, voltages: bool, table_words: float = 0) -> int:
    """A tile of neurons whose spikes are recorded, and whose rows have so many words in all."""
    words = hardware.RESERVED_TICKS * recorded_words(neurons, voltages) + table_words
    return round(_NEURON_CORE + _NEURON * neurons + hardware.WORD_BYTES * words)
