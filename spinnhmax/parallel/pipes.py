"""Messages over a pipe, each as its length and then its bytes."""

import contextlib
import queue
import struct
import threading
from collections.abc import Callable
from typing import IO

_LENGTH = struct.Struct("<Q")


def send(pipe: IO[bytes], message: bytes) -> None:
    """Write one message."""
    pipe.write(_LENGTH.pack(len(message)))
    pipe.write(message)
    pipe.flush()


def listen(pipe: IO[bytes], on_end: Callable[[], None] = lambda: None) -> queue.Queue[bytes | None]:
    """The messages from a pipe as they come, and then None. The pipe is closed at its end."""
    messages: queue.Queue[bytes | None] = queue.Queue()

    def read() -> None:
        try:
            with pipe, contextlib.suppress(struct.error):
                while True:
                    (length,) = _LENGTH.unpack(pipe.read(_LENGTH.size))
                    message = pipe.read(length)
                    if len(message) < length:
                        break
                    messages.put(message)
        finally:
            on_end()
            messages.put(None)

    threading.Thread(target=read, daemon=True).start()
    return messages
