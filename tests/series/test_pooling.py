"""Several audits of one period."""

import numpy as np
import pytest

import reprior
from reprior.series.pooling import pooled_estimate
from tests.series.months import FEBRUARY, labels_of

ROWS = FEBRUARY.drop("label")


def labelled(rows, seed, **options):
    audit = reprior.measure(ROWS, rows=rows, seed=seed, classes=["fine", "fraud"], **options)
    audit.label(labels_of(audit.items))
    return audit


def width(figures):
    return np.ptp(figures.target_prior_interval["fraud"])


def test_two_audits_count_as_one_of_all_their_rows():
    first, second = labelled(120, seed=1), labelled(80, seed=2)
    series = reprior.Series()
    series.add("2026-02", first)
    series.add("2026-02", second)
    labels = labels_of([*first.items, *second.items])
    (period,) = series.periods
    assert period.labels == len(labels)
    assert period.target_prior["fraud"] == pytest.approx(list(labels.values()).count("fraud") / len(labels), abs=0.01)
    assert width(period) == pytest.approx(width(labelled(len(labels), seed=3).estimate), rel=0.15)
    assert width(period) < 0.9 * width(first.estimate)


def test_the_same_rows_labelled_again_count_once_and_as_they_were_labelled_last():
    first, again = labelled(50, seed=1), labelled(50, seed=1)
    again.label({item.row: "fraud" for item in again.items[:10]})
    assert pooled_estimate([first.state, again.state]) == again.estimate != first.estimate


def test_a_class_that_only_the_smaller_audit_found_has_its_share():
    first, second = labelled(90, seed=1), labelled(10, seed=2)
    second.label({second.items[0].row: "refund"})
    pooled = pooled_estimate([first.state, second.state])
    assert pooled.target_prior["refund"] == pytest.approx(0.01, abs=0.003)
    assert sum(pooled.target_prior.values()) == pytest.approx(1)
    assert pooled.target_counts["refund"] == pytest.approx(10, abs=3)


@pytest.mark.slow
def test_pooled_intervals_hold():
    audits = [labelled(40, seed).state for seed in range(24)]
    pairs = [(one, other) for place, one in enumerate(audits) for other in audits[:place]]
    intervals = np.array([pooled_estimate(pair).target_prior_interval["fraud"] for pair in pairs])
    assert np.mean((intervals[:, 0] <= 0.2) & (intervals[:, 1] >= 0.2)) >= 0.92
