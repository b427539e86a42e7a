"""Runs the readers that rest on compiled libraries in a child process.

On a damaged file, HDF5, SciPy's MATLAB reader and faery can crash, loop or ask for gigabytes.
In a child with a time limit and, on Linux, a memory limit, each of those is an ordinary error.
Children are kept for the next file, so a data set pays for one start-up.
"""

import atexit
import faulthandler
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from spinnhmax.errors import InputError
from spinnhmax.events.formats.columns import Columns, FormatError
from spinnhmax.events.options import ReadOptions
from spinnhmax.parallel.child import Child, ChildEndedError

SECONDS, SECONDS_PER_BYTE = 15, 1e-6
MEMORY, MEMORY_PER_BYTE = 600 << 20, 40
"""What one chunk may take. MATLAB files are inflated whole, so the limits grow with the file."""


_DAMAGED = "is damaged: its decoder crashed, stalled or ran out of memory. Save or copy it again."

# By the parent's process id, because a forked process must not talk to the children it inherits.
_idle: defaultdict[int, list[Child]] = defaultdict(list)


def isolated_chunks(reader: str, path: str, options: ReadOptions) -> Iterator[Columns]:
    """The chunks of `spinnhmax.events.formats.<reader>`, decoded in a child."""
    child, reusable = _take(), False
    try:
        child.submit(_Decoder, reader, os.path.abspath(path), options)
        child.submit("next_chunk")
        while (columns := child.result()) is not None:
            child.submit("next_chunk")  # it is decoded while the caller uses this one
            yield columns
        reusable = True
    except (ChildEndedError, _DecoderError):
        raise FormatError(_DAMAGED) from None
    except (InputError, ImportError, OSError):
        reusable = True
        raise
    finally:
        if reusable:
            _idle[os.getpid()].append(child)
        else:
            child.stop()


def _take() -> Child:
    with suppress(IndexError):
        while (child := _idle[os.getpid()].pop()).status is not None:
            child.stop()
        return child
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return Child(environment=environment, stderr=subprocess.DEVNULL, translate=_expected).start()


@atexit.register
def _stop_idle() -> None:
    for child in _idle.pop(os.getpid(), []):
        child.stop()


class _DecoderError(Exception):
    """A failure that no reader foresaw, after which its child is not trusted again."""


def _expected(error: Exception) -> Exception:
    return error if isinstance(error, InputError | ImportError | OSError) else _DecoderError()


class _Decoder:
    """Lives in the child, and reads one file."""

    def __init__(self, reader: str, path: str, options: ReadOptions) -> None:
        self._reader, self._path, self._options = reader, path, options
        self._chunks: Iterator[Columns] | None = None

    def next_chunk(self) -> Columns | None:
        if self._chunks is None:
            module = import_module(f"spinnhmax.events.formats.{self._reader}")
            self._chunks = module.chunks(self._path, self._options)
        file_bytes = os.path.getsize(self._path)
        _limit_memory(MEMORY + MEMORY_PER_BYTE * file_bytes)
        faulthandler.dump_traceback_later(SECONDS + SECONDS_PER_BYTE * file_bytes, exit=True)
        try:
            return next(self._chunks, None)
        finally:
            faulthandler.cancel_dump_traceback_later()


def _limit_memory(limit: int) -> None:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (limit if hard < 0 else min(limit, hard), hard))
