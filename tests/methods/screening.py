"""A screening test's scores, for which the true probabilities are known."""

import numpy as np
import pandas as pd
from scipy.special import expit

import reprior


def scored(labels, rng, gap=2.0, copies=1):
    """The model was trained on equal classes. Copies of a row differ by a little noise."""
    signal = np.repeat(gap * (labels - 0.5) + rng.standard_normal(len(labels)), copies)
    noise = 0.05 * rng.standard_normal(len(signal))
    if copies > 1:
        signal += noise
    names = np.array(["well", "sick"])[np.repeat(labels, copies)]
    return pd.DataFrame({"sick": expit(gap * signal), "label": names})


def sample(share, rows, rng, **shape):
    return scored((rng.random(rows) < share).astype(int), rng, **shape)


def adapt(source, target=None, **options):
    """Given scores are never trained again, so pseudo-labels would only take time."""
    return reprior.adapt(source, target, kind="scores", score_columns=["sick"], ratio=0, **options)


def estimate(source, target, **options):
    """The proportions alone, which is much quicker than a job."""
    return reprior.estimate(source["sick"], source["label"], target["sick"], positive_class="sick", **options)


def covers(interval, value):
    return interval[0] <= value <= interval[1]
