"""Predict each row's label from its judges, by a ridge regression on the labelled rows.

The model only sharpens an estimate. Its errors are measured on rows that it was not fitted to, so a bad one gives a
wider interval and not a wrong one.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

# Each block of coefficients has a prior variance that is learned from the labels. The first guess at it counts as
# this many coefficients.
GUESS_STRENGTH = 1.0
VARIANCE_ROUNDS = 4
NEWTON_STEPS = 4
# In log-odds. A longer step may overshoot where the labels are nearly separable.
LONGEST_STEP = 3.0


@dataclass(frozen=True)
class Features:
    """What is known of some rows. There is a regression for each of C outcomes."""

    shared: np.ndarray  # (rows, P): columns that every outcome's regression sees, of which the first is 1
    own: np.ndarray  # (rows, C, Q): columns about the outcome itself, such as "this judge named this class"


@dataclass(frozen=True)
class Prior:
    """A normal prior on the P + Q coefficients."""

    means: np.ndarray  # (C, P + Q)
    spreads: np.ndarray  # (P + Q,)
    blocks: np.ndarray  # (P + Q,): coefficients with the same number share a variance, which is learned; −1 is fixed


@dataclass(frozen=True)
class WorkingModel:
    coefficients: np.ndarray  # (C, P + Q)
    held_out: np.ndarray  # (n, C): each labelled row's prediction, had it been left out of the fit
    is_logistic: bool

    def predict(self, features: Features) -> np.ndarray:
        shared, own = np.split(self.coefficients.astype(features.shared.dtype), [features.shared.shape[1]], axis=1)
        scores = features.shared @ shared.T + np.einsum("ncq,cq->nc", features.own, own)
        return expit(scores) if self.is_logistic else scores


def fit_shares(features: Features, outcomes: np.ndarray, weights: np.ndarray, prior: Prior) -> WorkingModel:
    """A logistic regression for each column of `outcomes`, which lie between 0 and 1."""
    design = _design(features)
    weights = _tempered(weights)
    own = slice(features.shared.shape[1], None)
    if outcomes.shape[1] > 2 and features.own.shape[2]:
        prior = _with_common_slopes(design, outcomes, weights, prior, own)
    return _fit(design, outcomes.T, weights, prior, is_logistic=True)


def fit_number(features: Features, values: np.ndarray, weights: np.ndarray, prior: Prior) -> WorkingModel:
    """A linear regression. `values` is (n, 1), and the prior's spreads are in standard deviations of them."""
    prior = replace(prior, spreads=prior.spreads * (values.std() or 1))
    return _fit(_design(features), values.T, _tempered(weights), prior, is_logistic=False)


def _design(features: Features) -> np.ndarray:
    """(C, n, P + Q)."""
    own = features.own.transpose(1, 0, 2)
    shared = np.broadcast_to(features.shared, (len(own), *features.shared.shape))
    return np.concatenate([shared, own], axis=2, dtype=float)


def _tempered(weights: np.ndarray) -> np.ndarray:
    """Rows that stand for more count for more, but by the root, so that a few cannot decide the fit."""
    weights = np.sqrt(weights + 1e-9 * (weights.max() or 1))
    return weights * weights.sum() / (weights @ weights)


def _with_common_slopes(
    design: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, prior: Prior, own: slice
) -> Prior:
    """A judge that is good on one class is likely good on the others, so each starts from the slope of all together."""
    classes, rows, _ = design.shape
    stacked = design[:, :, own].reshape(1, classes * rows, -1)
    stacked = np.concatenate([np.ones((1, classes * rows, 1)), stacked], axis=2)
    kept = np.r_[0, np.arange(len(prior.spreads))[own]]
    common = Prior(prior.means[:, kept].mean(axis=0, keepdims=True), prior.spreads[kept], prior.blocks[kept])
    fitted = _fit(stacked, outcomes.T.reshape(1, -1), np.tile(weights, classes), common, is_logistic=True)
    means = prior.means.copy()
    means[:, kept] = fitted.coefficients
    return replace(prior, means=means)


def _fit(
    design: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, prior: Prior, is_logistic: bool
) -> WorkingModel:
    """Newton's method, by turns with MacKay's update of the prior's variances. `outcomes` is (C, n)."""
    coefficients = prior.means
    variances = prior.spreads**2
    noise = outcomes.var() or 1
    for _ in range(VARIANCE_ROUNDS):
        for _ in range(NEWTON_STEPS if is_logistic else 1):
            scores = np.einsum("cnp,cp->cn", design, coefficients)
            errors, curvatures = _derivatives(
                scores, outcomes, weights if is_logistic else weights / noise, is_logistic
            )
            covariance = np.linalg.inv((design.mT * curvatures[:, None]) @ design + np.diag(1 / variances))
            gradient = np.einsum("cnp,cn->cp", design, errors) - (coefficients - prior.means) / variances
            step = np.einsum("cpq,cq->cp", covariance, gradient)
            if is_logistic:
                step /= (np.abs(step).max(axis=1, keepdims=True) / LONGEST_STEP).clip(1)
            coefficients = coefficients + step
        determined = 1 - covariance.diagonal(axis1=1, axis2=2) / variances
        variances = _learned_variances(prior, coefficients, determined)
        scores = np.einsum("cnp,cp->cn", design, coefficients)
        fitted_noise = noise
        if not is_logistic:
            squares = weights @ np.square(outcomes - scores)[0]
            noise = (squares + noise / 10) / (max(weights.sum() - determined.sum(), 0) + 0.1)

    # One Newton step from the fit gives each row's prediction without it.
    errors, curvatures = _derivatives(scores, outcomes, weights if is_logistic else weights / fitted_noise, is_logistic)
    influence = ((design @ covariance) * design).sum(axis=2)
    held_out = scores - influence * errors / (1 - influence * curvatures).clip(0.01)
    return WorkingModel(coefficients, (expit(held_out) if is_logistic else held_out).T, is_logistic)


def _derivatives(
    scores: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, is_logistic: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The log likelihood's slope and curvature in each row's score."""
    if not is_logistic:
        return weights * (outcomes - scores), np.broadcast_to(weights, scores.shape)
    chances = expit(scores)
    return weights * (outcomes - chances), weights * chances * (1 - chances)


def _learned_variances(prior: Prior, coefficients: np.ndarray, determined: np.ndarray) -> np.ndarray:
    """A judge whose coefficients stay near their prior means is held there more firmly, and a good one is let go."""
    squares = np.square((coefficients - prior.means) / prior.spreads).sum(axis=0)
    blocks = prior.blocks + 1
    factors = (np.bincount(blocks, squares) + GUESS_STRENGTH) / (
        np.bincount(blocks, determined.sum(axis=0)) + GUESS_STRENGTH
    )
    factors[0] = 1
    return prior.spreads**2 * factors[blocks]
