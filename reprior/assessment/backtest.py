"""Treat each source domain as the target, to learn from its labels how far such a target's scores can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reprior.assessment.summaries import by_class
from reprior.core.correction import Backtest, DomainLessons, DomainTrial
from reprior.core.decisions import log_weights
from reprior.core.errors import Notice
from reprior.core.options import Assumption, EstimatorName
from reprior.diagnosis.comparison import SOURCE_ROWS
from reprior.estimators.scores import Scores
from reprior.inference.evidence import Columns, Evidence, TargetLabels
from reprior.inference.infer import log_chances, posterior_of, target_rows
from reprior.inference.lessons import DomainSupport, lessons_from, trust_after
from reprior.inference.mixture import Mixture
from reprior.inference.posterior import Posterior
from reprior.inference.residuals import ClassMoments
from reprior.inference.rows import Rows
from reprior.numerics.gram import at_most
from reprior.numerics.weighted import reweighted_to

FEWEST_DOMAINS = 3
# A smaller domain's proportions are mostly chance.
FEWEST_ROWS = 10
# To bound the time, only the largest domains are tried, on at most `MOST_ROWS` rows each. Their number times the
# number of classes stays within `MOST_DOMAIN_CLASSES`.
MOST_DOMAINS = 50
MOST_DOMAIN_CLASSES = 500
MOST_ROWS = 3000


@dataclass(frozen=True)
class UnseenDomains:
    """The source's labelled rows, each scored by models that learned nothing from its domain."""

    names: list[str]
    domain_of: np.ndarray  # (n,): each row's position in `names`
    folds: np.ndarray  # (n,): domains that were left out together have one number
    logits: np.ndarray  # (n, K): calibrated for the prior of the rows outside the fold
    priors: np.ndarray  # (folds, K): those priors
    values: np.ndarray | None = None  # (n,): for a label that has an order


class DomainFindings(NamedTuple):
    backtest: Backtest | None = None
    lessons: DomainLessons | None = None
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class _Trial:
    """One domain in the role of the target."""

    domain: int
    labels: np.ndarray
    evidence: Evidence
    rows: Rows
    mixture: Mixture

    @property
    def true_prior(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=len(self.evidence.scores.classes)) / len(self.labels)

    def support(self) -> DomainSupport:
        scores = self.evidence.scores
        known = TargetLabels(scores.target[0], self.labels, scores.target_size / len(self.labels))
        return DomainSupport.of(self.evidence, self.rows, self.mixture, known)

    def posterior(self, lessons: DomainLessons, assumption: Assumption) -> Posterior:
        evidence = replace(self.evidence, lessons=lessons)
        log_priors = log_chances(evidence, assumption, self.mixture.hypotheses)
        return posterior_of(evidence, assumption, self.rows, self.mixture, log_priors)


