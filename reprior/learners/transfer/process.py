"""A Gaussian process on a few rows, averaged over its settings by their evidence."""

from itertools import product

import numpy as np
from scipy.special import softmax

from reprior.learners.transfer.expansion import Expansion
from reprior.numerics.gram import gaussian

# The variance of the slopes and that of the bumps, over the noise's. And bandwidths, in a domain's own spread.
VARIANCES = (0, 3, 30, 300)
BANDWIDTHS = np.array([1, 2.5])
SETTINGS = np.array(list(product(VARIANCES, VARIANCES, range(len(BANDWIDTHS)))))


def fit_process(x: np.ndarray, y: np.ndarray, spread: float) -> Expansion:
    """`spread` is how far a domain's rows lie from their mean. The intercept and the noise's size are left free."""
    count = len(x)
    middle = x.mean(axis=0)
    lines, bumps, which = SETTINGS.T
    scaled = (x - middle) / spread
    contrasts = np.linalg.svd(np.ones((1, count)))[2][1:]
    nearness = np.array([gaussian(scaled, scaled, bandwidth) for bandwidth in BANDWIDTHS])
    kernels = lines[:, None, None] * (scaled @ scaled.T) + bumps[:, None, None] * nearness[which]
    totals = contrasts @ kernels @ contrasts.T + np.eye(count - 1)
    wanted = contrasts @ y
    solved = np.linalg.solve(totals, wanted)
    shares = softmax(-(np.linalg.slogdet(totals)[1] + (count - 1) * np.log(solved @ wanted + 1e-300)) / 2)
    duals = shares[:, None] * (solved @ contrasts)
    slopes = lines @ duals @ scaled / spread
    amounts = np.array([(bumps * (which == number)) @ duals for number in range(len(BANDWIDTHS))])
    intercept = y.mean() - middle @ slopes - np.matvec(nearness, amounts).sum(axis=0).mean()
    centres = np.tile(x, (len(BANDWIDTHS), 1))
    bandwidths = np.repeat(spread * BANDWIDTHS, count)
    return Expansion(intercept, slopes, centres, bandwidths, amounts.ravel())
