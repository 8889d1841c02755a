"""What the target's mean signals say of the log weights, under each size of shift and of drift.

The mean is Σₖ qₖ · (class k's mean in the source), plus the noise of two samples, plus drift. Drift acts like more
noise: a drift of σ moves the mean as far as a sample of 1 / σ² rows would (Jeong and Rothenhäusler, 2022).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from reprior.estimators.scores import Fit, Scores
from reprior.numerics.weighted import multinomial_covariance

# Variances are multiplied by this, since held-out scores leave out the noise of training. See docs/model.md.
INFLATION = 1.3
MOST_STEPS = 30
# A fit has converged once no log weight moves by more than this.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class SignalMoments:
    class_means: np.ndarray  # (J, K)
    target_mean: np.ndarray  # (J,)
    # (J, J) each: what the noise of each sample adds to the gap between the two sides, and what a drift of 1 adds.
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
            """The covariance of the signals within classes, summed with these weights."""
            # Even a class that was never mistaken is given about a quarter of a mistake.
            mistakes = (means - (means @ fit.prior)[:, None]) * np.sqrt(shares / (scores.class_sizes + 1) / 4)
            return (signals.T * (membership @ shares)) @ signals - (means * shares) @ means.T + mistakes @ mistakes.T

        def between(shares: np.ndarray) -> np.ndarray:
            """The covariance of the class means, for a row whose class is drawn with these chances."""
            return means @ multinomial_covariance(shares / shares.sum()) @ means.T

        # A class that is estimated at zero may still have a few rows.
        shares = fit.prior + 1 / scores.target_size / len(fit.prior)
        halfway = (scores.source_prior + fit.prior) / 2
        source_noise = INFLATION * within(shares**2 / scores.class_sizes) + between(shares) / scores.source_size(shares)
        target_noise = INFLATION * within(shares) / scores.target_size + between(shares) / scores.population_sample_size
        # Signals that sum to a constant have no variance in one direction.
        target_noise += (1e-6 * np.trace(target_noise) + 1e-10) * np.eye(len(centre))
        return cls(
            class_means=means,
            target_mean=(fit.target_mean - centre) / unit,
            source_noise=source_noise,
            target_noise=target_noise,
            drift_noise=within(halfway) + between(halfway),
        )


class ShiftFits(NamedTuple):
    """Laplace's approximation to the posterior of the log weights, for each of H priors."""

    modes: np.ndarray  # (H, K)
    covariances: np.ndarray  # (H, K, K)
    log_evidence: np.ndarray  # (H,)
    # (H,): the share of the variance that comes from the source's sample.
    from_source: np.ndarray
    # (H, K): the share of each log weight's prior variance that the evidence has taken away.
    resolved: np.ndarray


def fit_shifts(moments: SignalMoments, start_prior: np.ndarray, kernels: np.ndarray, drifts: np.ndarray) -> ShiftFits:
    """Fit by Gauss-Newton steps. `kernels` is (H, K, K): the prior covariance of the log weights."""
    noises = moments.source_noise + moments.target_noise + drifts[:, None, None] ** 2 * moments.drift_noise

    def linearised(modes: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The gap that the log weights must close, its covariance with them, and its own covariance."""
        priors = softmax(np.log(start_prior) + modes, axis=1)
        expected = priors @ moments.class_means.T
        jacobians = (moments.class_means - expected[:, :, None]) * priors[:, None]
        gaps = moments.target_mean - expected + np.matvec(jacobians, modes)
        cross_covariances = jacobians @ kernels[chosen]
        return gaps, cross_covariances, cross_covariances @ jacobians.mT + noises[chosen]

    modes = np.zeros(kernels.shape[:2])
    unconverged = np.arange(len(kernels))
    for iteration in range(MOST_STEPS):
        gaps, cross_covariances, gap_covariances = linearised(modes[unconverged], unconverged)
        solved_gaps = np.linalg.solve(gap_covariances, gaps[..., None])[..., 0]
        steps = np.vecmat(solved_gaps, cross_covariances) - modes[unconverged]
        lengths = np.abs(steps).max(axis=1)
        # Later steps are shorter, since weights that cannot reach the target would otherwise swing back and forth.
        damping = 1 + iteration // 8
        modes[unconverged] += steps / lengths.clip(1)[:, None] / damping
        unconverged = unconverged[lengths > TOLERANCE]
        if not len(unconverged):
            break

    gaps, cross_covariances, gap_covariances = linearised(modes, np.arange(len(kernels)))
    solved = np.linalg.solve(gap_covariances, np.concatenate([gaps[..., None], cross_covariances], axis=2))
    solved_gaps = solved[..., 0]
    gains = solved[..., 1:]
    covariances = kernels - cross_covariances.mT @ gains
    source_covariances = gains.mT @ moments.source_noise @ gains
    priors = softmax(np.log(start_prior) + modes, axis=1)
    return ShiftFits(
        modes=modes,
        covariances=covariances,
        log_evidence=-(np.vecdot(gaps, solved_gaps) + np.linalg.slogdet(gap_covariances).logabsdet) / 2,
        from_source=weight_variance(source_covariances, priors) / (weight_variance(covariances, priors) + 1e-12),
        resolved=class_variances(kernels - covariances, priors) / (class_variances(kernels, priors) + 1e-12),
    )


def class_variances(covariances: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """(H, K): the variance of each log weight about the mean of them all, in which each class counts by its share."""
    with_mean = np.matvec(covariances, priors)
    of_mean = np.vecdot(priors, with_mean)[:, None]
    return (np.einsum("hkk->hk", covariances) - 2 * with_mean + of_mean).clip(0)


def weight_variance(covariances: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """(H,): the mean of `class_variances`, with each class counting by its share."""
    return np.vecdot(priors, class_variances(covariances, priors))


def _membership(scores: Scores) -> np.ndarray:
    """(n, K): each class as a distribution over the source's rows.

    Half goes by label, and half by calibrated score, which allows for mistakes that a small class has not yet shown.
    """
    masses = scores.probabilities * scores.weights[:, None]
    by_score = masses / masses.sum(axis=0).clip(1e-300)
    by_label = scores.class_averager.T.toarray()
    return (by_score + by_label) / 2
