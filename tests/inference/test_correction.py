"""How far a job corrects, under label shift and under drift."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import reprior
from tests.estimators.simulation import holds
from tests.real_shifts.sites import COLUMNS, GAP, adapt, codes, site

SOURCE = site(0.3, 1500, 0)
SHIFTED = site(0.7, 1500, 1)
# The proportions are the source's. The columns moved, some of them the way that sick patients' lie.
DRIFTED = site(0.3, 1500, 1, np.array([0.8, -0.6, 0.5, -0.6, 0.8, 0]))


@pytest.fixture(scope="module")
def drifted():
    return adapt(SOURCE, DRIFTED)


def test_label_shift_is_corrected_nearly_in_full():
    result = adapt(SOURCE, SHIFTED).result
    assumed = adapt(SOURCE, SHIFTED, assume="label_shift").result
    assert result.correction.strength > 0.9 and result.correction.basis == "diagnosis"
    assert np.ptp(assumed.target_prior_interval["sick"]) < np.ptp(result.target_prior_interval["sick"]) < 0.4
    assert result.target_prior["sick"] == pytest.approx(0.7, abs=0.05)
    low, high = result.estimated_accuracy.interval
    assert low < result.evaluation.accuracy < high < low + 0.2


def test_drift_weakens_the_correction_and_widens_the_intervals(drifted):
    result = drifted.result
    full = adapt(SOURCE, DRIFTED, assume="label_shift").result
    correction = result.correction
    assert correction.basis == "diagnosis" and 0 < correction.strength < 1 and "other_shift" in codes(result)
    assert correction.label_shift_prior == full.target_prior and full.correction.basis == "assumed"
    assert 0.3 < correction.unadapted_prior["sick"] < result.target_prior["sick"] < full.target_prior["sick"]
    assert result.target_prior_interval["sick"][0] < 0.3 < full.target_prior_interval["sick"][0]
    low, high = result.estimated_accuracy.interval
    assert low < result.evaluation.accuracy < high
    assert "of full strength" in drifted.report()


def test_the_model_predicts_what_the_job_did_and_a_job_from_it_agrees(drifted):
    probabilities = drifted.model.predict(DRIFTED).probabilities
    assert probabilities[:, 0] == pytest.approx(drifted.predictions["p_sick"].to_numpy(), abs=1e-4)
    assert probabilities[:, 0].mean() == pytest.approx(drifted.result.target_prior["sick"], abs=0.01)
    again = reprior.adapt(drifted.model, DRIFTED)
    assert again.result.target_prior == pytest.approx(drifted.result.target_prior, abs=0.01)
    assert again.model.predict(DRIFTED).probabilities == pytest.approx(probabilities, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "posthoc", "reweight", "als"])
def test_covariate_shift_is_the_mean_of_the_unadapted_probabilities(method):
    # Rows are chosen by a column, so that a row's chance of being sick stays what it was.
    target = site(0.3, 6000, 2).filter(pl.col("a") > 11)
    adapted = adapt(SOURCE, target, method=method, assume="covariate_shift")
    result = adapted.result
    truth = result.evaluation.true_prior["sick"]
    assert result.correction.strength == 0
    assert result.target_prior == pytest.approx(result.correction.unadapted_prior)
    assert result.target_prior_interval["sick"][0] < truth < result.target_prior_interval["sick"][1]
    assert adapted.model.predict(target).probabilities[:, 0].mean() == pytest.approx(truth, abs=0.04)


def test_the_method_covariate_reports_its_mean_probabilities():
    adapted = adapt(SOURCE, site(0.3, 3000, 2).filter(pl.col("a") > 11), method="covariate")
    assert adapted.result.target_prior["sick"] == pytest.approx(adapted.predictions["p_sick"].mean())
    assert adapted.result.target_prior["sick"] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"estimator": "auto"}, {"estimator": "bbse"}, {"method": "posthoc"}, {"method": "als"}]
)
def test_naming_a_method_or_an_estimator_still_allows_for_drift(drifted, options):
    result = adapt(SOURCE, DRIFTED, **options).result
    assert result.correction.basis == "diagnosis"
    assert result.target_prior_interval["sick"] == pytest.approx(drifted.result.target_prior_interval["sick"], abs=0.1)
    assert result.target_prior_interval["sick"][0] < 0.3


def test_a_random_labelled_sample_narrows_the_wide_intervals(drifted):
    sample = DRIFTED.gather_every(5)
    result = adapt(SOURCE, DRIFTED, target_labeled=sample, target_labeled_sampling="random").result
    assert abs(result.target_prior["sick"] - 0.3) < abs(drifted.result.target_prior["sick"] - 0.3) / 2
    assert np.ptp(result.target_prior_interval["sick"]) < np.ptp(drifted.result.target_prior_interval["sick"]) / 2


@pytest.mark.slow
def test_a_little_more_noise_in_a_column_makes_a_small_change_in_every_figure(drifted):
    target = site(0.5, 1500, 1)
    figures = []
    for factor in np.arange(1.1, 1.4, 0.02):
        result = reprior.adapt(drifted.model, target.with_columns(10 + (pl.col("a") - 10) * factor)).result
        accuracy = result.estimated_accuracy
        figures.append([result.target_prior["sick"], *result.target_prior_interval["sick"], *accuracy.interval])
    assert np.abs(np.diff(figures, axis=0)).max() < 0.025


def test_scores_get_the_same_answer_with_a_job_and_without():
    def scores_of(rows):
        sick = expit((rows.select(COLUMNS).to_numpy() - 10) @ GAP - 2.3)
        return np.c_[sick, 1 - sick]

    source = scores_of(SOURCE)
    target = scores_of(DRIFTED)
    direct = reprior.estimate(source, SOURCE["label"], target)
    job = reprior.adapt((source, SOURCE["label"].to_numpy()), target, kind="scores").result
    assert direct.target_prior == pytest.approx(job.target_prior, abs=0.02)
    assert direct.target_prior_interval["sick"] == pytest.approx(job.target_prior_interval["sick"], abs=0.03)
    assumed = reprior.estimate(source, SOURCE["label"], target, assume="label_shift")
    assert direct.target_prior_interval["sick"][0] < assumed.target_prior_interval["sick"][0] - 0.05


def test_accuracy_precision_and_recall_agree_and_hold_the_truth(drifted):
    result = drifted.result
    predicted = drifted.predictions["predicted_label"]
    is_right = predicted == DRIFTED["label"]
    of_class = result.estimated_performance.per_class
    assert 1 - result.estimated_performance.expected_cost == pytest.approx(result.estimated_accuracy.adapted)
    recalled = sum(of_class[name].recall * share for name, share in result.target_prior.items())
    assert recalled == pytest.approx(result.estimated_accuracy.adapted, abs=0.005)
    for name, figures in of_class.items():
        assert holds(figures.precision_interval, is_right.filter(predicted == name).mean())
        assert holds(figures.recall_interval, is_right.filter(DRIFTED["label"] == name).mean())


def test_each_segment_gets_its_own_strength():
    target = pl.concat([site(0.7, 800, 3).with_columns(ward=pl.lit("x")), DRIFTED.with_columns(ward=pl.lit("y"))])
    segments = adapt(SOURCE, target, by="ward").result.segments
    assert segments["x"].correction.strength > 0.8 > segments["y"].correction.strength
    assert segments["y"].target_prior_interval["sick"][0] < 0.3


def test_a_stream_stops_correcting_under_drift_and_says_so():
    model = adapt(SOURCE, None, target_prior={"sick": 0.3, "well": 0.7}).model
    answers = {}
    for name, rows in {"drift": DRIFTED, "label shift": SHIFTED}.items():
        stream = reprior.Stream(model, step_rows=50)
        answers[name] = stream.predict(rows[np.random.default_rng(0).permutation(len(rows))])
    assert answers["drift"].target_prior["sick"] == pytest.approx(0.3, abs=0.05)
    assert answers["label shift"].target_prior["sick"] == pytest.approx(0.7, abs=0.06)
    assert [codes(answer) for answer in answers.values()] == [["other_shift"], []]
