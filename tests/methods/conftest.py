from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

import reprior

CENTRES = np.array([[0, 0], [2.5, 0], [0, 2.5]])


@dataclass
class Blobs:
    """Three unit Gaussians, for which the best possible answer is known."""

    source: np.ndarray
    labels: np.ndarray
    target: np.ndarray
    truth: np.ndarray

    @classmethod
    def draw(cls, source_counts=(400, 150, 50), target_counts=(100, 300, 600), seed=0):
        rng = np.random.default_rng(seed)
        labels, truth = (rng.permutation(np.repeat([0, 1, 2], counts)) for counts in (source_counts, target_counts))
        source, target = (CENTRES[y] + rng.standard_normal((len(y), 2)) for y in (labels, truth))
        return cls(source, labels, target, truth)

    @property
    def best_accuracy(self):
        logs = np.log(np.bincount(self.truth)) - ((self.target[:, None] - CENTRES) ** 2).sum(axis=2) / 2
        return np.mean(logs.argmax(axis=1) == self.truth)

    def adapt(self, **options):
        defaults = {"learner": "linear", "labels": self.labels, "target_labels": self.truth}
        return reprior.adapt(self.source, self.target, **defaults | options)


@pytest.fixture(scope="session")
def draw_blobs():
    return Blobs.draw


@pytest.fixture(scope="session")
def blobs():
    return Blobs.draw()


@pytest.fixture(scope="session")
def shared_job(blobs):
    """`blobs.adapt`, run once for each set of options. A test must not change what it returns."""
    return cache(blobs.adapt)