def run_backtest(
    domains: UnseenDomains, scores: Scores, features: np.ndarray | None, estimator: EstimatorName, assume: Assumption
) -> DomainFindings:
    """`scores` and `features` begin with the same rows as `domains`. Those scores come from the usual cross-fit."""
    sizes = np.bincount(domains.domain_of)
    most = np.clip(MOST_DOMAIN_CLASSES // len(scores.classes), 5, MOST_DOMAINS)
    largest = np.argsort(-sizes, kind="stable")[:most]
    tried = np.sort(largest[sizes[largest] >= FEWEST_ROWS])
    if len(tried) < FEWEST_DOMAINS:
        message = (
            f"A backtest needs {FEWEST_DOMAINS} domains with {FEWEST_ROWS} labelled rows each, and the source has "
            f"{len(tried)}. The estimate and its intervals allow for the usual drift."
        )
        return DomainFindings(warnings=(Notice(code="few_domains", message=message),))

    trials = sorted(_trials(domains, tried, scores, features, estimator), key=lambda trial: trial.domain)
    supports = [trial.support() for trial in trials]
    # Each trial's lessons are learned without its own domain too, or the table would flatter them.
    posteriors = (
        trial.posterior(lessons_from(supports[:i] + supports[i + 1 :]), assume) for i, trial in enumerate(trials)
    )
    backtest = _summary(domains, trials, posteriors)
    trust = trust_after(backtest.distance, backtest.unadapted_distance) if assume == "auto" else 1
    lessons = lessons_from(supports).model_copy(update={"trust": trust})
    return DomainFindings(backtest, lessons, _left_out_warnings(len(tried), len(sizes), most))


def _summary(domains: UnseenDomains, trials: list[_Trial], posteriors: Iterator[Posterior]) -> Backtest:
    table = {}
    unadapted_distances = []
    coverages = []
    for trial, posterior in zip(trials, posteriors, strict=True):
        truth = trial.true_prior
        table[domains.names[trial.domain]] = _entry(trial, posterior, domains)
        unadapted_distances.append(_total_variation(posterior.unadapted, truth))
        low, high = posterior.shares.interval.T
        coverages.append(np.mean((low <= truth) & (truth <= high)))
    return Backtest(
        domains=table,
        distance=np.mean([entry.distance for entry in table.values()]),
        unadapted_distance=np.mean(unadapted_distances),
        coverage=np.mean(coverages),
    )


def _entry(trial: _Trial, posterior: Posterior, domains: UnseenDomains) -> DomainTrial:
    scores = trial.evidence.scores
    predicted = (scores.target[0] + scores.log_weights(posterior.model_prior)).argmax(axis=1)
    return DomainTrial(
        rows=len(trial.labels),
        true_prior=by_class(scores.classes, trial.true_prior),
        estimated_prior=by_class(scores.classes, posterior.estimate),
        distance=_total_variation(posterior.estimate, trial.true_prior),
        accuracy=np.mean(predicted == trial.labels),
        true_mean=None if domains.values is None else domains.values[domains.domain_of == trial.domain].mean(),
        estimated_mean=None if scores.positions is None else posterior.estimate @ scores.positions,
    )


def _total_variation(first: np.ndarray, second: np.ndarray) -> float:
    return np.abs(first - second).sum() / 2


def _left_out_warnings(tried: int, domains: int, most: int) -> tuple[Notice, ...]:
    if tried == domains:
        return ()
    message = (
        f"The backtest shows the {tried} largest of {domains} domains. It leaves out those with under {FEWEST_ROWS} "
        f"labelled rows, and any past the first {most}. The model learned from them all."
    )
    return (Notice(code="domains_not_tried", message=message),)


def _trials(
    domains: UnseenDomains, tried: np.ndarray, scores: Scores, features: np.ndarray | None, estimator: EstimatorName
) -> Iterator[_Trial]:
    for fold, fold_prior in enumerate(domains.priors):
        others = at_most(np.flatnonzero(domains.folds != fold), SOURCE_ROWS)
        source = _as_source(scores, others, fold_prior)
        moments = None
        if features is not None:
            moments = ClassMoments.of_rows(features[others], scores.labels[others], len(fold_prior))
        for domain in np.intersect1d(tried, domains.domain_of[domains.folds == fold]):
            own = at_most(np.flatnonzero(domains.domain_of == domain), MOST_ROWS)
            groups = None if scores.groups is None else scores.groups[own]
            as_target = source.with_target(domains.logits[own][None], groups)
            columns = Columns(moments, features[own]) if moments and features is not None else None
            evidence = Evidence.of(as_target, estimator, columns)
            rows = target_rows(evidence)
            yield _Trial(domain, scores.labels[own], evidence, rows, Mixture.of(evidence, rows))


def _as_source(scores: Scores, others: np.ndarray, prior: np.ndarray) -> Scores:
    """The `others` as a source, with the `prior` that their models assume. A class that they lack keeps its own rows,
    at a weight that makes it as rare as those models take it to be."""
    lacking = np.setdiff1d(scores.labels[scores.weights > 0], scores.labels[others])
    rows = np.r_[others, np.flatnonzero(np.isin(scores.labels, lacking))]
    labels = scores.labels[rows]
    weights = len(others) * reweighted_to(prior, labels, scores.weights[rows])
    logits = scores.source[rows] + log_weights(prior, scores.source_prior)
    groups = None if scores.groups is None else scores.groups[rows]
    return replace(scores, source=logits, labels=labels, weights=weights, groups=groups)
