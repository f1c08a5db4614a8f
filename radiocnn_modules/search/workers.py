"""Runs tasks in local processes or on a Dask cluster. Either way, a lost worker's tasks are run again."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, closing
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from radiocnn_modules.errors import InputError
from radiocnn_modules.threads import available_cores

# Losses in a row, with no task finished between them.
MAX_LOSSES = 4
_GIVING_UP = (
    "Worker processes keep dying, most likely for want of memory. Lower --workers or --batch-size, and "
    "repeat the command: it resumes."
)


class Workers(Protocol):
    def map(self, function: Callable[[Any, Any], Any], tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Each task's index and ``function(shared, task)``, in the order in which they finish."""

    def close(self) -> None: ...


def start_workers(shared: Any, count: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    """`shared` goes to each worker once. By default, there is one local process for each available core."""
    if scheduler is None:
        return closing(LocalWorkers(shared, count or available_cores()))
    if count is not None:
        raise InputError("The cluster decides how many workers there are. Drop --workers or --scheduler.")
    return closing(DaskWorkers(shared, scheduler))


class LocalWorkers:
    """Processes of one thread each."""

    def __init__(self, shared: Any, count: int) -> None:
        self._shared, self._count = shared, count
        self._pool: ProcessPoolExecutor | None = None

    def map(self, function: Callable[[Any, Any], Any], tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        waiting, losses = dict(enumerate(tasks)), 0
        while waiting:
            # A fork spares each worker the seconds that the imports take. It is safe on Linux only.
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
            self._pool = self._pool or ProcessPoolExecutor(self._count, context, _begin, (self._shared,))
            try:
                futures = {self._pool.submit(_call, function, task): i for i, task in waiting.items()}
                for future in as_completed(futures):
                    index, result, losses = futures.pop(future), future.result(), 0
                    del waiting[index]
                    yield index, result
            except BrokenProcessPool as error:
                self.close()
                if (losses := losses + 1) == MAX_LOSSES:
                    raise InputError(_GIVING_UP) from error

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


_shared: Any = None


def _begin(shared: Any) -> None:
    global _shared
    _shared = shared
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    # Once it has freed a block this large, glibc keeps each batch's memory instead of faulting it in anew.
    np.empty(31 << 20, np.uint8)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """The workers of a killed pool would wait for their next task for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(function: Callable[[Any, Any], Any], task: Any) -> Any:
    return function(_shared, task)


class DaskWorkers:
    """The workers of a scheduler. They need this radiocnn, and the input files under the same paths."""

    def __init__(self, shared: Any, scheduler: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("--scheduler needs Dask: pip install 'radiocnn[cluster]'.") from error
        self._client = Client(scheduler, set_as_default=False)
        # Unlike scattered data, a task's result is made again when the workers that held it are lost.
        self._shared = self._client.submit(pickle.loads, pickle.dumps(shared), pure=False)

    def map(self, function: Callable[[Any, Any], Any], tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        import distributed

        futures = {
            self._client.submit(
                _call_pickled, self._shared, pickle.dumps((function, task)), pure=False
            ): index
            for index, task in enumerate(tasks)
        }
        for future in distributed.as_completed(futures, loop=self._client.loop):
            try:
                yield futures.pop(future), future.result()
            except distributed.KilledWorker as error:
                raise InputError(_GIVING_UP) from error
            future.release()

    def close(self) -> None:
        self._client.close()


def _call_pickled(shared: Any, call: bytes) -> Any:
    """Dask would take tuples and dataclasses apart, in search of tasks within them."""
    function, task = pickle.loads(call)
    return function(shared, task)
