"""How the labelled rows of one file came to be picked, where its other rows are the target."""

import numpy as np
from scipy.special import gammaln

from reprior.inference.constants import FITTED
from reprior.inference.evidence import Evidence
from reprior.inference.hypotheses import Hypotheses, log_fit, log_fit_under_drift
from reprior.inference.residuals import answer_residual, answers_of

# The chance of each way of picking. They give no shift, covariate shift and label shift.
AT_RANDOM = 0.91
BY_ANSWER = 0.08
BY_CLASS = 0.01


def with_one_population(log_priors: np.ndarray, evidence: Evidence, hypotheses: Hypotheses) -> np.ndarray:
    """Mix the `log_priors` for two populations, which the file may still hold, with those for each way of picking."""
    scores = evidence.scores
    by_class = evidence.residuals.scores
    by_answer = answer_residual(scores)
    # The two residuals' likelihoods can be compared once they are on one scale.
    by_answer = by_class._replace(square=by_answer.square * by_class.chance / by_answer.chance)
    fit_by_class = log_fit(by_class, 0)
    fit_by_answer = log_fit(by_answer, 0)
    fit_under_drift = log_fit_under_drift(by_class, FITTED.usual_score_residual)
    fit_of_two = np.logaddexp(np.log(FITTED.pure_odds) + fit_by_class, fit_under_drift) - np.log1p(FITTED.pure_odds)

    # Where there are few kinds of answer, both ways of picking fit. Then only equal numbers show which it was.
    equal_answers = _log_evidence_of_balance(answers_of(scores, scores.source), drawn_chance=0)
    equal_classes = _log_evidence_of_balance(scores.labels, drawn_chance=0.25)

    chance = evidence.one_population
    return np.logaddexp.reduce(
        [
            np.log(1 - chance) + fit_of_two + equal_classes + log_priors,
            np.log(chance * AT_RANDOM) + fit_by_class + max(equal_classes, 0) + hypotheses.log_chances_of_no_shift(),
            np.log(chance * BY_ANSWER) + fit_by_answer + equal_answers + hypotheses.log_chances_of_covariate_shift(),
            np.log(chance * BY_CLASS) + fit_by_class + equal_classes + hypotheses.log_chances_of_label_shift(),
        ]
    )


def _log_evidence_of_balance(strata: np.ndarray, drawn_chance: float) -> float:
    """The log Bayes factor of the strata's sizes, for a design that is balanced half of the time against any sizes.

    With `drawn_chance`, which is part of that half, each row's stratum was drawn, so the sizes are only about equal.
    """
    _, sizes = np.unique(strata, return_counts=True)
    rows = len(strata)
    count = len(sizes)
    log_possible_sizes = gammaln(rows + count) - gammaln(count) - gammaln(rows + 1)
    log_chance_if_drawn = gammaln(rows + 1) - gammaln(sizes + 1).sum() - rows * np.log(count)
    balanced = drawn_chance * np.exp(log_chance_if_drawn)
    if sizes.min() == sizes.max():
        balanced += 0.5 - drawn_chance
    return float(np.logaddexp(np.log(0.5), np.log(max(balanced, 1e-300)) + log_possible_sizes))
