"""Rows that repeat, labels that are mistyped, and evidence that says next to nothing."""

import numpy as np
import polars as pl
import pytest

import reprior
from reprior.inference.repeats import groups_of_copies
from tests.estimators.simulation import holds
from tests.real_shifts.sites import adapt, site

SOURCE = site(0.3, 600, 0)


@pytest.mark.parametrize("assume", ["auto", "label_shift"])
@pytest.mark.slow
def test_copies_of_rows_add_no_certainty(assume):
    source = site(0.3, 200, 0)
    target = site(0.6, 100, 1)
    once = adapt(source, target, assume=assume).result
    copied = adapt(pl.concat([source] * 5), pl.concat([target] * 20), assume=assume).result
    for field in "target_prior_interval", "population_prior_interval":
        assert np.ptp(getattr(copied, field)["sick"]) == pytest.approx(np.ptp(getattr(once, field)["sick"]), rel=0.25)
    assert copied.group_counts is None


def test_rows_that_are_equal_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    coarse, other = rng.integers(3, size=(2, 500, 4))
    assert groups_of_copies(coarse, other) is None
    fine = rng.normal(size=(50, 4))
    groups = groups_of_copies(np.tile(fine, (3, 1)), other)
    assert groups.tolist() == [*range(50)] * 3


@pytest.mark.slow
def test_one_mistyped_label_gets_next_to_none_of_the_target():
    for seed in range(3):
        source = site(0.3, 300, seed)
        source[0, "label"] = "sikc"
        result = adapt(source, site(0.6, 1000, 10 + seed)).result
        assert result.target_prior["sikc"] < 0.015
        assert holds(result.target_prior_interval["sick"], 0.6)


def test_a_target_of_one_row_may_be_of_any_class():
    result = adapt(SOURCE, site(1, 1, 1)).result
    assert np.ptp(result.target_prior_interval["sick"]) > 0.9
    assert result.advice.labels == 1


def test_scores_that_say_nothing_give_a_wide_interval_and_advice_that_works():
    target = site(0.7, 1500, 1)
    adapted = adapt(SOURCE.select("e", "f", "label"), target)
    result = adapted.result
    assert np.ptp(result.target_prior_interval["sick"]) > 0.6
    audit = adapted.audit(result.advice.labels)
    audited = audit.label({item.row: target["label"][item.row] for item in audit.items})
    assert np.ptp(audited.target_prior_interval["sick"]) == pytest.approx(result.advice.width, rel=0.25)


def test_a_narrow_answer_gets_no_advice():
    scores = [[0.999, 0.001], [0.001, 0.999]] * 500
    labels = ["no", "yes"] * 500
    assert reprior.estimate(scores, labels, scores, assume="label_shift").advice is None
