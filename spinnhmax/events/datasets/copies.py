"""Converted copies, such as 1.npy beside 1.csv, which would put one recording in two folds."""

import zlib
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.formats.compressed import stem_and_suffix
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.reading import read


def converted_copies(classes: Mapping[str, str], options: ReadOptions) -> set[str]:
    """The files that hold the events of another of the same name and class, in another format.

    Of each such pair, the one that has polarity and states its sensor is kept.
    """
    if len({file.rpartition(".")[2] for file in classes}) < 2:
        return set()
    namesakes: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for file, label in classes.items():
        stem, suffix = stem_and_suffix(file)
        namesakes[label, stem][file] = suffix
    doubtful = (files for files in namesakes.values() if len(set(files.values())) > 1)
    return {copy for files in doubtful for copy in _copies_among(list(files), options)}


def _copies_among(files: list[str], options: ReadOptions) -> list[str]:
    """Conversion may round times, turn the picture over or drop polarity, so those are ignored."""
    versions = defaultdict(list)
    for file in files:
        try:
            recording = read(file, options)
        except InputError:
            continue  # it is refused when its turn comes
        losses = recording.p is None, not recording.size_known
        steps_in_y = np.abs(np.diff(recording.y.astype(np.int16)))
        versions[zlib.crc32(recording.x.tobytes() + steps_in_y.tobytes())].append((losses, file))
    return [file for same in versions.values() for _, file in sorted(same)[1:]]
