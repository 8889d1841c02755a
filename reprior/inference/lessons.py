"""Learn from a source's own domains, whose labels are known, how its targets differ from the usual real one."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from reprior.core.correction import DomainLessons
from reprior.inference.constants import ANSWER_CONCEPT, ANSWER_DRIFT, FITTED
from reprior.inference.evidence import Evidence, TargetLabels
from reprior.inference.mixture import Mixture
from reprior.inference.rows import Rows

# Trust in the correction falls to 1/e where correcting made the domains' mean distance from the truth worse by this
# share. Beyond that it falls quickly to zero.
HARM = 0.35
# This is added to the distance, since it does not matter if a tiny one grows by a large share.
LEAST_DISTANCE = 0.02
# The values that are tried for each factor of `DomainLessons`, with their prior chances.
CHOICES: dict[str, dict[float, float]] = {
    "pure_odds": {0.005: 0.1, 1: 0.8, 10: 0.1},
    "large_odds": {0.02: 0.005, 0.4: 0.2, 1: 0.6, 3: 0.195},
    "drift": {1: 0.9, 3: 0.06, 10: 0.04},
    "concept": {0.5: 0.15, 0.7: 0.2, 1: 0.3, 1.6: 0.22, 3: 0.1, 7: 0.03},
}
# Every combination of those values has a row in each of these.
FACTORS = np.array(list(product(*CHOICES.values())))
FACTOR_CHANCES = np.array(list(product(*(chances.values() for chances in CHOICES.values()))))


def lessons_for(evidence: Evidence) -> DomainLessons:
    """What the source's domains taught, or else what is usual for such scores."""
    if evidence.lessons:
        return evidence.lessons
    return DomainLessons(drift=ANSWER_DRIFT, concept=ANSWER_CONCEPT) if evidence.has_bare_answers else DomainLessons()


def factors_of(lessons: DomainLessons | None) -> np.ndarray:
    """(4,): in the order of `CHOICES`. With no lessons, each is 1."""
    return np.array([getattr(lessons, name, 1.0) for name in CHOICES])


@dataclass(frozen=True)
class DomainSupport:
    """How well each row of `FACTORS` predicted the labels of one domain from its scores."""

    log_likelihoods: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, rows: Rows, mixture: Mixture, labels: TargetLabels) -> Self:
        hypotheses = mixture.hypotheses
        default_log_priors = hypotheses.log_chances(evidence.residuals, factors_of(None), FITTED)
        labelled = mixture.given_labels(labels, rows, default_log_priors)
        log_priors = hypotheses.log_chances(evidence.residuals, FACTORS, FITTED)
        without_labels = logsumexp(log_priors + mixture.log_evidence, axis=1)
        with_labels = logsumexp(log_priors + labelled.log_evidence, axis=1)
        # A domain is one observation, however many classes it has.
        return cls((with_labels - without_labels) / np.sqrt(len(evidence.scores.classes) - 1))


def lessons_from(domains: list[DomainSupport]) -> DomainLessons:
    """The geometric mean of each factor under its posterior."""
    log_priors = np.log(FACTOR_CHANCES).sum(axis=1)
    chances = softmax(log_priors + sum(domain.log_likelihoods for domain in domains))
    factors = dict(zip(CHOICES, np.exp(chances @ np.log(FACTORS)), strict=True))
    # A calm past is no promise: a job is often run because something has happened that no domain has seen.
    factors["large_odds"] = max(factors["large_odds"], 1)
    return DomainLessons(**factors)


def trust_after(distance: float, unadapted_distance: float) -> float:
    """The share of the correction to apply, after a backtest that ended at these distances from the truth."""
    harm = max(distance - unadapted_distance, 0) / (unadapted_distance + LEAST_DISTANCE)
    return float(np.exp(-((harm / HARM) ** 4)))
