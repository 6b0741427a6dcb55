"""Spreading tasks over workers, as joblib is configured to."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_BLAS_LOCK = threading.RLock()
_thread_pools = cache(ThreadpoolController)


def count_workers(n_jobs: int | None, n_tasks: int) -> int:
    return 1 if n_tasks == 1 else min(n_tasks, joblib.effective_n_jobs(n_jobs))


def map_in_order(
    function: Callable[[Any], Result], tasks: Iterable[Any], n_workers: int
) -> Iterator[Result]:
    """Like `map`, on threads unless ``joblib.parallel_config`` names another backend.

    Only a few tasks are drawn ahead, so they may hold data that is read on demand.
    """
    if n_workers == 1:
        return map(function, tasks)
    # joblib has no public way to ask which backend is in force.
    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    if getattr(backend, "uses_threads", False):
        return _map_on_threads(function, tasks, n_workers)
    calls = map(joblib.delayed(function), tasks)
    if not backend.supports_return_generator:
        return _run_in_rounds(calls, n_workers)
    return joblib.Parallel(n_workers, batch_size=1, return_as="generator")(calls)


def _run_in_rounds(calls: Iterator[Any], n_workers: int) -> Iterator[Any]:
    with joblib.Parallel(n_workers, batch_size=1) as pool:
        while some := list(islice(calls, 4 * n_workers)):
            yield from pool(some)


def _map_on_threads(
    function: Callable[[Any], Result], tasks: Iterable[Any], n_workers: int
) -> Iterator[Result]:
    # joblib's own threads are polled every 10 ms, which is as long as a hundred images take.
    pool = ThreadPoolExecutor(n_workers)
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(function, task))
            if len(pending) >= 2 * n_workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """After a matrix product, BLAS's threads spin for a while, on the cores that workers need."""
    # The limit is global: overlapping callers would restore each other's.
    with _BLAS_LOCK, _thread_pools().limit(limits=1, user_api="blas"):
        yield
