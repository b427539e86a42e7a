"""The program that a `Child` runs: it carries out calls until their pipe ends."""

import _thread
import contextlib
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import IO, Any

from spinnhmax.parallel import pipes


class _Servant:
    def __init__(self) -> None:
        self.held: Any = None

    def serve(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        """The first message is the function that errors go through. Each later one is a call."""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        messages = iter(pipes.listen(requests, on_end=_interrupt).get, None)
        translate = pickle.loads(next(messages))
        for message in messages:
            reply = self._reply(message, translate)
            signal.signal(signal.SIGINT, signal.default_int_handler)  # sPyNNaker sets its own
            _flush()
            pipes.send(replies, reply)

    def _reply(self, message: bytes, translate: Callable[[Exception], Exception]) -> bytes:
        try:
            method, arguments = pickle.loads(message)
            return pickle.dumps((self._call(method, arguments), None), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            return pickle.dumps((None, translate(error)))

    def _call(self, method: Any, arguments: tuple[Any, ...]) -> Any:
        if isinstance(method, type):
            self.held = method(*arguments)
            return None
        function = getattr(self.held, method) if isinstance(method, str) else method
        return function(*arguments)


def _interrupt() -> None:
    if hasattr(signal, "pthread_kill"):  # wakes a sleeping thread too
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):  # the called code may have closed it
            stream.flush()


def _main(printing: int) -> None:
    """Calls come on descriptor 0 and replies go on 1. What is printed goes to `printing`."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(printing, 1)
    servant, status = _Servant(), 0
    try:
        try:
            servant.serve(requests, replies)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    except (KeyboardInterrupt, BrokenPipeError):  # the parent has left
        pass
    except SystemExit as leaving:
        status = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
    except BaseException:
        traceback.print_exc()
        status = 1
    try:
        if hasattr(servant.held, "close"):
            servant.held.close()
    finally:
        _flush()
        os._exit(status)  # a library's threads and exit handlers cannot hold the process back


if __name__ == "__main__":
    _main(int(sys.argv[1]))
