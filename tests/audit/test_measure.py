"""Audits of a dataset, against truths that are known."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import reprior
from reprior.audit import frame as frames
from tests.audit.posts import ROWS, error_and_coverage, holds, judge, labelled, labels_of, truths

RNG = np.random.default_rng(0)
TRUTH = truths(0.3, RNG)
LABELS = labels_of(TRUTH)
COUNTING_ERROR = np.sqrt(0.3 * 0.7 / 100)
JUDGES = {
    "none": ({}, 1.2),
    "useless": ({"judge_a": RNG.random(ROWS), "judge_b": RNG.integers(1, 6, ROWS)}, 1.2),
    "sure and useless": ({"judge": expit(6 * RNG.normal(size=ROWS))}, 1.2),
    "always wrong": ({"judge": judge(TRUTH, 1, RNG)}, 0.2),
    "good among useless": ({"judge": judge(TRUTH, 0.08, RNG), "judge_b": RNG.normal(size=ROWS)}, 0.75),
    "three scales": (
        {
            "judge_word": judge(TRUTH, 0.15, RNG),
            "judge_grade": np.clip(np.round(2 + 2 * TRUTH + RNG.normal(size=ROWS)), 1, 5),
            "judge_score": 1e6 * np.exp(2 * TRUTH + RNG.normal(size=ROWS)),
        },
        0.6,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", JUDGES)
def test_judges_help_as_far_as_they_are_good_and_the_interval_holds_whatever_they_are(name):
    columns, most_of_counting = JUDGES[name]
    estimates = [labelled(columns, LABELS, seed=seed).estimate for seed in range(60)]
    error, coverage = error_and_coverage(estimates, TRUTH.mean())
    assert error < most_of_counting * COUNTING_ERROR and coverage >= 0.9


def test_with_no_judge_and_random_labels_the_estimate_is_the_count():
    frame = pl.DataFrame({"label": ["spam"] * 30 + ["ham"] * 70 + [None] * 99_900, "length": range(100_000)})
    estimate = reprior.measure(frame, random_labels=True).estimate
    assert estimate.target_prior["spam"] == pytest.approx(0.3, abs=0.001)
    assert estimate.target_prior_interval["spam"] == pytest.approx((0.219, 0.396), abs=0.005)  # Wilson's.
    assert estimate.accuracy is estimate.agrees_with_job is estimate.performance is estimate.agreement is None


def test_a_class_that_no_label_shows_may_still_be_there():
    estimate = labelled({}, ["ham"] * ROWS, classes=["spam", "ham"]).estimate
    assert estimate.target_prior["spam"] < 0.002
    assert estimate.target_prior_interval["spam"] == pytest.approx((0, 0.03), abs=0.003)  # The rule of three.
    assert labelled({}, ["ham"] * ROWS).estimate.target_prior_interval["ham"] == pytest.approx((0.97, 1), abs=0.003)


def test_with_every_row_labelled_every_figure_is_exact():
    rng = np.random.default_rng(1)
    truth = truths(0.4, rng, 150)
    views = rng.integers(0, 50, 150)
    said = labels_of(truth ^ (rng.random(150) < 0.2))
    columns = {"views": views, "said": said, "site": ["a", "b", "c"] * 50}
    audit = labelled(columns, labels_of(truth), rows=1000, weight_column="views", prediction_column="said", by="site")
    estimate = audit.estimate

    def share(rows, of=truth):
        return np.average(of[rows], weights=views[rows])

    def exactly(value):
        return pytest.approx((value, value))

    assert estimate.target_prior_interval["spam"] == exactly(share(slice(None)))
    assert estimate.target_counts["spam"] == pytest.approx(views @ truth)
    assert estimate.segments["b"].target_prior_interval["spam"] == exactly(share(slice(1, None, 3)))
    assert estimate.performance["spam"].precision_interval == exactly(share(said == "spam"))
    assert estimate.performance["spam"].recall_interval == exactly(share(truth, said == "spam"))
    assert estimate.accuracy_interval == exactly(share(slice(None), said == labels_of(truth)))
    comparison = audit.compare("a", "c")
    assert comparison.change["spam"].interval == exactly(share(slice(0, None, 3)) - share(slice(2, None, 3)))
    assert np.ptp(comparison.population_change["spam"].interval) > 0.3


@pytest.mark.slow
def test_a_share_of_views_is_not_the_share_of_items():
    rng = np.random.default_rng(2)
    views = np.ceil(10 * rng.pareto(1.2, ROWS))
    truth = rng.random(ROWS) < expit(-2 + 0.5 * np.log(views / 10))
    share = np.average(truth, weights=views)
    audits = [labelled({"views": views}, labels_of(truth), weight_column="views", seed=seed) for seed in range(60)]
    error, coverage = error_and_coverage([audit.estimate for audit in audits], share)
    uniform = [rng.choice(ROWS, 100, replace=False) for _ in range(300)]
    uniform_error = np.sqrt(np.mean([(np.average(truth[rows], weights=views[rows]) - share) ** 2 for rows in uniform]))
    assert share > truth.mean() + 0.1 and error < uniform_error / 2 and coverage >= 0.9


@pytest.mark.parametrize("weight", ["-1", "", "many", "inf"])
def test_a_bad_weight_is_refused_and_its_row_named(weight, tmp_path):
    (tmp_path / "posts.csv").write_text(f"text,views\na,1\nb,2\nc,{weight}\nd,4\n")
    with pytest.raises(reprior.InvalidInputError, match=r"data row 3 \(`row` 2\)") as caught:
        reprior.measure(tmp_path / "posts.csv", weight_column="views")
    assert caught.value.code == "bad_weights"


@pytest.mark.slow
def test_precision_and_recall_are_those_of_the_users_own_system():
    rng = np.random.default_rng(3)
    truth = truths(0.08, rng)
    is_flagged = rng.random(ROWS) < np.where(truth, 0.9, 0.25)
    precision = truth[is_flagged].mean()
    recall = is_flagged[truth].mean()
    columns = {"said": np.where(is_flagged, "Spam", "Ham")}
    audits = [labelled(columns, labels_of(truth), prediction_column="said", rows=200, seed=seed) for seed in range(50)]
    scores = [audit.estimate.performance["Spam"] for audit in audits]
    assert np.mean([each.precision for each in scores]) == pytest.approx(precision, abs=0.02)
    assert np.mean([each.recall for each in scores]) == pytest.approx(recall, abs=0.03)
    assert np.mean([holds(each.precision_interval, precision) for each in scores]) >= 0.9
    assert np.mean([holds(each.recall_interval, recall) for each in scores]) >= 0.9


def test_predictions_on_another_scale_are_a_judge_and_are_not_scored():
    estimate = labelled({"said": TRUTH.astype(int)}, LABELS, prediction_column="said").estimate
    assert estimate.performance is estimate.accuracy is None
    assert [notice.code for notice in estimate.warnings] == ["predictions_are_no_classes"]
    assert estimate.target_prior["spam"] == pytest.approx(TRUTH.mean(), abs=0.01)


@pytest.mark.slow
def test_the_mean_of_a_number_that_is_mostly_zero_is_covered():
    rng = np.random.default_rng(4)
    losses = truths(0.08, rng) * rng.lognormal(size=ROWS)
    estimates = [labelled({}, losses, label_kind="number", seed=seed).estimate for seed in range(100)]
    assert np.mean([holds(each.target_distribution.mean_interval, losses.mean()) for each in estimates]) >= 0.92


def test_equal_numbers_give_no_interval_in_place_of_an_empty_one():
    estimate = labelled({}, np.zeros(ROWS), label_kind="number").estimate
    assert estimate.target_distribution.mean_interval is None and estimate.warnings[0].code == "no_spread"


def test_grades_have_a_mean_in_their_own_order():
    ranks = np.random.default_rng(5).integers(0, 3, 60)
    audit = labelled({}, np.array(["low", "mid", "high"])[ranks], class_order=["low", "mid", "high"], rows=60)
    assert audit.estimate.target_distribution.mean_interval == pytest.approx((ranks.mean(), ranks.mean()))


def test_each_tag_gets_its_share():
    rng = np.random.default_rng(6)
    has_tag = rng.random((ROWS, 3)) < [0.7, 0.5, 0.1]
    tags = [np.array(["late", "rude", "wrong"])[row].tolist() for row in has_tag]
    audit = labelled({"judge": [";".join(row).upper() for row in tags]}, tags, label_kind="tags", rows=200)
    assert list(audit.estimate.target_prior.values()) == pytest.approx(has_tag.mean(axis=0), abs=0.02)
    assert {item.label for item in audit.items} >= {"-", "late;rude"}


def test_columns_of_scores_are_judges_and_are_hidden():
    classes = np.array(["cat", "dog", "owl"])
    rng = np.random.default_rng(7)
    codes = rng.choice(3, ROWS, p=[0.6, 0.3, 0.1])
    scores = np.exp(5 * np.eye(3)[codes] + rng.normal(size=(ROWS, 3)))
    columns = {f"p_{name}": column for name, column in zip(classes, (scores.T / scores.sum(axis=1)), strict=True)}
    audit = labelled(columns, classes[codes], kind="scores")
    assert list(audit.estimate.target_prior.values()) == pytest.approx(np.bincount(codes) / ROWS, abs=0.01)
    assert audit.to_frame().columns == ["row", "id", "text", "label"]


def test_labels_that_were_picked_by_a_judges_answer_are_weighed_back():
    flags = judge(TRUTH, 0.1, np.random.default_rng(8))
    rows = np.r_[np.flatnonzero(flags == "Flag")[:120], np.flatnonzero(flags == "ok")[:80]]
    labels = pl.Series(LABELS).set(pl.Series(~np.isin(np.arange(ROWS), rows)), None)
    audit = reprior.measure(pl.DataFrame({"flag": flags, "label": labels}), judge_columns="flag", random_labels=True)
    assert TRUTH[rows].mean() > 0.45 and holds(audit.estimate.target_prior_interval["spam"], TRUTH.mean())


def test_labels_in_the_file_are_not_used_or_shown_unless_they_are_random():
    frame = pl.DataFrame({"text": LABELS + "!", "label": LABELS})
    audit = reprior.measure(frame)
    assert audit.estimate is None and audit.to_frame()["label"].null_count() == 100
    assert [notice.code for notice in audit.state.warnings] == ["labels_not_used"]


def test_words_for_no_label_in_the_file_are_no_classes():
    frame = pl.DataFrame({"text": range(40), "label": ["spam", "ham", "N/A", "skip"] * 10})
    audit = reprior.measure(frame, random_labels=True)
    assert (audit.state.labeled, audit.state.classes) == (20, ["ham", "spam"])
    assert reprior.measure(frame, random_labels=True, classes=["N/A"]).state.labeled == 30


def test_a_sample_of_the_rows_stands_in_for_a_large_dataset(monkeypatch):
    rng = np.random.default_rng(9)
    truth = truths(0.3, rng, 20_000)
    columns = {"judge": truth + rng.normal(size=len(truth)), "site": rng.choice(3, len(truth), p=[0.9, 0.095, 0.005])}
    in_full = labelled(columns, labels_of(truth), by="site").estimate
    monkeypatch.setattr(frames, "PREDICTED_ROWS", 3000)
    thinned = labelled(columns, labels_of(truth), by="site").estimate
    for one, other in zip([in_full, *in_full.segments.values()], [thinned, *thinned.segments.values()], strict=True):
        assert one.target_prior == pytest.approx(other.target_prior, abs=0.001)
    assert in_full.target_prior != thinned.target_prior


def test_a_width_is_reached_by_extending():
    audit = labelled({"judge": judge(TRUTH, 0.1, np.random.default_rng(0))}, LABELS, width=0.2)
    assert 80 <= len(audit.items) <= 110
    for _ in range(3):
        audit.label({item.row: LABELS[item.row] for item in audit.extend(width=0.07)})
    assert 0.055 < np.ptp(audit.estimate.target_prior_interval["spam"]) <= 0.072


def test_a_saved_audit_goes_on_with_its_own_rows_only(tmp_path):
    frame = pl.DataFrame({"text": [f"post {row}" for row in range(ROWS)], "site": ["a", "b"] * (ROWS // 2)})
    audit = reprior.measure(frame, by="site")
    audit.label({item.row: LABELS[item.row] for item in audit.items[:50]})
    audit.save(tmp_path / "audit.json")
    rest = {item.row: LABELS[item.row] for item in audit.items[50:]}
    assert reprior.measure(frame, resume=tmp_path / "audit.json").label(rest) == audit.label(rest)
    with pytest.raises(reprior.InvalidInputError, match="other rows"):
        reprior.measure(frame.reverse(), resume=tmp_path / "audit.json")


@pytest.mark.parametrize("rows", [1, 2, 5])
@pytest.mark.parametrize("label_kind", ["class", "number", "ordinal", "tags"])
def test_the_first_few_labels_give_figures_that_are_numbers(label_kind, rows):
    columns = {"judge": [None, 1.0, 2.0] * 10, "judge_b": [None] * 30, "site": ["a"] * 29 + ["b"], "views": range(30)}
    audit = labelled(columns, ["1", "2", "3"] * 10, label_kind=label_kind, rows=rows, by="site", weight_column="views")
    for answer in (audit.estimate, audit.compare("a", "b")):
        assert type(answer).model_validate_json(answer.model_dump_json()) == answer
