"""Earlier labels show how a model errs."""

import numpy as np
import polars as pl
import pytest

import reprior
from tests.series.made_up import counted, history, job
from tests.series.months import QUICK, SOURCE, payments

# The model says 30%, and 100 labels say 40%, six times.
BIASED = [counted(job(0.3), 40, 100) for _ in range(6)]


def share(period, name="a"):
    return period.target_prior[name], *period.target_prior_interval[name]


def width(period, name="a"):
    return np.ptp(period.target_prior_interval[name])


def test_without_labels_each_period_is_its_job():
    periods = history([job(0.3), job(0.5, 0.02)]).periods
    assert (*share(periods[0]), *share(periods[1])) == pytest.approx((0.3, 0.22, 0.38, 0.5, 0.48, 0.52))
    assert [(period.labels, period.earlier_labels) for period in periods] == [(0, 0), (0, 0)]


def test_a_period_with_no_labels_is_corrected_by_the_earlier_ones():
    latest = history([*BIASED, job(0.35)]).periods[-1]
    value, low, high = share(latest)
    assert value == pytest.approx(0.45, abs=0.025) and 0.35 < low < 0.45 < high
    assert (latest.labels, latest.earlier_labels, latest.audited) == (0, 600, False)
    assert sum(latest.target_prior.values()) == pytest.approx(1)


def test_another_model_starts_afresh():
    latest = history([*BIASED, job(0.35, model="second")]).periods[-1]
    assert share(latest) == pytest.approx((0.35, 0.27, 0.43)) and latest.earlier_labels == 0


def test_later_periods_never_rewrite_an_earlier_one():
    later = [counted(job(0.5), 5, 100), job(0.1), *BIASED * 4]
    assert history([*BIASED, *later]).periods[:6] == history(BIASED).periods


@pytest.mark.parametrize("hit", [0, 1])
@pytest.mark.parametrize("earlier", [[], BIASED, [counted(job(0.3), 1, 1)]], ids=["none", "many", "one"])
def test_one_label_widens_nothing_and_moves_little(earlier, hit):
    before = history([*earlier, job(0.3)]).periods[-1]
    after = history([*earlier, counted(job(0.3), hit, 1)]).periods[-1]
    assert 0.85 * width(before) < width(after) <= width(before) + 1e-12
    assert after.target_prior["a"] == pytest.approx(before.target_prior["a"], abs=0.01)


def test_a_sudden_change_in_the_error_is_found_at_once_and_kept():
    right = [counted(job(0.3), 30, 100) for _ in range(12)]
    periods = history([*right, counted(job(0.3), 55, 100), counted(job(0.3), 55, 100), job(0.3)]).periods
    assert all(share(period)[1] < 0.55 < share(period)[2] for period in periods[12:])
    assert [period.change["a"].direction for period in periods[11:]] == ["unclear", "up", "unclear", "unclear"]


def test_a_few_labels_that_lie_well_off_stretch_the_interval_towards_them():
    right = [counted(job(0.3), 30, 100) for _ in range(12)]
    value, low, high = share(history([*right, counted(job(0.3), 14, 30)]).periods[-1])
    assert 0.2 < low < value < 0.35 and high > 14 / 30


def test_learning_of_an_error_that_was_always_there_is_no_change():
    found = history([job(0.3, 0.03)] * 3 + [counted(job(0.3, 0.03), 13, 30)] * 12)
    assert found.periods[-1].target_prior["a"] > 0.38
    assert {period.change["a"].direction for period in found.periods[1:]} == {"unclear"}


def test_labels_that_mostly_show_no_rare_row_do_not_drag_its_share_down():
    hits = [0, 0, 1, 0, 0] * 20
    latest = history([counted(job(0.02, 0.02), hit, 20) for hit in hits]).periods[-1]
    assert latest.target_prior["a"] == pytest.approx(0.01, abs=0.005)


@pytest.mark.slow
def test_it_beats_counting_and_covers_when_the_error_wanders():
    rng = np.random.default_rng(0)
    errors = []
    covered = []
    for _ in range(40):
        truths = rng.uniform(0.25, 0.5, 10)
        claims = truths + rng.normal(0, 0.05) + rng.normal(0, 0.01, 10).cumsum() + rng.normal(0, 0.015, 10)
        hits = rng.binomial(30, truths)
        periods = history([counted(job(claim, 0.1), hit, 30) for claim, hit in zip(claims, hits, strict=True)]).periods
        values, lows, highs = np.transpose([share(period) for period in periods])
        errors.append(np.abs([values - truths, hits / 30 - truths, claims - truths])[:, 3:].mean(axis=1))
        covered.append((lows <= truths) & (truths <= highs))
    ours, of_counting, of_model = np.mean(errors, axis=0)
    assert ours < 0.5 * of_counting and ours < 0.85 * of_model and np.mean(covered) > 0.93


