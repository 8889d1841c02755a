"""One file, in which some rows have labels: a judge's answers, and a person's for a few."""

import numpy as np
import polars as pl
import pytest

import reprior
from tests.estimators.simulation import holds


def judged(share, rows, accuracy, rng):
    is_bad = rng.random(rows) < share
    says_bad = is_bad == (rng.random(rows) < accuracy)
    return pl.DataFrame({"answer": np.where(says_bad, "bad", "good"), "label": np.where(is_bad, "bad", "good")})


def result_of(rows, is_labelled, **options):
    """The job's result, and the true share of `bad` among the rows without a label."""
    dataset = rows.with_columns(pl.when(pl.Series(is_labelled)).then("label"))
    result = reprior.adapt(dataset=dataset, kind="scores", score_type="label", score_columns="answer", **options).result
    return result, (rows["label"].filter(~is_labelled) == "bad").mean()


@pytest.mark.slow
def test_a_weak_judge_is_no_worse_than_counting_the_labels():
    misses = []
    widths = []
    for seed in range(10):
        rows = judged(0.3, 3000, 0.6, np.random.default_rng(seed))
        result, truth = result_of(rows, np.arange(3000) % 15 == 0)
        misses.append([result.target_prior["bad"] - truth, (rows["label"][::15] == "bad").mean() - truth])
        widths.append(np.ptp(result.target_prior_interval["bad"]))
    ours, counting = np.abs(misses).mean(axis=0)
    assert ours < 1.15 * counting
    assert np.median(widths) < 1.3 * 2 * 1.96 * np.sqrt(0.3 * 0.7 / 200)


@pytest.mark.slow
def test_labels_that_were_picked_by_the_judges_answer_bias_nothing():
    misses = []
    covered = []
    for seed in range(8):
        rows = judged(0.1, 5000, 0.88, np.random.default_rng(seed))
        is_labelled = rows.select(pl.int_range(pl.len()).over("answer") < 150).to_series().to_numpy()
        result, truth = result_of(rows, is_labelled)
        covered.append(holds(result.target_prior_interval["bad"], truth))
        misses.append(result.target_prior["bad"] - truth)
    assert np.mean(misses) == pytest.approx(0, abs=0.01) and sum(covered) >= 7


def test_a_segments_own_labels_count():
    rng = np.random.default_rng(0)
    # The judge is right about three teams, and calls nearly all of the fourth's rows good.
    usual = [judged(0.2, 600, 0.92, rng).with_columns(team=pl.lit(name)) for name in "abc"]
    odd = judged(0.64, 600, 0.92, rng).with_columns(answer=judged(0, 600, 0.9, rng)["answer"], team=pl.lit("odd"))
    result, _ = result_of(pl.concat([*usual, odd]), np.arange(2400) % 10 == 0, by="team")
    segments = result.segments
    assert segments["odd"].target_prior["bad"] == pytest.approx(0.64, abs=0.12)
    assert holds(segments["odd"].target_prior_interval["bad"], 0.64)
    assert [segments[name].target_prior["bad"] for name in "abc"] == pytest.approx([0.2] * 3, abs=0.07)
