"""Fits as bytes, so that a job's later attempt can go on from what an earlier one finished."""

import numpy as np
import safetensors.numpy

from reprior.learners.base import Params

# It is part of each checkpoint's name, so a job that an upgrade interrupted trains again where a learner has changed.
FORMAT = 2


def named_arrays(fits: list[Params], prefix: str = "") -> Params:
    """All the fits' arrays in one dict, under names that hold the number of their fit."""
    # safetensors writes an array's memory as it lies, whatever its strides.
    return {
        f"{prefix}{number}.{name}": np.require(array, requirements="C")
        for number, params in enumerate(fits)
        for name, array in params.items()
    }


def save_fits(fits: list[Params]) -> bytes:
    return safetensors.numpy.save(named_arrays(fits))


def load_fits(saved: bytes, count: int) -> list[Params]:
    fits: list[Params] = [{} for _ in range(count)]
    for key, array in safetensors.numpy.load(saved).items():
        number, _, name = key.partition(".")
        fits[int(number)][name] = array
    return fits
