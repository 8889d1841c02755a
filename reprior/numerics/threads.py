"""Share the cores among blocks of rows, and not inside each product of matrices.

A job's products are small. After each, the idle threads of NumPy's and SciPy's BLAS spin for a tenth of a second, and
keep the cores from torch and onnxruntime.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
Item = TypeVar("Item")
# Each thread holds a block of its own, so their number is limited.
MOST_THREADS = 8


class _BlasLimit:
    """The limit is the whole process's, so it lasts until the last of several jobs has ended."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._undo = ExitStack()
        self._usual_threads = 1

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Keep BLAS to one thread, and give the number that it had."""
        with self._lock:
            if not self._holders:
                blas = ThreadpoolController().select(user_api="blas")
                self._usual_threads = max((library["num_threads"] for library in blas.info()), default=1)
                self._undo.enter_context(blas.limit(limits=1))
            self._holders += 1
        try:
            yield self._usual_threads
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


one_blas_thread = _BlasLimit()


def map_in_threads(work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    """Like `map`, on the threads that BLAS would have used."""
    with one_blas_thread() as threads, ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool:
        return list(pool.map(work, items))
