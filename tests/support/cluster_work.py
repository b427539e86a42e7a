"""What the cluster tests run on their workers."""

import os
from pathlib import Path

from spinnhmax.backends.fast.program import compile_network


def compilations():
    return compile_network.cache_info().misses


def end_worker_once(marker):
    """The first worker to get here dies at once, as if it had lost power."""
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return
    os._exit(1)


def sum_or_die(batch, marker):
    if 320 in batch:
        end_worker_once(marker)
    return sum(batch)


class FatalScore:
    """Accuracy; one worker dies while it scores the large penalty."""

    def __init__(self, marker):
        self.marker = marker

    def __call__(self, estimator, X, y):
        if estimator.penalty > 1:
            end_worker_once(self.marker)
        return estimator.score(X, y)
