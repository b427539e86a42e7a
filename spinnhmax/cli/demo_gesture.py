"""`spinnhmax demo gesture`: both gesture networks on synthetic people."""

from pathlib import Path
from typing import Any

from spinnhmax.cli.output import table

TRAINING_PEOPLE, TEST_PEOPLE = 8, 4
RECIPES = "gesture-e1", "gesture"
"""The last one's model is kept."""


def run(folder: Path) -> dict[str, Any]:
    """Train and test; leave the `gesture` model and pictures in a folder; return its figures."""
    import numpy as np

    from spinnhmax.events import GESTURES, gesture_dataset
    from spinnhmax.files import save_picture
    from spinnhmax.gesture.estimator import GestureNet
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.mapping.planner import assess
    from spinnhmax.report.gesture import feature_maps, filters

    people = TRAINING_PEOPLE + TEST_PEOPLE
    print(f"Filming {people} synthetic people, who make {len(GESTURES)} gestures each.", flush=True)
    X, y = gesture_dataset(people)
    train, test = np.split(np.arange(len(y)), [TRAINING_PEOPLE * len(GESTURES)])
    turning = np.array(["clockwise" in label for label in y[test]])
    rows = []
    for recipe in RECIPES:
        print(f"Training {recipe} on {TRAINING_PEOPLE} of them.", flush=True)
        model = GestureNet.from_recipe(recipe).fit(X[train], y[train])
        right = model.predict(X[test]) == y[test]
        accuracy, baseline = right.mean(), model.baseline_score(X[test], y[test])
        shares = accuracy, right[turning].mean(), baseline
        rows.append([recipe, *(f"{share:.0%}" for share in shares)])
        for name, figure in {
            "filters": filters(model.recogniser_),
            "feature-maps": feature_maps(model.recogniser_, list(X[test][:5])),
        }.items():
            figure.suptitle(f"{recipe} on synthetic gestures")
            save_picture(figure, folder / f"{recipe}-{name}.png")
    print(f"\nAccuracy on the other {TEST_PEOPLE} synthetic people ({len(test)} clips):")
    print(table(["recipe", "all gestures", "arm circles", "baseline"], rows))
    print("Synthetic gestures test the software. They say nothing of accuracy on real ones.\n")

    model.save(folder / "gesture.npz")
    sample = list(model.recogniser_.simulate(list(X[test])))
    wall_ms = model.recogniser_.frontend.encoder.tick_us / 1000
    assessment = assess(model.network_, load_board("spin4"), sample, wall_ms=wall_ms)
    pace = "keeps real time" if assessment.real_time else f"runs {assessment.slowdown} times slower"
    print(f"On Spin4, gesture takes {assessment.plan.cores} cores and {pace} (estimated).")
    return {
        "synthetic": True,
        "n": len(test),
        "accuracy": accuracy,
        "baseline_accuracy": baseline,
        "cores": assessment.plan.cores,
        "real_time": assessment.real_time,
    }
