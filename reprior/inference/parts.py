"""Posteriors for parts of a target: its segments, and its groups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from reprior.core.correction import DomainLessons
from reprior.inference.constants import FITTED
from reprior.inference.evidence import Evidence
from reprior.inference.infer import infer, log_chances, posterior_of, target_rows
from reprior.inference.lessons import lessons_for
from reprior.inference.mixture import Mixture
from reprior.inference.posterior import Posterior
from reprior.numerics.simplex import normalised

# The prior counts as this many segments, which leaves room for one that is unlike all the others.
PRIOR_SEGMENTS = 2
POOLING_STEPS = 10
# The whole target's evidence of pure label shift raises or lowers a segment's odds of it by this factor at most.
MOST_PURE_FACTOR = 30
# More rows of one group tell little more of its class, and each costs a pass over all groups.
ROWS_FROM_A_GROUP = 5


def infer_segments(whole: Posterior, parts: list[Evidence]) -> Iterator[Posterior]:
    """Each segment's shift starts from the whole target's.

    Together the segments show how large such shifts are, and how much the meaning of a score changes between them.
    Each is fitted once to learn that and once more for its posterior, since thousands of fits would fill the memory.
    """
    start = whole.mixture.as_start(whole.expected, whole.chances)
    hypotheses = whole.mixture.hypotheses
    lessons = _lessons_for_segments(whole)
    parts = [replace(part, lessons=lessons) for part in parts]

    def infer_segment(part: Evidence, log_priors: np.ndarray) -> Posterior:
        rows = target_rows(part)
        posterior = posterior_of(part, whole.assumption, rows, Mixture.of(part, rows, start), log_priors)
        return replace(posterior, published=None)

    log_priors = np.array([log_chances(part, whole.assumption, hypotheses) for part in parts])
    unpooled = map(infer_segment, parts, log_priors)
    log_evidence = np.array([posterior.mixture.log_evidence for posterior in unpooled])
    for sizes in (hypotheses.shift, hypotheses.concept):
        log_priors = log_priors + _log_lift(sizes, log_priors, log_evidence)
    return map(infer_segment, parts, log_priors)


def _lessons_for_segments(whole: Posterior) -> DomainLessons:
    """The segments' prior odds of pure label shift are the whole target's posterior odds, within limits."""
    odds = whole.pure_chance / (1 - whole.pure_chance + 1e-9)
    factor = np.clip(odds / FITTED.pure_odds, 1 / MOST_PURE_FACTOR, MOST_PURE_FACTOR)
    return lessons_for(whole.evidence).model_copy(update={"pure_odds": float(factor)})


def _log_lift(sizes: np.ndarray, log_priors: np.ndarray, log_evidence: np.ndarray) -> np.ndarray:
    """(H,): how much commoner each hypothesis's size is among these segments than was expected, by EM."""
    has_size = sizes[:, None] == np.unique(sizes)
    prior_shares = softmax(log_priors, axis=1).mean(axis=0) @ has_size + 1e-12
    log_lift = np.zeros(len(sizes))
    for _ in range(POOLING_STEPS):
        counts = softmax(log_priors + log_lift + log_evidence, axis=1).sum(axis=0) @ has_size
        shares = normalised(counts + PRIOR_SEGMENTS * prior_shares)
        log_lift = has_size @ np.log(shares / prior_shares)
    return log_lift


def infer_groups(by_row: Posterior) -> Posterior:
    """The posterior of the proportions among the target's groups. Every group counts the same, whatever its size."""
    evidence = by_row.evidence
    scores = evidence.scores
    assert scores.target_groups is not None
    # The samples are stacked as folds are, so they do not add to the number of rows.
    target = np.concatenate([scores.target[:, rows] for rows in _samples_of_groups(scores.target_groups)])
    weights = scores.weights
    if scores.groups is not None:
        _, members, sizes = np.unique(scores.groups, return_inverse=True, return_counts=True)
        weights = weights / sizes[members]
    group_scores = replace(scores, weights=weights, target=target, target_groups=None)
    by_group = Evidence.of(group_scores.calibrated(), evidence.estimator)
    return infer(replace(by_group, residuals=evidence.residuals, lessons=evidence.lessons), by_row.assumption)


def _samples_of_groups(groups: np.ndarray) -> list[np.ndarray]:
    """A few samples, each with one random row from every group."""
    shuffled = np.random.default_rng(0).permutation(len(groups))
    order = shuffled[np.argsort(groups[shuffled], kind="stable")]
    _, firsts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return [order[firsts + turn % sizes] for turn in range(min(ROWS_FROM_A_GROUP, sizes.max()))]
