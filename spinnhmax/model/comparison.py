"""Where two back ends differ on the same recordings."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from spinnhmax.backends import Backend
from spinnhmax.events import Recording
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.progress import track


@dataclass(frozen=True)
class Comparison:
    """Counts over all samples; those of spikes are by layer."""

    samples: int
    same_label: int
    spikes: tuple[Counter[str], Counter[str]]  # of the first back end, and of the second
    differences: Counter[str]  # spikes that only one of the two has


def compare_backends(
    recogniser: Recogniser, recordings: Sequence[Recording], first: Backend, second: Backend
) -> Comparison:
    """Run a model on both, a sample at a time."""
    samples = recogniser.pieces(recordings)
    spikes: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    differences: Counter[str] = Counter()
    same_label = 0
    with (
        closing(recogniser.simulate(samples, first)) as first_runs,
        closing(recogniser.simulate(samples, second)) as second_runs,
    ):
        for a, b in track(zip(first_runs, second_runs, strict=True), "Comparing", len(samples)):
            same_label += int(recogniser.readout(a).argmax() == recogniser.readout(b).argmax())
            differences.update({layer: a[layer].differences(b[layer]) for layer in a})
            for total, activity in zip(spikes, (a, b), strict=True):
                total.update({layer: len(activity[layer]) for layer in activity})
    return Comparison(len(samples), same_label, spikes, differences)
