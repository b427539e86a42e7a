"""A child process with a scratch home, in which a simulator runs.

PyNN's simulators keep process-wide state, print freely, read the user's configuration and leave
reports behind.
"""

import gc
import os
import sys
import tempfile
import traceback
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Self

from spinnhmax.errors import BackendError, SpinnhmaxError
from spinnhmax.parallel.child import Child, Stream
from spinnhmax.parallel.deferred import deferred

_FOLDERS = ("HOME", "USERPROFILE", "XDG_CACHE_HOME", "XDG_DATA_HOME", "TMPDIR", "TEMP", "TMP")
_SECRETS = ("SPALLOC_PASSWORD", "OIDC_BEARER_TOKEN", "JUPYTERHUB_API_TOKEN")
_SELDOM_USED = {"pyNN.spiNNaker": ("scipy.stats", "matplotlib")}
"""Modules that take over half of a library's time to import. sPyNNaker needs the first for random
connectors, and the second to show a robot's camera."""


class Sandbox(Child):
    """A `Child` whose home is a scratch folder, `home`, and whose errors hold no password.

    The child imports `library` while the caller gets ready. It works in its home and prints to a
    log there, unless `folder`, `stdout` or `stderr` say otherwise. `variables` are added to its
    environment.

    >>> with Sandbox("json") as sandbox:
    ...     sandbox.home.samefile(sandbox.call(os.getcwd))
    True
    """

    def __init__(
        self,
        library: str,
        grace_s: float = 0,
        *,
        variables: Mapping[str, str] | None = None,
        folder: str | Path | None = None,
        stdout: Stream = None,
        stderr: Stream = None,
    ) -> None:
        translate = partial(_portable, library=library)
        super().__init__(grace_s, folder=folder, stdout=stdout, stderr=stderr, translate=translate)
        self.library, self._variables = library, dict(variables or {})
        self._works_at_home, self._logs = folder is None, stderr is None

    def start(self) -> Self:
        self._home = tempfile.TemporaryDirectory(prefix="spinnhmax-", ignore_cleanup_errors=True)
        self.home = self._scratch = Path(self._home.name)
        self._environment = _environment(self.library, self._home.name) | self._variables
        self._log = self.home / "output.log"
        with self._log.open("ab") as log:
            if self._works_at_home:
                self._folder = self.home
            if self._logs:
                self._stderr = log
            super().start()
        self.submit(_load, self.library)
        return self

    def stop(self) -> None:
        try:
            super().stop()
        finally:
            self._home.cleanup()

    def _obituary(self, status: int) -> str:
        words = f"{self.library} ended with status {status}, perhaps for lack of memory."
        if last := self._log.read_text(errors="replace").strip().splitlines()[-5:]:
            words += " Its last output:\n" + "\n".join(last)
        return _scrub(words)


def _environment(library: str, home: str) -> dict[str, str]:
    environment = os.environ | dict.fromkeys(_FOLDERS, home)
    environment |= dict.fromkeys(("XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"), f"{home}/none")
    if library == "pyNN.nest":  # with NEST's tools, it compiles into its own installation
        environment["PATH"] = home
    environment.pop("GLOBAL_REPORTS", None)
    return environment


def _load(library: str) -> None:
    sys.modules["csa"] = None  # type: ignore[assignment]  # optional for PyNN, and loads Matplotlib
    gc.disable()  # the import makes many objects and little garbage
    with deferred(_SELDOM_USED.get(library, ())):
        import_module(library)
    gc.freeze()
    gc.enable()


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
