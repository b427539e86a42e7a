"""Linear algebra on one thread, since the order of a threaded sum changes its last bits."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_shared_limit = ExitStack()
_users = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS has one limit for the whole process, so it holds until the last user has left."""
    global _users
    with _lock:
        if not _users:
            _shared_limit.enter_context(threadpool_limits(1, "blas"))
        _users += 1
    try:
        with threadpool_limits(1, "openmp"):
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _shared_limit.close()
