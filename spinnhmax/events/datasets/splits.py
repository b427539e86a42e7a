"""Refuses a data set that holds more than one split, since its test set would be trained on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from spinnhmax.errors import InputError
from spinnhmax.events.datasets import ibm
from spinnhmax.events.datasets.folders import entries
from spinnhmax.events.datasets.names import split_of, splits_among
from spinnhmax.events.formats.compressed import folder_and_name

SPLIT_IN_NAME = re.compile(r"(?<![a-z])(train|test)(?:ing)?(?![a-z])", re.IGNORECASE)


def refuse_split_folders(path: Path, folders: list[Path]) -> None:
    """Judge by the top of the folder alone, before its files are listed."""
    listing = ibm.split_list(path, "test")
    if listing.is_file() and any(trial.is_file() for trial in ibm.trials(listing)):
        raise _mixed(path, list(ibm.SPLITS))
    splits = splits_among(folder.name for folder in folders)
    if splits[1:] or (splits and any(entry.is_dir() for entry in entries(path / splits[0]))):
        raise _mixed(path, splits)


def refuse_mixed_files(classes: Mapping[str, str], folder: Path) -> None:
    """Judge by the folders and names of the files that would be used, which map to their classes.

    A lone folder called train may be a class, as among vehicles, and so may valid beside invalid.
    """
    one_in_each = {folder_and_name(file)[0]: file for file in classes}.values()
    places = [Path(file).parent.relative_to(folder) for file in one_in_each]
    names = {name for place in places for name in place.parts}
    if "invalid" in map(str.lower, names):
        names = {name for name in names if name.lower() != "valid"}
    splits = splits_among(names)
    if splits[1:]:
        raise _mixed(folder, splits)
    if splits and (split := split_of(splits[0])) != "train":
        held_out = {place for place in places if split in map(split_of, place.parts)}
        if len(held_out) < len(places):
            raise InputError(
                f"{folder} holds a {split} set, such as {folder / min(held_out)}, among other "
                "recordings. Move those into folders called train or, if it is a class, rename it."
            )
    _refuse_mixed_names((str(folder / name), "") for name in sorted(names))
    _refuse_mixed_names(classes.items())


def _refuse_mixed_names(classes: Iterable[tuple[str, str]]) -> None:
    """Among paths of one class, such as cat_train.mat and cat_test.mat."""
    examples: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for file, label in classes:
        if words := SPLIT_IN_NAME.findall(folder_and_name(file)[1]):
            examples[label].setdefault(words[-1].lower(), file)
    for files in examples.values():
        if len(files) > 1:
            raise InputError(
                f"{files['train']} and {files['test']} seem to be of a training and a test set. "
                "Give a folder that holds just one set, or rename them."
            )


def _mixed(path: Path, splits: list[str]) -> InputError:
    held = " and ".join(f"a {split_of(name)}" for name in splits).replace("train", "training")
    choices = " or ".join(str(path / name) for name in splits)
    return InputError(f"{path} holds {held} set; give {choices}.")
