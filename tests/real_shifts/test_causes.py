"""A new class, a changed unit, and labelled rows that are not what they seem."""

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

import reprior
from tests.io.samples import refusal
from tests.real_shifts.sites import COLUMNS, adapt, codes, site

SOURCE = site(0.3, 1500, 0)


def newcomers(rows, seed):
    return site(0, rows, seed, np.array([0, 0, 0, 0, 4, -3])).with_columns(label=pl.lit("new"))


WITH_NEW = pl.concat([site(0.5, 1275, 1), newcomers(225, 2)])


def test_a_new_class_gets_its_share_and_its_rows_score_high():
    adapted = adapt(SOURCE, WITH_NEW)
    novelty = adapted.result.novelty
    diagnosis = adapted.result.diagnosis
    assert novelty.share == pytest.approx(0.15, abs=0.03) and 0 < novelty.interval[0] < 0.15 < novelty.interval[1]
    assert roc_auc_score(WITH_NEW["label"] == "new", adapted.predictions["novelty"]) > 0.98
    assert diagnosis.verdict == "other_shift" and "new class" in diagnosis.advice
    assert sum(adapted.result.target_prior.values()) == pytest.approx(1)


@pytest.mark.slow
def test_every_row_of_a_large_target_is_scored():
    target = pl.concat([site(0.5, 5400, 1), newcomers(600, 2)])
    assert roc_auc_score(target["label"] == "new", adapt(SOURCE, target).predictions["novelty"]) > 0.98


@pytest.mark.slow
def test_label_shift_repeated_rows_and_drift_are_no_new_class():
    for seed in range(5):
        assert adapt(site(0.05, 600, seed), site(0.8, 1000, 10 + seed)).result.novelty.share == 0
    assert adapt(SOURCE, pl.concat([site(0.5, 300, 1)] * 4)).result.novelty.share == 0
    drifted = adapt(SOURCE, site(0.3, 1500, 1, np.array([1, -1, 1, -1, 1, 0]))).result
    assert drifted.novelty.interval[0] == 0 and "new class" not in drifted.diagnosis.advice


def test_a_class_that_only_target_labeled_holds_joins_the_classes():
    adapted = adapt(SOURCE, WITH_NEW, target_labeled=pl.concat([newcomers(30, 3), site(0.5, 20, 4)]))
    result = adapted.result
    assert result.classes == adapted.model.classes == ["new", "sick", "well"]
    assert result.source_prior["new"] == 0 and result.target_prior["new"] == pytest.approx(0.15, abs=0.02)
    assert list(result.importance_weights) == list(result.importance_weights_interval) == ["sick", "well"]
    assert result.to_frame()["importance_weights"][0] is None and "new" in adapted.report()
    later = reprior.adapt(adapted.model, pl.concat([site(0.5, 600, 5), newcomers(400, 6)]))
    assert later.result.target_prior["new"] == pytest.approx(0.4, abs=0.03)
    assert reprior.Stream(later.model).predict(newcomers(50, 7)).labels.count("new") > 45


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "words"), [(1000, "1000 times"), (0.01, "1/100 of"), (2.20462, "times")])
def test_a_column_in_another_unit_is_left_out_and_named(factor, words):
    target = site(0.5, 1000, 1).with_columns(pl.col("a") * factor)
    adapted = adapt(SOURCE, target)
    result = adapted.result
    without = adapt(SOURCE.drop("a"), target.drop("a")).result
    assert list(result.columns_left_out) == ["a"] and words in result.columns_left_out["a"]
    assert "column_left_out" in codes(result) and result.novelty.share == 0
    assert result.target_prior == pytest.approx(without.target_prior, abs=0.02)
    assert result.target_prior_interval["sick"][0] < 0.5 < result.target_prior_interval["sick"][1]
    in_the_old_unit = target.with_columns(pl.col("a") / factor)
    assert adapted.model.predict(in_the_old_unit).labels == adapted.model.predict(target).labels


def test_a_model_that_cannot_leave_such_a_column_out_refuses_it():
    model = adapt(SOURCE, site(0.5, 300, 1)).model
    with pytest.raises(reprior.InvalidInputError, match="'a'") as caught:
        reprior.adapt(model, site(0.5, 1000, 1).with_columns(pl.col("a") * 1000))
    assert caught.value.code == "column_on_another_scale"


@pytest.mark.slow
def test_a_heavy_tail_that_grows_is_no_other_unit():
    def with_votes(seed, spread, factor=1):
        votes = factor * np.exp(3 + spread * np.random.default_rng(seed).normal(size=1000))
        return site(0.5, 1000, seed).with_columns(votes=votes)

    model = adapt(with_votes(0, 1.8), with_votes(1, 1.8)).model
    assert reprior.adapt(model, with_votes(2, 2.8, 2)).result.target_prior["sick"] == pytest.approx(0.5, abs=0.1)
    with pytest.raises(reprior.InvalidInputError, match="another scale"):
        reprior.adapt(model, with_votes(2, 1.8, 1000))


def test_no_factor_is_quoted_for_a_unit_with_another_zero():
    target = site(0.5, 1000, 1).with_columns(pl.col("a") * 1.8 + 32)
    assert "times" not in adapt(SOURCE, target).result.columns_left_out["a"]


def test_a_column_that_is_nearly_always_zero_is_not_taken_for_another_unit():
    source, target = (
        site(0.3, 1000, seed).with_columns(pixel=pl.Series([value] * count + [0] * (1000 - count)))
        for seed, value, count in ((0, 1, 1), (1, 12, 3))
    )
    assert adapt(source, target).result.diagnosis.verdict == "no_shift"


@pytest.mark.slow
def test_no_shift_is_not_claimed_where_none_could_be_seen():
    blind = adapt(SOURCE.select("e", "f", "label"), site(0.3, 1000, 1)).result
    lone = adapt(pl.concat([SOURCE, newcomers(1, 3)]), site(0.3, 1000, 1)).result
    assert blind.diagnosis.verdict == lone.diagnosis.verdict == "inconclusive"


@pytest.mark.slow
def test_scores_of_a_models_own_training_rows_are_refused():
    x = SOURCE.select(COLUMNS).to_numpy()
    y = SOURCE["label"].to_numpy()
    target = site(0.6, 800, 1).select(COLUMNS)
    forest = RandomForestClassifier(40, random_state=0).fit(x, y)
    held_out = cross_val_predict(forest, x, y, method="predict_proba")
    target_scores = forest.predict_proba(target.to_numpy())
    assert reprior.adapt((held_out, y), target_scores, kind="scores").result.target_prior
    assert refusal(reprior.adapt, (forest.predict_proba(x), y), target_scores, kind="scores").code == "in_sample_scores"


@pytest.mark.slow
def test_source_rows_sent_as_target_labeled_are_refused():
    target = site(0.5, 300, 1)
    assert refusal(adapt, SOURCE, target, target_labeled=SOURCE.sample(40, seed=0)).code == "repeated_source_rows"
    assert adapt(SOURCE, target, target_labeled=site(0.5, 40, 7)).result.target_prior


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "rows"), [(30, 200), (100, 500), (384, 1000)])
def test_many_columns_beside_few_rows_make_no_new_class(columns, rows):
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=rows + 1000)
    x = rng.normal(size=(4, columns))[labels] * 2 / np.sqrt(columns) + rng.normal(size=(len(labels), columns))
    result = adapt(x[:rows], x[rows:], labels=labels[:rows], effort=0.3).result
    assert result.novelty.share == 0 and result.diagnosis.verdict != "other_shift"
