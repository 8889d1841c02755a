"""A Gaussian process on a few rows, averaged over its settings by their evidence."""

from itertools import product

import numpy as np
from scipy.special import softmax

from reprior.learners.transfer.expansion import Expansion
from reprior.numerics.gram import gaussian

# The candidates for the variance of the linear kernel and of the Gaussian one, as multiples of the noise's variance.
VARIANCES = (0, 3, 30, 300)
# The candidates for the Gaussian kernel's bandwidth, as multiples of the spread within a domain.
BANDWIDTHS = np.array([1, 2.5])
SETTINGS = np.array(list(product(VARIANCES, VARIANCES, range(len(BANDWIDTHS)))))


def fit_gaussian_process(x: np.ndarray, y: np.ndarray, spread: float) -> Expansion:
    """The posterior mean. `spread` is how far a domain's rows lie from their mean."""
    rows = len(x)
    middle = x.mean(axis=0)
    scaled = (x - middle) / spread
    linear_variances, gaussian_variances, bandwidth_numbers = SETTINGS.T
    gaussian_kernels = np.array([gaussian(scaled, scaled, bandwidth) for bandwidth in BANDWIDTHS])
    kernels = linear_variances[:, None, None] * (scaled @ scaled.T)
    kernels += gaussian_variances[:, None, None] * gaussian_kernels[bandwidth_numbers]

    # As in REML, the likelihood is that of the contrasts, so the intercept is free. The noise's size is profiled out.
    contrasts = np.linalg.svd(np.ones((1, rows))).Vh[1:]
    covariances = contrasts @ kernels @ contrasts.T + np.eye(rows - 1)
    observed = contrasts @ y
    solved = np.linalg.solve(covariances, observed)
    log_evidence = -(np.linalg.slogdet(covariances).logabsdet + (rows - 1) * np.log(solved @ observed + 1e-300)) / 2

    # The dual coefficients of each setting, times its posterior probability.
    duals = softmax(log_evidence)[:, None] * (solved @ contrasts)
    slopes = linear_variances @ duals @ scaled / spread
    amounts = np.array([(gaussian_variances * (bandwidth_numbers == k)) @ duals for k in range(len(BANDWIDTHS))])
    intercept = y.mean() - middle @ slopes - np.matvec(gaussian_kernels, amounts).sum(axis=0).mean()
    centres = np.tile(x, (len(BANDWIDTHS), 1))
    return Expansion(intercept, slopes, centres, np.repeat(spread * BANDWIDTHS, rows), amounts.ravel())
