"""Runs the readers that rest on compiled libraries in a child process.

On a damaged file, HDF5, SciPy's MATLAB reader and faery can crash, loop or ask for gigabytes.
In a child with a time limit and, on Linux, a memory limit, each of those is an ordinary error.
Children are kept for the next file, so a data set pays for one start-up.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

from spinnhmax.errors import InputError
from spinnhmax.events.formats.columns import Columns, FormatError
from spinnhmax.events.options import ReadOptions

SECONDS, SECONDS_PER_BYTE = 15, 1e-6
MEMORY, MEMORY_PER_BYTE = 600 << 20, 40
"""What one chunk may take. MATLAB files are inflated whole, so the limits grow with the file."""


class _Child:
    def __init__(self) -> None:
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | environment,
        )

    def replies(self, *request: Any) -> Iterator[Any]:
        try:
            _send(self.process.stdin, request)
            while (reply := pickle.load(self.process.stdout)) is not None:
                yield reply
        except (EOFError, OSError, pickle.UnpicklingError):
            raise FormatError(
                "is damaged: its decoder crashed, stalled or ran out of memory. "
                "Save or copy it again."
            ) from None

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError):
            self.process.communicate()


# By the parent's process id, because a forked process must not talk to the children it inherits.
_idle: defaultdict[int, list[_Child]] = defaultdict(list)


@atexit.register
def _stop_idle() -> None:
    for child in _idle.pop(os.getpid(), []):
        child.stop()


def isolated_chunks(reader: str, path: str, options: ReadOptions) -> Iterator[Columns]:
    """The chunks of `spinnhmax.events.formats.<reader>`, decoded in a child."""
    child, complaint = _take(), None
    try:
        for reply in child.replies(reader, os.path.abspath(path), options):
            if isinstance(reply, Exception):
                complaint = reply
            else:
                yield reply
    except BaseException:
        child.stop()
        raise
    _idle[os.getpid()].append(child)
    if complaint:
        raise complaint


def _take() -> _Child:
    with suppress(IndexError):
        while (child := _idle[os.getpid()].pop()).process.poll() is not None:
            child.stop()
        return child
    return _Child()


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve() -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints stays out of the replies.
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        reader, path, options = pickle.load(requests)
        try:
            chunks = import_module(f"spinnhmax.events.formats.{reader}").chunks(path, options)
            while (columns := _limited_next(chunks, os.path.getsize(path))) is not None:
                _send(pipe, columns)
        except (InputError, ImportError, OSError) as error:
            _send(pipe, error)
        _send(pipe, None)


def _limited_next(chunks: Iterator[Columns], file_bytes: int) -> Columns | None:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        soft = MEMORY + MEMORY_PER_BYTE * file_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (soft if hard < 0 else min(soft, hard), hard))
    faulthandler.dump_traceback_later(SECONDS + SECONDS_PER_BYTE * file_bytes, exit=True)
    try:
        return next(chunks, None)
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    _serve()
