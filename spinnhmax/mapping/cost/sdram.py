"""Waits for a chip's SDRAM at a tick's start and end, when equal cores all want it at once.

They are in cycles, for each of a machine's cores. The waits for rows are the `timeline`'s.
"""

import numpy as np

from spinnhmax.mapping.cost import footprint, hardware
from spinnhmax.mapping.cost.machine import Machine


def reading_wait(machine: Machine) -> np.ndarray:
    """How long neuron cores hold each other up as they read the sums of their synapse cores."""
    words = machine.per_tick["summed"]
    return np.asarray(_transfers(machine, words) - words * hardware.TRANSFER_WORD_CYCLES)


def handover(machine: Machine) -> np.ndarray:
    """What a synapse core takes to write those sums, which have a word for each slot."""
    writing = _transfers(machine, machine.per_tick["slot"] * machine.polls)
    return np.asarray(machine.polls * hardware.TRANSFER_CYCLES + writing)


def reserved(machine: Machine) -> np.ndarray:
    """What it keeps of a tick for that. The spare part goes by the widest of all synapse cores."""
    words = (machine.per_tick["slot"] * machine.polls).max()
    spare = hardware.SPARE_HANDOVER_CYCLES + hardware.SPARE_WORD_CYCLES * words
    return np.asarray(handover(machine) + machine.polls * spare)


def after_recording(machine: Machine, finish: np.ndarray) -> np.ndarray:
    """Finishes of the shape (ticks, cores), given that a chip stores one voltage at a time.

    A core's last work is to copy its records to SDRAM, word by word. Only the stores themselves
    are taken to overlap with the wait for other cores, which errs on the late side.
    """
    voltages, later = machine.per_tick["voltage"], finish.copy()
    words = footprint.recorded_words(voltages, voltages=True)
    for chip in np.unique(machine.chip[voltages > 0]):
        cores = np.flatnonzero((machine.chip == chip) & (voltages > 0))
        starts = finish[:, cores] - words[cores] * hardware.STORE_CYCLES
        # They are served in the order in which they start, each once those before it are done.
        order = starts.argsort(1)
        taken = words[cores][order] * hardware.SDRAM_ACCESS_CYCLES
        earlier = taken.cumsum(1) - taken
        ends = np.maximum.accumulate(np.sort(starts, 1) - earlier, 1) + earlier + taken
        later[:, cores] = np.take_along_axis(ends, order.argsort(1), 1)
    return np.asarray(np.maximum(finish, later))


def _transfers(machine: Machine, words: np.ndarray) -> np.ndarray:
    """How long each core takes over so many words, if all start at once and take turns."""
    shared = np.zeros(machine.count)
    for chip in np.unique(machine.chip[words > 0]):
        own = machine.chip == chip
        shared[own] = np.minimum.outer(words[own], words[own]).sum(1) * hardware.SDRAM_WORD_CYCLES
    return np.asarray(np.maximum(shared, words * hardware.TRANSFER_WORD_CYCLES))
