"""A joblib back end for Dask, on which the work survives the loss of any worker.

joblib's own Dask back end scatters large arguments to one worker, and they die with it. This one
leaves them with the scheduler, which gives them to each worker once.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from joblib import parallel_config
from joblib.parallel import ParallelBackendBase, SequentialBackend

from spinnhmax.errors import BackendError
from spinnhmax.network import Network

PATIENCE_S = 20
"""How long to wait for a scheduler to answer, and then for its first worker."""


@contextmanager
def cluster(scheduler: Any) -> Iterator[None]:
    """Send training, evaluation and scikit-learn's searches to a Dask cluster.

    `scheduler` is its address or a `distributed.Client`. Workers need this release of spinnhmax,
    and no shared file system.

    >>> from spinnhmax import HMAX, load_dataset
    >>> X, y = load_dataset("recordings/train")  # doctest: +SKIP
    >>> with cluster("tcp://10.0.0.1:8786"):  # doctest: +SKIP
    ...     model = HMAX.from_recipe("hmax-spin2").fit(X, y)
    """
    try:
        from distributed import Client
    except ImportError:
        raise BackendError("A cluster needs Dask: pip install 'dask[distributed]'.") from None
    with ExitStack() as stack:
        client = scheduler
        try:
            if not isinstance(client, Client):
                client = stack.enter_context(Client(scheduler, timeout=PATIENCE_S))
        except (OSError, ValueError) as error:
            raise BackendError(
                f"No Dask scheduler answers at {scheduler} ({error}). Start one with "
                f"`dask scheduler`, and give the address that it prints."
            ) from None
        stack.enter_context(parallel_config(backend=_Dask(client)))
        yield


class _Dask(ParallelBackendBase):
    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(self, client: Any) -> None:
        super().__init__()
        self.client = client
        self.previous: tuple[Any, ...] = ()
        self.shared: dict[int, tuple[Any, Any]] = {}  # by id: the object, and its future
        self.running: set[Any] = set()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        try:
            self.client.wait_for_workers(1, PATIENCE_S)
        except TimeoutError:
            raise BackendError(
                "The Dask cluster has no workers. Start some with `dask worker ADDRESS`."
            ) from None
        return max(2, sum(self.client.nthreads().values()))  # joblib does one job's work itself

    def get_nested_backend(self) -> tuple[ParallelBackendBase, None]:
        return SequentialBackend(nesting_level=1), None

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Any:
        # A search passes the whole data set to every call.
        [(_, arguments, _)] = func.items
        for value, before in zip(arguments, self.previous, strict=False):
            if value is before and isinstance(value, np.ndarray | list):
                self._share(value)
        self.previous = arguments
        future = self.client.submit(_call, *self._pack(func), pure=False)
        self.running.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        from distributed import KilledWorker

        self.running.discard(future)
        try:
            return future.result()
        except KilledWorker:
            raise BackendError(
                "The same work has ended several Dask workers, most likely for lack of memory. "
                "Give each worker more, or fewer threads."
            ) from None

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self.client.cancel(list(self.running))

    def terminate(self) -> None:
        self.previous, self.shared = (), {}

    def _share(self, value: Any) -> Any:
        if id(value) not in self.shared:
            future = self.client.submit(pickle.loads, pickle.dumps(value), pure=False)
            self.shared[id(value)] = value, future
        return self.shared[id(value)][1]

    def _pack(self, func: Any) -> tuple[bytes, list[Any]]:
        """A call as bytes, and the futures of the shared objects to which these refer."""
        from cloudpickle import Pickler

        futures: list[Any] = []
        shared, share = self.shared, self._share

        class Packer(Pickler):
            def persistent_id(self, value: Any) -> int | None:
                if id(value) not in shared and not isinstance(value, Network):
                    return None
                futures.append(share(value))
                return len(futures) - 1

        Packer(packed := io.BytesIO()).dump(func)
        return packed.getvalue(), futures


def _call(packed: bytes, shared: list[Any]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return shared[place]

    return Unpacker(io.BytesIO(packed)).load()()
