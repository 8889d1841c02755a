"""Treat each source domain as the target, and learn from its labels how far to trust a correction."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from reprior.assessment.correction import (
    covariate_intervals,
    drift_intervals,
    ending_at,
    least_visible_width,
    partly_corrected,
)
from reprior.assessment.priors import by_class
from reprior.core.correction import Backtest, CorrectionRule, DomainTrial
from reprior.core.decisions import log_weights
from reprior.core.errors import Notice
from reprior.core.options import Assumption, EstimatorName
from reprior.diagnosis.comparison import SOURCE_ROWS
from reprior.diagnosis.drift import ClassMoments, Shift, shift_of
from reprior.estimators import estimate
from reprior.estimators.scores import Estimate, Scores
from reprior.estimators.tempering import tempered_model_prior
from reprior.estimators.uncertainty import intervals
from reprior.numerics.gram import at_most

FEWEST_DOMAINS = 3
# A smaller domain's proportions are mostly chance. One of `TELLING_ROWS` has half the say of a large one.
FEWEST_ROWS, TELLING_ROWS = 10, 50
# They bound the time: the largest domains that are tried, fewer where classes are many, and the rows used of each.
MOST_DOMAINS, MOST_DOMAIN_CLASSES, MOST_ROWS = 50, 2000, 3000
# Real domains may differ little in their proportions, so about this many copies get a strong label shift drawn on top.
TILTS = 16

DEFAULT = CorrectionRule()
STRENGTHS = np.linspace(0, 1, 7)
# A wider range of trust fits the domains better and a new target worse.
RULES = [
    CorrectionRule(trust=DEFAULT.trust * 2.0**step, least_strength=least)
    for step, least in product(range(-4, 5), np.linspace(0, 0.9, 7))
]
# Before any domain is seen, a rule is less likely the further it is from the default.
RULE_CHANCES = -0.5 * np.array(
    [
        (np.log2(rule.trust / DEFAULT.trust) / 2) ** 2 + ((rule.least_strength - DEFAULT.least_strength) / 0.3) ** 2
        for rule in RULES
    ]
)
WIDTHS = np.geomspace(0.05, 20, 33)
# Of the tried domains' intervals. It is the nominal level.
COVERAGE = 0.95
# The default width and accuracy gap count as this many large domains.
DEFAULT_SAY = 3
# A few domains show the needed width only roughly, so even many move it just this far, in the exponent.
WIDTH_TRUST = 0.75
# A shift far larger than any between the domains must still be corrected, so the tilted trials count this many times.
TILT_WEIGHT = 1.5
# Label shift has held if this share of its intervals did, on domains with enough rows for a miss to show.
HELD, CONVINCING_ROWS = 0.8, 100


@dataclass(frozen=True)
class UnseenDomains:
    """The source's labelled rows, each scored by models that learned nothing from its domain."""

    names: list[str]
    members: np.ndarray  # (n,): each row's position in `names`
    folds: np.ndarray  # (n,): domains that were left out together have one number
    logits: np.ndarray  # (n, K): calibrated for the prior of the rows outside the fold
    priors: np.ndarray  # (folds, K): those priors
    values: np.ndarray | None = None  # (n,): for a label that has an order


@dataclass(frozen=True)
class _Trial:
    domain: int
    is_tilted: bool
    labels: np.ndarray
    shift: Shift
    found: Estimate

    @property
    def truth(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=len(self.found.prior)) / len(self.labels)

    @property
    def say(self) -> float:
        return len(self.labels) / (len(self.labels) + TELLING_ROWS)

    def distance(self, prior: np.ndarray) -> float:
        return float(np.abs(prior - self.truth).sum() / 2)

    def coverage(self, bounds: np.ndarray) -> float:
        return float(np.mean((bounds[:, 0] <= self.truth) & (self.truth <= bounds[:, 1])))

    def accuracies(self, prior: np.ndarray, strength: float) -> tuple[float, float]:
        """The true one, and the one that the probabilities claim."""
        move = log_weights(tempered_model_prior(prior, self.shift.assumed, strength), self.shift.assumed)
        probabilities = softmax(self.shift.logits + move, axis=1)
        return float(np.mean(probabilities.argmax(axis=1) == self.labels)), float(probabilities.max(axis=1).mean())


