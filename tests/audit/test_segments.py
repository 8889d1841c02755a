"""Segments borrow from one another, and are compared in pairs."""

import numpy as np
import polars as pl
import pytest

import reprior
from tests.audit.posts import holds, judge, labelled, labels_of


def systems(rates, items, rng, likeness=0):
    """Each system answers each item. With a `likeness` near 1, the systems fail on the same items."""
    shared = rng.random((items, 1))
    draws = np.where(rng.random((items, len(rates))) < likeness, shared, rng.random((items, len(rates))))
    columns = {"item": np.repeat(np.arange(items), len(rates)), "system": np.tile(np.arange(len(rates)), items)}
    return columns, (draws < rates).ravel()


@pytest.mark.slow
def test_segments_that_agree_borrow_and_one_that_differs_is_still_found():
    rng = np.random.default_rng(0)
    columns, truth = systems([0.2] * 11 + [0.7], 200, rng)
    rates = truth.reshape(200, 12).mean(axis=0)
    errors = []
    are_held = []
    for seed in range(40):
        audit = labelled({"system": columns["system"]}, labels_of(truth), by="system", rows=240, seed=seed)
        segments = list(audit.estimate.segments.values())
        errors.append([each.target_prior["spam"] for each in segments] - rates)
        are_held.append(
            [holds(each.target_prior_interval["spam"], rate) for each, rate in zip(segments, rates, strict=True)]
        )
        total = sum(each.target_counts["spam"] for each in segments)
        assert total == pytest.approx(audit.estimate.target_counts["spam"], rel=0.01)
    counting_error = np.sqrt(0.2 * 0.8 / 20)
    assert np.sqrt(np.mean(np.square(errors)[:, :11])) < 0.75 * counting_error
    assert np.mean(are_held) >= 0.93 and np.mean(are_held, axis=0)[11] >= 0.8


@pytest.mark.slow
def test_a_judge_that_favours_one_system_does_not_make_it_win():
    rng = np.random.default_rng(1)
    columns, truth = systems([0.5, 0.5], 1000, rng)
    favoured = (columns["system"] == 0) & (rng.random(len(truth)) < 0.5)
    columns["judge"] = judge(truth | favoured, 0.05, rng)
    difference = truth[::2].mean() - truth[1::2].mean()
    audits = [labelled(columns, labels_of(truth), by="system", group_column="item", seed=seed) for seed in range(80)]
    assert np.mean([holds(audit.compare(0, 1).change["spam"].interval, difference) for audit in audits]) >= 0.9


def test_rows_of_one_item_are_drawn_together_and_pairing_narrows_the_difference():
    columns, truth = systems([0.55, 0.4], 1000, np.random.default_rng(2), likeness=1)
    paired = labelled(columns, labels_of(truth), by="system", group_column="item", rows=200)
    apart = labelled(columns, labels_of(truth), by="system", rows=200)
    assert len({item.row // 2 for item in paired.items}) == 100
    change = paired.compare(0, 1).change["spam"]
    assert change.direction == "up" and holds(change.interval, truth[::2].mean() - truth[1::2].mean())
    assert np.ptp(change.interval) < 0.7 * np.ptp(apart.compare(0, 1).change["spam"].interval)
    assert paired.compare(1, 0).change["spam"].difference == -change.difference


def test_a_small_segment_gets_enough_of_the_draws():
    audit = reprior.measure(pl.DataFrame({"site": ["small"] * 100 + ["large"] * 9900}), by="site")
    assert 15 <= sum(item.row < 100 for item in audit.items) <= 25


def test_random_labels_may_have_been_picked_segment_by_segment():
    labels = ["spam"] * 20 + [None] * 80 + ["ham"] * 20 + [None] * 880
    frame = pl.DataFrame({"site": ["small"] * 100 + ["large"] * 900, "label": labels})
    assert reprior.measure(frame, by="site", random_labels=True).estimate.target_prior["spam"] == pytest.approx(
        0.1, abs=0.01
    )


@pytest.mark.parametrize(
    ("by", "pair", "code"),
    [(None, "ab", "no_segments"), ("site", "az", "unknown_segment"), ("site", "ab", "no_labels")],
)
def test_a_comparison_that_cannot_be_made_says_why(by, pair, code):
    with pytest.raises(reprior.RepriorError) as caught:
        reprior.measure(pl.DataFrame({"site": ["a", "b"] * 10}), by=by).compare(*pair)
    assert caught.value.code == code
