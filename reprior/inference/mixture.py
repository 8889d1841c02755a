"""A Gaussian over the recalibrations for each hypothesis, and how well each explains the evidence."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, softmax

from reprior.estimators.scores import Scores
from reprior.inference.constants import ORDERED_CONCEPT, SHARPNESS_LOSS, SHARPNESS_SPREAD
from reprior.inference.evidence import Evidence, TargetLabels
from reprior.inference.hypotheses import Hypotheses, hypotheses_for
from reprior.inference.rows import LONGEST_MOVE, Rows
from reprior.inference.shapes import shapes_of
from reprior.inference.shift import INFLATION, ShiftFits, SignalMoments, class_variances, fit_shifts, weight_variance

# The calibration's prior has a standard deviation of 0.7 in each log weight, and of 0.3 in the slope.
BIAS_PRECISION = 2
SLOPE_PRECISION = 10
# A change of concept moves a rarer class's log weight further, but no further than at this part of an equal share.
LEAST_SHARE = 0.1
MOST_LABEL_STEPS = 12
LABEL_TOLERANCE = 1e-2
MOST_SOURCE_ROWS = 20_000


class Start(NamedTuple):
    """What is known of a population's proportions from a larger one that it is part of."""

    prior: np.ndarray  # (K,)
    covariance: np.ndarray  # (K, K): of the log weights


@dataclass(frozen=True)
class Mixture:
    hypotheses: Hypotheses
    means: np.ndarray  # (H, K + 1)
    covariances: np.ndarray  # (H, K + 1, K + 1)
    log_evidence: np.ndarray  # (H,)
    # (H,): the share of the variance that comes from the source's sample, and so recurs for its other targets.
    from_source: np.ndarray
    # (H, K): from 0 where a log weight's upper tail is normal, to 1 where that of the weight itself is.
    skews: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, rows: Rows, start: Start | None = None) -> Self:
        """The mixture before the target's labels are seen. The shift is from the source, unless `start` is given."""
        mixture = cls._of_one_reading(evidence, rows, start)
        if evidence.untilted is None:
            return mixture
        return mixture._blended(cls._of_one_reading(evidence.without_tilt(), rows, start), evidence.untilted.chance)

    @classmethod
    def _of_one_reading(cls, evidence: Evidence, rows: Rows, start: Start | None) -> Self:
        scores = evidence.scores
        hypotheses, fits = _fit_hypotheses(evidence, start)
        log_weights = fits.modes
        if start:
            log_weights = log_weights + np.log(start.prior / scores.source_prior)
        priors = softmax(np.log(scores.source_prior) + log_weights, axis=1)
        is_ordered = scores.positions is not None
        slopes = np.zeros(len(priors)) if is_ordered else -SHARPNESS_LOSS * hypotheses.concept

        # The errors of the calibration, of the shift and of the concept add up.
        covariances = np.tile(_calibration_covariance(scores, rows), (len(priors), 1, 1))
        covariances[:, :-1, :-1] += fits.covariances
        variance_without_concept = weight_variance(covariances[:, :-1, :-1], priors)
        diagonal = np.arange(len(scores.classes) + 1)
        covariances[:, diagonal, diagonal] += _concept_variances(hypotheses, priors, is_ordered)

        # All of the calibration's error comes from the source's sample, and a part of the shift's does.
        target_variance = (1 - fits.from_source) * weight_variance(fits.covariances, priors)
        from_source = (variance_without_concept - target_variance) / weight_variance(covariances[:, :-1, :-1], priors)
        log_evidence = _tempered_under_drift(fits.log_evidence, hypotheses, evidence)
        # Under drift, real data needs the long tails. So does a smooth curve, which no single class's signal bounds.
        is_skewed = hypotheses.is_pure & (not is_ordered)
        skews = is_skewed[:, None] * _skews(fits, covariances[:, :-1, :-1], priors)
        return cls(hypotheses, np.c_[log_weights, slopes], covariances, log_evidence, from_source, skews)

    def as_start(self, prior: np.ndarray, chances: np.ndarray) -> Start:
        """One Gaussian about `prior`, with the covariance that the log weights have within and between hypotheses."""
        within = np.tensordot(chances, self.covariances, 1)[:-1, :-1]
        deviations = (self.means - chances @ self.means)[:, :-1]
        between = (deviations.T * chances) @ deviations
        return Start(prior, within + between)

    def given_labels(self, known: TargetLabels, rows: Rows, log_priors: np.ndarray) -> "Mixture":
        """The labels' likelihood is approximated by a Gaussian about the posterior mean, which is found in steps."""
        labelled = rows.with_logits(known.logits, np.full(len(known.labels), known.row_weight))
        centre = self._mean(log_priors)
        for _ in range(MOST_LABEL_STEPS):
            updated = self._updated_about(centre, labelled, known.labels)
            step = updated._mean(log_priors) - centre
            length = np.abs(step).max()
            if length < LABEL_TOLERANCE:
                break
            centre = centre + step / max(length, 1)
        return updated

    def _blended(self, other: Self, chance: float) -> Self:
        """For each hypothesis, one Gaussian with the moments of two, of which the `other` has this chance."""

        def between(own: np.ndarray, others: np.ndarray) -> np.ndarray:
            return own + chance * (others - own)

        gaps = other.means - self.means
        spreads = chance * (1 - chance) * gaps[:, :, None] * gaps[:, None, :]
        return replace(
            self,
            means=between(self.means, other.means),
            covariances=between(self.covariances, other.covariances) + spreads,
            log_evidence=between(self.log_evidence, other.log_evidence),
            from_source=between(self.from_source, other.from_source),
            skews=between(self.skews, other.skews),
        )

    def _mean(self, log_priors: np.ndarray) -> np.ndarray:
        return softmax(log_priors + self.log_evidence) @ self.means

    def _updated_about(self, centre: np.ndarray, labelled: Rows, labels: np.ndarray) -> "Mixture":
        """Multiply each Gaussian by the labels' likelihood, whose logarithm is expanded to second order at `centre`."""
        information = labelled.information(centre)
        centre_gradient = labelled.gradient(centre, labels)
        offsets = self.means - centre
        gradients = centre_gradient - offsets @ information
        at_means = labelled.log_likelihood(centre, labels) + np.vecdot(offsets, centre_gradient + gradients) / 2

        precision_ratios = np.eye(len(centre)) + self.covariances @ information
        covariances = np.linalg.solve(precision_ratios, self.covariances)
        steps = np.matvec(covariances, gradients)
        log_likelihoods = at_means + (np.vecdot(steps, gradients) - np.linalg.slogdet(precision_ratios).logabsdet) / 2
        return replace(
            self,
            means=self.means + steps,
            covariances=covariances,
            log_evidence=self.log_evidence + log_likelihoods,
            from_source=np.zeros(len(steps)),
        )


