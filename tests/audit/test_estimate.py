import numpy as np
import polars as pl
import pytest

import reprior
from reprior.io.reading import read_dataset
from reprior.io.splitting import period_part, period_rows
from tests.audit.conftest import SOURCE, TARGET, TRUTH, answers
from tests.audit.posts import holds
from tests.real_shifts.sites import adapt, codes, site

pytestmark = pytest.mark.slow


def test_rows_are_drawn_as_often_as_their_chances_say_also_when_extended(adapted):
    drawn = np.zeros(len(TARGET))
    totals = np.zeros(len(TARGET))
    for seed in range(150):
        audit = adapted.audit(rows=100, seed=seed)
        assert len(audit.extend(200)) == 200 and len({item.row for item in audit.items}) == 300
        for item in audit.items:
            drawn[item.row] += 1 / 150
            totals[item.row] += 1 / item.chance / 150
    doubt = -np.abs(adapted.predictions["p_sick"].to_numpy() - 0.5)
    fifths = np.argsort(doubt).reshape(5, -1)
    assert totals[fifths].mean(axis=1) == pytest.approx(np.ones(5), abs=0.02)
    assert drawn.min() > 0 and drawn[fifths[-1]].mean() > 1.3 * drawn[fifths[0]].mean()


@pytest.mark.parametrize("truth", [TRUTH, np.random.default_rng(0).permutation(TRUTH)], ids=["drift", "chance"])
def test_intervals_cover_where_the_job_is_wrong_and_when_one_stops_at_a_width(adapted, truth):
    accuracy = np.mean(adapted.predictions["predicted_label"].to_numpy() == truth)
    found = []
    assert not holds(adapted.result.target_prior_interval["sick"], 0.3)
    for seed in range(80):
        audit = adapted.audit(rows=100, seed=seed)
        while np.ptp(audit.label(answers(audit.items, truth)).target_prior_interval["sick"]) > 0.2:
            audit.extend(25)
        found.append(audit.estimate)
    assert np.mean([holds(each.target_prior_interval["sick"], 0.3) for each in found]) >= 0.9
    assert np.mean([holds(each.accuracy_interval, accuracy) for each in found]) >= 0.9
    assert np.mean([each.target_prior["sick"] for each in found]) == pytest.approx(0.3, abs=0.02)
    assert np.mean([each.agrees_with_job for each in found]) < 0.2


def test_counts_never_fall_below_what_was_confirmed_and_end_exact(adapted):
    audit = adapted.audit(rows=5000)
    assert len(audit.items) == 1000 and audit.estimate is None and audit.extend(5) == []
    for labeled in 1, 45, 990:
        estimate = audit.label(answers(audit.items[:labeled]))
        sick = sum(item.label == "sick" for item in audit.items)
        low, high = estimate.target_counts_interval["sick"]
        assert sick <= low <= estimate.target_counts["sick"] <= high <= sick + 1000 - labeled
        assert not estimate.warnings
    estimate = audit.label(answers(audit.items))
    assert estimate.target_counts == {"sick": 300, "well": 700} and estimate.target_counts_interval["sick"] == (
        300,
        300,
    )
    assert estimate.accuracy == np.mean(adapted.predictions["predicted_label"].to_numpy() == TRUTH)


def test_a_class_with_no_labelled_row_may_still_be_there(adapted):
    audit = adapted.audit(rows=100)
    low, high = audit.label({item.row: "well" for item in audit.items}).target_prior_interval["sick"]
    assert low == 0 and 0.025 < high < 0.1


def test_a_width_is_met_and_a_focus_moves_the_draws():
    rare = site(1, 50, 3, 3 * np.eye(6)[5]).with_columns(label=pl.lit("rare"))
    target = pl.concat([site(0.5, 3000, 1), site(1, 40, 4, 3 * np.eye(6)[5]).with_columns(label=pl.lit("rare"))])
    adapted = adapt(pl.concat([SOURCE, rare]), target)
    truth = target["label"].to_list()
    audit = adapted.audit(width=0.1)
    estimate = audit.label(answers(audit.items, truth))
    assert 0.06 < max(map(np.ptp, estimate.target_prior_interval.values())) <= 0.1 and estimate.agrees_with_job
    assert audit.extend(width=0.1) == [] and len(audit.extend(width=0.05)) > len(audit.items) / 2
    rare_rows = [
        sum(truth[item.row] == "rare" for item in adapted.audit(300, focus=focus).items) for focus in ([], ["rare"])
    ]
    assert rare_rows[1] > 2 * rare_rows[0]


def test_each_segment_gets_its_own():
    target = pl.concat(
        site(share, rows, rows).with_columns(ward=pl.lit(ward))
        for ward, share, rows in [("x", 0.1, 600), ("y", 0.8, 500), ("z", 0.5, 2)]
    )
    audit = adapt(SOURCE, target, by="ward").audit(rows=200)
    segments = audit.label(answers([item for item in audit.items if item.row < 1100], target["label"])).segments
    assert holds(segments["x"].target_prior_interval["sick"], 0.1) and holds(
        segments["y"].target_prior_interval["sick"], 0.8
    )
    assert np.ptp(segments["x"].target_prior_interval["sick"]) < 0.2
    assert segments["z"].target_prior_interval["sick"] == (0, 1)


