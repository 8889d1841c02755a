"""Run a job's fits in parallel, one on each core. A small fit gains little from several threads of its own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

import torch

from reprior.numerics.threads import one_blas_thread

T = TypeVar("T")
Item = TypeVar("Item")
# Each running fit holds a copy of its rows, so their number is limited.
MOST_WORKERS = 8


def in_parallel(tasks: Sequence[Callable[[], T]]) -> Iterator[T]:
    """Run the tasks in parallel, and give their results in the order in which they end."""
    threads = torch.get_num_threads()
    if min(threads, len(tasks)) < 2:
        yield from (task() for task in tasks)
        return
    # Three tasks end sooner if they share two cores than if the last one runs alone.
    workers = len(tasks) if len(tasks) < 2 * threads else threads
    workers = min(workers, MOST_WORKERS)
    threads_each = max(threads // workers, 1)
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(threads_each)
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        for future in as_completed([pool.submit(task) for task in tasks]):
            yield future.result()


def parallel_map(work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    """Like `map`, but in parallel. The results are in the order of the items."""

    def numbered(number: int, item: Item) -> tuple[int, T]:
        return number, work(item)

    results = dict(in_parallel([partial(numbered, number, item) for number, item in enumerate(items)]))
    return [results[number] for number in range(len(results))]
