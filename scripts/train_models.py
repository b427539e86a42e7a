"""Rebuild the trained models in models/ from their recipes.

python scripts/train_models.py nmnist/train spin4
python scripts/train_models.py nmnist/train spin2 --familiarity-only

With --familiarity-only the stored network and readout stay, and so do the model's scores and all
its figures on a board.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from spinnhmax import HMAX, load_dataset
from spinnhmax.model.confidence import WARINESS
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.model.storage import read_model, write_model
from spinnhmax.training.trust import with_trust

MODELS = Path(__file__).resolve().parent.parent / "models"
BOARDS = "spin2", "spin4"
FAMILIAR_RECORDINGS = 4000
"""The familiarity learns from at most 400 of each class."""


def with_new_familiarity(model: Recogniser, recordings: np.ndarray) -> Recogniser:
    """The record of the training data stays too, since only a sample of it is used here."""
    assert model.confidence
    sample = np.random.default_rng(0).permutation(recordings)[:FAMILIAR_RECORDINGS]
    return replace(
        model,
        familiarity=with_trust(model, list(sample)).familiarity,
        confidence=replace(model.confidence, wariness=WARINESS),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="N-MNIST's training folder")
    parser.add_argument("boards", nargs="*", default=BOARDS, help="spin2, spin4 or both")
    parser.add_argument("--familiarity-only", action="store_true", help="keep the scores")
    parser.add_argument("--jobs", type=int, default=-1, help="workers; the model is the same")
    options = parser.parse_args()
    recordings, labels = load_dataset(options.data, require_labels=True)
    for board in options.boards:
        start, path = time.process_time(), MODELS / f"nmnist-{board}.npz"
        if options.familiarity_only:
            write_model(with_new_familiarity(read_model(path), recordings), path)
        else:
            estimator = HMAX.from_recipe(f"digits-{board}", n_jobs=options.jobs)
            estimator.fit(recordings, labels).save(path)
        seconds = time.process_time() - start
        print(f"Wrote {path}, {path.stat().st_size / 1e6:.2f} MB, in {seconds:.0f} CPU-s.")


if __name__ == "__main__":
    main()
