"""Gaussian classes in eight columns, so that what has shifted is known."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import reprior
from reprior.cli.sample import write_sample
from reprior.diagnosis.conditioning import conditioning
from reprior.estimators.scores import Scores

COLUMNS = list("abcdefgh")
CENTRES = 3 * np.eye(4, len(COLUMNS))
SOURCE = (0.6, 0.3, 0.1, 0)
SHIFTED = (0.2, 0.3, 0.5, 0)


def draw(prior, rows, seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(4, rows, p=prior)
    return pl.DataFrame(CENTRES[labels] + rng.standard_normal((rows, len(COLUMNS))), COLUMNS), labels


def adapt(target, source=None, **options):
    options = {"method": "posthoc", "learner": "linear"} | options
    return reprior.adapt(source or draw(SOURCE, 1500, 0), target, **options)


@cache
def results(prior, rows=1000, draws=10):
    """Each job has a source and a target of its own."""
    return [adapt(draw(prior, rows, seed), draw(SOURCE, 1500, 100 + seed)).result for seed in range(draws)]


def verdicts(prior, **sizes):
    return [result.diagnosis.verdict for result in results(prior, **sizes)]


def test_label_shift_and_no_shift_are_told_apart_with_few_false_alarms():
    assert verdicts(SHIFTED).count("label_shift") >= 9
    assert verdicts(SOURCE).count("no_shift") >= 9


def test_a_new_class_is_seldom_reported_where_there_is_none():
    # Drift also puts rows where the source has few, which makes it the likeliest cause of a false report.
    drifted = []
    for seed in range(5):
        rows, _ = draw(SHIFTED, 500, seed)
        offsets = np.random.default_rng(seed).normal(0, 0.7, len(COLUMNS))
        target = pl.DataFrame(rows.to_numpy() + offsets, COLUMNS)
        drifted.append(adapt(target, draw(SOURCE, 800, 100 + seed)).result)
    assert all(result.diagnosis.verdict == "other_shift" for result in drifted)
    shares = [result.novelty.share for result in (*results(SOURCE), *results(SHIFTED), *drifted)]
    assert np.count_nonzero(shares) <= 1


@pytest.mark.parametrize("learner", ["linear", pytest.param("trees", marks=pytest.mark.slow)])
def test_the_source_as_its_own_target_is_no_shift(learner):
    result = adapt(draw(SOURCE, 1500, 0), learner=learner).result
    assert result.diagnosis.verdict == "no_shift"
    assert list(result.importance_weights.values()) == pytest.approx([1, 1, 1], abs=0.1)


@pytest.mark.parametrize("from_a_model", [False, True])
def test_drifted_columns_are_named_though_the_model_ignores_them(from_a_model):
    rows, _ = draw(SHIFTED, 1000, 1)
    drifted = rows.with_columns(g=pl.col("g") + 0.5, h=pl.col("h") - 0.5)
    result = (reprior.adapt(adapt(rows).model, drifted) if from_a_model else adapt(drifted)).result
    moved = {column.name: column.shift for column in result.diagnosis.moved_columns}
    assert result.diagnosis.verdict == "other_shift"
    assert moved == pytest.approx({"g": 0.5, "h": -0.5}, abs=0.12)
    assert "other_shift" in [warning.code for warning in result.warnings]


def test_a_new_class_is_found_and_sized():
    rows, _ = draw([0.2, 0.3, 0.4, 0.1], 1500, 1)
    diagnosis = adapt(rows).result.diagnosis
    assert diagnosis.verdict == "other_shift"
    assert diagnosis.unknown_share == pytest.approx(0.1, abs=0.04)


@pytest.mark.slow
def test_a_tiny_drift_is_no_alarm_however_many_rows_show_it():
    rows, _ = draw(SOURCE, 30_000, 1)
    target = rows.with_columns(h=pl.col("h") + 0.08)
    assert adapt(target, draw(SOURCE, 30_000, 0)).result.diagnosis.verdict == "no_shift"


@pytest.mark.slow
def test_a_rare_class_that_doubles_matters():
    source = draw([0.69, 0.3, 0.01, 0], 10_000, 0)
    target = draw([0.68, 0.3, 0.02, 0], 10_000, 1)
    assert adapt(target, source).result.diagnosis.verdict == "label_shift"


def test_a_handful_of_rows_is_inconclusive():
    assert verdicts(SHIFTED, rows=12, draws=2) == ["inconclusive"] * 2


def test_the_papers_quantities():
    labels = np.repeat([0, 1], [75, 25])
    scores = Scores(["a", "b"], np.eye(2)[labels], labels, np.ones(100), np.zeros((1, 1, 2)))
    quantities = conditioning(scores, np.array([0.75, 0.25]), np.array([0.3, 0.7]))
    expected = {"weight_distance": np.hypot(0.6, 1.8), "d": 2.08, "d_infinity": 2.8, "smallest_singular_value": 0.25}
    assert dict(quantities) == pytest.approx(expected)


@pytest.mark.slow
def test_the_sample_raises_no_alarm_in_any_site(tmp_path):
    write_sample(tmp_path)
    result = reprior.adapt(tmp_path / "source.csv", tmp_path / "target.csv", by="site").result
    assert {part.diagnosis.verdict for part in (result, *result.segments.values())} == {"label_shift"}
