import io

import numpy as np
import pytest

import reprior


@pytest.mark.slow
@pytest.mark.parametrize("method", ["posthoc", "auto", "als"])
def test_a_saved_model_estimates_a_new_target(blobs, draw_blobs, method):
    # Names whose reading order is not the order in which they first appear.
    names = np.array(["c", "a", "b"])
    blobs.adapt(method=method, labels=names[blobs.labels], target_labels=None).model.save(file := io.BytesIO())
    later = draw_blobs(target_counts=(700, 200, 100), seed=1)
    again = reprior.adapt(reprior.load(file), later.target, target_labels=names[later.truth])
    assert again.result.target_prior == pytest.approx({"c": 0.7, "a": 0.2, "b": 0.1}, abs=0.05)
    assert again.result.evaluation.accuracy > later.best_accuracy - 0.02
    assert again.result.estimated_accuracy.adapted == pytest.approx(again.result.evaluation.accuracy, abs=0.04)
    assert again.result.diagnosis.verdict != "other_shift"
    assert again.model.manifest.prior == pytest.approx(again.result.target_prior, abs=0.02)
    assert again.model.predict(later.target).labels == again.predictions["predicted_label"].to_list()
    assert again.weights is None


def test_the_same_target_gives_the_first_jobs_numbers(blobs, shared_job):
    first = shared_job(method="posthoc")
    again = reprior.adapt(first.model, blobs.target).result
    assert again.target_prior == pytest.approx(first.result.target_prior, abs=1e-3)
    assert again.target_prior_interval["2"] == pytest.approx(first.result.target_prior_interval["2"], abs=1e-3)


def test_a_model_takes_a_known_prior(blobs, shared_job):
    model = shared_job(method="auto").model
    prior = {"0": 0.8, "1": 0.2, "2": 0.0}
    expected = model.predict(blobs.target, target_prior=prior).probabilities
    moved = reprior.adapt(model, target_prior=prior).model
    assert moved.predict(blobs.target).probabilities == pytest.approx(expected, abs=1e-5)


def test_a_model_without_a_reference_predicts_and_says_why_it_cannot_estimate(blobs):
    adaptation = blobs.adapt(reference=False)
    assert not adaptation.model.manifest.derives_from_single_rows
    assert adaptation.model.predict(blobs.target).labels == adaptation.predictions["predicted_label"].to_list()
    with pytest.raises(reprior.RepriorError, match="keeps no scores"):
        reprior.adapt(adaptation.model, blobs.target)


def test_options_for_training_are_refused(blobs, shared_job):
    model = shared_job(method="auto").model
    with pytest.raises(reprior.RepriorError, match=r"trains nothing.*'effort'"):
        reprior.adapt(model, blobs.target, effort=2)