def run_backtest(
    domains: UnseenDomains, scores: Scores, features: np.ndarray | None, estimator: EstimatorName, assume: Assumption
) -> tuple[Backtest | None, CorrectionRule | None, list[Notice]]:
    """`scores` and `features` begin with the same rows as `domains`. Those scores come from the usual cross-fit."""
    sizes = np.bincount(domains.members)
    most = np.clip(MOST_DOMAIN_CLASSES // len(scores.classes), 5, MOST_DOMAINS)
    tried = np.sort([domain for domain in np.argsort(-sizes, kind="stable")[:most] if sizes[domain] >= FEWEST_ROWS])
    if len(tried) < FEWEST_DOMAINS:
        message = (
            f"A backtest needs {FEWEST_DOMAINS} domains with {FEWEST_ROWS} labelled rows each, and the source has "
            f"{len(tried)}. The correction's strength and intervals follow the usual rule."
        )
        return None, None, [Notice(code="few_domains", message=message)]

    outcomes = _Outcomes(_trials(domains, tried, scores, features, estimator))
    table, unadapted, coverages = {}, [], []
    for trial in outcomes.trials:
        if not trial.is_tilted:
            # The rule is learned without this domain too, or the table would flatter it.
            strength, prior, bounds = _answer(trial, outcomes.rule(without=trial.domain), assume)
            table[domains.names[trial.domain]] = DomainTrial(
                rows=len(trial.labels),
                true_prior=by_class(scores.classes, trial.truth),
                estimated_prior=by_class(scores.classes, prior),
                distance=trial.distance(prior),
                accuracy=trial.accuracies(prior, strength)[0],
                true_mean=None if domains.values is None else domains.values[domains.members == trial.domain].mean(),
                estimated_mean=None if scores.positions is None else prior @ scores.positions,
            )
            unadapted.append(trial.distance(trial.shift.unadapted_prior))
            coverages.append(trial.coverage(bounds))
    distance = np.mean([entry.distance for entry in table.values()])
    backtest = Backtest(
        domains=table, distance=distance, unadapted_distance=np.mean(unadapted), coverage=np.mean(coverages)
    )
    misses = [
        each.estimated_mean - each.true_mean
        for each in table.values()
        if each.estimated_mean is not None and each.true_mean is not None
    ]
    return backtest, outcomes.rule().model_copy(update={"mean_errors": misses}), _warnings(backtest, len(sizes), most)


def _warnings(backtest: Backtest, domains: int, most: int) -> list[Notice]:
    warnings = []
    if len(backtest.domains) < domains:
        message = (
            f"The backtest shows the {len(backtest.domains)} largest of {domains} domains. It leaves out those with "
            f"under {FEWEST_ROWS} labelled rows, and any past the first {most}. The model learned from them all."
        )
        warnings.append(Notice(code="domains_not_tried", message=message))
    if backtest.distance > backtest.unadapted_distance + max(backtest.unadapted_distance / 4, 0.02):
        message = (
            f"On the source's domains, correcting did harm: the estimate was off by {backtest.distance:.1%}, and by "
            f"{backtest.unadapted_distance:.1%} with no correction. If the target's proportions can have moved no "
            "more than theirs do, use assume=covariate_shift."
        )
        warnings.append(Notice(code="correction_harms", message=message))
    return warnings


def _answer(trial: _Trial, rule: CorrectionRule, assume: Assumption) -> tuple[float, np.ndarray, np.ndarray]:
    """The strength, the proportions and the intervals that a job would give."""
    if assume == "auto":
        prior = partly_corrected(trial.shift, trial.found, strength := rule.strength(trial.shift.move))
        return strength, prior, drift_intervals(trial.shift, trial.found, prior, rule.width)
    if assume == "label_shift":
        return 1, trial.found.prior, intervals(trial.found.prior, trial.found.standard_error)
    prior = trial.shift.unadapted_prior
    return 0, prior, covariate_intervals(trial.shift.logits, 1 / len(trial.labels))


def _trials(
    domains: UnseenDomains, tried: np.ndarray, scores: Scores, features: np.ndarray | None, estimator: EstimatorName
) -> list[_Trial]:
    trials, rng, size = [], np.random.default_rng(0), len(scores.classes)
    tilted = np.resize(tried[np.argsort(-np.bincount(domains.members)[tried], kind="stable")], TILTS)
    for fold, fold_prior in enumerate(domains.priors):
        others = at_most(np.flatnonzero(domains.folds != fold), SOURCE_ROWS)
        moments = None if features is None else ClassMoments.of_rows(features[others], scores.labels[others], size)
        to_fold = log_weights(fold_prior, scores.source_prior)
        for domain in np.intersect1d(tried, domains.members[domains.folds == fold]):
            own = at_most(np.flatnonzero(domains.members == domain), MOST_ROWS)
            copies = [_tilt(own, scores.labels[own], rng) for _ in range(np.count_nonzero(tilted == domain))]
            for rows in [own, *copies]:
                logits = domains.logits[rows]
                inputs = (moments, features[rows].mean(axis=0)) if moments and features is not None else None
                # The copies of a row are a group, so that they do not count as independent.
                as_target = scores.with_target((logits - to_fold)[None], rows)
                shift = shift_of(
                    logits, scores.source[others] + to_fold, np.ones(len(others)), inputs, as_target.target_size
                )
                found = estimate(as_target, estimator)
                trials.append(_Trial(domain, rows is not own, scores.labels[rows], ending_at(shift, found), found))
    return sorted(trials, key=lambda trial: trial.domain)


def _tilt(rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many rows again, with random proportions. A class with a few rows cannot fill much of them."""
    _, firsts, members, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    # Dealt out by first appearance, so that renaming the classes changes no draw.
    shares = rng.dirichlet(np.full(len(counts), 0.5))[firsts.argsort().argsort()] + 1e-9
    chances = (shares * np.minimum(counts / FEWEST_ROWS, 1) / counts)[members]
    return rng.choice(rows, len(rows), p=chances / chances.sum())


class _Outcomes:
    """How each candidate rule and width did in each trial."""

    def __init__(self, trials: list[_Trial]) -> None:
        self.trials = trials
        self._says = np.array([trial.say for trial in trials])
        self._is_tilted = np.array([trial.is_tilted for trial in trials])
        self._distances = np.array([self._distance_by_rule(trial) for trial in trials])
        chosen, coverages, gaps, least = self._weigh_rules(self._says), [], [], []
        for trial in trials:
            prior = partly_corrected(trial.shift, trial.found, strength := chosen.strength(trial.shift.move))
            coverages.append([trial.coverage(drift_intervals(trial.shift, trial.found, prior, w)) for w in WIDTHS])
            gaps.append(np.diff(trial.accuracies(prior, strength))[0])
            least.append(least_visible_width(trial.shift, trial.found, prior))
        self._plain_coverages = np.array([t.coverage(intervals(t.found.prior, t.found.standard_error)) for t in trials])
        self._are_convincing = (
            np.median([len(trial.labels) for trial in trials if not trial.is_tilted]) >= CONVINCING_ROWS
        )
        self._least_width = float(np.median(least))
        self._coverages, self._gaps = np.array(coverages), np.array(gaps)

    def rule(self, without: int | None = None) -> CorrectionRule:
        says = self._says * [trial.domain != without for trial in self.trials]
        real = says * ~self._is_tilted
        share = real.sum() / (real.sum() + DEFAULT_SAY)
        covers = self._means(self._coverages, says).mean(axis=0) >= COVERAGE
        needed = max(WIDTHS[covers.argmax() if covers.any() else -1], min(self._least_width, 1))
        # Domains that need far wider intervals are believed more readily than those that need narrower ones.
        width = max(needed ** (WIDTH_TRUST * share), share * (needed - 1))
        gap = share * (real @ self._gaps) / real.sum() + (1 - share) * DEFAULT.accuracy_gap
        held = self._are_convincing and real @ self._plain_coverages >= HELD * real.sum()
        learned = {"width": float(width), "accuracy_gap": float(gap), "label_shift_held": bool(held)}
        return self._weigh_rules(says).model_copy(update=learned)

    def _weigh_rules(self, says: np.ndarray) -> CorrectionRule:
        """The mean rule, each weighed by how well it did. Each real domain is one piece of evidence."""
        losses = [TILT_WEIGHT, 1] @ np.log(self._means(self._distances, says) + 0.005)
        chances = softmax(RULE_CHANCES - (says @ ~self._is_tilted) * losses)
        return CorrectionRule(
            trust=np.exp(chances @ np.log([rule.trust for rule in RULES])),
            least_strength=chances @ [rule.least_strength for rule in RULES],
        )

    def _means(self, values: np.ndarray, says: np.ndarray) -> np.ndarray:
        """A row for the tilted trials, and one for the real ones."""
        return np.array([part @ values / part.sum() for part in (says * self._is_tilted, says * ~self._is_tilted)])

    @staticmethod
    def _distance_by_rule(trial: _Trial) -> np.ndarray:
        distances = [trial.distance(partly_corrected(trial.shift, trial.found, strength)) for strength in STRENGTHS]
        return np.interp([rule.strength(trial.shift.move) for rule in RULES], STRENGTHS, distances)
