"""A series with no service."""

import polars as pl
import pytest

import reprior
from tests.series.months import FEBRUARY, MONTHS, YEAR, labels_of, payments

pytestmark = pytest.mark.slow
RULES = [{"class": "fraud", "above": 0.1}]


def test_a_period_of_a_split_is_labelled_later_and_again_after_a_save(adapted, tmp_path):
    rows = YEAR.filter(pl.col("paid") < "2026-03")
    series = reprior.Series("fraud", RULES)
    series.add_periods(adapted.model, rows, "paid")
    audit = series.audit("2026-02", rows=1000)
    audit.label({item.row: rows["label"][item.row] for item in audit.items[:40]})
    series.save(tmp_path / "series.json")

    loaded = reprior.Series.load(tmp_path / "series.json")
    assert loaded.figures == series.figures and loaded.periods[1].audited and loaded.alerts
    with pytest.raises(reprior.ConflictError):
        loaded.add("2026-02", adapted)
    with pytest.raises(reprior.InvalidInputError, match="again"):
        loaded.audit("2026-02")
    loaded.add_periods(adapted.model, rows, "paid", replace=True)
    audit = loaded.audit("2026-02")
    audit.label({item.row: rows["label"][item.row] for item in audit.items[40:]})
    assert loaded.periods[1].target_prior_interval["fraud"] == pytest.approx((0.2, 0.2))


def test_audits_alone_make_a_series_that_goes_on_after_a_save(tmp_path):
    def february():
        return reprior.measure(FEBRUARY.drop("label"), rows=1000)

    series = reprior.Series(rules=RULES)
    series.add("2026-02", february())
    series.add("2026-01", reprior.measure(MONTHS["2026-01"], random_labels=True))
    assert [period.period for period in series.periods] == ["2026-01"]
    audit = series.audit("2026-02")
    audit.label(labels_of(audit.items[:600]))
    series.save(tmp_path / "series.json")

    loaded = reprior.Series.load(tmp_path / "series.json")
    audit = february()
    loaded.add("2026-02", audit)
    audit.label(labels_of(audit.items[600:]))
    assert [period.target_prior["fraud"] for period in loaded.periods] == pytest.approx([0.05, 0.2])
    assert [(alert.period, alert.state) for alert in loaded.alerts] == [("2026-02", "firing")]
    loaded.delete_period("2026-02")
    assert [alert.state for alert in loaded.alerts] == ["withdrawn"]


@pytest.mark.parametrize("has_jobs", [False, True])
def test_a_series_that_is_read_after_each_change_ends_as_one_that_is_read_once(adapted, tmp_path, has_jobs):
    series = reprior.Series()
    audits = []
    for month in range(7):
        rows = payments(0.1 + month / 30, 200, month, gap=2).with_columns(late=pl.col("hour") > 0)
        job = reprior.adapt(adapted.model, rows, by="late") if has_jobs else None
        audit = job.audit(20) if job else reprior.measure(rows, judge_columns=["amount"], by="late", rows=20)
        audit.label({item.row: rows["label"][item.row] for item in audit.items})
        series.add(f"2026-{month + 1}", job, audit)
        audits.append(audit)
        assert len(series.figures.periods) == month + 1

    def assert_is_as_if_new():
        series.save(tmp_path / "series.json")
        assert reprior.Series.load(tmp_path / "series.json").figures == series.figures

    for audit in audits[6], audits[5], audits[1]:
        before = series.periods[-1]
        audit.label({item.row: "fraud" for item in audit.items[:3]})
        assert series.periods[-1] != before
        assert_is_as_if_new()
    series.delete_period("2026-7")
    assert_is_as_if_new()


def test_files_of_labels_alone_are_not_taken_for_the_same_rows():
    series = reprior.Series()
    series.add("2026-02", reprior.measure(FEBRUARY.select("label"), random_labels=True))
    with pytest.raises(reprior.ConflictError):
        series.add("2026-02", reprior.measure(MONTHS["2026-05"].select("label"), random_labels=True))


def test_an_audit_of_another_month_is_refused(adapted):
    with pytest.raises(reprior.InvalidInputError, match="other rows"):
        reprior.Series().add("2026-02", adapted, reprior.measure(FEBRUARY[1:], rows=5))


@pytest.mark.parametrize(
    "text", ["", "[]", '{"format_version": 99, "name": "", "rules": [], "alerts": [], "periods": {}}']
)
def test_another_file_is_not_loaded(tmp_path, text):
    (tmp_path / "series.json").write_text(text)
    with pytest.raises(reprior.InvalidInputError, match="not a series"):
        reprior.Series.load(tmp_path / "series.json")
