"""Files of any format that were compressed with gzip."""

import gzip
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from spinnhmax.events.formats.columns import FormatError

SPARE_BYTES, LARGEST_RATIO = 64 << 20, 100
"""Events shrink about fivefold. A file that inflates beyond these would only fill the disk."""


def is_compressed(path: str | Path) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def folder_and_name(path: str | Path) -> tuple[str, str]:
    """Like `os.path.split`, which takes a tenth of the time that a small recording does."""
    folder, _, name = os.fspath(path).replace(os.sep, "/").rpartition("/")
    return folder, name


def stem_and_suffix(path: str | Path) -> tuple[str, str]:
    """("a", ".csv") for both a.csv and a.CSV.gz."""
    name = folder_and_name(path)[1]
    stem, dot, suffix = name.rpartition(".")
    if suffix.lower() == "gz":
        stem, dot, suffix = (name := stem).rpartition(".")
    return (stem, f".{suffix.lower()}") if dot else (name, "")


def open_bytes(path: str | Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_compressed(path) else open(path, "rb")


@contextmanager
def inflated(path: str) -> Iterator[str]:
    """The path of a temporary plain copy, for readers that seek or that take only a path."""
    limit = SPARE_BYTES + LARGEST_RATIO * os.path.getsize(path)
    with tempfile.TemporaryDirectory(prefix="spinnhmax-") as folder:
        plain = os.path.join(folder, "events" + stem_and_suffix(path)[1])
        with open_bytes(path) as source, open(plain, "wb") as copy:
            while block := source.read(1 << 20):
                copy.write(block)
                if copy.tell() > limit:
                    raise FormatError(
                        f"inflates to over {LARGEST_RATIO} times its size, which events do not. "
                        "If it is a recording, unpack it with gunzip."
                    )
        yield plain
