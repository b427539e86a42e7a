"""Choosing each connection's layout, and gathering the layouts in the arrays of a program."""

import numpy as np

from spinnhmax.backends.fast import pieces, rows, tables
from spinnhmax.backends.fast.lanes import PIECE
from spinnhmax.backends.fast.tables import STRETCH, Pool
from spinnhmax.network import Connection, Convolution, Network, Sparse
from spinnhmax.network.values import frozen

_FEWEST_A_PIECE = 4
"""With fewer synapses than this to a piece, adding them singly is as quick, and takes less room."""


class Links:
    """The links of a network, in the order in which they are added."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.records: list[np.void] = []
        self.firsts, self.pixels, self.places = Pool(np.uint32), Pool(tables.PIXEL), Pool(np.int32)
        self.weights, self.narrow_weights = Pool(np.int16), Pool(np.uint8)
        self.most_queued = 0
        """The most pieces that one source has."""

    def add(self, link: Connection, padded: int, signed: bool) -> None:
        """Unless the layer's sum is `signed`, inhibition has its own, `padded` places further."""
        if np.ndim(link.delay):
            assert isinstance(link, Sparse)
            slots = np.subtract(link.delay, link.shortest_delay, dtype=np.int64)
            places = (2 * slots + (link.weights < 0) * (not signed)) * padded + link.targets
            weights = link.weights if signed else np.abs(link.weights)
            self._scatter(self._record(link, receptor=0), link.starts, places, weights)
            return
        if isinstance(link, Convolution):
            link = link.plain()
        elif not isinstance(link, Sparse):
            link = Sparse.of(link.pre, link.post, self.network.matrix(link), link.delay)
        for sign in (0,) if signed else (1, -1):
            weights = np.maximum(sign * link.weights, 0) if sign else link.weights
            if not weights.any():
                continue
            record = self._record(link, receptor=padded * (sign < 0))
            if isinstance(link, Convolution):
                shapes = self.network[link.pre].shape, self.network[link.post].shape
                self._add_pieces(record, pieces.of_convolution(link, weights, *shapes))
            elif self.network[link.pre].poisson and _is_one_to_one(link):
                record["form"] = tables.PAIRED
                record["weights"] = self.weights.add(np.pad(weights, (0, PIECE)))
            else:
                self._add_synapses(record, link, np.array(weights))

    def _record(self, link: Connection, receptor: int) -> np.void:
        record: np.void = np.zeros(1, tables.LINK)[0]
        record["pre"], record["delay"] = self.network.names.index(link.pre), link.shortest_delay
        record["receptor"] = receptor
        self.records.append(record)
        return record

    def _add_synapses(self, record: np.void, link: Sparse, weights: np.ndarray) -> None:
        """Rows if they would be at least half full of pieces; otherwise pieces, if worth having."""
        starts, size = link.starts.astype(np.int64), self.network[link.post].size
        targets = frozen(link.targets.astype(np.int32, copy=False), "targets")
        counts = pieces.count_pieces(starts, targets, weights)
        in_rows = np.count_nonzero(counts) * -(-size // STRETCH) * STRETCH
        if np.count_nonzero(weights) < _FEWEST_A_PIECE * counts.sum():
            self._scatter(record, starts, targets, weights)
        elif in_rows <= 2 * PIECE * counts.sum() and (
            dense := rows.of_synapses(starts, targets, weights, counts > 0, size)
        ):
            record["form"], record["bits"] = tables.ROWS_OF_WEIGHTS, dense.bits
            record["firsts"] = self.firsts.add(_firsts(counts > 0))
            record["weights"] = self.weights.add(dense.words)
        else:
            self._add_pieces(record, pieces.of_synapses(starts, targets, weights))

    def _add_pieces(self, record: np.void, laid_out: pieces.Pieces) -> None:
        weights = laid_out.weights.ravel()
        narrow = weights.min(initial=0) >= 0 and weights.max(initial=0) < 2**8
        record["form"], record["bits"] = tables.PIECES, 8 if narrow else 16
        record["firsts"] = self.firsts.add(_firsts(laid_out.counts))
        record["pixels"] = self.pixels.add(laid_out.pixels)
        record["per_source"] = len(laid_out.pixels) / self.network.layers[record["pre"]].size
        record["places"] = self.places.add(np.stack([laid_out.places, laid_out.offsets], 1).ravel())
        record["weights"] = (self.narrow_weights if narrow else self.weights).add(weights)
        self.most_queued = max(self.most_queued, laid_out.counts.max())

    def _scatter(
        self, record: np.void, starts: np.ndarray, places: np.ndarray, weights: np.ndarray
    ) -> None:
        used = weights != 0
        record["form"] = tables.SCATTERED
        record["firsts"] = self.firsts.add(_firsts(used)[starts])
        record["places"] = self.places.add(places[used])
        record["weights"] = self.weights.add(weights[used])


def _firsts(counts: np.ndarray) -> np.ndarray:
    return np.append(0, counts.cumsum())


def _is_one_to_one(link: Sparse) -> bool:
    in_order = np.array_equal(link.starts, np.arange(len(link.starts)))
    return in_order and np.array_equal(link.targets, link.starts[:-1])
