"""The files in a data set's folders: which are recordings, and word of those that are not."""

import logging
import os
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from spinnhmax.events.datasets.labels import CLASS_NAMES
from spinnhmax.events.formats.columns import FormatError
from spinnhmax.events.formats.compressed import is_compressed, stem_and_suffix
from spinnhmax.events.formats.preamble import peek
from spinnhmax.events.reading import READERS, naming
from spinnhmax.files import protect

LITTER = ".", "__MACOSX", "__pycache__", "~$", "@eaDir", "Thumbs.db", "desktop.ini"
"""How the names begin that operating systems and editors leave about."""
NOT_RECORDINGS = "_labels.csv", CLASS_NAMES, "trials_to_train.txt", "trials_to_test.txt"
log = logging.getLogger(__name__)


def pass_over(paths: Iterable[str | Path], reason: str) -> None:
    """Account for files that are not used. The log record's `passed_over` lists them all."""
    if names := sorted(map(str, paths)):
        shown = ", ".join(map(repr, names[:3])) + ", ..." * (len(names) > 3)
        count = f"{len(names):,} file" + "s" * (len(names) > 1)
        log.warning("Passed over %s %s: %s", count, reason, shown, extra={"passed_over": names})


def entries(folder: str | Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        kept = [entry for entry in listing if not entry.name.startswith(LITTER)]
    return sorted(kept, key=lambda entry: entry.name)


def files_below(folder: str | Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """Every file, to any depth. Links are followed unless they lead back up."""
    above = (*above, Path(folder).resolve())
    for entry in entries(folder):
        if not entry.is_dir():
            yield entry.path
        elif not any(parent.is_relative_to(Path(entry).resolve()) for parent in above):
            yield from files_below(entry.path, above)


def recordings_among(files: Iterable[str]) -> list[str]:
    """The recordings, which are protected as inputs. The other files are accounted for."""
    suffixes = {file: stem_and_suffix(file)[1] for file in files}
    known = {
        file: suffix
        for file, suffix in suffixes.items()
        if suffix in READERS and not file.endswith(NOT_RECORDINGS)
    }
    counts = Counter(known.values())
    # In a tie, a camera's format is the likelier to be the data.
    usual = max(counts, key=lambda s: (counts[s], READERS[s] != "text"), default=None)
    strays = {file for file, suffix in known.items() if _is_stray(file, suffix, suffix == usual)}
    copies = {file for file in known if is_compressed(file) and file[:-3] in known}
    pass_over(suffixes.keys() - known.keys(), "of no event format")
    pass_over(strays, "with no table of events")
    pass_over(copies - strays, "beside an unpacked copy")
    recordings = [file for file in known if file not in strays and file not in copies]
    for file in recordings:
        protect(file)
    return recordings


def _is_stray(file: str, suffix: str, usual_format: bool) -> bool:
    """In the data set's usual format, a broken file counts, so that reading it is an error."""
    if (suffix == ".npz" or READERS[suffix] == "text") and not os.path.isfile(file):
        return False  # opening a pipe would wait for ever
    if suffix == ".npz":
        with suppress(OSError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
            return "spinnhmax.npy" in archive.namelist()  # a model
    if READERS[suffix] != "text":
        return False
    with naming(file):
        try:
            preamble = peek(file)
        except FormatError:
            return not usual_format
    looks_like_events = bool(preamble.first_row or not preamble.line_number)
    return not (preamble.named or (usual_format and looks_like_events))
