from dataclasses import replace

import numpy as np
import pytest

from reprior.assessment.priors import report_priors
from reprior.estimators import ESTIMATORS, estimate
from reprior.estimators.segments import estimate_segments
from reprior.estimators.uncertainty import intervals
from tests.estimators.simulation import simulate


@pytest.mark.parametrize("name", ESTIMATORS)
def test_intervals_cover_without_being_useless(name):
    rng, among_rows, in_population, widths, misses = np.random.default_rng(0), [], [], [], []
    for seed in range(60):
        population = rng.dirichlet([1] * 4)
        counts = rng.multinomial(500, population)
        scores = simulate(rng.multinomial(400, rng.dirichlet([4] * 4)) + 5, counts, rng.uniform(1.5, 3.5), seed)
        found = estimate(scores, name)
        bounds = intervals(found.prior, found.standard_error)
        report = report_priors(
            scores, scores.source_prior, found.prior, intervals(found.prior, found.standard_error), []
        )
        wider = np.array([*report.population_prior_interval.values()])
        among_rows.append((bounds[:, 0] <= counts / 500) & (counts / 500 <= bounds[:, 1]))
        in_population.append((wider[:, 0] <= population) & (population <= wider[:, 1]))
        widths.append(np.diff(bounds))
        misses.append(np.abs(found.prior - counts / 500))
    assert np.mean(among_rows) >= 0.92
    assert np.mean(in_population) >= 0.92
    # An exact Gaussian interval is 4.9 mean misses wide. These also allow for the noise of training.
    assert np.mean(widths) < 8 * np.mean(misses)


def test_a_small_source_widens_the_interval_however_large_the_target():
    small, large = (estimate(simulate([n, n], [5000, 15000], gap=1.5), "bbse").standard_error[0] for n in (100, 10_000))
    assert small > 5 * large


def test_counts_and_weights_follow_from_the_prior():
    scores = replace(simulate([75, 25], [30, 70]), classes=["10", "9"])
    report = report_priors(scores, scores.source_prior, np.array([0.3, 0.7]), np.array([[0.2, 0.4], [0.6, 0.8]]), [])
    assert report.importance_weights == pytest.approx({"10": 0.4, "9": 2.8})
    assert report.importance_weights_interval["9"] == pytest.approx((2.4, 3.2))
    assert report.target_counts_interval["10"] == pytest.approx((20, 40))
    reach = np.hypot(0.1, 1.96 * np.sqrt(0.3 * 0.7 / 100))
    assert report.population_prior_interval["10"] == pytest.approx((0.3 - reach, 0.3 + reach), abs=0.01)


def test_shrinking_leaves_a_wide_shift_over_many_classes_alone():
    rng, misses = np.random.default_rng(0), []
    for seed in range(5):
        source, counts = (rng.multinomial(rows, rng.dirichlet([1] * 25)) for rows in (1500, 3000))
        scores = simulate(source + 5, counts, 3, seed)
        priors = estimate(scores, "auto").prior, ESTIMATORS["auto"](scores).prior
        misses.append([np.abs(prior - counts / 3000).sum() for prior in priors])
    shrunk, plain = np.mean(misses, axis=0)
    assert shrunk < 1.03 * plain


def test_shrinking_together_leaves_segments_with_wide_shifts_alone():
    rng = np.random.default_rng(0)
    counts = [rng.multinomial(rows, rng.dirichlet([0.5] * 20)) for rows in (30, 50, 80, 120, 200, 400)]
    parts = [simulate([100] * 20, own, 3, 0) for own in counts]
    together = [found.prior for found, _ in estimate_segments(parts, "auto")]
    plain = [ESTIMATORS["auto"](part).prior for part in parts]
    truth = np.array([own / own.sum() for own in counts])
    assert np.abs(together - truth).sum() < 1.1 * np.abs(plain - truth).sum()


def test_a_rare_class_that_the_scores_cannot_tell_from_zero_is_not_put_at_zero():
    shares = [estimate(simulate([1500, 500], [19_960, 40], 1.5, seed), "auto").prior[1] for seed in range(12)]
    assert min(shares) > 0.002 / 4
    assert np.median(shares) < 0.002 * 3


def test_one_week_that_rises_is_not_pulled_back_to_the_others():
    sick = [10] * 11 + [60]
    whole = simulate([3000, 1000], [24_000, sum(sick)], 1.6)
    ill = np.split(24_000 + np.arange(sum(sick)), np.cumsum(sick)[:-1])
    parts = [whole.of_target_rows(np.r_[np.arange(2000) + 2000 * week, rows]) for week, rows in enumerate(ill)]
    found = [estimate for estimate, _ in estimate_segments(parts, "auto")]
    assert found[-1].prior[1] > 0.8 * ESTIMATORS["auto"](parts[-1]).prior[1] > 0.015
    misses = [
        abs(week.prior[1] - rows / (2000 + rows)) / week.standard_error[1]
        for week, rows in zip(found, sick, strict=True)
    ]
    assert max(misses) < 1.96


def test_weak_scores_are_pulled_towards_the_source_and_not_towards_equal_classes():
    shares = [estimate(simulate([450, 50], [170, 30], 0.4, seed), "auto").prior[1] for seed in range(10)]
    assert np.median(shares) < 0.2
