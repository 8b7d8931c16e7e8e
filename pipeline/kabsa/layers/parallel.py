"""Run independent batches in parallel, each worker thread on a subset of the cores.

With intra-op parallelism alone, the threads of a small batch synchronise after every operation,
and are idle while Python runs.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch

MAX_WORKERS = 4  # more would contend for the GIL


def map_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], device: str
) -> Iterator[Result]:
    """Yield the results in input order, with gradients disabled."""
    function, thread_count = torch.no_grad()(function), torch.get_num_threads()
    worker_count = max(count for count in range(1, MAX_WORKERS + 1) if thread_count % count == 0)
    if device != "cpu" or worker_count == 1 or len(items) < worker_count:
        yield from map(function, items)
        return
    try:
        yield from _get_executor(worker_count, thread_count // worker_count).map(function, items)
    finally:
        torch.set_num_threads(thread_count)  # a worker's value is also the default for new threads


@cache
def _get_executor(worker_count: int, threads_per_worker: int) -> ThreadPoolExecutor:
    def set_thread_count() -> None:
        torch.get_num_threads()  # torch initialises a thread's value on its first query
        torch.set_num_threads(threads_per_worker)

    return ThreadPoolExecutor(worker_count, initializer=set_thread_count)


os.register_at_fork(after_in_child=_get_executor.cache_clear)  # threads do not survive a fork
