import io

import numpy as np
import pytest
from scipy.stats import norm

import reprior
from tests.methods.screening import adapt, sample

COSTS = {"sick": {"well": 50}}


def cost(truth, flagged):
    return np.mean(np.where(truth, 50 * ~flagged, flagged))


@pytest.mark.slow
def test_costs_beat_argmax_and_come_near_the_best_threshold():
    costs = []
    covered = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        source = sample(0.3, 3000, rng, gap=3)
        target = sample(0.002, 40_000, rng, gap=3)
        adaptation = adapt(source, target, costs=COSTS)
        truth = (target["label"] == "sick").to_numpy()
        result = adaptation.result
        by_score = truth[np.argsort(-target["sick"].to_numpy())]
        best = np.min(np.cumsum(~by_score) + 50 * (truth.sum() - np.cumsum(by_score))) / len(truth)
        real = cost(truth, (adaptation.predictions["predicted_label"] == "sick").to_numpy())
        assert result.evaluation.cost == pytest.approx(real)
        argmax = cost(truth, (adaptation.predictions["p_sick"] > 0.5).to_numpy())
        costs.append([real, argmax, best, result.estimated_performance.expected_cost])
        low, high = result.target_prior_interval["sick"]
        assert 0 <= low < high < 0.1
        covered.append(low <= truth.mean() <= high)
    real, argmax, best, expected = np.mean(costs, axis=0)
    assert real < argmax
    assert real < 1.2 * best
    # It allows for drift, and here there is none.
    assert real < expected < 2 * real
    assert np.mean(covered) > 0.85


def test_a_known_prior_needs_no_target_and_estimates_precision_and_recall():
    source = sample(0.5, 40_000, np.random.default_rng(0), gap=3)
    adaptation = adapt(source, target_prior={"sick": 0.02, "well": 0.98}, costs=COSTS)
    # The threshold that these costs and this prior call for, on the signal behind the score.
    threshold = np.log(0.98 / (50 * 0.02)) / 3
    recall = norm.sf(threshold - 1.5)
    alarms = norm.sf(threshold + 1.5)
    precision = 0.02 * recall / (0.02 * recall + 0.98 * alarms)
    performance = adaptation.result.estimated_performance
    assert performance.per_class["sick"].recall == pytest.approx(recall, abs=0.01)
    assert performance.per_class["sick"].precision == pytest.approx(precision, abs=0.015)
    assert performance.expected_cost == pytest.approx(50 * 0.02 * (1 - recall) + 0.98 * alarms, rel=0.06)
    assert adaptation.predictions is None
    assert adaptation.result.target_counts is adaptation.result.target_prior_interval is None
    assert adaptation.result.importance_weights["sick"] == pytest.approx(0.04, rel=0.02)


def test_costs_travel_in_the_artifact_and_leave_probabilities_alone(blobs):
    costs = {"0": {"1": 30, "2": 30}}
    prior = {"0": 0.1, "1": 0.3, "2": 0.6}
    plain, costly = (
        reprior.adapt(blobs.source, labels=blobs.labels, target_prior=prior, learner="linear", costs=given)
        for given in (None, costs)
    )
    costly.model.save(file := io.BytesIO())
    model = reprior.load(file)
    before = plain.model.predict(blobs.target)
    after = model.predict(blobs.target)
    assert after.probabilities == pytest.approx(before.probabilities)
    assert after.labels.count("0") > 1.5 * before.labels.count("0")
    assert plain.model.predict(blobs.target, costs=costs).labels == after.labels
    assert model.predict(blobs.target, costs={}).labels == before.labels
    assert reprior.adapt(model, blobs.target).model.manifest.costs == costs


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, "target_or_prior"),
        ({"target_prior": {"sick": 1}}, "bad_prior"),
        ({"target_prior": {"sick": 0.2, "well": 0.2}}, "bad_prior"),
        ({"target_prior": {"sick": 0.5, "well": 0.5}, "method": "als"}, "method_mismatch"),
        ({"target_prior": {"sick": 0.5, "well": 0.5}, "costs": {"ill": {"well": 2}}}, "bad_costs"),
    ],
)
def test_a_prior_or_costs_that_do_not_fit_are_refused(options, code):
    with pytest.raises(reprior.RepriorError) as refusal:
        adapt(sample(0.5, 100, np.random.default_rng(0)), **options)
    assert refusal.value.code == code
