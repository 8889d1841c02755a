"""A period's labels count, and nothing drops them unasked."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import reprior
from reprior.core.ordered import TargetDistribution
from reprior.core.series import Shares
from reprior.io.reading import read_dataset
from reprior.io.splitting import period_part, period_rows
from reprior.series.narrowing import narrowed
from reprior.series.rows import digest_of, digests_of
from tests.series.months import FEBRUARY, QUICK, SOURCE, STRAYS, YEAR, labels_of


@pytest.fixture(scope="module")
def model():
    return reprior.adapt(SOURCE, SOURCE, **QUICK).model


@pytest.fixture(scope="module")
def adapted(model):
    return reprior.adapt(model, FEBRUARY)


def fraud(series):
    return series.periods[0].target_prior["fraud"], series.periods[0].target_prior_interval["fraud"]


def estimate(share, low, high):
    """Of two classes, and of a mean that is ten times the first one's share."""
    mean = {"mean": 10 * share, "mean_interval": (10 * low, 10 * high)}
    return {
        "target_prior": {"a": share, "b": 1 - share},
        "target_prior_interval": {"a": (low, high), "b": (1 - high, 1 - low)},
        "target_distribution": TargetDistribution(**mean, standard_deviation=1, quantiles={}),
    }


@pytest.mark.parametrize(
    ("audit", "agrees", "expected"),
    [
        pytest.param((0.5, 0, 1), True, (0.2, 0.15, 0.25), id="one label"),
        pytest.param((0.3, 0.18, 0.42), True, (0.23, 0.18, 0.28), id="moved up"),
        pytest.param((0.1, 0, 0.22), True, (0.17, 0.12, 0.22), id="moved down"),
        pytest.param((0.24, 0.2, 0.28), True, (0.24, 0.2, 0.28), id="many labels"),
        pytest.param((0.4, 0.24, 0.6), False, (0.4, 0.24, 0.6), id="contradicted"),
        pytest.param((0.5, 0.3, 0.7), True, (0.5, 0.3, 0.7), id="agreed with another job"),
    ],
)
def test_an_interval_lies_within_the_audits_and_is_no_wider_than_a_job_that_agrees(audit, agrees, expected):
    job = Shares(**estimate(0.2, 0.15, 0.25))
    found = narrowed(job, Shares(**estimate(*audit)), agrees)
    assert (found.shares["a"], *found.intervals["a"]) == pytest.approx(expected)
    assert (found.distribution.mean, *found.distribution.mean_interval) == pytest.approx(10 * np.array(expected))


def test_shares_from_both_sides_sum_to_one():
    def figures(shares, margins):
        intervals = [(share - margin, share + margin) for share, margin in zip(shares, margins, strict=True)]
        by_class = {"target_prior": shares, "target_prior_interval": intervals}
        return {name: dict(zip("abc", values, strict=True)) for name, values in by_class.items()}

    job = Shares(**figures([0.2, 0.4, 0.4], [0.01, 0.2, 0.2]))
    audit = Shares(**figures([0.13, 0.37, 0.5], [0.1, 0.1, 0.1]))
    assert narrowed(job, audit).shares == pytest.approx(
        {"a": 0.2 - 0.07 / 21, "b": 0.37 - 0.7 / 21, "c": 0.5 - 0.7 / 21}
    )


def test_rows_are_the_same_whatever_their_file_and_labels(tmp_path):
    def digest(rows):
        return digest_of(read_dataset(rows))

    february = YEAR.filter(paid="2026-02-15")
    february.drop("label").select(pl.col("paid", "hour", "amount")).write_csv(tmp_path / "month.csv")
    year = read_dataset(YEAR)
    months = period_rows(year, "paid", "month")
    in_year = digests_of(year, months)["2026-02"]
    assert in_year == digest(tmp_path / "month.csv") == digest_of(period_part(year, months["2026-02"]))
    for name, value in ("hour", 9.5), ("paid", "2026-02-16"):
        assert digest(february.with_columns(february[name].clone().scatter(7, value))) != in_year
    for kind in np.array, sparse.csr_array:
        assert digest(kind(np.eye(3))) == digest(kind(np.eye(3))) != digest(kind(np.eye(3)[::-1]))


@pytest.mark.slow
def test_a_first_label_keeps_the_estimate_and_its_alert_and_later_ones_count(model, adapted):
    series = reprior.Series(rules=[{"class": "fraud", "above": 0.1}])
    audit = adapted.audit(rows=len(FEBRUARY))
    series.add("2026-02", adapted, audit)
    before = fraud(series)
    audit.label(labels_of(audit.items[:1]))
    assert series.periods[0].rests_on_job and fraud(series) == before
    assert [alert.state for alert in series.alerts] == ["firing"]
    series.add("2026-02", reprior.adapt(model, FEBRUARY, audit=audit))
    assert fraud(series) == before
    audit.label({item.row: "fine" for item in audit.items})
    assert [alert.state for alert in series.alerts] == ["withdrawn"] and fraud(series) == (0, (0, 0))


@pytest.mark.slow
def test_only_replace_drops_labels(model, adapted):
    series = reprior.Series()
    audit = adapted.audit(rows=len(FEBRUARY))
    audit.label(labels_of(audit.items))
    series.add("2026-02", adapted, audit)
    assert series.add_periods(model, STRAYS, "paid") == (["2026-03"], ["2026-02"])
    series.add("2026-02", reprior.adapt(model, FEBRUARY.drop("label")))
    with pytest.raises(reprior.ConflictError, match="`replace`"):
        series.add("2026-02", reprior.adapt(model, FEBRUARY[1:]))
    assert fraud(series) == (0.2, (0.2, 0.2))
    assert series.add_periods(model, STRAYS, "paid", replace=True).skipped == []
    assert (series.periods[0].rows, series.periods[0].audited) == (3, False)
