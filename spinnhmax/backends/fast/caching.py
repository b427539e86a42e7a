"""Numba's cache, made to notice a change in the files that kernels take code from.

By itself it watches only the file that defines a function, and would go on running old machine
code after a change to `lanes.py`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from spinnhmax.caches import digest

_HERE = Path(__file__).parent
_OWN = "lanes", "neuron", "update", "plain", "delivery", "tables"
_OF_NETWORK = "firmware", "fixed_point", "poisson", "routes"
SOURCES = (
    *(_HERE / f"{name}.py" for name in _OWN),
    *(_HERE.parents[1] / "network" / f"{name}.py" for name in _OF_NETWORK),
)


inlined = njit(_nrt=False, forceinline=True)
"""For the parts of a kernel: compiled into their callers, with no reference counts."""


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit(cache=True, nogil=True)`, for a function that uses anything from `SOURCES`."""

    def compile_function(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{digest(SOURCES)}"  # which names the cache's files
        return njit(cache=True, nogil=True, **options)(function)

    return compile_function
