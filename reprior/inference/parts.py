"""Posteriors for parts of a target: its segments, and its groups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from reprior.core.correction import DomainLessons
from reprior.inference.constants import FITTED
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer, log_chances, posterior_of, target_rows
from reprior.inference.mixture import Mixture
from reprior.inference.posterior import Posterior
from reprior.numerics.simplex import normalised

# The usual chances count as this many segments, which leaves room for one that is unlike all the others.
USUAL_SEGMENTS = 2
POOLING_STEPS = 10
# The whole target's evidence of pure label shift raises or lowers a segment's odds of it by this factor at most.
MOST_PURE_FACTOR = 30
# More rows of one group tell little more of its class, and each costs a pass over all groups.
ROWS_FROM_A_GROUP = 5


def infer_segments(whole: Posterior, parts: list[Evidence]) -> Iterator[Posterior]:
    """A segment's shift starts from the whole target's. Together the segments show how large such shifts are, and how
    much the meaning of a score changes between them.

    Each is fitted twice, since the fits of thousands would not stay in memory.
    """
    start = whole.mixture.as_start(whole.expected, whole.chances)
    hypotheses = whole.mixture.hypotheses
    parts = [replace(part, lessons=_lessons_for_segments(whole)) for part in parts]

    def posterior(part: Evidence, log_priors: np.ndarray) -> Posterior:
        rows = target_rows(part)
        found = posterior_of(part, whole.assumption, rows, Mixture.of(part, rows, start), log_priors)
        return replace(found, published=None)

    log_priors = np.array([log_chances(part, whole.assumption, hypotheses) for part in parts])
    evidence = np.array([posterior(*pair).mixture.log_evidence for pair in zip(parts, log_priors, strict=True)])
    for sizes in (hypotheses.shift, hypotheses.concept):
        log_priors = log_priors + _log_lift(sizes, log_priors, evidence)
    return map(posterior, parts, log_priors)


def _lessons_for_segments(whole: Posterior) -> DomainLessons:
    lessons = whole.evidence.lessons or DomainLessons()
    pure = whole.pure_chance
    factor = np.clip(pure / (1 - pure + 1e-9) / FITTED.pure_odds, 1 / MOST_PURE_FACTOR, MOST_PURE_FACTOR)
    return lessons.model_copy(update={"pure_odds": float(factor)})


def _log_lift(sizes: np.ndarray, log_priors: np.ndarray, log_evidence: np.ndarray) -> np.ndarray:
    """(H,): how much commoner each hypothesis's size is among these segments than was expected, by EM."""
    has_size = sizes[:, None] == np.unique(sizes)
    expected = softmax(log_priors, axis=1).mean(axis=0) @ has_size + 1e-12
    log_lift = np.zeros(len(sizes))
    for _ in range(POOLING_STEPS):
        found = softmax(log_priors + log_lift + log_evidence, axis=1).sum(axis=0) @ has_size
        log_lift = has_size @ np.log(normalised(found + USUAL_SEGMENTS * expected) / expected)
    return log_lift


def infer_groups(by_row: Posterior) -> Posterior:
    """Of the proportions among the target's groups. Every group counts the same, whatever its size."""
    evidence = by_row.evidence
    scores = evidence.scores
    assert scores.target_groups is not None
    shuffled = np.random.default_rng(0).permutation(len(scores.target_groups))
    order = shuffled[np.argsort(scores.target_groups[shuffled], kind="stable")]
    _, firsts, sizes = np.unique(scores.target_groups[order], return_index=True, return_counts=True)
    # Each turn takes one row from every group. Turns are stacked as folds are, so they do not add to the rows.
    turns = [scores.target[:, order[firsts + turn % sizes]] for turn in range(min(ROWS_FROM_A_GROUP, sizes.max()))]
    weights = scores.weights
    if scores.groups is not None:
        _, members, counts = np.unique(scores.groups, return_inverse=True, return_counts=True)
        weights = weights / counts[members]
    by_group = replace(scores, weights=weights, target=np.concatenate(turns), target_groups=None)
    found = Evidence.of(by_group.calibrated(), evidence.estimator)
    return infer(replace(found, residuals=evidence.residuals, lessons=evidence.lessons), by_row.assumption)