def test_segments_add_up_to_the_corrected_whole():
    sites = {"north": 0.2, "south": 0.4}
    latest = history([*BIASED, job(0.3, segments=sites)]).periods[-1]
    north, south = (latest.segments[name].target_prior["a"] for name in sites)
    assert (north + south) / 2 == pytest.approx(latest.target_prior["a"]) and south - north == pytest.approx(0.2)


def test_any_two_periods_compare_as_neighbours_do():
    found = history([*BIASED, counted(job(0.5), 60, 100)])
    change = found.periods[-1].change["a"]
    assert found.compare("7", "6").change["a"].interval == pytest.approx(change.interval)
    assert found.compare("6", "7").change["a"].interval == pytest.approx(-np.array(change.interval)[::-1])
    assert found.compare("7", "2").change["a"].direction == "up"


def test_advice_buys_about_the_width_that_it_names():
    earlier = [counted(job(0.3), 30, 100) for _ in range(4)]
    assert history([job(0.3, 0.04)]).advice() is None
    advised = history([*earlier, job(0.3)]).advice(0.07).labels
    assert advised < history([job(0.3)]).advice(0.07).labels
    after = history([*earlier, counted(job(0.3), round(0.3 * advised), advised)]).periods[-1]
    assert 0.055 < width(after) < 0.075


def labelled(audit, rows, **options):
    audit.label({item.row: rows["label"][item.row] for item in audit.items}, **options)
    return audit


@pytest.mark.slow
def test_a_class_that_an_audit_finds_stays_in_the_series():
    model = reprior.adapt(SOURCE, SOURCE, **QUICK).model
    series = reprior.Series()
    refunds = []
    for month in range(1, 5):
        rows = payments(0.3, seed=month)
        if month > 1:
            rows = rows.with_columns(label=pl.when(pl.col("hour") > 1).then(pl.lit("refund")).otherwise("label"))
            refunds.append((rows["label"] == "refund").mean())
        adapted = reprior.adapt(model, rows.drop("label"))
        series.add(str(month), adapted, labelled(adapted.audit(rows=150), rows) if month < 4 else None)
    assert series.classes == ["fine", "fraud", "refund"] and "refund" not in series.periods[0].target_prior
    for period, truth in zip(series.periods[1:], refunds, strict=True):
        _, low, high = share(period, "refund")
        assert low < truth < high
    assert series.periods[1].change["refund"].direction == "up" and series.periods[-1].target_prior["refund"] > 0.08


@pytest.mark.slow
def test_with_only_a_judge_earlier_labels_narrow_a_period_and_its_move_is_followed():
    series = reprior.Series()
    for month, truth in enumerate([0.2] * 6 + [0.5]):
        rows = payments(truth, 2000, month, gap=2.5)
        judged = rows.select(judge=pl.when(pl.col("amount") > 1.25).then(pl.lit("bad")).otherwise(pl.lit("ok")))
        audit = labelled(reprior.measure(judged, judge_columns=["judge"], rows=60, seed=month), rows)
        series.add(str(month), audit)
        _, low, high = share(series.periods[-1], "fraud")
        assert low < truth < high
        if month == 5:
            assert high - low < 0.75 * width(audit.estimate, "fraud")
    assert series.periods[-1].change["fraud"].direction == "up"


@pytest.mark.slow
def test_a_means_error_carries_over():
    def priced(seed, rise):
        rng = np.random.default_rng(seed)
        size = rng.normal(size=600)
        return pl.DataFrame({"size": size, "label": 100 + 10 * size + rng.normal(rise, 5, 600)})

    model = reprior.adapt(priced(0, 0), priced(1, 0), label_kind="number", **QUICK).model
    series = reprior.Series()
    for month in range(4):
        rows = priced(month + 2, 6)
        adapted = reprior.adapt(model, rows.drop("label"))
        series.add(str(month), adapted, labelled(adapted.audit(rows=60), rows) if month < 3 else None)
    assert rows["label"].mean() - adapted.result.target_distribution.mean > 4
    assert series.periods[-1].target_distribution.mean == pytest.approx(rows["label"].mean(), abs=1.5)
    assert series.figures.mean_trend.direction == "unclear"
