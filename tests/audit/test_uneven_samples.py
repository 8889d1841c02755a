"""Labels that are less than a whole, even draw: stopped early, extended, or picked segment by segment."""

import numpy as np
import polars as pl
import pytest

import reprior
from tests.audit.posts import error_and_coverage, holds, labels_of


def two_sites(labelled_in_b, rng):
    """Site a has 10% spam and 200 labels, and site b has 70%."""
    truth = np.r_[rng.random(1000) < 0.1, rng.random(1000) < 0.7]
    has_label = np.r_[np.arange(1000) < 200, np.arange(1000) < labelled_in_b]
    frame = pl.DataFrame({"site": ["a"] * 1000 + ["b"] * 1000, "label": labels_of(truth)})
    held = frame.with_columns(label=pl.when(pl.Series(has_label)).then("label"))
    return reprior.measure(held, by="site", random_labels=True), truth


@pytest.mark.parametrize("heavy_label", ["spam", "ham"])
def test_a_heavy_row_without_a_label_is_in_the_interval(heavy_label):
    labels = np.array([heavy_label] + ["spam"] * 60 + ["ham"] * 240)
    views = np.r_[100, np.ones(300)]
    audit = reprior.measure(pl.DataFrame({"views": views}), weight_column="views", rows=301)
    estimate = audit.label({row: labels[row] for row in range(1, 301)})
    assert estimate.target_prior_interval["spam"] == pytest.approx((60 / 400, 160 / 400))


@pytest.mark.slow
def test_random_labels_cover_a_share_of_heavy_tailed_weights():
    are_held = []
    for seed in range(80):
        rng = np.random.default_rng(seed)
        truth = rng.random(3000) < 0.3
        views = rng.lognormal(0, 2, 3000)
        frame = pl.DataFrame({"views": views, "label": [*labels_of(truth[:100]).tolist(), *[None] * 2900]})
        estimate = reprior.measure(frame, weight_column="views", random_labels=True).estimate
        are_held.append(holds(estimate.target_prior_interval["spam"], np.average(truth, weights=views)))
    assert np.mean(are_held) >= 0.9


def test_a_large_segment_without_labels_could_be_of_any_class():
    audit, truth = two_sites(0, np.random.default_rng(0))
    assert holds(audit.estimate.target_prior_interval["spam"], truth.mean())
    assert audit.estimate.segments["b"].target_prior_interval["spam"] == (0, 1)
    assert [notice.code for notice in audit.estimate.warnings] == ["segments_without_labels"]
    assert audit.compare("a", "b").change["spam"].direction == "unclear"


def test_a_few_labels_in_each_of_many_unequal_segments_are_weighed_by_their_segment():
    sites = np.repeat(np.arange(12), [2000] * 2 + [20] * 10)
    place_in_site = np.arange(len(sites)) - np.searchsorted(sites, sites)
    frame = pl.DataFrame({"site": sites, "label": labels_of(sites >= 2), "place": place_in_site})
    held = frame.with_columns(label=pl.when(pl.col("place") < 4).then("label"))
    assert reprior.measure(held, by="site", random_labels=True).estimate.target_prior["spam"] < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("labelled_in_b", [0, 20])
def test_random_labels_can_be_extended(labelled_in_b):
    errors = []
    for seed in range(25):
        audit, truth = two_sites(labelled_in_b, np.random.default_rng(seed))
        before = audit.estimate.target_prior
        more = audit.extend(100)
        assert audit.estimate.target_prior == pytest.approx(before)
        estimate = audit.label({item.row: labels_of(truth)[item.row] for item in more})
        errors.append(estimate.target_prior["spam"] - truth.mean())
        assert error_and_coverage([estimate], truth.mean())[0] < 0.12
    assert abs(np.mean(errors)) < 0.02
