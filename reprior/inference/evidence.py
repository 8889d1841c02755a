"""All that the model is told of a job, as plain arrays."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reprior.core.correction import DomainLessons
from reprior.core.options import EstimatorName
from reprior.estimators import ESTIMATORS
from reprior.estimators.likelihood import maximum_likelihood_prior
from reprior.estimators.row_weights import as_evidence
from reprior.estimators.scores import Fit, Scores
from reprior.inference.residuals import ClassMoments, Residuals, score_residual
from reprior.inference.tilt import Untilted, untilted_reading
from reprior.numerics.gram import at_most

ROWS_SEARCHED = 2000


@dataclass(frozen=True)
class Columns:
    """The inputs behind the scores."""

    source: ClassMoments
    target: np.ndarray  # (m, c)


@dataclass(frozen=True)
class TargetLabels:
    """Labelled rows from the target's population. They may have been picked by their scores, but not by their class."""

    logits: np.ndarray  # (rows, K), held out and calibrated as the target's are
    labels: np.ndarray  # (rows,)
    # How many independent rows each counts as, given its group and its weight.
    row_weight: np.ndarray | float = 1

    @classmethod
    def among(cls, scores: Scores, rows: np.ndarray) -> Self | None:
        """Take these `rows` from among the labelled ones that were cross-fitted with the source."""
        if not len(rows):
            return None
        row_weights = as_evidence(scores.weights[rows]) * scores.independent_share(rows)
        return cls(scores.source[rows], scores.labels[rows], row_weights)


@dataclass(frozen=True)
class Evidence:
    scores: Scores  # calibrated
    estimator: EstimatorName
    fit: Fit
    residuals: Residuals
    columns: Columns | None = None
    labels: TargetLabels | None = None
    lessons: DomainLessons | None = None
    # The chance that the source is not another population, but rows of the target's that were picked to be labelled.
    one_population: float = 0
    untilted: Untilted | None = None

    @classmethod
    def of(
        cls, scores: Scores, estimator: EstimatorName, columns: Columns | None = None, given: Scores | None = None
    ) -> Self:
        """`given` are the scores before their calibration, on which the published estimators are defined."""
        fit = ESTIMATORS[estimator](given or scores)
        # Whatever the estimator, drift is what the maximum-likelihood proportions leave unexplained.
        fit_is_likeliest = estimator == "auto" and scores.positions is None
        likeliest = fit.prior if fit_is_likeliest else maximum_likelihood_prior(scores)
        column_residual = None
        if columns:
            target_mean = scores.target_mean(columns.target)
            column_residual = columns.source.residual(target_mean, scores.target_size, likeliest)
        residuals = Residuals(score_residual(scores, likeliest), column_residual)
        return cls(scores, estimator, fit, residuals, columns, untilted=untilted_reading(scores, residuals.scores))

    @property
    def published_prior(self) -> np.ndarray | None:
        """A named estimator's own answer, unless there are target labels, which it would ignore."""
        return None if self.estimator == "auto" or self.labels else self.fit.prior

    @property
    def has_bare_answers(self) -> bool:
        """Whether the scores stand for predicted labels, which may include one such as "unsure"."""
        kinds = np.unique(at_most(self.scores.source, ROWS_SEARCHED), axis=0)
        return len(kinds) <= len(self.scores.classes) + 1

    def without_tilt(self) -> "Evidence":
        assert self.untilted is not None
        scores = self.scores.with_target(self.scores.target, self.scores.target_groups, self.untilted.weights)
        return replace(self, scores=scores, fit=ESTIMATORS[self.estimator](scores), untilted=None)

    def of_target_rows(self, rows: np.ndarray) -> "Evidence":
        """The evidence for a part of the target. The part has no labels yet, and is a population by itself."""
        columns = replace(self.columns, target=self.columns.target[rows]) if self.columns else None
        evidence = Evidence.of(self.scores.of_target_rows(rows), self.estimator, columns)
        # A part has too few rows to show a tilt that the whole does.
        untilted = self.untilted._replace(weights=self.untilted.weights[rows]) if self.untilted else evidence.untilted
        return replace(evidence, lessons=self.lessons, untilted=untilted)
