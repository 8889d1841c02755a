"""Fit the work into the device's memory."""

from collections.abc import Callable
from typing import TypeVar

import torch

from reprior.core.errors import UnavailableError

T = TypeVar("T")


def in_batches(work: Callable[[slice], torch.Tensor], rows: int, size: int) -> torch.Tensor:
    """Call `work` on each slice of `size` rows, and join the results.

    They are written into one tensor as they come. Kept apart, they would lie between the large temporaries, and malloc
    could not reuse the room that those leave.
    """
    first = work(slice(0, size))
    result = first.new_empty(rows, *first.shape[1:])
    result[:size] = first
    for start in range(size, rows, size):
        result[start : start + size] = work(slice(start, start + size))
    return result


def with_batch_that_fits(work: Callable[[int], T], rows: int) -> T:
    """Call `work` with a batch size of `rows`. When the device runs out of memory, start over with half the size.

    tenacity does not suit this: it repeats the same call after a wait, whereas here each try is a different call.
    """
    while rows:
        try:
            return work(rows)
        except torch.OutOfMemoryError:
            rows //= 2
        # This comes after the handler, because the exception's traceback holds the tensors.
        torch.cuda.empty_cache()
    raise UnavailableError(
        "out_of_device_memory",
        "The GPU ran out of memory, even with one row at a time. Use a larger one, or set REPRIOR_DEVICE to cpu.",
    )
