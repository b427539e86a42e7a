"""Sequences that do not hold their items in memory, for work that passes over a data set twice."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")

_IN_MEMORY = 8 << 20
"""Bytes. A smaller spool makes no file."""


class Selection(Sequence[Item]):
    """The items with these numbers, each fetched when it is asked for. It is pickled as a list."""

    def __init__(self, items: Sequence[Item], numbers: Sequence[int] | np.ndarray) -> None:
        self._items, self._numbers = items, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Selection(self._items, self._numbers[index])
        return self._items[self._numbers[index]]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Mapped(Sequence[Item]):
    """What a cheap function makes of each item, worked out whenever it is asked for."""

    def __init__(self, function: Callable[[Any], Item], items: Sequence[Any]) -> None:
        self._function, self._items = function, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Selection(self, range(len(self))[index])
        return self._function(self._items[index])


class Spool(Sequence[Item]):
    """A list that is kept in a nameless temporary file, which ends with it.

    Each item that is fetched is a new copy. Threads may share a spool.
    """

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets: list[int] = []
        self._end = 0
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        data = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
        with self._lock:
            try:
                self._file.seek(self._end)
                self._file.write(data)
                self._file.flush()
            except OSError as error:
                raise OSError(
                    f"{tempfile.gettempdir()} cannot hold a working copy of the data: "
                    f"{error.strerror}. Name another folder in TMPDIR, or use --limit."
                ) from None
            self._offsets.append(self._end)
            self._end += len(data)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Selection(self, range(len(self))[index])
        with self._lock:
            self._file.seek(self._offsets[index])
            return pickle.load(self._file)
