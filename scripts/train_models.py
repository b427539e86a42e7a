"""Rebuild the trained models in models/ from their recipes.

python scripts/train_models.py nmnist/train spin4
python scripts/train_models.py nmnist/train spin2 --keep-network

With --keep-network the stored encoder and network stay, and so do the model's spikes and its plans
for a board. All else is trained again.
"""

import argparse
import time
from pathlib import Path

from spinnhmax import HMAX, load_dataset
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.model.storage import read_model
from spinnhmax.training.estimator import Design

MODELS = Path(__file__).resolve().parent.parent / "models"
BOARDS = "spin2", "spin4"


def keeping(stored: Recogniser) -> type[HMAX]:
    """An estimator that takes its encoder and network from a trained model."""

    class Kept(HMAX):
        def _encoder(self, recordings):
            return stored.frontend.encoder

        def _design(self, inputs, labels, rng):
            return Design(stored.network, stored.readout.features.taps, stored.frontend.host)

    return Kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="N-MNIST's training folder")
    parser.add_argument("boards", nargs="*", default=BOARDS, help="spin2, spin4 or both")
    parser.add_argument("--keep-network", action="store_true", help="train only the rest")
    parser.add_argument("--jobs", type=int, default=-1, help="workers; the model is the same")
    options = parser.parse_args()
    recordings, labels = load_dataset(options.data, require_labels=True)
    for board in options.boards:
        start, path = time.process_time(), MODELS / f"nmnist-{board}.npz"
        kind = keeping(read_model(path)) if options.keep_network else HMAX
        estimator = kind.from_recipe(f"digits-{board}", n_jobs=options.jobs)
        estimator.fit(recordings, labels).save(path)
        seconds = time.process_time() - start
        print(f"Wrote {path}, {path.stat().st_size / 1e6:.2f} MB, in {seconds:.0f} CPU-s.")


if __name__ == "__main__":
    main()
