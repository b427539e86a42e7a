"""Putting off the import of modules that a library names, and that our use of it seldom needs."""

import pkgutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any


class _Deferred:
    """Stands for the object with a dotted name, and imports it when it is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # `typing` and `import` look for such names
            raise AttributeError(attribute)
        return getattr(pkgutil.resolve_name(self._name), attribute)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return pkgutil.resolve_name(self._name)(*arguments, **options)


class _StandIn(ModuleType):
    def __getattr__(self, attribute: str) -> _Deferred:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return _Deferred(f"{self.__name__}.{attribute}")


@contextmanager
def deferred(modules: Iterable[str]) -> Iterator[None]:
    """Within the block, `from module import name` costs nothing for these modules.

    The name must not be used before the block ends. Then it can be called, and has the attributes
    of the real thing.

    >>> with deferred(["colorsys"]):
    ...     from colorsys import rgb_to_hsv
    >>> rgb_to_hsv(1, 0, 0)
    (0.0, 1.0, 1)
    """
    missing = [name for name in modules if name not in sys.modules]
    sys.modules.update({name: _StandIn(name) for name in missing})
    try:
        yield
    finally:
        for name in missing:
            del sys.modules[name]
