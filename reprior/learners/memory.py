"""Fit the work into the device's memory."""

from collections.abc import Callable
from typing import TypeVar

import torch

from reprior.core.errors import UnavailableError

T = TypeVar("T")


def in_batches(work: Callable[[slice], torch.Tensor], rows: int, size: int) -> torch.Tensor:
    """Into one tensor. Small results that are kept between large temporaries would stop malloc from reusing those."""
    first = work(slice(0, size))
    result = first.new_empty(rows, *first.shape[1:])
    result[:size] = first
    for start in range(size, rows, size):
        result[start : start + size] = work(slice(start, start + size))
    return result


def with_batch_that_fits(work: Callable[[int], T], rows: int) -> T:
    """`work` takes a batch size. When the device runs out of memory, it starts over with half the size."""
    while rows:
        try:
            return work(rows)
        except torch.OutOfMemoryError:
            rows //= 2
        # Outside the handler, whose traceback holds the tensors.
        torch.cuda.empty_cache()
    raise UnavailableError(
        "out_of_device_memory",
        "The GPU ran out of memory, even with one row at a time. Use a larger one, or set REPRIOR_DEVICE to cpu.",
    )
