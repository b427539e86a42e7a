"""Table III of George et al. (2020), and the recipe `gesture`, on the IBM DVS128 Gesture set.

    python scripts/gesture_table3.py FOLDER

FOLDER is in IBM's layout or Tonic's. With --synthesise PEOPLE, it is a new folder, which is first
filled with synthetic gestures. As in the paper, the 8-class figure is from a separate run.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from spinnhmax import GestureNet, SpinnhmaxError, load_dataset
from spinnhmax.cli.output import note, table
from spinnhmax.events import GESTURES, write_gesture_trials
from spinnhmax.model.evaluation import accuracy, class_numbers
from spinnhmax.model.parameters import parameter_counts

RECIPES = "gesture-e1", "gesture-e2", "gesture-e3", "gesture-e4", "gesture"
EIGHT = [name for name in GESTURES if "counter" not in name and "other" not in name]
HEADER = (
    *("recipe", "training", "all classes", "baseline", "8 classes"),
    *("parameters", "active", "efficiency", "top 3"),
)

Data = tuple[np.ndarray, np.ndarray]


def eight(data: Data) -> Data:
    chosen = np.isin(data[1], EIGHT)
    return data[0][chosen], data[1][chosen]


def experiment(recipe: str, train: Data, test: Data, jobs: int) -> list[object]:
    note(f"Training {recipe}.")
    model = GestureNet.from_recipe(recipe, n_jobs=jobs)
    on_eight = model.fit(*eight(train)).score(*eight(test))
    scores = model.fit(*train).decision_function(test[0])
    truth = class_numbers(model.classes_, test[1], "The test set")
    total, active = parameter_counts(model.network_, len(model.classes_))
    top_1, top_3 = accuracy(scores, truth), accuracy(scores, truth, 3)
    shares = model.score(*train), top_1, model.baseline_score(*test), on_eight
    return [
        *(recipe, *(f"{share:.1%}" for share in shares)),
        *(total, active, f"{top_1 / (total / 1e6):.3f}", f"{top_3:.1%}"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--recipes", nargs="+", default=RECIPES)
    parser.add_argument("--synthesise", type=int, metavar="PEOPLE", help="a third of them test")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    if people := options.synthesise:
        write_gesture_trials(options.folder, people - people // 3, people // 3)
    train, test = (load_dataset(options.folder / split) for split in ("train", "test"))
    rows = [experiment(recipe, train, test, options.jobs) for recipe in options.recipes]
    kind = "synthetic clips" if any(options.folder.glob("*_synthetic.aedat")) else "clips"
    print(f"{len(train[1])} training and {len(test[1])} test {kind}\n{table(HEADER, rows)}")


if __name__ == "__main__":
    try:
        main()
    except SpinnhmaxError as error:
        sys.exit(f"Error: {error}")
