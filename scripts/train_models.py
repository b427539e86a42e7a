"""Rebuild the trained models in models/ from their recipes.

python scripts/train_models.py nmnist/train spin4
python scripts/train_models.py nmnist/train spin2 --keep-network

With --keep-network the stored network stays, and so do all its figures on a board. What follows
it is trained anew: the readout, the confidence, the familiarity and the baselines.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from spinnhmax import HMAX, load_dataset
from spinnhmax.model.frontend import Inputs
from spinnhmax.model.storage import read_model
from spinnhmax.training.estimator import Design

MODELS = Path(__file__).resolve().parent.parent / "models"
BOARDS = "spin2", "spin4"


def on_network_of(path: Path) -> type[HMAX]:
    """An estimator that takes the network of a stored model, in place of building one."""
    stored = read_model(path)

    class OnStoredNetwork(HMAX):
        def _design(self, inputs: Inputs, labels: np.ndarray, rng: np.random.Generator) -> Design:
            return Design(stored.network, stored.readout.features.taps, stored.frontend.host)

    return OnStoredNetwork


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="N-MNIST's training folder")
    parser.add_argument("boards", nargs="*", default=BOARDS, help="spin2, spin4 or both")
    parser.add_argument("--keep-network", action="store_true", help="train only what follows it")
    parser.add_argument("--jobs", type=int, default=-1, help="workers; the model is the same")
    options = parser.parse_args()
    recordings, labels = load_dataset(options.data, require_labels=True)
    for board in options.boards:
        start, path = time.process_time(), MODELS / f"nmnist-{board}.npz"
        kind = on_network_of(path) if options.keep_network else HMAX
        model = kind.from_recipe(f"digits-{board}", n_jobs=options.jobs)
        model.fit(recordings, labels).save(path)
        seconds = time.process_time() - start
        print(f"Wrote {path}, {path.stat().st_size / 1e6:.2f} MB, in {seconds:.0f} CPU-s.")


if __name__ == "__main__":
    main()
