"""`spinnhmax demo`: HMAX on drawn objects, from the simulated camera to the board map."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

TRAINING, TESTING, ON_NEST = 40, 20, 2
"""Recordings of each object."""


def run(folder: Path) -> dict[str, Any]:
    """Train, test and map; leave the model and pictures in a folder, and return the figures."""
    import numpy as np

    from spinnhmax.events import ALPHABET, REPORT_STIMULI, object_dataset
    from spinnhmax.files import save_picture
    from spinnhmax.hmax.estimator import HMAX
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.report.board import board_figure
    from spinnhmax.report.stages import recordings_figure, stages_figure
    from spinnhmax.verdict.fit import check_fit

    names = list(dict.fromkeys([*REPORT_STIMULI, *ALPHABET]))
    print(f"1. Filming {len(names)} drawn objects with a simulated event camera.", flush=True)
    X, y = object_dataset(names, TRAINING)
    unseen, truth = object_dataset(names, TESTING, random_state=1)

    print(f"2. Training hmax-spin2 on {len(y)} synthetic recordings.", flush=True)
    model = HMAX.from_recipe("hmax-spin2").fit(X, y)
    model.save(folder / "objects.npz")
    fast = model.predict(unseen)
    result = {
        "synthetic": True,
        "n": len(truth),
        "accuracy": float(np.mean(fast == truth)),
        "baseline_accuracy": model.baseline_score(unseen, truth),
    }
    print(
        f"   On {len(truth)} at unseen positions and sizes: {result['accuracy']:.1%} right; "
        f"the baseline, with no network: {result['baseline_accuracy']:.1%}."
    )

    few = slice(ON_NEST * len(names))
    shown = fast[few]
    if find_spec("nest"):
        print(f"3. Classifying {len(shown)} of those on NEST.", flush=True)
        shown = model.predict(unseen[few], backend="nest")
        result["nest_accuracy"] = float(np.mean(shown == truth[few]))
        result["label_agreement"] = float(np.mean(shown == fast[few]))
        print(
            f"   {result['nest_accuracy']:.0%} right, and the same label as in the board's "
            f"arithmetic on {result['label_agreement']:.0%}."
        )
    else:
        print("3. NEST is not installed, so the floating-point check is left out.")

    print("4. Mapping the network onto a virtual Spin2 board with sPyNNaker.", flush=True)
    sample = list(model.recogniser_.simulate(list(unseen[few])))
    wall_ms = model.recogniser_.frontend.encoder.tick_us / 1000
    fit = check_fit(model.network_, load_board("spin2"), sample, wall_ms=wall_ms)
    figures = fit.verdict().figures()
    result |= {key: figures[key] for key in ("fits", "cores", "chips", "boots", "real_time")}
    said = {key: "yes" if result[key] else "no" for key in ("fits", "boots", "real_time")}
    print(
        f"   Fits: {said['fits']}, {result['cores']} of {figures['board_cores']} cores (mapped). "
        f"Boots: {said['boots']}. Real time: {said['real_time']} (both estimated)."
    )

    titles = [f"seen as {label}" for label in shown[: len(names)]]
    save_picture(recordings_figure(unseen[: len(names)], titles), folder / "recordings.png")
    title = f"A synthetic {truth[0]} passes through HMAX"
    save_picture(stages_figure(model.network_, sample[0], title), folder / "stages.png")
    if fit.placement:
        save_picture(board_figure(fit), folder / "board.png")
    return result
