"""Scores with known class proportions."""

import numpy as np

from reprior.estimators.scores import Scores
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer


def logits_for(labels, centres, rng):
    """Gaussian classes, scored by a model that is too sure of itself and biased."""
    x = centres[labels] + rng.normal(size=(len(labels), centres.shape[1]))
    return 1.5 * (x @ centres.T - (centres**2).sum(axis=1) / 2) + np.linspace(0.4, -0.4, len(centres))


def simulate(source_counts, target_counts, gap=2.5, seed=0, centres=None):
    rng = np.random.default_rng(seed)
    size = len(source_counts)
    centres = gap * np.eye(size) if centres is None else np.array(centres, float)
    labels = np.repeat(np.arange(size), source_counts)
    target_labels = np.repeat(np.arange(size), target_counts)
    source = logits_for(labels, centres, rng)
    target = logits_for(target_labels, centres, rng)
    return Scores([f"c{k}" for k in range(size)], source, labels, np.ones(len(labels)), target[None])


def posterior(scores, estimator="auto", assume="label_shift"):
    return infer(Evidence.of(scores.calibrated(), estimator, given=scores), assume)


def holds(bounds, truth):
    low, high = np.asarray(bounds).T
    return (low <= truth) & (truth <= high)
