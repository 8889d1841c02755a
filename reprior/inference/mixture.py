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
from reprior.inference.shift import INFLATION, SignalMoments, fit_shifts, weight_variance

# What is known of the calibration without any row: a deviation of 0.7 in each log weight, and of 0.3 in the slope.
BIAS_PRECISION = 2
SLOPE_PRECISION = 10
# Of an equal share. A change of concept moves a rare class's log weight further, but no further than at this.
LEAST_SHARE = 0.1
LABEL_STEPS = 12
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

    @classmethod
    def of(cls, evidence: Evidence, rows: Rows, start: Start | None = None) -> Self:
        """Without the target's labels. The shift is one from the source, unless another `start` is given."""
        scores = evidence.scores
        expected, doubt = start or (scores.source_prior, 0)
        shapes, shape_chances = shapes_of(scores)
        hypotheses = hypotheses_for(len(expected), shape_chances)

        # A change of concept does not show without labels, so hypotheses that differ only in it share a fit.
        kinds = np.c_[hypotheses.drift, hypotheses.shift, hypotheses.shape * (hypotheses.shift > 0)]
        distinct, fit_of = np.unique(kinds, axis=0, return_inverse=True)
        drifts, sizes, shape_numbers = distinct.T
        kernels = sizes[:, None, None] ** 2 * shapes[shape_numbers.astype(int)] + doubt
        fits = fit_shifts(SignalMoments.of(scores, evidence.fit), expected, kernels, drifts)

        log_weights = fits.modes[fit_of] + np.log(expected / scores.source_prior)
        concept = hypotheses.concept
        covariances = np.tile(_calibration_covariance(scores, rows), (len(concept), 1, 1))
        covariances[:, :-1, :-1] += fits.covariances[fit_of]
        priors = softmax(np.log(scores.source_prior) + log_weights, axis=1)
        before = weight_variance(covariances[:, :-1, :-1], priors)
        is_ordered = scores.positions is not None
        diagonal = np.arange(len(expected) + 1)
        covariances[:, diagonal, diagonal] += _concept_variances(hypotheses, priors, is_ordered)
        slopes = np.zeros(len(concept)) if is_ordered else -SHARPNESS_LOSS * concept

        of_shift = weight_variance(fits.covariances[fit_of], priors)
        after = weight_variance(covariances[:, :-1, :-1], priors)
        from_source = (before - (1 - fits.from_source[fit_of]) * of_shift) / after
        log_evidence = _as_one_observation(fits.log_evidence[fit_of], hypotheses, evidence)
        return cls(hypotheses, np.c_[log_weights, slopes], covariances, log_evidence, from_source)

    def as_start(self, prior: np.ndarray, chances: np.ndarray) -> Start:
        deviations = (self.means - chances @ self.means)[:, :-1]
        return Start(
            prior, np.tensordot(chances, self.covariances, 1)[:-1, :-1] + (deviations.T * chances) @ deviations
        )

    def given(self, known: TargetLabels, rows: Rows, log_chances: np.ndarray) -> "Mixture":
        """After the labels. Their likelihood is taken as a Gaussian about the mean of the posterior, found in steps."""
        labelled = rows.alike(known.logits, np.full(len(known.labels), known.worth))
        centre = softmax(log_chances + self.log_evidence) @ self.means
        for _ in range(LABEL_STEPS):
            updated = self._near(centre, labelled, known.labels)
            move = softmax(log_chances + updated.log_evidence) @ updated.means - centre
            if (length := np.abs(move).max()) < 1e-2:
                break
            centre = centre + move / max(length, 1)
        return updated

    def _near(self, centre: np.ndarray, labelled: Rows, labels: np.ndarray) -> "Mixture":
        information = labelled.information(centre)
        offsets = self.means - centre
        at_centre = labelled.slope(centre, labels)
        slopes = at_centre - offsets @ information
        gains = np.eye(len(centre)) + self.covariances @ information
        covariances = np.linalg.solve(gains, self.covariances)
        moves = np.matvec(covariances, slopes)
        at_means = labelled.log_likelihood(centre, labels) + np.vecdot(offsets, at_centre + slopes) / 2
        log_likelihoods = at_means + (np.vecdot(moves, slopes) - np.linalg.slogdet(gains).logabsdet) / 2
        return replace(
            self,
            means=self.means + moves,
            covariances=covariances,
            log_evidence=self.log_evidence + log_likelihoods,
            from_source=np.zeros(len(moves)),
        )


def _calibration_covariance(scores: Scores, rows: Rows) -> np.ndarray:
    """How far the calibration may be off, since it was fitted to a sample."""
    worth = scores.weights * (scores.class_sizes / scores.class_weights)[scores.labels] / INFLATION
    size = len(scores.classes)
    _, source = rows.alike(scores.source, worth).thinned(max(MOST_SOURCE_ROWS, 20 * size))
    information = source.information(np.zeros(size + 1))
    # Where the scores are all sure and right, the curvature at the fit hides how badly less sure ones would do.
    less_sure = source.information(np.r_[np.zeros(size), -0.25])
    information[-1, -1] = max(information[-1, -1], less_sure[-1, -1])
    return np.linalg.inv(information + np.diag(np.r_[np.full(size, BIAS_PRECISION), SLOPE_PRECISION]))


def _concept_variances(hypotheses: Hypotheses, priors: np.ndarray, is_ordered: bool) -> np.ndarray:
    """(H, K + 1): what a change of concept adds to the variance of each log weight, and of the slope."""
    variances = hypotheses.concept**2
    size = priors.shape[1]
    if is_ordered:
        of_move = ORDERED_CONCEPT**2 * variances + hypotheses.drift**2 * hypotheses.is_real
        return np.c_[np.outer(variances, np.full(size, 2)), of_move / LONGEST_MOVE**2]
    return np.c_[variances[:, None] / (priors + LEAST_SHARE / size), SHARPNESS_SPREAD**2 * variances]


def _as_one_observation(log_evidence: np.ndarray, hypotheses: Hypotheses, evidence: Evidence) -> np.ndarray:
    """Real drift is not spread evenly over the classes, so under it all their signals count as one.

    Among the hypotheses of pure label shift, the evidence counts in full.
    """
    signals = min(len(evidence.fit.target_mean), len(evidence.fit.prior) - 1)
    of_label_shift = logsumexp(hypotheses.log_chances_of_label_shift() + log_evidence)
    return np.where(hypotheses.is_pure, log_evidence - of_label_shift, (log_evidence - of_label_shift) / signals)