def _fit_hypotheses(evidence: Evidence, start: Start | None) -> tuple[Hypotheses, ShiftFits]:
    """The grid of hypotheses, and for each the log weights that lead from the start to the target."""
    scores = evidence.scores
    shapes, shape_chances = shapes_of(scores)
    hypotheses = hypotheses_for(len(scores.classes), shape_chances)

    # Hypotheses share a fit if they differ only in the concept, which does not show without labels, or in the shape
    # of a shift whose size is zero.
    shape_of_shift = np.where(hypotheses.shift > 0, hypotheses.shape, 0)
    distinct, fit_of = np.unique(np.c_[hypotheses.drift, hypotheses.shift, shape_of_shift], axis=0, return_inverse=True)
    drifts, shifts, shape_numbers = distinct.T
    kernels = shifts[:, None, None] ** 2 * shapes[shape_numbers.astype(int)]
    start_prior = scores.source_prior
    if start:
        start_prior = start.prior
        kernels += start.covariance
    fits = fit_shifts(SignalMoments.of(scores, evidence.fit), start_prior, kernels, drifts)
    return hypotheses, ShiftFits(*(array[fit_of] for array in fits))


def _calibration_covariance(scores: Scores, rows: Rows) -> np.ndarray:
    """(K + 1, K + 1): how far the calibration may be off, since it was fitted to a sample."""
    size = len(scores.classes)
    effective_weights = scores.weights * (scores.class_sizes / scores.class_weights)[scores.labels] / INFLATION
    _, source = rows.with_logits(scores.source, effective_weights).thinned(max(MOST_SOURCE_ROWS, 20 * size))
    information = source.information(np.zeros(size + 1))
    # Where the scores are all sure and right, the curvature at the fit hides how badly less sure ones would do.
    less_sure = source.information(np.r_[np.zeros(size), -0.25])
    information[-1, -1] = max(information[-1, -1], less_sure[-1, -1])
    prior_precision = np.diag(np.r_[np.full(size, BIAS_PRECISION), SLOPE_PRECISION])
    return np.linalg.inv(information + prior_precision)


def _concept_variances(hypotheses: Hypotheses, priors: np.ndarray, is_ordered: bool) -> np.ndarray:
    """(H, K + 1): what a change of concept adds to the variance of each log weight, and of the slope."""
    variances = hypotheses.concept**2
    size = priors.shape[1]
    if is_ordered:
        label_variances = ORDERED_CONCEPT**2 * variances + np.where(hypotheses.is_natural, hypotheses.drift**2, 0)
        return np.c_[np.outer(variances, np.full(size, 2)), label_variances / LONGEST_MOVE**2]
    return np.c_[variances[:, None] / (priors + LEAST_SHARE / size), SHARPNESS_SPREAD**2 * variances]


def _skews(fits: ShiftFits, covariances: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The mean signals are linear in a rare class's share, so they bound its logarithm far more tightly from above."""
    from_shift = class_variances(fits.covariances, priors) / class_variances(covariances, priors).clip(1e-12)
    rarity = (1 - 2 * priors).clip(0)
    return np.sqrt(fits.resolved) * from_shift * rarity


def _tempered_under_drift(log_evidence: np.ndarray, hypotheses: Hypotheses, evidence: Evidence) -> np.ndarray:
    """Real drift is not spread evenly over the classes, so under it all their signals count as one observation.

    Among the hypotheses of pure label shift, the evidence counts in full.
    """
    signals = min(len(evidence.fit.target_mean), len(evidence.fit.prior) - 1)
    log_bayes_factors = log_evidence - logsumexp(hypotheses.log_chances_of_label_shift() + log_evidence)
    return np.where(hypotheses.is_pure, log_bayes_factors, log_bayes_factors / signals)
