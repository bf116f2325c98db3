"""Independent jobs on any executor: local processes, a Dask cluster or the user's own."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any

from bayessynth.errors import BayessynthError, check_whole

MAX_WORKERS = 1024
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Processes(ThreadPoolExecutor):
    """Local processes, each in a pool of its own, so that one that dies takes only its job with it.

    loky can send classes that were defined in a notebook, and needs no `__main__` guard in a script.
    """

    def __init__(self, workers: int | None = None) -> None:
        from loky import cpu_count

        if workers is not None:
            check_whole("workers", workers, MAX_WORKERS)
        super().__init__(workers or cpu_count())
        self._pools: dict[int, Any] = {}

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._run, fn, args, kwargs)

    def _run(self, fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        from loky import ProcessPoolExecutor

        thread = threading.get_ident()
        if thread not in self._pools:
            self._pools[thread] = ProcessPoolExecutor(1, env=_ONE_THREAD)
        try:
            return self._pools[thread].submit(fn, *args, **kwargs).result()
        except BrokenExecutor:
            del self._pools[thread]
            raise

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.shutdown(wait=error is None, cancel_futures=error is not None)
        for pool in list(self._pools.values()):
            pool.shutdown(kill_workers=error is not None)


@contextmanager
def executor_for(executor: Executor | str | None, workers: int | None = None) -> Iterator[Executor]:
    """The user's executor, a Dask cluster at a scheduler's address, or by default local processes."""
    if executor is None:
        with Processes(workers) as processes:
            yield processes
    elif workers is not None:
        raise BayessynthError("workers is the number of local processes: leave it out with an executor.")
    elif isinstance(executor, str):
        with _dask_client(executor) as client:
            yield client.get_executor(pure=False)
    elif isinstance(executor, Executor):
        yield executor
    else:
        raise BayessynthError(f"executor is a concurrent.futures executor or an address, not {executor!r}.")


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise BayessynthError("A scheduler's address needs Dask: install bayessynth[dask].") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BayessynthError(f"Cannot reach a Dask scheduler at {address}: {error}") from None


@contextmanager
def submitted[K, T](
    executor: Executor, jobs: Mapping[K, Callable[[], T]]
) -> Iterator[Iterator[tuple[K, Future[T]]]]:
    """The jobs in the order that they end. Those not yet begun are cancelled if the block is left early."""
    futures = {executor.submit(job): key for key, job in jobs.items()}
    try:
        yield ((futures[future], future) for future in as_completed(futures))
    finally:
        for future in futures:
            future.cancel()
