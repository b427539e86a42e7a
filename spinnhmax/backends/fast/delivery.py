"""Adding the weights of one tick's spikes to their targets' sums, which saturate."""

import numpy as np
from numba import njit

from spinnhmax.backends.fast import tables
from spinnhmax.backends.fast.caching import inlined
from spinnhmax.backends.fast.lanes import (
    PIECE,
    WIDTH,
    Lanes,
    add_pieces,
    append,
    at_least,
    load,
    load_piece,
    store,
    store_piece,
    where,
)
from spinnhmax.backends.fast.tables import QUEUE, STRETCH, Program, State
from spinnhmax.network.fixed_point import LARGEST_SUM

_EVEN_LANES = 0x5555
_ROWS_AT_ONCE = 32
"""Once this many rows of synapses are queued, they are added together."""


@inlined
def _mark(marks: np.ndarray, place: int) -> None:
    marks[np.uint64(place) // np.uint64(WIDTH)] = 1


@inlined
def _add(sums: np.ndarray, marks: np.ndarray, place: int, piece: Lanes) -> None:
    store_piece(sums, place, add_pieces(load_piece(sums, place), piece))
    vector = np.uint64(place) // np.uint64(WIDTH)
    marks[vector] = marks[vector + np.uint64(1)] = 1


@inlined
def _range(firsts: np.ndarray, entry: int) -> tuple[np.int64, np.int64]:
    """An entry's first piece, row or synapse, and how many it has."""
    first = np.int64(firsts[np.uint64(entry)])
    return first, np.int64(firsts[np.uint64(entry + 1)]) - first


@inlined
def _add_pieces(
    fired: np.ndarray,
    program: Program,
    link: np.void,
    weights: np.ndarray,
    sums: np.ndarray,
    marks: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Queueing the sources' pieces first spares a mispredicted branch a spike."""
    firsts, pixels = program.firsts[link["firsts"] :], program.pixels[link["pixels"] :]
    pieces, per_source, spike = program.places[link["places"] :], link["per_source"], 0
    while spike < len(fired):
        queued = 0
        while spike < len(fired) and queued < QUEUE:
            source = fired[np.uint64(spike)]
            pixel = pixels[np.uint32((source + 0.5) * per_source)]
            first, count = _range(firsts, source + pixel["shift"])
            origins, done = where(_EVEN_LANES, pixel["origin"], 0), 0
            while done == 0 or done < count:
                store(queue, 2 * (queued + done), load(pieces, 2 * (first + done)) + origins)
                done += WIDTH // 2
            queued, spike = queued + count, spike + 1
        for at in range(0, 2 * queued, 2):
            place, offset = queue[np.uint64(at)], queue[np.uint64(at + 1)]
            _add(sums, marks, place, load_piece(weights, offset))


@inlined
def _piece_of(weights: np.ndarray, stretch: int, piece: int, bits: int) -> Lanes:
    """One of the four pieces of the stretch whose words start at weights[stretch]."""
    vector, shift = divmod(piece * bits, 16)
    return load_piece(weights, stretch + vector * PIECE) >> shift & ((1 << bits) - 1) * 0x10001


@inlined
def _add_stretches(
    bits: int, rows: np.ndarray, weights: np.ndarray, sums: np.ndarray, marks: np.ndarray
) -> None:
    row_length = len(sums) * bits // 16
    for place in range(0, len(sums), STRETCH):
        first = second = third = fourth = load_piece(sums, place) & 0
        for row in rows:
            stretch = row * row_length + place * bits // 16
            first = add_pieces(first, _piece_of(weights, stretch, 0, bits))
            second = add_pieces(second, _piece_of(weights, stretch, 1, bits))
            third = add_pieces(third, _piece_of(weights, stretch, 2, bits))
            fourth = add_pieces(fourth, _piece_of(weights, stretch, 3, bits))
        _add(sums, marks, place, first)
        _add(sums, marks, place + PIECE, second)
        _add(sums, marks, place + 2 * PIECE, third)
        _add(sums, marks, place + 3 * PIECE, fourth)


@inlined
def _add_rows(
    fired: np.ndarray,
    firsts: np.ndarray,
    bits: int,
    weights: np.ndarray,
    sums: np.ndarray,
    marks: np.ndarray,
    queue: np.ndarray,
) -> None:
    spike = 0
    while spike < len(fired):
        queued = 0
        while spike < len(fired) and queued < _ROWS_AT_ONCE:
            queue[np.uint64(queued)], count = _range(firsts, fired[np.uint64(spike)])
            queued, spike = queued + count, spike + 1
        # A constant width gives each a loop of its own.
        if queued and bits == 4:
            _add_stretches(4, queue[:queued], weights, sums, marks)
        elif queued and bits == 8:
            _add_stretches(8, queue[:queued], weights, sums, marks)
        elif queued:
            _add_stretches(16, queue[:queued], weights, sums, marks)


@njit(_nrt=False)
def _scatter(
    fired: np.ndarray,
    firsts: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    ring: np.ndarray,
    marks: np.ndarray,
    start: int,
) -> None:
    length = np.uint64(len(ring))
    for source in fired:
        for synapse in range(np.uint64(firsts[source]), np.uint64(firsts[source + 1])):
            place = np.uint64(start + places[synapse])
            place = min(place, place - length)  # unsigned, so this wraps round the ring
            ring[place] = min(ring[place] + weights[synapse], LARGEST_SUM)
            _mark(marks, place)


@njit(_nrt=False)
def _add_pairs(
    counts: np.ndarray, weights: np.ndarray, sums: np.ndarray, marks: np.ndarray
) -> None:
    for lane in range(0, len(counts), WIDTH):
        # Counts are loaded as signed bytes.
        total = load(sums, lane) + (load(counts, lane) & 0xFF) * load(weights, lane)
        store(sums, lane, where(at_least(total, LARGEST_SUM), LARGEST_SUM, total))
        _mark(marks, lane)


@njit(_nrt=False)
def _list_spikes(counts: np.ndarray, fired: np.ndarray) -> int:
    """Write each neuron's number as often as it fired, and return how many there are."""
    total = 0
    for lane in range(0, len(counts), WIDTH):
        these, least = load(counts, lane) & 0xFF, 1
        while at_least(these, least):
            total, least = append(fired, total, at_least(these, least), lane), least + 1
    return total


@inlined
def deliver(
    program: Program,
    state: State,
    layer: np.void,
    spikes: np.ndarray,
    starts: np.ndarray,
    tick: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Add what reaches a layer on a tick. Return its sums and marks from that tick's slot on."""
    slot_length = 2 * layer["padded"]
    ring = state.sums[layer["ring"] : layer["ring"] + layer["slots"] * slot_length]
    now = tick % layer["slots"] * slot_length if layer["slots"] > 1 else 0
    ring_marks = state.marks[layer["ring"] // WIDTH :]
    for link in program.links[layer["links"][0] : layer["links"][1]]:
        sent, pre, form = tick - link["delay"], program.layers[link["pre"]], link["form"]
        if sent < 0:
            continue
        start = now + link["receptor"]
        sums, marks = ring[start : start + layer["padded"]], ring_marks[start // WIDTH :]
        if pre["kind"] == tables.POISSON:
            first = pre["ring"] + sent % pre["slots"] * pre["padded"]
            counts = state.counts[first : first + pre["size"]]
            if form == tables.PAIRED:
                _add_pairs(counts, program.weights[link["weights"] :], sums, marks)
                continue
            fired = state.fired[: _list_spikes(counts, state.fired)]
        else:
            slot = sent * len(program.layers) + link["pre"]
            fired = spikes[starts[slot] : starts[slot + 1]]
        if not len(fired):
            continue
        firsts, weights = program.firsts[link["firsts"] :], program.weights[link["weights"] :]
        if form == tables.SCATTERED:
            places = program.places[link["places"] :]
            _scatter(fired, firsts, places, weights, ring, ring_marks, start)
        elif form == tables.ROWS_OF_WEIGHTS:
            _add_rows(fired, firsts, link["bits"], weights, sums, marks, state.queue)
        elif link["bits"] == 16:
            _add_pieces(fired, program, link, weights, sums, marks, state.queue)
        else:
            narrow = program.narrow_weights[link["weights"] :]
            _add_pieces(fired, program, link, narrow, sums, marks, state.queue)
    return ring[now:], ring_marks[now // WIDTH :]
