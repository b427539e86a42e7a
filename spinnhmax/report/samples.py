"""The few recordings that a report keeps, out of a data set that streams past."""

from collections.abc import Iterable, Iterator

import numpy as np

from spinnhmax.events import Recording
from spinnhmax.events.datasets.loading import spread_sample
from spinnhmax.report.page import EXAMPLES
from spinnhmax.sequences import Spool

_MOST_DRAWN = 6


class Samples:
    """Those whose spikes are `measured`, and those `drawn`. Each is spread over the classes."""

    MEASURED = 100

    def __init__(self, labels: np.ndarray) -> None:
        pictures = min(max(len(set(labels)), EXAMPLES), _MOST_DRAWN)
        self._to_measure = set(spread_sample(labels, self.MEASURED).tolist())
        self._to_draw = set(spread_sample(labels, pictures).tolist())
        self.measured: Spool[Recording] = Spool()
        self.drawn: Spool[Recording] = Spool()

    def picked_from(self, recordings: Iterable[Recording]) -> Iterator[Recording]:
        """Yield every recording, and keep the chosen ones."""
        for number, recording in enumerate(recordings):
            if number in self._to_measure:
                self.measured.append(recording)
            if number in self._to_draw:
                self.drawn.append(recording)
            yield recording
