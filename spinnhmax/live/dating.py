"""The tick on which each spike of the live output was fired.

A datagram is stamped with the tick on which its spikes were gathered. But the gatherer can hold a
tick's last spike until another comes: see `gatherer`. So a spike was fired either on its stamp's
tick or on the last one before it that had any, and the colour of its key tells which.
"""

from itertools import groupby
from operator import itemgetter

import numpy as np

from spinnhmax.lowering.runtime.internals.gatherer import COLOURS

Heard = list[tuple[int, np.ndarray]]
"""Ticks, each with some of the keys that were sent on it."""


def dated(datagrams: Heard, last_busy: int | None) -> Heard:
    """The spikes by their own ticks, in order, and with keys that have no colour.

    `last_busy` is the latest tick before the datagrams' that had a spike. A spike whose colour fits
    both of its possible ticks, or neither, is left out, so that it shows as lost.

    >>> dated([(5, np.array([0x25])), (8, np.array([0x35, 0x28]))], last_busy=None)
    [(5, array([32])), (5, array([48])), (8, array([32]))]
    """
    spikes: Heard = []
    for stamp, group in groupby(sorted(datagrams, key=itemgetter(0)), key=itemgetter(0)):
        keys = np.concatenate([own for _, own in group])
        colours = keys % COLOURS
        possible = [stamp] if last_busy is None else [last_busy, stamp]
        if len({tick % COLOURS for tick in possible}) == len(possible):
            for tick in possible:
                if (own := colours == tick % COLOURS).any():
                    spikes.append((tick, (keys - colours)[own]))
        last_busy = stamp
    return spikes


def held_over(datagrams: Heard, stamp: int) -> int:
    """How many of the spikes with that stamp have the colour of another tick."""
    own = (keys for tick, keys in datagrams if tick == stamp)
    return sum(int((keys % COLOURS != stamp % COLOURS).sum()) for keys in own)
