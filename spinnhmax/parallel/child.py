"""Calls into a child process, which never outlives its use.

The child is started as a module, so the caller's script is never imported again. It leads a
process group of its own: the terminal's Ctrl-C reaches only the caller, and whatever the child has
started ends with it.
"""

import contextlib
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, Self

from spinnhmax.errors import BackendError
from spinnhmax.parallel import pipes

Method = str | Callable[..., Any]
Stream = IO[Any] | int | None

_POSIX = os.name == "posix"
_LOOK_S = 0.2
"""The longest single wait. On Windows, a wait is deaf to Ctrl-C."""


class ChildEndedError(BackendError):
    """The child ended before it replied. `status` is its exit status, or minus a signal."""

    status: int


def _unchanged(error: Exception) -> Exception:
    return error


class Child:
    """A Python process that calls functions for this one, and can hold one object.

    Leaving the `with` block interrupts the child, gives the held object's `close` method `grace_s`
    seconds, and then kills the child and all that it has started. So does the caller's death.

    Args:
        environment: The child's variables; by default, this process's.
        folder: Its working folder; by default, this process's.
        stdout: A file or descriptor for what it prints; by default, the same as `stderr`.
        stderr: Likewise; by default, this process's.
        translate: Runs in the child, and turns an error into the one that the caller gets.
        scratch: A folder to remove if the caller is killed.

    >>> with Child() as child:
    ...     child.call(divmod, 7, 2)
    (3, 1)
    """

    def __init__(
        self,
        grace_s: float = 0,
        *,
        environment: Mapping[str, str] | None = None,
        folder: str | Path | None = None,
        stdout: Stream = None,
        stderr: Stream = None,
        translate: Callable[[Exception], Exception] = _unchanged,
        scratch: str | Path = "",
    ) -> None:
        self.grace_s = grace_s
        self._environment, self._folder = environment, folder
        self._stdout, self._stderr = stdout, stderr
        self._translate, self._scratch = translate, scratch

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Start the child without a `with` block, and without waiting for it."""
        self._warden: subprocess.Popen[bytes] | None = None
        self._unanswered = 0
        self._process = self._start_servant()
        try:
            self._replies = pipes.listen(self._process.stdout)
            if _POSIX:
                self._warden = self._start_warden()
            self._send(self._translate)
        except BaseException:
            self._kill()
            raise
        return self

    def _start_servant(self) -> Any:
        environment = dict(os.environ if self._environment is None else self._environment)
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        with contextlib.ExitStack() as stack:
            printing, passed = 2, []
            if self._stdout is not None and _POSIX:
                given = self._stdout if isinstance(self._stdout, int) else self._stdout.fileno()
                printing = os.dup(given)  # descriptor 1 itself carries the replies
                stack.callback(os.close, printing)
                passed.append(printing)
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "spinnhmax.parallel.servant", str(printing)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                pass_fds=passed,
                cwd=self._folder,
                env=environment,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )

    def _start_warden(self) -> subprocess.Popen[bytes]:
        program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("warden.py"))]
        return subprocess.Popen(
            [*program, str(self.pid), str(self.grace_s), str(self._scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def pid(self) -> int:
        """The child's process id."""
        return self._process.pid

    @property
    def status(self) -> int | None:
        """The child's exit status, or None while it runs."""
        return self._process.poll()

    def create(self, kind: type, *arguments: Any) -> None:
        """Make the object that the child holds."""
        self.call(kind, *arguments)

    def call(self, method: Method, *arguments: Any, timeout_s: float | None = None) -> Any:
        """The result of a function, or of the held object's method of that name, in the child."""
        self.submit(method, *arguments)
        return self.result(timeout_s)

    def submit(self, method: Method, *arguments: Any) -> None:
        """Begin a call, and do not wait for it. Calls run one after another."""
        self._send((method, arguments))
        self._unanswered += 1

    def result(self, timeout_s: float | None = None) -> Any:
        """Wait for every call that was begun, and return the result of the last.

        Raises the first error of any, `TimeoutError` after `timeout_s`, or `ChildEndedError`.
        """
        deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        result = None
        while self._unanswered:
            reply = self._reply(deadline)
            self._unanswered -= 1
            result, error = pickle.loads(reply)
            if error is not None:
                raise error
        return result

    def _send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # a dead child shows in the reply
            pipes.send(self._process.stdin, pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def _reply(self, deadline: float) -> bytes:
        while True:
            ended = self.status is not None  # a process that it forked may keep the pipe open
            try:
                reply = self._replies.get(timeout=min(_LOOK_S, max(deadline - time.monotonic(), 0)))
            except queue.Empty:
                if ended:
                    break
                if time.monotonic() >= deadline:
                    raise TimeoutError from None
            else:
                if reply is None:
                    break
                return reply
        status = self._process.wait()
        error = ChildEndedError(self._obituary(status))
        error.status = status
        raise error

    def _obituary(self, status: int) -> str:
        return f"A child process ended with status {status}, perhaps for lack of memory."

    def stop(self) -> None:
        """End the child, as leaving the `with` block does."""
        try:
            if self.grace_s:
                self._hang_up()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(self.grace_s)
        finally:
            self._kill()

    def _hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _kill(self) -> None:
        warden, self._warden = self._warden, None
        if warden:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # none is left
                os.killpg(self.pid, signal.SIGKILL)
            with warden:
                warden.kill()
        self._process.kill()
        self._process.wait()
        self._hang_up()
