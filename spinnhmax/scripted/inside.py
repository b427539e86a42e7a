"""What every Python process of a script does before the script's first line.

The caller's orders lie in a scratch folder that the environment names, and records go back through
the same folder. Nothing heavy is imported until the script asks for a simulator.
"""

import os
import pickle
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from spinnhmax.scripted import guard

FOLDER_VARIABLE = "SPINNHMAX_SCRIPT_FOLDER"
FIRST_PROCESS_VARIABLE = "SPINNHMAX_SCRIPT_FIRST"
ORDERS = "orders.pickle"
RECORDS = "records"


@dataclass(frozen=True)
class Orders:
    """How a script's processes differ from plain ones.

    `aliases` gives the module that is imported in place of each name. `triggers` gives a
    "module:function" to call with the pickled `settings` once each module has been imported.
    A `read_only` script is stopped before it changes a file or starts another program.
    """

    aliases: dict[str, str]
    triggers: dict[str, str]
    settings: bytes = pickle.dumps(None)
    read_only: bool = False


@dataclass(frozen=True)
class Raised:
    """The exception that ended a script, and the lines of the user's own code that led to it."""

    error: str
    lines: str


@dataclass(frozen=True)
class Stopped:
    """A read-only script was stopped before it did this."""

    deed: str


def scratch_folder() -> Path:
    """The folder that the caller removes when the script has ended."""
    return Path(os.environ[FOLDER_VARIABLE])


def leave(record: object) -> None:
    """Hand a record to the caller. It is whole or absent, whenever this process is killed."""
    name = f"{time.time_ns()}-{os.getpid()}"
    draft = scratch_folder() / name
    draft.write_bytes(pickle.dumps(record))
    draft.rename(scratch_folder() / RECORDS / name)


class _Redirection:
    """An import finder and loader that carries out the orders."""

    def __init__(self, orders: Orders) -> None:
        self.orders = orders

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        if name in self.orders.aliases:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if name not in self.orders.triggers:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_prepare(module: ModuleType) -> None:
            execute(module)
            home, function = self.orders.triggers[name].split(":")
            getattr(import_module(home), function)(pickle.loads(self.orders.settings))

        spec.loader.exec_module = execute_and_prepare
        return spec

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self.orders.aliases[module.__name__])


def _record_exception(
    _: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    frames = [at for at in traceback.extract_tb(trace) if guard.is_users(at.filename)]
    *place, last = traceback.format_exception_only(error)
    if not isinstance(error, SyntaxError):  # what follows the message are its notes
        place, last = [], f"{type(error).__name__}: {error}"
    leave(Raised(last.strip(), "".join(traceback.format_list(frames[-8:]) + place).rstrip()))


def _stop_at_deeds(scratch: str, event: str, arguments: tuple[Any, ...]) -> None:
    if deed := guard.deed(event, arguments, scratch):
        leave(Stopped(deed))
        os._exit(1)


def start() -> None:
    """Carry out the orders in this process."""
    orders: Orders = pickle.loads((scratch_folder() / ORDERS).read_bytes())
    sys.meta_path.insert(0, _Redirection(orders))
    if os.environ.pop(FIRST_PROCESS_VARIABLE, None):
        sys.excepthook = _record_exception
    if orders.read_only:
        sys.addaudithook(partial(_stop_at_deeds, str(scratch_folder())))
