"""`spinnhmax demo recordings`: a small synthetic data set, with which to follow the tutorials."""

from pathlib import Path
from typing import Any

from spinnhmax.errors import InputError

SPLITS = {"train": 12, "test": 3}
"""Recordings of each object."""


def run(folder: Path) -> dict[str, Any]:
    """Write folder/train and folder/test, each with a folder for each class."""
    from spinnhmax.events import REPORT_STIMULI, object_dataset
    from spinnhmax.events.writing import write_by_class

    for split in SPLITS:
        if (folder / split).exists():
            raise InputError(
                f"{folder / split} exists, and synthetic recordings must not mix with real ones. "
                "Name another folder with --output."
            )
    result: dict[str, Any] = {"synthetic": True, "classes": REPORT_STIMULI}
    for seed, (split, each) in enumerate(SPLITS.items()):
        X, y = object_dataset(REPORT_STIMULI, each, size=32, shift=0.04, random_state=seed)
        write_by_class(folder / split, X, y, suffix="npz")
        print(f"Filmed {len(y)} drawn objects with a simulated camera, for {folder / split}.")
        result[split] = len(y)
    return result
