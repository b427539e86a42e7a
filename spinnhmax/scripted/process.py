"""Running a script as `python SCRIPT.py` would, within a time limit and with no process left."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from spinnhmax.errors import InputError
from spinnhmax.parallel.child import Child, ChildEndedError, Stream
from spinnhmax.scripted import inside
from spinnhmax.scripted.inside import Orders, Raised

TIMEOUT_S = 600.0

Record = TypeVar("Record")


@dataclass(frozen=True)
class Script:
    """A script with its arguments. It is stopped after `timeout_s`; 0 sets no limit."""

    path: str | os.PathLike[str]
    arguments: Sequence[str] = ()
    timeout_s: float = TIMEOUT_S


@dataclass(frozen=True)
class Outcome:
    """What a script's processes left, in order of time, and why it did not reach its end."""

    records: list[Any]
    error: str | None

    def of(self, kind: type[Record]) -> list[Record]:
        return [record for record in self.records if isinstance(record, kind)]


def run_script(
    script: Script,
    orders: Orders,
    *,
    stdout: Stream = 1,
    stderr: Stream = None,
    attended: bool = False,
) -> Outcome:
    """Run a script in this folder. Only an `attended` one has the keyboard, and shows figures."""
    _check(Path(script.path))
    command = [sys.executable, "--", os.fspath(script.path), *map(str, script.arguments)]
    keyboard = os.ttyname(0) if attended and os.name == "posix" and os.isatty(0) else None
    with tempfile.TemporaryDirectory(prefix="spinnhmax-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / inside.RECORDS).mkdir()
        (folder / inside.ORDERS).write_bytes(pickle.dumps(orders))
        environment = _environment(name, orders, attended)
        status: int | None
        try:
            with Child(stdout=stdout, stderr=stderr, scratch=name) as child:
                limit = script.timeout_s or None
                status = child.call(_wait_for, command, environment, keyboard, timeout_s=limit)
        except TimeoutError:
            status = None
        except ChildEndedError as error:  # the script signalled its whole process group
            status = error.status
        files = sorted((folder / inside.RECORDS).iterdir())
        records = [pickle.loads(file.read_bytes()) for file in files]
    return Outcome(records, _failure(script, status, records))


def _check(path: Path) -> None:
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}; give the path of a Python script")
    if path.suffix == ".ipynb":
        raise InputError(f"{path} is a notebook; convert it with `jupyter nbconvert --to script`")
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{path} is saved as UTF-16, which Python cannot run; save it as UTF-8")
    if b"\0" in start:
        raise InputError(f"{path} is not a Python script. To run a model on a board, use `deploy`")


def _environment(folder: str, orders: Orders, attended: bool) -> dict[str, str]:
    hook = str(Path(__file__).with_name("site"))
    variables = {
        "PYTHONPATH": os.pathsep.join(filter(None, [hook, os.environ.get("PYTHONPATH")])),
        "PYTHONUNBUFFERED": "1",  # or what it printed would be lost when it is stopped
        inside.FOLDER_VARIABLE: folder,
        inside.FIRST_PROCESS_VARIABLE: "1",
    }
    if not attended:
        variables["MPLBACKEND"] = "agg"
    if orders.read_only:
        variables["TMPDIR"] = folder
    return os.environ | variables


def _wait_for(command: list[str], environment: dict[str, str], keyboard: str | None) -> int:
    """In the child, whose process group the script and its own children join."""
    with ExitStack() as stack:
        stdin = stack.enter_context(open(keyboard, "rb")) if keyboard else subprocess.DEVNULL
        return subprocess.call(command, env=environment, stdin=stdin)


def _failure(script: Script, status: int | None, records: list[Any]) -> str | None:
    name = os.fspath(script.path)
    if status is None:
        return (
            f"{name} had not ended after {script.timeout_s:g} s, and was stopped. If it needs "
            "longer, raise --timeout; 0 sets no limit"
        )
    if status == 0:
        return None
    if raised := next((record for record in records if isinstance(record, Raised)), None):
        return f"{name} raised {raised.error}\n{raised.lines}".rstrip()
    if status < 0:
        hint = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
        return f"{name} was ended by signal {-status}{hint}"
    return f"{name} ended with status {status}"
