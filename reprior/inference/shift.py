"""What the target's mean signals say of the log weights, under each size of shift and of drift.

The mean is Σₖ qₖ · (class k's mean in the source), plus the chance of two samples, plus drift. Drift acts like more
chance: a drift of σ leaves the target the worth of 1 / σ² rows (Jeong and Rothenhäusler, 2022).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from reprior.estimators.scores import Fit, Scores
from reprior.numerics.weighted import multinomial_covariance

# Held-out scores leave out the noise of training. docs/model.md says how this was set.
INFLATION = 1.3
MOST_STEPS = 30
# Of a log weight.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class SignalMoments:
    class_means: np.ndarray  # (J, K)
    target_mean: np.ndarray  # (J,)
    # (J, J) each: what the chance of each sample adds to the gap between the two sides, and what a drift of 1 adds.
    source_noise: np.ndarray
    target_noise: np.ndarray
    drift_noise: np.ndarray

    @classmethod
    def of(cls, scores: Scores, fit: Fit) -> Self:
        centre = fit.signals.mean(axis=0, dtype=float)
        unit = np.abs(fit.signals - centre).max() + 1e-4
        signals = (fit.signals - centre) / unit
        membership = _membership(scores)
        means = signals.T @ membership

        def within(shares: np.ndarray) -> np.ndarray:
            # Even a class that was never mistaken may be, in about a quarter of a row's worth of its cases.
            mistakes = (means - (means @ fit.prior)[:, None]) * np.sqrt(shares / (scores.class_sizes + 1) / 4)
            return (signals.T * (membership @ shares)) @ signals - (means * shares) @ means.T + mistakes @ mistakes.T

        def between(shares: np.ndarray) -> np.ndarray:
            return means @ multinomial_covariance(shares / shares.sum()) @ means.T

        # A class that is estimated at zero may still have a few rows.
        shares = fit.prior + 1 / scores.target_size / len(fit.prior)
        halfway = (scores.source_prior + fit.prior) / 2
        source_noise = INFLATION * within(shares**2 / scores.class_sizes) + between(shares) / scores.source_size(shares)
        target_noise = INFLATION * within(shares) / scores.target_size + between(shares) / scores.draws
        # Signals that sum to a constant have no variance in one direction.
        target_noise += (1e-6 * np.trace(target_noise) + 1e-10) * np.eye(len(centre))
        return cls(
            class_means=means,
            target_mean=(fit.target_mean - centre) / unit,
            source_noise=source_noise,
            target_noise=target_noise,
            drift_noise=within(halfway) + between(halfway),
        )


@dataclass(frozen=True)
class ShiftFits:
    """Laplace's approximation, for each of H priors."""

    modes: np.ndarray  # (H, K)
    covariances: np.ndarray  # (H, K, K)
    log_evidence: np.ndarray  # (H,)
    # (H,): the share of the variance that comes from the source's sample.
    from_source: np.ndarray


def fit_shifts(moments: SignalMoments, source_prior: np.ndarray, kernels: np.ndarray, drifts: np.ndarray) -> ShiftFits:
    """By Gauss-Newton steps. `kernels` is (H, K, K): the covariance of the log weights before any row is seen."""
    noises = moments.source_noise + moments.target_noise + drifts[:, None, None] ** 2 * moments.drift_noise

    def linearised(modes: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The gap that the log weights must close, its covariance with them, and its own."""
        priors = softmax(np.log(source_prior) + modes, axis=1)
        expected = priors @ moments.class_means.T
        slopes = (moments.class_means - expected[:, :, None]) * priors[:, None]
        gaps = moments.target_mean - expected + np.matvec(slopes, modes)
        crossed = slopes @ kernels[chosen]
        return gaps, crossed, crossed @ slopes.mT + noises[chosen]

    modes = np.zeros(kernels.shape[:2])
    moving = np.arange(len(kernels))
    for step in range(MOST_STEPS):
        gaps, crossed, totals = linearised(modes[moving], moving)
        moves = np.vecmat(np.linalg.solve(totals, gaps[..., None])[..., 0], crossed) - modes[moving]
        lengths = np.abs(moves).max(axis=1)
        # Later steps are shorter, which ends the swinging of weights that cannot reach the target.
        modes[moving] += moves / lengths.clip(1)[:, None] / (1 + step // 8)
        moving = moving[lengths > TOLERANCE]
        if not len(moving):
            break

    gaps, crossed, totals = linearised(modes, np.arange(len(kernels)))
    solved = np.linalg.solve(totals, np.concatenate([gaps[..., None], crossed], axis=2))
    gains = solved[..., 1:]
    covariances = kernels - crossed.mT @ gains
    priors = softmax(np.log(source_prior) + modes, axis=1)
    of_source = gains.mT @ moments.source_noise @ gains
    return ShiftFits(
        modes=modes,
        covariances=covariances,
        log_evidence=-(np.vecdot(gaps, solved[..., 0]) + np.linalg.slogdet(totals).logabsdet) / 2,
        from_source=weight_variance(of_source, priors) / (weight_variance(covariances, priors) + 1e-12),
    )


def weight_variance(covariances: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The variance of the log weights about their mean, with each class counting by its share."""
    return np.einsum("hkk,hk->h", covariances, priors) - np.vecdot(priors, np.matvec(covariances, priors))


def _membership(scores: Scores) -> np.ndarray:
    """(n, K): each class as a distribution over source rows. Half is by label, and half by calibrated score, which
    tells of the mistakes that a small class has not yet shown."""
    soft = scores.probabilities * scores.weights[:, None]
    return (soft / soft.sum(axis=0).clip(1e-300) + scores.class_averager.T.toarray()) / 2
