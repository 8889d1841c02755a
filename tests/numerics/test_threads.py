import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from reprior.numerics.threads import map_in_threads, one_blas_thread


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("this BLAS has no threads to set")
        yield


def test_the_threads_come_back_when_the_last_of_two_overlapping_jobs_ends():
    first = one_blas_thread()
    second = one_blas_thread()
    assert [first.__enter__(), second.__enter__()] == [2, 2]
    first.__exit__(None, None, None)
    assert blas_threads() == {1}
    second.__exit__(None, None, None)
    assert blas_threads() == {2}


def test_blocks_run_side_by_side_and_keep_their_order():
    both = threading.Barrier(2, timeout=30)

    def square(number):
        both.wait()
        return np.square(number)

    assert map_in_threads(square, range(4)) == [0, 1, 4, 9]
