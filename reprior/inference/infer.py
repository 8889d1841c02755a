"""From the evidence to the posterior."""

import numpy as np
from scipy.special import softmax

from reprior.core.options import Assumption
from reprior.inference.constants import FITTED
from reprior.inference.evidence import Evidence
from reprior.inference.hypotheses import Hypotheses
from reprior.inference.lessons import factors_of, lessons_for
from reprior.inference.mixture import Mixture
from reprior.inference.one_population import with_one_population
from reprior.inference.posterior import Posterior
from reprior.inference.rows import Rows


def infer(evidence: Evidence, assumption: Assumption = "auto") -> Posterior:
    rows = target_rows(evidence)
    mixture = Mixture.of(evidence, rows)
    log_priors = log_chances(evidence, assumption, mixture.hypotheses)
    return posterior_of(evidence, assumption, rows, mixture, log_priors)


def target_rows(evidence: Evidence) -> Rows:
    scores = evidence.scores
    return Rows.of_target(scores.target.mean(axis=0), scores.positions, scores.target_weights)


def posterior_of(
    evidence: Evidence, assumption: Assumption, rows: Rows, mixture: Mixture, log_priors: np.ndarray
) -> Posterior:
    """Add the target's labels, if there are any, to a `mixture` that has not seen them, and weigh its hypotheses."""
    if evidence.labels:
        mixture = mixture.given_labels(evidence.labels, rows, log_priors)
    published = evidence.published_prior if assumption == "label_shift" else None
    chances = softmax(log_priors + mixture.log_evidence)
    return Posterior(evidence, assumption, rows, mixture, chances, published)


def log_chances(evidence: Evidence, assumption: Assumption, hypotheses: Hypotheses) -> np.ndarray:
    """The log prior of each hypothesis, before the target's mean signals and labels are seen."""
    if assumption == "label_shift":
        return hypotheses.log_chances_of_label_shift()
    if assumption == "covariate_shift":
        return hypotheses.log_chances_of_covariate_shift()
    log_priors = hypotheses.log_chances(evidence.residuals, factors_of(lessons_for(evidence)), FITTED)
    if evidence.one_population:
        return with_one_population(log_priors, evidence, hypotheses)
    return log_priors
