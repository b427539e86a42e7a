"""Numbers and arrays as a description holds them: checked, copied and read-only."""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spinnhmax.errors import InputError

PerNeuron = float | np.ndarray
"""One number for all neurons, an array that broadcasts to a layer's shape, or a flat array."""


class Immutable:
    """A frozen dataclass whose constructor checks and freezes its fields, for copies too."""

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(getattr(self, f.name) for f in fields(self))  # type: ignore[arg-type]


def frozen(values: ArrayLike, what: str) -> np.ndarray:
    """A copy that cannot be written to, or `values` itself if it is such a copy.

    Its memory is a bytes object, so not even setting its flags can make it writeable.
    """
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{what} must be an array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be real numbers, not {array.dtype.name}")
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, bytes) and array.flags.c_contiguous and not array.flags.writeable:
        return array
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def per_neuron(values: ArrayLike, what: str) -> PerNeuron:
    """A Python number or a frozen array of floats, without NaN."""
    array = frozen(values, what)
    if np.isnan(array).any():
        raise InputError(f"{what} must be a number, not NaN")
    return frozen(array.astype(np.float64, copy=False), what) if array.ndim else array.item()


def whole(values: ArrayLike, what: str, least: int, most: int) -> np.ndarray:
    """`values` as a frozen array of integers, each from `least` to `most`."""
    array = frozen(values, what)
    inside = not array.size or least <= array.min() <= array.max() <= most
    if not inside or (array.dtype.kind == "f" and (array % 1).any()):
        wrong = array[~((array >= least) & (array <= most)) | (np.floor(array) != array)]
        raise InputError(f"{what} must be whole, from {least:,} to {most:,}, not {wrong[0]}")
    return array if array.dtype.kind == "i" else frozen(array.astype(np.int64), what)


def require(holds: ArrayLike, values: PerNeuron, rule: str) -> None:
    """Refuse `values` unless `holds` is true for each, quoting the first that breaks the rule."""
    if not np.all(holds):
        wrong = np.broadcast_to(values, np.shape(holds))[np.logical_not(holds)]
        raise InputError(f"{rule}, not {wrong[0]:g}")


def uniform(values: Any) -> Any:
    """One Python number in place of an array that holds no other."""
    array = np.asarray(values)
    return array.flat[0].item() if (array == array.flat[0]).all() else array
