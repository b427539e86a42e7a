"""Chooses the cheapest route on which the board's arithmetic gives the graph's own labels."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast import Fast, with_room
from spinnhmax.errors import InputError
from spinnhmax.events.recording import Recording
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.nir.assembly import Assembly
from spinnhmax.nir.framing import frame_us
from spinnhmax.nir.graph import GraphError
from spinnhmax.nir.linear import MOST_SYNAPSES
from spinnhmax.nir.routes import Route, routes
from spinnhmax.progress import track

CLOSE_ENOUGH = 0.015
"""The share of labels that may differ, for no dearer route to be tried."""
SPIKES_COVERED = 0.995
"""A layer gets no more copies than it takes to give this share of its spikes at once."""
RECORDINGS_FOR_COPIES = 20


class Calibrated(NamedTuple):
    model: Recogniser
    notes: tuple[str, ...]
    differing: int  # labels that are not the floating-point run's


def calibrate(
    assembly: Assembly, recordings: Sequence[Recording], wanted: np.ndarray, jobs: int
) -> Calibrated:
    """`wanted` is the class number that the floating-point run gives each recording."""
    most_spikes = _most_spikes(assembly, recordings[:RECORDINGS_FOR_COPIES])
    choices = routes(assembly.stepped, frame_us(assembly.semantics))
    affordable = choices[:1] + [route for route in choices[1:] if _affordable(assembly, route)]
    best, allowed, refusals = None, len(wanted), []
    for route in track(affordable, "Calibrating", len(affordable)):
        try:
            model, notes = assembly.model(route, most_spikes)
            differing = _differing(model, recordings, wanted, allowed, jobs)
        except InputError as error:  # the firmware's numbers cannot hold this route
            refusals.append(error)
            continue
        if differing <= allowed:
            best = Calibrated(model, notes, differing)
            # A dearer route must do better by more than chance would.
            allowed = differing - math.ceil(math.sqrt(differing))
            if differing <= CLOSE_ENOUGH * len(wanted):
                break
    if best is None:
        raise GraphError(str(refusals[0]))
    network = with_room(best.model.network, best.model.inputs(recordings))
    return best._replace(model=replace(best.model, network=network))


def _differing(
    model: Recogniser, recordings: Sequence[Recording], wanted: np.ndarray, most: int, jobs: int
) -> int:
    """How many labels differ; it stops as soon as that is more than `most`."""
    count = 0
    with closing(model.scores(recordings, Fast(jobs))) as scores:
        for own, label in zip(scores, wanted, strict=True):
            count += int(own.argmax() != label)
            if count > most:
                break
    return count


def _most_spikes(assembly: Assembly, recordings: Sequence[Recording]) -> dict[str, int]:
    """For layers that fire several times a step: the burst that covers nearly all their spikes."""
    names = [name for name, cells in assembly.stepped.cells.items() if cells.many]
    if not names:
        return {}
    bursts: dict[str, list[np.ndarray]] = {name: [np.ones(1, int)] for name in names}
    for recording in recordings:
        for name, spikes in assembly.activity(recording, names).items():
            places = spikes.tick.astype(np.int64) * spikes.size + spikes.neuron
            bursts[name].append(np.unique(places, return_counts=True)[1])
    most = {}
    for name, parts in bursts.items():
        # For k = 1, 2, ...: how many bursts have a k-th spike, and how many spikes k cells give.
        with_kth = np.bincount(np.concatenate(parts))[:0:-1].cumsum()[::-1]
        given = with_kth.cumsum()
        most[name] = int(np.searchsorted(given, SPIKES_COVERED * given[-1])) + 1
    return most


def _affordable(assembly: Assembly, route: Route) -> bool:
    links = (link for cells in assembly.stepped.cells.values() for link in cells.dynamics.links)
    growth = route.copies * (route.copies + route.mirrors) * max(route.taps, 1)
    return growth * sum(link.weights.nnz for link in links) <= MOST_SYNAPSES / 4
