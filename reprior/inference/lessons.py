"""Learn from a source's own domains, whose labels are known, how its targets differ from the usual real one."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from reprior.core.correction import DomainLessons
from reprior.inference.constants import FITTED
from reprior.inference.evidence import Evidence, TargetLabels
from reprior.inference.mixture import Mixture
from reprior.inference.rows import Rows

# Correcting is trusted to 1/e where it made the domains' mean distance worse by this share, and hardly at all beyond.
HARM = 0.35
# Added to that distance, since harm to one that is tiny does not matter.
LEAST_DISTANCE = 0.02
# For the factors of `DomainLessons`: those that are tried, with their chances before any domain is seen.
CHOICES: dict[str, dict[float, float]] = {
    "pure_odds": {0.005: 0.1, 1: 0.8, 10: 0.1},
    "large_odds": {0.02: 0.005, 0.4: 0.2, 1: 0.6, 3: 0.195},
    "drift": {1: 0.9, 3: 0.06, 10: 0.04},
    "concept": {0.5: 0.15, 0.7: 0.2, 1: 0.3, 1.6: 0.22, 3: 0.1, 7: 0.03},
}
FACTORS = np.array(list(product(*CHOICES.values())))
LOG_CHANCES = np.log(list(product(*(chances.values() for chances in CHOICES.values())))).sum(axis=1)


def factors_of(lessons: DomainLessons | None) -> np.ndarray:
    return np.array([getattr(lessons, name, 1.0) for name in CHOICES])


@dataclass(frozen=True)
class DomainSupport:
    """How well each row of `FACTORS` foretold the labels of one domain from its scores."""

    log_likelihoods: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, rows: Rows, mixture: Mixture, labels: TargetLabels) -> Self:
        hypotheses = mixture.hypotheses
        usual = hypotheses.log_chances(evidence.residuals, factors_of(None), FITTED)
        labelled = mixture.given(labels, rows, usual)
        log_chances = hypotheses.log_chances(evidence.residuals, FACTORS, FITTED)
        before = logsumexp(log_chances + mixture.log_evidence, axis=1)
        after = logsumexp(log_chances + labelled.log_evidence, axis=1)
        # A domain is one observation, however many classes it has.
        return cls((after - before) / np.sqrt(len(evidence.scores.classes) - 1))


def lessons_from(domains: list[DomainSupport]) -> DomainLessons:
    chances = softmax(LOG_CHANCES + sum(domain.log_likelihoods for domain in domains))
    return DomainLessons(**dict(zip(CHOICES, np.exp(chances @ np.log(FACTORS)), strict=True)))


def trust_after(distance: float, unadapted_distance: float) -> float:
    harm = max(distance - unadapted_distance, 0) / (unadapted_distance + LEAST_DISTANCE)
    return float(np.exp(-((harm / HARM) ** 4)))
