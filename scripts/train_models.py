"""Rebuild the trained models in models/ from their recipes.

python scripts/train_models.py nmnist/train [spin2] [spin4]
"""

import argparse
import time
from pathlib import Path

from spinnhmax import HMAX, load_dataset

MODELS = Path(__file__).resolve().parent.parent / "models"
BOARDS = "spin2", "spin4"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="N-MNIST's training folder")
    parser.add_argument("boards", nargs="*", default=BOARDS, help="spin2, spin4 or both")
    parser.add_argument("--jobs", type=int, default=-1, help="workers; the model is the same")
    options = parser.parse_args()
    recordings, labels = load_dataset(options.data, require_labels=True)
    for board in options.boards:
        start, path = time.process_time(), MODELS / f"nmnist-{board}.npz"
        model = HMAX.from_recipe(f"digits-{board}", n_jobs=options.jobs)
        model.fit(recordings, labels).save(path)
        seconds = time.process_time() - start
        print(f"Wrote {path}, {path.stat().st_size / 1e6:.2f} MB, in {seconds:.0f} CPU-s.")


if __name__ == "__main__":
    main()
