"""Addresses: x, y and polarity packed into one whole number."""

import re

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.formats.columns import FormatError

Pixels = tuple[np.ndarray, np.ndarray, np.ndarray | None]
"""x, y and perhaps polarity, each of shape (n,)."""
DVS128 = 128, 128
ADVICE = 'Say how x and y make an address, as in --address "128*y+x", or give --address dvs128.'


def from_dvs128(address: np.ndarray) -> Pixels:
    """Upright, as jAER shows it: both axes are mirrored, and a clear bit 0 is ON."""
    return 127 - (address >> 1 & 0x7F), 127 - (address >> 8), (address & 1) == 0


def unpack(values: np.ndarray, formula: str) -> Pixels:
    """Solve a formula such as "256*y+2*x+p" for each address, or else take the DVS128's."""
    factors = None if is_dvs128(formula) else _factors(formula)
    whole = (values >= 0) & (values < 2**53) & (values == np.floor(values))
    if not whole.all():
        raise FormatError(
            f"has the address {values[~whole][0]}, but addresses are whole numbers from 0. "
            "Name its columns with --columns, as in t,address."
        )
    rest, parts = values.astype(np.int64), {}
    if factors is None:
        return from_dvs128(rest)
    for name in sorted(factors, key=factors.__getitem__, reverse=True):
        parts[name], rest = np.divmod(rest, factors[name])
    if rest.any():
        raise FormatError(
            f"has the address {values[rest > 0][0]:.0f}, which {formula} cannot make. "
            "Correct --address."
        )
    return parts["x"], parts["y"], parts.get("p")


def is_dvs128(formula: str | None) -> bool:
    return (formula or "").strip().lower() == "dvs128"


def _factors(formula: str) -> dict[str, int]:
    terms = re.sub(r"\s", "", formula.lower()).split("+")
    factors = {}
    for term in terms:
        if match := re.fullmatch(r"(?:([1-9]\d{0,11})\*?)?([xyp])(?:\*([1-9]\d{0,5}))?", term):
            factors[match[2]] = int(match[1] or 1) * int(match[3] or 1)
    if len(set(factors.values())) != len(terms) or not factors.keys() >= {"x", "y"}:
        raise InputError(f"--address is {formula!r}. {ADVICE}")
    return factors
