"""How the labelled rows of one file came to be picked, where its other rows are the target."""

import numpy as np
from scipy.special import gammaln
from scipy.stats import multinomial

from reprior.inference.constants import FITTED
from reprior.inference.evidence import Evidence
from reprior.inference.hypotheses import Hypotheses, log_fit, log_fit_under_drift
from reprior.inference.residuals import answer_residual, answers_of

# The chance of each way of picking. They are no shift, covariate shift and label shift.
AT_RANDOM = 0.91
BY_ANSWER = 0.08
BY_CLASS = 0.01


def with_one_population(apart: np.ndarray, evidence: Evidence, hypotheses: Hypotheses) -> np.ndarray:
    """The log chances of the hypotheses. `apart` are those for two populations, which the file may still hold."""
    scores = evidence.scores
    by_class = evidence.residuals.scores
    by_answer = answer_residual(scores)
    # On one scale, the two residuals' likelihoods can be compared.
    by_answer = by_class._replace(square=by_answer.square * by_class.chance / by_answer.chance)
    fit_by_class = log_fit(by_class, 0)
    fit_under_drift = log_fit_under_drift(by_class, FITTED.usual_score_residual)
    fit_apart = np.logaddexp(np.log(FITTED.pure_odds) + fit_by_class, fit_under_drift) - np.log1p(FITTED.pure_odds)

    # A few kinds of answer fit either way of picking. Then only a design of equal numbers tells which it was.
    of_answers = _log_lift_of_design(answers_of(scores, scores.source), about_equal=0)
    of_classes = _log_lift_of_design(scores.labels, about_equal=0.25)

    chance = evidence.one_population
    no_shift = hypotheses.only(hypotheses.is_pure & (hypotheses.shift == 0), hypotheses.log_shape_chances)
    covariate_shift = hypotheses.log_chances_of_covariate_shift()
    return np.logaddexp.reduce(
        [
            np.log(1 - chance) + fit_apart + of_classes + apart,
            np.log(chance * AT_RANDOM) + fit_by_class + max(of_classes, 0) + no_shift,
            np.log(chance * BY_ANSWER) + log_fit(by_answer, 0) + of_answers + covariate_shift,
            np.log(chance * BY_CLASS) + fit_by_class + of_classes + hypotheses.log_chances_of_label_shift(),
        ]
    )


def _log_lift_of_design(strata: np.ndarray, about_equal: float) -> float:
    """How much likelier the strata's sizes are where half of all designs have equal ones, than where any are alike.

    `about_equal` is the part of that half in which they are equal only but for chance.
    """
    sizes = np.unique(strata, return_counts=True)[1]
    count = len(sizes)
    log_designs = gammaln(len(strata) + count) - gammaln(count) - gammaln(len(strata) + 1)
    drawn = multinomial.pmf(sizes, len(strata), np.full(count, 1 / count))
    equal = about_equal * drawn + (0.5 - about_equal) * (np.ptp(sizes) == 0)
    return float(np.logaddexp(np.log(0.5), np.log(max(equal, 1e-300)) + log_designs))
