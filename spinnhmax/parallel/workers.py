"""Batches of work on threads, or on whatever joblib is configured to use."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

LARGEST_BATCH = 32
_AHEAD = 4
"""Batches for each thread that may be under way or waiting for the caller."""
_ROUND = 16
"""Batches for each worker in one call to joblib."""


def in_batches(
    work: Callable[..., Result],
    items: Sequence[Any],
    jobs: int,
    *shared: Any,
    largest: int = LARGEST_BATCH,
) -> Iterator[Result]:
    """Yield work(batch, *shared) for consecutive batches of items, in order.

    The workers carry on while the caller uses a result, but stay only a few batches ahead.
    """
    workers, threads = 1, True
    if len(items) > 1 and jobs != 1:
        from joblib.parallel import ThreadingBackend, get_active_backend

        backend, _ = get_active_backend(prefer="threads")
        workers, threads = backend.effective_n_jobs(jobs), isinstance(backend, ThreadingBackend)
    size = min(largest, len(items) // (4 * workers) + 1)
    calls = [(items[at : at + size], *shared) for at in range(0, len(items), size)]
    if workers == 1:
        return (work(*arguments) for arguments in calls)
    return (_on_threads if threads else _through_joblib)(work, calls, workers)


def _on_threads(work: Callable[..., Result], calls: list[tuple], workers: int) -> Iterator[Result]:
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[Result]] = deque()
    try:
        for arguments in calls:
            running.append(pool.submit(work, *arguments))
            if len(running) > _AHEAD * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _through_joblib(
    work: Callable[..., Result], calls: list[tuple], workers: int
) -> Iterator[Result]:
    """joblib never waits for a slow caller, so it is given the calls in rounds."""
    from joblib import Parallel, delayed

    done: list[Result] = []
    with Parallel(workers, return_as="generator", pre_dispatch="all") as pool:
        for at in range(0, len(calls), _ROUND * workers):
            running = pool(delayed(work)(*call) for call in calls[at : at + _ROUND * workers])
            yield from done
            done = list(running)
    yield from done
