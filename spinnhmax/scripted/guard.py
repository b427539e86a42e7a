"""Spots, among Python's audit events, what a script must not do a second time.

It keeps a well-meant script from replacing or repeating its results. It is no barrier to code that
is written to get past it.
"""

import os
import re
import socket
import sys
import traceback
from importlib.util import find_spec
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_UNSEEN_WRITERS = ("h5py", "tables", "netCDF4", "torch", "cv2", "pyarrow.parquet")
"""They write files from compiled code, which raises no event."""
_STARTS = ("os.system", "os.exec", "os.spawn", "os.posix_spawn", "subprocess.Popen")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_WRAPPERS = (f"{os.sep}subprocess.py", f"{os.sep}os.py", "<frozen os>")


def deed(event: str, arguments: tuple[Any, ...], scratch: str) -> str | None:
    """What an event would do outside the scratch folder, or None if it is harmless."""
    if event == "import" and arguments[0] in _UNSEEN_WRITERS:
        installed = find_spec(arguments[0].partition(".")[0])
        return f"use {arguments[0]}, which may write files" if installed else None
    if event in _STARTS and sys.executable not in arguments[:2]:  # another Python is guarded too
        return "start another program" if _user_called() else None
    if event in ("os.kill", "os.killpg"):
        return "signal another process" if _user_called() else None
    if event in _SENDS and not _reaches_only_a_board(*arguments):
        return "use the network"
    for path in _changed(event, arguments):
        if isinstance(path, str | bytes | os.PathLike):
            name = os.fsdecode(path).removeprefix("file:")
            harmless = os.path.abspath(name).startswith((scratch, os.devnull, "/dev/shm/"))
            if not (harmless or "__pycache__" in name or name == ":memory:"):
                return f"write {name}"
    return None


def _user_called() -> bool:
    """Libraries start programs to learn about the computer, and stop the ones that they started."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(3)))
    return is_users(next(file for file in files if not file.endswith(_WRAPPERS)))


def _reaches_only_a_board(connection: socket.socket, address: Any) -> bool:
    """sPyNNaker sends UDP within this computer, and a script's processes may use local sockets."""
    if connection.family not in (socket.AF_INET, socket.AF_INET6) or address is None:
        return True
    local = re.fullmatch(r"|localhost|0\.0\.0\.0|::1|127(\.\d+){3}", str(address[0]))
    return connection.type == socket.SOCK_DGRAM and local is not None


def _changed(event: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments that may be paths which an event changes."""
    match event:
        case "open" if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return arguments[:1]
        case "os.mkdir" if not os.path.exists(arguments[0]):
            return arguments[:1]
        case "shutil.rmtree" | "sqlite3.connect" | "os.truncate" | "os.chmod" | "os.utime":
            return arguments[:1]
        case "os.remove" | "os.rename" | "os.rmdir" | "os.link" | "os.symlink":
            within_rmtree = arguments[-1] not in (-1, None)  # relative to an open folder
            return () if within_rmtree else arguments[:2]
    return ()


def is_users(file: str) -> bool:
    """Whether a source file is the user's own, and not a library's."""
    libraries = os.path.dirname(os.__file__) + os.sep, _PACKAGE + os.sep, "<"
    return not (file.startswith(libraries) or f"-packages{os.sep}" in file)