def test_skipping_one_class_draws_a_warning(adapted):
    audit = adapted.audit(rows=100)
    assert codes(audit.label(answers(item for item in audit.items if TRUTH[item.row] == "well"))) == ["skipped_rows"]


def test_labels_in_the_target_become_an_audit():
    partly = TARGET.with_columns(label=pl.when(pl.int_range(1000) % 5 == 0).then("label"))
    adapted = adapt(SOURCE, partly)
    audit = adapted.audit(random_labels=True)
    assert audit.estimate.labeled == adapted.result.evaluation.rows == 200
    assert holds(audit.estimate.target_prior_interval["sick"], 0.3) and {item.chance for item in audit.items} == {0.2}
    assert "label" not in audit.to_frame().columns[:-1] and all(item.chance > 0.2 for item in audit.extend(50))


def test_random_labels_of_one_period_are_that_periods_rows():
    months = [
        site(share, 300, seed).with_columns(day=pl.lit(f"2026-0{seed}-01")) for seed, share in ((1, 0.9), (2, 0.2))
    ]
    whole = read_dataset(pl.concat(months).with_columns(label=pl.when(pl.int_range(600) % 2 == 0).then("label")))
    february = period_part(whole, period_rows(whole, "day", "month")["2026-02"])
    audit = adapt(SOURCE, february).audit(random_labels=True)
    assert [item.row for item in audit.items] == list(range(300, 600, 2))
    assert audit.estimate.target_prior["sick"] == pytest.approx(0.2, abs=0.04)


def test_a_job_whose_interval_holds_the_labels_answer_is_not_refuted():
    weak_source, weak_target = (
        site(share, 1000, seed).select("e", "f", "label") for seed, share in enumerate((0.3, 0.45))
    )
    adapted = adapt(weak_source, weak_target)
    audit = adapted.audit(rows=1000)
    estimate = audit.label(answers(audit.items, weak_target["label"]))
    assert holds(adapted.result.target_prior_interval["sick"], 0.45)
    assert abs(adapted.result.target_prior["sick"] - 0.45) > 0.08 and estimate.agrees_with_job


def test_the_users_own_predictions_are_scored_in_place_of_the_jobs(adapted):
    target = TARGET.drop("label").with_columns(said=pl.Series(["sick"] * 500 + ["well"] * 500))
    audit = reprior.adapt(adapted.model, target, prediction_column="said").audit(rows=1000)
    scores = audit.label(answers(audit.items)).performance["sick"]
    hits = TRUTH[:500].count("sick")
    assert (scores.precision, scores.recall) == pytest.approx((hits / 500, hits / 300))


@pytest.mark.parametrize("from_model", [False, True])
def test_a_job_learns_from_an_audit_and_is_not_scored_on_it(adapted, from_model, tmp_path):
    audit = adapted.audit(rows=200)
    estimate = audit.label(answers(audit.items))
    audit.save(tmp_path / "audit.json")
    before = reprior.adapt(adapted.model, TARGET).result.evaluation
    taught = (
        reprior.adapt(adapted.model, TARGET, audit=tmp_path / "audit.json")
        if from_model
        else adapt(SOURCE, TARGET, audit=audit)
    )
    result = taught.result
    assert result.correction.basis == "audit" and result.target_prior == pytest.approx(estimate.target_prior)
    assert result.evaluation.rows == 800 and result.evaluation.accuracy > before.accuracy + 0.1
    assert holds(result.estimated_accuracy.interval, result.evaluation.accuracy)
    probabilities = taught.model.predict(TARGET).probabilities[:, 0]
    assert probabilities == pytest.approx(taught.predictions["p_sick"].to_numpy(), abs=1e-3)
    assert probabilities.mean() == pytest.approx(estimate.target_prior["sick"], abs=1e-3)
    assert 'id="audit"' in adapted.report(audit) and "come from an audit" in taught.report()
    with pytest.raises(reprior.InvalidInputError, match="other rows"):
        adapt(SOURCE, TARGET.head(900), audit=audit)


def test_a_job_learns_a_new_class_from_an_audit():
    target = pl.concat([site(0.5, 700, 1), site(0, 300, 2, 5 * np.eye(6)[5]).with_columns(label=pl.lit("newcomer"))])
    audit = adapt(SOURCE, target.drop("label")).audit(rows=100)
    estimate = audit.label(answers(audit.items, target["label"]))
    assert holds(estimate.target_prior_interval["newcomer"], 0.3) and codes(estimate) == ["new_classes"]
    labels = adapt(SOURCE, target.drop("label"), audit=audit).predictions["predicted_label"]
    assert (labels[700:] == "newcomer").mean() > 0.9
