"""Spots, among Python's audit events, what a script must not do a second time.

It keeps a well-meant script from replacing or repeating its results. It is no barrier to code that
is written to get past it.
"""

import os
import sys
import traceback
from importlib.util import find_spec
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_UNSEEN_WRITERS = ("h5py", "tables", "netCDF4", "torch")
"""They write files from compiled code, which raises no event."""


def deed(event: str, arguments: tuple[Any, ...], scratch: str) -> str | None:
    """What an event would do outside the scratch folder, or None if it is harmless."""
    if event == "import" and arguments[0] in _UNSEEN_WRITERS and find_spec(arguments[0]):
        return f"use {arguments[0]}, which may write files"
    if event == "os.system" or (event == "subprocess.Popen" and arguments[0] != sys.executable):
        # Another Python is guarded too, and libraries start programs to learn about the computer.
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(2)))
        caller = next(file for file in files if not file.endswith("subprocess.py"))
        return "start another program" if is_users(caller) else None
    for path in _changed(event, arguments):
        if isinstance(path, str | bytes | os.PathLike):
            name = os.fsdecode(path).removeprefix("file:")
            harmless = os.path.abspath(name).startswith((scratch, os.devnull, "/dev/shm/"))
            if not (harmless or "__pycache__" in name or name == ":memory:"):
                return f"write {name}"
    return None


def _changed(event: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments that may be paths which an event changes."""
    match event:
        case "open" if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return arguments[:1]
        case "os.mkdir" if not os.path.exists(arguments[0]):
            return arguments[:1]
        case "shutil.rmtree" | "sqlite3.connect" | "os.truncate":
            return arguments[:1]
        case "os.remove" | "os.rename" | "os.rmdir" | "os.link" | "os.symlink":
            within_rmtree = arguments[-1] not in (-1, None)  # relative to an open folder
            return () if within_rmtree else arguments[:2]
    return ()


def is_users(file: str) -> bool:
    """Whether a source file is the user's own, and not a library's."""
    libraries = os.path.dirname(os.__file__), _PACKAGE, "<"
    return not (file.startswith(libraries) or f"-packages{os.sep}" in file)
