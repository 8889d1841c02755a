import numpy as np
import torch

from reprior.learners.base import TrainingSet
from reprior.learners.models.ridge import KernelRidge

KERNEL = KernelRidge(None, torch.device("cpu"))


def fitted(x, labels):
    return KERNEL.fit(TrainingSet(x, labels, np.ones(len(x), np.float32), 2), seed=0)


def test_the_kernel_finds_a_ring_among_useless_columns():
    x = np.random.default_rng(0).normal(size=(3000, 20)).astype(np.float32)
    is_outside = (np.hypot(x[:, 0], x[:, 1]) > 1.18).astype(int)
    logits = KERNEL.logits(fitted(x[:2000], is_outside[:2000]), x[2000:])
    assert np.mean(logits.argmax(axis=1) == is_outside[2000:]) > 0.8  # A line gets half.


def test_rows_that_are_all_alike_make_it_sure_of_nothing():
    x = np.full((300, 3), 0.7, np.float32)
    params = fitted(x, (np.arange(300) % 3 == 0).astype(int))
    assert np.abs(KERNEL.logits(params, x[:1] + 1)).max() < 10
