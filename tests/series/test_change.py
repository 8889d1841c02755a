import numpy as np
import polars as pl
import pytest

import reprior
from reprior.io.cells.dates import read_dates
from reprior.io.table import table_from_frame
from tests.series.months import MONTHS, QUICK, SHARES, SOURCE, YEAR, payments


def days_of(cells):
    return read_dates(table_from_frame(pl.Series("paid", cells, strict=False).to_frame()), "paid")


@pytest.fixture(scope="module")
def model():
    return reprior.adapt(SOURCE, SOURCE, **QUICK).model


@pytest.mark.slow
def test_a_change_is_seen_through_errors_that_both_share_and_chance_is_not():
    def drawn(share, seed):
        frauds = np.random.default_rng(seed + 999).binomial(5000, share)
        return payments(frauds / 5000, 5000, seed, gap=2)

    # A source this small cannot show that the two targets have not drifted.
    pure = {"assume": "label_shift"}
    weak = reprior.adapt(payments(0.3, 100, 100, gap=2), drawn(0.3, 99), **QUICK).model
    usual = [reprior.adapt(weak, drawn(0.5, seed), **pure) for seed in range(24)]
    directions = [reprior.compare(a, b).change["fraud"].direction for a in usual for b in usual if a is not b]
    assert directions.count("unclear") >= 0.9 * len(directions)
    higher = reprior.adapt(weak, drawn(0.57, 50), **pure)
    assert higher.result.target_prior_interval["fraud"][0] < usual[0].result.target_prior_interval["fraud"][1]
    change = reprior.compare(higher, usual[0]).change
    assert (change["fraud"].direction, change["fine"].direction) == ("up", "down")
    assert change["fraud"].interval[0] < 0.07 < change["fraud"].interval[1]
    otherwise = reprior.adapt(weak, drawn(0.5, 0), estimator="bbse", **pure)
    assert np.ptp(reprior.compare(higher, otherwise).change["fraud"].interval) > 2 * np.ptp(change["fraud"].interval)
    unrelated = reprior.adapt(payments(0.3, 100, 101, gap=2), drawn(0.5, 0), **QUICK, **pure)
    assert np.ptp(reprior.compare(higher, unrelated).change["fraud"].interval) > 2 * np.ptp(change["fraud"].interval)


@pytest.mark.slow
def test_the_luck_of_which_groups_were_drawn_is_no_change():
    def grouped(seed):
        cards = payments(np.random.default_rng(seed).binomial(50, 0.3) / 50, 50, seed).with_row_index("card")
        rows = pl.concat([cards] * 20)
        return rows.with_columns(pl.col("amount") + np.random.default_rng(seed).normal(0, 0.3, 1000))

    model = reprior.adapt(SOURCE, SOURCE, **QUICK).model
    jobs = [reprior.adapt(model, grouped(seed), group_column="card", assume="label_shift") for seed in range(8)]
    directions = [reprior.compare(a, b).change["fraud"].direction for a in jobs for b in jobs if a is not b]
    assert np.ptp([job.result.target_prior["fraud"] for job in jobs]) > 0.1
    assert directions.count("unclear") >= 0.9 * len(directions)


def test_one_file_becomes_a_series_with_its_alerts(model):
    series = reprior.Series("fraud", [{"class": "fraud", "above": 0.1}, {"class": "fraud", "below": 0.001}])
    series.add_periods(model, YEAR, "paid")
    assert {p.period: p.target_prior["fraud"] for p in series.periods} == pytest.approx(SHARES, abs=0.015)
    assert [p.change and p.change["fraud"].direction for p in series.periods] == [None, "up", "unclear", "down", "up"]
    assert [(alert.period, alert.state) for alert in series.alerts] == [("2026-02", "cleared"), ("2026-05", "firing")]
    assert series.to_frame().shape == (10, 19) and series.report().count('class="timeline"') == 2


@pytest.mark.parametrize(("grades", "heading"), [(["1", "5"], "The mean"), (["low", "high"], "The mean rank, from 0")])
def test_a_series_of_grades_has_a_report(grades, heading):
    rows = SOURCE.with_columns(pl.col("label").replace(["fine", "fraud"], grades))
    series = reprior.Series()
    series.add("2026-01", reprior.adapt(rows, rows, label_kind="ordinal", class_order=grades, **QUICK))
    assert f"<h2>{heading}</h2>" in series.report()


def test_an_audit_replaces_the_estimate_and_other_classes_are_refused(model):
    series = reprior.Series()
    drifted = MONTHS["2026-02"].with_columns(pl.col("amount") + 2)
    adapted = reprior.adapt(model, drifted)
    audit = adapted.audit(rows=1000)
    audit.label({item.row: drifted["label"][item.row] for item in audit.items})
    series.add("2026-02", adapted, audit)
    assert series.periods[0].target_prior["fraud"] == pytest.approx(0.2) != adapted.result.target_prior["fraud"]
    other = reprior.adapt(SOURCE.with_columns(pl.col("label").replace("fraud", "theft")), SOURCE, **QUICK)
    with pytest.raises(reprior.InvalidInputError, match="differ in 'fraud', 'theft'"):
        series.add("2026-03", other)
    with pytest.raises(reprior.InvalidInputError, match="name 'Fraud', but the classes are 'fine', 'fraud'"):
        series.set_rules([{"class": "Fraud", "above": 0.1}])


def test_a_stream_fires_when_its_interval_is_past_and_again_after_it_cleared(model):
    stream = reprior.Stream(model, target_prior={"fraud": 0.05, "fine": 0.95})
    stream.set_rules([{"class": "fraud", "above": 0.1}])
    for seed, share in enumerate([0.05, 0.1, 0.1, 0.1, 0.25, 0.25, 0.03, 0.3]):
        stream.predict(payments(share, 500, seed))
    assert [(alert.step, alert.state) for alert in stream.alerts] == [(5, "cleared"), (8, "firing")]


@pytest.mark.parametrize(
    "cells",
    [
        ["2026-01-31", "2026-02-01T23:30:00+02:00"],
        ["2026/1/31", "2026/2/1 8:15"],
        ["31.01.2026", "1.2.2026"],
        ["31/01/2026", "01/02/2026"],
        ["1/31/2026 2:30 PM", "2/1/2026 2:30 PM"],
        ["31 Jan 2026", "1 February 2026"],
        ["Jan 31, 2026", "February 1, 2026"],
        [20260131, 20260201],
        [46053, 46054.75],
        [1769860800, 1769947200000],
    ],
)
def test_dates_as_people_save_them(cells):
    days = days_of([*cells, None])
    assert days.cast(str).to_list() == ["2026-01-31", "2026-02-01", None]


@pytest.mark.parametrize(
    "cell",
    [
        "Sep 2026",
        "September 2026",
        "Sept. 2026",
        "SEP-2026",
        "2026 Sep",
        "2026-9",
        "2026/09",
        "9/2026",
        "09.2026",
        202609,
    ],
)
def test_a_month_alone_is_its_first_day(cell):
    assert days_of([cell]).cast(str).to_list() == ["2026-09-01"]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["01/02/2026"], "either way round"),
        (["2026-01-31", "soon"], "row 2"),
        *(([cell], "YYYY") for cell in ("01/02/03", "Jan-26", "Jan 26", "Jan 126", "2026-13", 2026.1)),
    ],
)
def test_a_date_that_is_not_clear_is_refused(cells, words):
    with pytest.raises(reprior.InvalidInputError, match=words):
        days_of(cells)
