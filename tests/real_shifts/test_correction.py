import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import reprior
from reprior.estimators.tempering import tempered_model_prior, tempered_prior
from tests.real_shifts.sites import adapt, codes, site

SOURCE = site(0.3, 1500, 0)
# The proportions are the source's. The columns moved, some of them the way that sick patients' lie.
DRIFTED = site(0.3, 1500, 1, np.array([0.9, -0.5, 0.6, -0.6, 0.8, 0]))


@pytest.fixture(scope="module")
def drifted():
    return adapt(SOURCE, DRIFTED)


def test_tempered_em_has_the_closed_form_of_a_classifier_that_knows_nothing_but_a_bias():
    # Every row has odds of 2 where the source has 1, so q's odds solve o = 2 · o^strength.
    logits, assumed = np.tile(np.log([1, 2]), (50_000, 1)), np.full(2, 0.5)
    for strength, odds in (0, 2), (0.5, 4), (0.75, 16):
        prior = tempered_prior(logits, assumed, strength)
        assert prior[1] / prior[0] == pytest.approx(odds, rel=1e-3)
        moved = logits[0] + np.log(tempered_model_prior(prior, assumed, strength))
        assert softmax(moved) == pytest.approx(prior, abs=1e-4)


def test_label_shift_is_corrected_in_full_with_narrow_intervals():
    target = site(0.7, 1500, 1)
    result, assumed = adapt(SOURCE, target).result, adapt(SOURCE, target, assume="label_shift").result
    assert (result.correction.strength, result.correction.basis) == (1, "diagnosis")
    assert result.target_prior_interval == assumed.target_prior_interval
    assert result.target_prior["sick"] == pytest.approx(0.7, abs=0.05)
    low, high = result.estimated_accuracy.interval
    assert low < result.evaluation.accuracy < high < low + 0.1


def test_drift_weakens_the_correction_and_widens_the_intervals(drifted):
    result, full = drifted.result, adapt(SOURCE, DRIFTED, assume="label_shift").result
    ends = result.correction
    assert ends.basis == "diagnosis" and 0 < ends.strength < 1 and "other_shift" in codes(result)
    assert ends.label_shift_prior == full.target_prior and full.correction.basis == "assumed"
    assert 0.3 < ends.unadapted_prior["sick"] < result.target_prior["sick"] < full.target_prior["sick"]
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


@pytest.mark.parametrize("method", ["auto", "posthoc", "reweight", "als"])
def test_covariate_shift_is_the_mean_of_the_unadapted_probabilities(method):
    # Rows are chosen by a column, so that a row's chance of being sick stays what it was.
    target = site(0.3, 6000, 2).filter(pl.col("a") > 11)
    adapted = adapt(SOURCE, target, method=method, assume="covariate_shift")
    result, truth = adapted.result, adapted.result.evaluation.true_prior["sick"]
    assert result.correction.strength == 0 and result.target_prior == result.correction.unadapted_prior
    assert result.target_prior_interval["sick"][0] < truth < result.target_prior_interval["sick"][1]
    assert adapted.model.predict(target).probabilities[:, 0].mean() == pytest.approx(truth, abs=0.04)


def test_the_method_covariate_reports_its_mean_probabilities():
    adapted = adapt(SOURCE, site(0.3, 3000, 2).filter(pl.col("a") > 11), method="covariate")
    assert adapted.result.target_prior["sick"] == pytest.approx(adapted.predictions["p_sick"].mean())
    assert adapted.result.target_prior["sick"] > 0.5


@pytest.mark.parametrize("options", [{"estimator": "auto"}, {"estimator": "bbse"}, {"method": "posthoc"}])
def test_other_jobs_keep_the_full_correction(options):
    correction = adapt(SOURCE, DRIFTED, **options).result.correction
    assert (correction.strength, correction.basis) == (1, "assumed")


def test_a_random_labelled_sample_narrows_the_wide_intervals(drifted):
    sample = DRIFTED.gather_every(5)
    result = adapt(SOURCE, DRIFTED, target_labeled=sample, target_labeled_sampling="random").result
    assert abs(result.target_prior["sick"] - 0.3) < abs(drifted.result.target_prior["sick"] - 0.3) / 2
    assert np.ptp(result.target_prior_interval["sick"]) < np.ptp(drifted.result.target_prior_interval["sick"]) / 2


def test_each_segment_gets_its_own_strength():
    target = pl.concat([site(0.7, 800, 3).with_columns(ward=pl.lit("x")), DRIFTED.with_columns(ward=pl.lit("y"))])
    segments = adapt(SOURCE, target, by="ward").result.segments
    assert segments["x"].correction.strength == 1 > segments["y"].correction.strength
    assert segments["y"].target_prior_interval["sick"][0] < 0.3


def test_a_stream_stops_correcting_under_drift_and_says_so():
    model = adapt(SOURCE, None, target_prior={"sick": 0.3, "well": 0.7}).model
    answers = {}
    for name, rows in {"drift": DRIFTED, "label shift": site(0.7, 1500, 1)}.items():
        stream = reprior.Stream(model, step_rows=50)
        answers[name] = stream.predict(rows[np.random.default_rng(0).permutation(len(rows))])
    assert answers["drift"].target_prior["sick"] == pytest.approx(0.3, abs=0.02)
    assert answers["label shift"].target_prior["sick"] == pytest.approx(0.7, abs=0.06)
    assert [codes(answer) for answer in answers.values()] == [["other_shift"], []]
