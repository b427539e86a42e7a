"""Which files of a data set are samples, and of which class. No recording is read here."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spinnhmax.errors import InputError
from spinnhmax.events.datasets import ibm
from spinnhmax.events.datasets.labels import CLASS_NAMES, LabelFile, beside
from spinnhmax.events.formats import text
from spinnhmax.events.formats.columns import FormatError
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.reading import READERS, naming

LITTER = ".", "__MACOSX", "__pycache__", "~$", "@eaDir"
"""How the names begin that operating systems and editors leave about."""
NOT_RECORDINGS = "_labels.csv", CLASS_NAMES, "trials_to_train.txt", "trials_to_test.txt"
log = logging.getLogger(__name__)


class Sample(NamedTuple):
    """A whole file or, with `labels`, one row of its label file. No class is ""."""

    path: str
    label: str
    labels: LabelFile | None = None
    row: int = 0


def find_samples(source: str | Path, options: ReadOptions) -> tuple[list[Sample], ReadOptions]:
    """The samples in a fixed order, and the options completed by what the layout implies."""
    path = _locate(source)
    if options.labels is not None:
        if not path.is_file():
            raise InputError(f"--labels cuts one recording, and {source} is not one file.")
        return _rows(path, Path(options.labels)), options
    if path.is_file():
        labelled = beside(path).is_file()
        return _rows(path, beside(path)) if labelled else [Sample(str(path), "")], options
    if not path.exists():
        return _listed_trials(ibm.split_list(path.parent, path.name)), options
    with naming(path):
        folders = [Path(entry) for entry in _entries(path) if entry.is_dir()]
        _refuse_mixed_splits(path, folders)
        if folders and ibm.is_tonic_layout(folders):
            samples = [Sample(str(file), label) for file, label in ibm.tonic_samples(folders)]
            return samples, ibm.tonic_options(options)
        return _folder_samples(path, folders, options), options


def _locate(source: str | Path) -> Path:
    """An existing path, or else FOLDER/train or FOLDER/test of IBM's layout."""
    roots = [Path(), *map(Path, filter(None, [os.environ.get("SPINNHMAX_DATA")]))]
    for path in (root / Path(source).expanduser() for root in roots):
        if path.exists():
            return path
        if path.name in ibm.SPLITS:
            if ibm.split_list(path.parent, path.name).is_file():
                return path
            if ibm.tonic_folder(path.parent, path.name).is_dir():
                return ibm.tonic_folder(path.parent, path.name)
    raise InputError(
        f"{source}: no such file or folder. Give a path, or a name under $SPINNHMAX_DATA."
    )


def _refuse_mixed_splits(path: Path, folders: list[Path]) -> None:
    """Training on a whole that has a test split would leak that split into the model."""
    names = {folder.name.lower().removeprefix("ibmgesture"): folder.name for folder in folders}
    listing = ibm.split_list(path, "test")
    if (names.keys() >= set(ibm.SPLITS)) or (
        listing.is_file() and any(trial.is_file() for trial in ibm.trials(listing))
    ):
        train, test = (path / names.get(split, split) for split in ibm.SPLITS)
        raise InputError(f"{path} holds a training and a test set; give {train} or {test}.")


def _listed_trials(listing: Path) -> list[Sample]:
    trials = ibm.trials(listing)
    missing = [file for trial in trials for file in (trial, beside(trial)) if not file.is_file()]
    if missing or not trials:
        problem = f"needs {missing[0]}, which is missing" if missing else "names no recordings"
        raise InputError(f"{listing} {problem}. Complete the data set, or mend the list.")
    return [sample for trial in trials for sample in _rows(trial, beside(trial))]


def _rows(recording: Path, labels: Path) -> list[Sample]:
    table = LabelFile.read(labels)
    return [Sample(str(recording), label, table, row) for row, label in enumerate(table.classes)]


def _folder_samples(path: Path, folders: list[Path], options: ReadOptions) -> list[Sample]:
    loose = [entry.path for entry in _entries(path) if entry.is_file()]
    if any(file.endswith("_labels.csv") for file in loose):
        trials = [Path(file) for file in _recordings(loose)]
        if any(beside(trial).is_file() for trial in trials):
            return [sample for trial in trials for sample in _rows(trial, beside(trial))]
    owners = {file: folder.name for folder in folders for file in _files(folder)}
    samples = [Sample(file, owners[file]) for file in _recordings(list(owners))]
    if samples:
        labels = {sample.label for sample in samples}
        if empty := [folder for folder in folders if folder.name not in labels]:
            raise InputError(
                f"The class {empty[0].name!r} has no recordings in {empty[0]}. "
                "Add some, or remove the folder."
            )
        return samples
    # Loose files are one class each only if they are to be cut into many samples.
    samples = [Sample(f, Path(f).stem if options.window_ms else "") for f in _recordings(loose)]
    if not samples:
        raise InputError(
            f"{path} holds no recordings. Give it a folder for each class, with files that end in "
            f"one of {' '.join(READERS)}."
        )
    return samples


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if not entry.name.startswith(LITTER)]
    return sorted(kept, key=lambda entry: entry.name)


def _files(folder: str | Path) -> Iterator[str]:
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry.path
        elif not Path(folder).resolve().is_relative_to(Path(entry).resolve()):  # a link upwards
            yield from _files(entry.path)


def _recordings(files: list[str]) -> list[str]:
    """The files that are not strays. Text can be either, so a stray of that kind is reported."""
    suffixes = {
        file: suffix
        for file in files
        if (suffix := os.path.splitext(file)[1].lower()) in READERS
        and not file.endswith(NOT_RECORDINGS)
    }
    counts = Counter(suffixes.values())
    # In a tie, a camera's format is the likelier to be the data.
    usual = max(counts, key=lambda s: (counts[s], READERS[s] != "text"), default=None)
    strays = {
        file
        for file, suffix in suffixes.items()
        if READERS[suffix] == "text" and not _is_table(file, suffix == usual)
    }
    if strays:
        shown = ", ".join(map(ascii, sorted(strays)[:3])) + ", ..." * (len(strays) > 3)
        log.warning("Passed over %d text file(s) with no table of events: %s", len(strays), shown)
    return [file for file in suffixes if file not in strays]


def _is_table(file: str, usual_format: bool) -> bool:
    """In the data set's usual format, a broken file counts, so that reading it is an error."""
    try:
        layout = text.peek(file)
    except FormatError:
        return usual_format
    return layout.named or (usual_format and bool(layout.first_row or not layout.line_number))
