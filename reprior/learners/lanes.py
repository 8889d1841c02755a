"""Run a job's fits side by side, one on each core. Small fits gain little from several threads each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

T = TypeVar("T")
Item = TypeVar("Item")
# Each fit under way holds a copy of its rows.
MOST_LANES = 8


def side_by_side(tasks: Sequence[Callable[[], T]]) -> Iterator[T]:
    """The tasks' results, as they end."""
    threads = torch.get_num_threads()
    if min(threads, len(tasks)) < 2:
        yield from (task() for task in tasks)
        return
    # Three tasks end sooner by sharing two cores than by leaving one idle for the last.
    lanes = min(len(tasks) if len(tasks) < 2 * threads else threads, MOST_LANES)
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(max(threads // lanes, 1), "blas"))
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(max(threads // lanes, 1))
        pool = ThreadPoolExecutor(lanes)
        stack.callback(pool.shutdown, cancel_futures=True)
        yield from (future.result() for future in as_completed([pool.submit(task) for task in tasks]))


def map_side_by_side(work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    def numbered(number: int, item: Item) -> tuple[int, T]:
        return number, work(item)

    results = dict(side_by_side([partial(numbered, *pair) for pair in enumerate(items)]))
    return [results[number] for number in range(len(results))]
