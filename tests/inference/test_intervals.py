"""Where only the proportions change, and the truth is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import softmax

from reprior.assessment.priors import estimated_priors
from reprior.estimators import ESTIMATORS
from reprior.inference.evidence import TargetLabels
from reprior.inference.infer import infer
from reprior.inference.parts import infer_segments
from tests.estimators.simulation import holds, posterior, simulate


def segments_of(whole, rows):
    overall = posterior(whole)
    return list(infer_segments(overall, [overall.evidence.of_target_rows(own) for own in rows]))


@cache
def random_tasks():
    """The scores of each, with the shares among its target's rows and in their population."""
    rng = np.random.default_rng(0)
    tasks = []
    for seed in range(40):
        population = rng.dirichlet([1] * 4)
        counts = rng.multinomial(500, population)
        source_counts = rng.multinomial(400, rng.dirichlet([4] * 4)) + 5
        scores = simulate(source_counts, counts, rng.uniform(1.5, 3.5), seed)
        tasks.append((scores, counts / 500, population))
    return tasks


@pytest.mark.parametrize(
    ("name", "assume"),
    [("auto", "auto"), *(pytest.param(name, "label_shift", marks=pytest.mark.slow) for name in ESTIMATORS)],
)
def test_intervals_cover_without_being_useless(name, assume):
    among_rows = []
    in_population = []
    widths = []
    misses = []
    for scores, shares, population in random_tasks():
        inferred = posterior(scores, name, assume)
        among_rows.append(holds(inferred.shares.interval, shares))
        in_population.append(holds(inferred.population.interval, population))
        widths.append(np.diff(inferred.shares.interval))
        misses.append(np.abs(inferred.estimate - shares))
    assert np.mean(among_rows) >= 0.92
    assert np.mean(in_population) >= 0.92
    # An exact Gaussian interval is 4.9 mean misses wide. These also allow for the noise of training, or for drift.
    assert np.mean(widths) < 8 * np.mean(misses)


def test_a_small_source_widens_the_interval_however_large_the_target():
    small = posterior(simulate([100, 100], [5000, 15000], gap=1.5), "bbse").shares
    large = posterior(simulate([10_000, 10_000], [5000, 15000], gap=1.5), "bbse").shares
    assert np.ptp(small.interval[0]) > 5 * np.ptp(large.interval[0])


def test_counts_and_weights_follow_from_the_shares():
    scores = simulate([750, 250], [300, 700], gap=12)
    report = estimated_priors(posterior(scores), scores.source_prior, [])
    bounds = np.array(report.target_prior_interval["c1"])
    assert report.importance_weights == pytest.approx({"c0": 0.4, "c1": 2.8}, abs=0.01)
    assert report.importance_weights_interval["c1"] == pytest.approx(bounds / 0.25)
    assert report.target_counts_interval["c1"] == pytest.approx(bounds * 1000)
    # The scores are perfect, so the population's interval is that of counting 1000 rows.
    margin = 1.96 * np.sqrt(0.3 * 0.7 / 1000)
    assert report.population_prior_interval["c1"] == pytest.approx((0.7 - margin, 0.7 + margin), abs=0.004)


def test_draws_give_the_shares_that_each_recalibration_gives_by_itself():
    rows = posterior(simulate([300] * 3, [100, 50, 250], gap=1.5)).rows
    draws = np.array([[0, 0, 0, 0], [1, -2, 0.5, 0.2], [-1, 0, 3, -0.5]])
    for draw, shares in zip(draws, rows.drawn_shares(draws), strict=True):
        logits = rows.logs + draw[:-1] + draw[-1] * (rows.logs - rows.lever.pivot)
        np.testing.assert_allclose(shares, softmax(logits, axis=1).mean(axis=0), atol=1e-5)


@pytest.mark.slow
def test_a_wide_shift_over_many_classes_is_not_shrunk():
    rng = np.random.default_rng(0)
    misses = []
    for seed in range(5):
        source = rng.multinomial(1500, rng.dirichlet([1] * 25))
        counts = rng.multinomial(3000, rng.dirichlet([1] * 25))
        scores = simulate(source + 5, counts, 3, seed)
        priors = posterior(scores).estimate, ESTIMATORS["auto"](scores).prior
        misses.append([np.abs(prior - counts / 3000).sum() for prior in priors])
    shrunk, plain = np.mean(misses, axis=0)
    assert shrunk < 1.03 * plain


def test_segments_with_wide_shifts_are_not_pulled_together():
    rng = np.random.default_rng(0)
    counts = np.array([rng.multinomial(rows, rng.dirichlet([0.5] * 20)) for rows in (30, 50, 80, 120, 200, 400)])
    whole = simulate([100] * 20, counts.sum(axis=0), 3)
    segment_of_row = np.concatenate([np.repeat(np.arange(6), of_class) for of_class in counts.T])
    rows = [np.flatnonzero(segment_of_row == number) for number in range(6)]
    together = [part.estimate for part in segments_of(whole, rows)]
    plain = [ESTIMATORS["auto"](whole.of_target_rows(own)).prior for own in rows]
    truth = counts / counts.sum(axis=1, keepdims=True)
    assert np.abs(together - truth).sum() < 1.1 * np.abs(plain - truth).sum()


@pytest.mark.slow
def test_a_rare_class_that_the_scores_cannot_tell_from_zero_is_not_put_at_zero():
    shares = [posterior(simulate([1500, 500], [19_960, 40], 1.5, seed)).estimate[1] for seed in range(12)]
    assert min(shares) > 0.002 / 4
    assert np.median(shares) < 0.002 * 3


@pytest.mark.slow
def test_one_week_that_rises_is_not_pulled_back_to_the_others():
    sick = np.array([10] * 11 + [60])
    whole = simulate([3000, 1000], [24_000, sick.sum()], 1.6)
    ill = np.split(24_000 + np.arange(sick.sum()), sick.cumsum()[:-1])
    weeks = segments_of(whole, [np.r_[np.arange(2000) + 2000 * week, rows] for week, rows in enumerate(ill)])
    assert weeks[-1].estimate[1] > 0.015 > max(week.estimate[1] for week in weeks[:-1])
    assert holds([week.shares.interval[1] for week in weeks], sick / (2000 + sick)).all()


def test_weak_scores_are_pulled_towards_the_source_and_not_towards_equal_classes():
    shares = [posterior(simulate([450, 50], [170, 30], 0.4, seed)).estimate[1] for seed in range(10)]
    assert np.median(shares) < 0.2


def test_target_labels_tighten_a_weak_estimate():
    alone = posterior(simulate([100, 100], [400, 1600], gap=0.5))
    labels = TargetLabels(alone.evidence.scores.target[0, ::5], np.repeat([0, 1], [80, 320]))
    helped = infer(replace(alone.evidence, labels=labels), "label_shift")
    assert helped.estimate[0] == pytest.approx(0.2, abs=0.02)
    assert np.ptp(helped.shares.interval[0]) < np.ptp(alone.shares.interval[0]) / 2
