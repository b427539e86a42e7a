"""A child process with a scratch home, in which a simulator runs.

PyNN's simulators keep process-wide state, print freely, read the user's configuration and leave
reports behind. The child is started as a module, so the caller's script is never imported again.
"""

import _thread
import contextlib
import gc
import math
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Self

from spinnhmax.errors import BackendError, SpinnhmaxError

_FOLDERS = ("HOME", "USERPROFILE", "XDG_CACHE_HOME", "XDG_DATA_HOME", "TMPDIR", "TEMP", "TMP")
_SECRETS = ("SPALLOC_PASSWORD", "OIDC_BEARER_TOKEN", "JUPYTERHUB_API_TOKEN")


class Sandbox:
    """Holds one object in a child process, and calls its methods.

    The child imports `library` while the caller gets ready. Leaving the `with` block interrupts
    it, and gives the object's `close` method `grace_s` seconds; so does the caller's death.
    """

    def __init__(self, library: str, grace_s: float = 0) -> None:
        self.library, self.grace_s = library, grace_s

    def __enter__(self) -> Self:
        self._scratch = tempfile.TemporaryDirectory(prefix="spinnhmax-", ignore_cleanup_errors=True)
        folder = self._scratch.name
        environment = os.environ | dict.fromkeys(_FOLDERS, folder)
        environment |= dict.fromkeys(("XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"), f"{folder}/none")
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        if self.library == "pyNN.nest":  # with NEST's tools, it compiles into its own installation
            environment["PATH"] = folder
        environment.pop("GLOBAL_REPORTS", None)
        self._log = Path(folder, "output.log")
        with self._log.open("ab") as log:
            self._child = subprocess.Popen(
                [sys.executable, "-m", __name__, self.library, folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env=environment,
                # The terminal's Ctrl-C reaches only the caller.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self._replies = _inbox(self._child.stdout, lambda: None)
        return self

    def create(self, kind: type, *arguments: Any) -> None:
        """Make the object in the child."""
        self.call(kind, *arguments)

    def call(
        self, method: str | Callable[..., Any], *arguments: Any, timeout_s: float | None = None
    ) -> Any:
        """The result of a function, or of the object's method of that name, in the child."""
        with contextlib.suppress(OSError):  # a dead child shows in the reply
            _send(self._child.stdin, (method, arguments))
        reply = self._reply(time.monotonic() + (timeout_s or math.inf))
        if reply is None:
            last = self._log.read_text(errors="replace").strip().splitlines()[-5:]
            raise BackendError(
                _scrub(
                    f"{self.library} ended with status {self._child.wait()}, perhaps for lack "
                    "of memory. Its last output:\n" + "\n".join(last)
                )
            )
        result, error = reply
        if error:
            raise error
        return result

    def _reply(self, deadline: float) -> Any:
        while time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self._replies.get(timeout=0.2)  # on Windows, a wait is deaf to Ctrl-C
        raise TimeoutError

    def __exit__(self, *_: object) -> None:
        try:
            with contextlib.suppress(OSError):
                self._child.stdin.close()  # type: ignore[union-attr]
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(self.grace_s)
        finally:
            self._child.kill()
            self._child.wait()
            self._scratch.cleanup()


def _send(pipe: Any, message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _inbox(pipe: IO[bytes] | Any, on_end: Callable[[], None]) -> queue.Queue[Any]:
    """The messages from a pipe, and then None."""
    messages: queue.Queue[Any] = queue.Queue()

    def read() -> None:
        try:
            with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    messages.put(pickle.load(pipe))
        finally:
            on_end()
            messages.put(None)

    threading.Thread(target=read, daemon=True).start()
    return messages


def _scrub(text: str) -> str:
    for secret in filter(None, map(os.environ.get, _SECRETS)):
        text = text.replace(secret, "***")
    return text


def _portable(error: Exception, library: str) -> Exception:
    """An error that the caller can unpickle, and that holds no secret."""
    if isinstance(error, SpinnhmaxError):
        return type(error)(_scrub(str(error)))
    failure = BackendError(_scrub(f"{library} failed: {type(error).__name__}: {error}"))
    failure.add_note(_scrub("".join(traceback.format_tb(error.__traceback__))))
    return failure


def _interrupt() -> None:
    if hasattr(signal, "pthread_kill"):  # wakes a sleeping thread too
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


def _serve(library: str, folder: str) -> None:
    parent = os.getppid()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.modules["csa"] = None  # type: ignore[assignment]  # optional for PyNN, and loads Matplotlib
    gc.disable()  # the import makes many objects and little garbage
    sys.modules["csa"] = None  # type: ignore[assignment]  # optional in PyNN, and slow to load
    import_module(library)
    gc.freeze()
    gc.enable()
    held: Any = None
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        inbox = _inbox(requests, _interrupt)
        while request := inbox.get():
            method, arguments = request
            reply: tuple[Any, Exception | None] = None, None
            try:
                if isinstance(method, type):
                    held = method(*arguments)
                else:
                    function = getattr(held, method) if isinstance(method, str) else method
                    reply = function(*arguments), None
            except Exception as error:
                reply = None, _portable(error, library)
            signal.signal(signal.SIGINT, signal.default_int_handler)  # sPyNNaker sets its own
            _send(replies, reply)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            if hasattr(held, "close"):
                held.close()
        finally:
            if os.getppid() != parent:  # it was killed, and cannot tidy up
                shutil.rmtree(folder, ignore_errors=True)
            os._exit(0)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
