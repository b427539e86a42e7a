"""From a path to a Recording, whole or in chunks."""

import os
import stat
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from gzip import BadGzipFile
from importlib import import_module
from pathlib import Path
from types import ModuleType

from spinnhmax.errors import InputError
from spinnhmax.events.alike import filtered
from spinnhmax.events.formats.columns import CHUNK_EVENTS, Columns, FormatError, to_recording
from spinnhmax.events.formats.compressed import inflated, is_compressed, stem_and_suffix
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording, concatenate, in_time_order
from spinnhmax.files import protect

READERS = {
    ".aedat": "aedat",
    ".aedat2": "aedat",
    ".aedat4": "faery_formats",
    ".bin": "nmnist",
    ".csv": "text",
    ".dat": "prophesee",
    ".es": "faery_formats",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".mat": "matlab",
    ".npy": "arrays",
    ".npz": "arrays",
    ".raw": "faery_formats",
    ".tsv": "text",
    ".txt": "text",
}
"""The module that reads each extension, with its `chunks(path, options) -> Iterator[Columns]`."""
NATIVE_READERS = {"faery_formats", "hdf5", "matlab"}
HELD_EVENTS = 8 * CHUNK_EVENTS
"""How far out of order a stream's events may be."""


class DisorderError(InputError):
    """A file's events are too far out of time order to be streamed."""


def read(path: str | Path, options: ReadOptions | None = None) -> Recording:
    """Read a whole recording, which takes 13 bytes an event.

    >>> from pathlib import Path
    >>> from spinnhmax.events import ReadOptions
    >>> _ = Path("two.csv").write_text("t_ms,x,y,p\\n0,3,1,1\\n2.5,4,1,0\\n")
    >>> read("two.csv", ReadOptions(sensor=(8, 8)))
    <Recording two.csv: 2 events, 8 x 8, 2.5 ms>
    """
    options = options or ReadOptions()
    recording = assemble(file_chunks(path, options), options)
    if not recording.n_events:
        raise _no_events(path, options)
    return recording


def stream(path: str | Path, options: ReadOptions | None = None) -> Iterator[Recording]:
    """Read a recording of any length in bounded memory, as consecutive chunks in time order.

    Where the file states no sensor size, each chunk has the size inferred so far.

    >>> from pathlib import Path
    >>> _ = Path("two.csv").write_text("t_ms,x,y,p\\n0,3,1,1\\n2.5,4,1,0\\n")
    >>> sum(chunk.n_events for chunk in stream("two.csv"))
    2
    """
    options, empty = options or ReadOptions(), True
    for chunk in filtered(_reordered(file_chunks(path, options)), options):
        if chunk.n_events:
            empty = False
            yield chunk
    if empty:
        raise _no_events(path, options)


def assemble(chunks: Iterable[Recording], options: ReadOptions) -> Recording:
    """One sorted and filtered recording from chunks in any order."""
    return next(filtered([in_time_order(concatenate(list(chunks)))], options))


def file_chunks(path: str | Path, options: ReadOptions) -> Iterator[Recording]:
    """At least one chunk, checked but in the file's own order, which may not be that of time."""
    suffix = stem_and_suffix(path)[1]
    with naming(path):
        width, height, part = 0, 0, ""
        for columns in file_columns(path, suffix, options):
            if columns.part != part:
                width, height, part = 0, 0, columns.part
            name = f"{path}:{part}" if part else os.fspath(path)
            chunk = to_recording(columns, name, options, format=suffix[1:])
            if chunk.width < width or chunk.height < height:
                chunk = replace(
                    chunk, width=max(width, chunk.width), height=max(height, chunk.height)
                )
            width, height = chunk.width, chunk.height
            yield chunk


@contextmanager
def naming(source: str | Path) -> Iterator[None]:
    """Put the source's name in front of a reader's complaints."""
    try:
        yield
    except FormatError as error:
        raise InputError(f"{source} {error}") from None
    except (BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{source} is truncated, damaged or not gzip; copy it again.") from None
    except OSError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}. Check the path.") from None


def file_columns(source: str | Path, suffix: str, options: ReadOptions) -> Iterator[Columns]:
    """A file's unchecked events, from the reader of its format."""
    path = os.fspath(source)
    protect(path)
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise FormatError("is not a file; give the path of one recording.")
    reader = READERS.get(suffix)
    if reader is None:
        raise FormatError(
            f"has no extension of a known event format: {' '.join(READERS)}, each with or "
            "without .gz."
        )
    if not status.st_size:
        raise FormatError("is empty (0 bytes); record or copy it again.")
    if reader != "text" and is_compressed(path):  # text is inflated as it is read
        return _decoded_from_copy(path, reader, options)
    return _decoded(path, reader, options)


def _decoded_from_copy(path: str, reader: str, options: ReadOptions) -> Iterator[Columns]:
    with inflated(path) as plain:
        yield from _decoded(plain, reader, options)


def _decoded(path: str, reader: str, options: ReadOptions) -> Iterator[Columns]:
    if reader in ("aedat", "faery_formats", "prophesee"):
        # Every version of AEDAT is met under the extensions of the others.
        with open(path, "rb") as file:
            if file.read(9) == b"#!AER-DAT":
                reader = "faery_formats" if file.read(1) == b"4" else "aedat"
    if reader in NATIVE_READERS:
        from spinnhmax.events.formats.isolation import isolated_chunks

        return isolated_chunks(reader, path, options)
    return _module(reader).chunks(path, options)


@cache
def _module(reader: str) -> ModuleType:
    return import_module(f"spinnhmax.events.formats.{reader}")


def _reordered(chunks: Iterable[Recording]) -> Iterator[Recording]:
    held: deque[Recording] = deque()
    count, released = 0, None
    for chunk in chunks:
        if not chunk.n_events:
            continue
        count, earliest = count + chunk.n_events, chunk.t.min()
        if released is not None and earliest < released:
            raise DisorderError(
                f"{chunk.name} has events more than {HELD_EVENTS:,} places out of time order, "
                "so it cannot be read in parts. Sort it: spinnhmax.events.write(new, read(old))."
            )
        overlapping = [chunk]
        while held and held[-1].end_us > earliest:
            overlapping.insert(0, held.pop())
        merged = in_time_order(concatenate(overlapping))
        for start in range(0, merged.n_events, CHUNK_EVENTS):
            held.append(merged.select(slice(start, start + CHUNK_EVENTS)))
        while count - held[0].n_events >= HELD_EVENTS:
            count, released = count - held[0].n_events, held[0].end_us
            yield held.popleft()
    yield from held


def _no_events(path: str | Path, options: ReadOptions) -> InputError:
    if options.denoise_ms or any(how.denoise_ms for how in options.like):
        return InputError(f"{path} has no events left after denoising; raise --denoise-ms.")
    return InputError(f"{path} holds no events; record it again, or leave it out.")
