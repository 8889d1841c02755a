"""A correction for label shift, applied only in part.

EM reweights each row's probabilities by q / p until their mean is q. Tempered EM reweights by (q / p)^strength. At 0
the answer is the mean of the probabilities as they are, which is right if only the inputs changed. At 1 it is EM's,
which is right if only the proportions did.
"""

import numpy as np
from scipy.special import softmax

from reprior.numerics.gram import at_most
from reprior.numerics.simplex import likeliest_mixture, normalised

# Rows added to each class, so that none is estimated at exactly zero.
PSEUDO_ROWS = 0.25
# Beyond this many rows, sampling noise is far below any drift's effect.
MOST_ROWS = 50_000


def tempered_prior(logits: np.ndarray, assumed: np.ndarray, strength: float) -> np.ndarray:
    """`logits` is (rows, K), calibrated for the prior `assumed`."""
    if strength == 0:
        return softmax(logits.astype(float), axis=1).mean(axis=0)
    logits = at_most(logits, MOST_ROWS).astype(float)
    if strength == 1:
        return likeliest_mixture(logits - np.log(assumed), assumed, PSEUDO_ROWS)
    probabilities, prior = softmax(logits, axis=1), assumed
    for _ in range(300):
        weights, before = (prior / assumed) ** strength, prior
        prior = normalised(weights * ((1 / (probabilities @ weights)) @ probabilities) + PSEUDO_ROWS)
        if np.abs(prior - before).max() < 1e-6:
            break
    return prior


def tempered_model_prior(prior: np.ndarray, assumed: np.ndarray, strength: float) -> np.ndarray:
    """The prior to move the logits to, so that their mean probability on the target is `prior`."""
    return normalised(assumed * (prior / assumed) ** strength)
