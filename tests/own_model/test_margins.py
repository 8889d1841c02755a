"""Exports whose scores are not in the order of their classes."""

import numpy as np
import pytest
import skl2onnx
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import reprior
from tests.own_model.clinic import assert_same_but_for_calibration, reloaded

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def blobs(classes, seed):
    numbers = np.arange(150) % classes
    x = np.random.default_rng(seed).normal(size=(150, 3)) + 2 * np.eye(3)[numbers]
    return x.astype(np.float32), np.array(["a", "b", "c"])[numbers]


def adapt(classifier, classes, **fields):
    return reprior.adapt(blobs(classes, 1), blobs(classes, 2), classifier=classifier, **fields)


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (SVC(), {"zipmap": True}),
        (SVC(), {"zipmap": False}),
        (SVC(), {"zipmap": "columns"}),
        (SVC(), {"raw_scores": True}),
        (SVC(probability=True, random_state=0), {"zipmap": True}),
        (SVC(probability=True, random_state=0), {"raw_scores": True}),
        (LogisticRegression(), {"zipmap": "columns"}),
    ],
    ids=str,
)
def test_two_classes_keep_their_order(estimator, options):
    estimator.fit(*blobs(2, 0))
    x, _ = blobs(2, 2)
    model = adapt(skl2onnx.to_onnx(estimator, x[:1], options=options), 2).model
    has_probabilities = hasattr(estimator, "predict_proba")
    theirs = estimator.predict_proba(x) if has_probabilities else -estimator.decision_function(x)[:, None]
    assert_same_but_for_calibration(model.predict(x).probabilities, theirs)


def test_an_svc_in_this_process_can_be_saved():
    estimator = SVC().fit(*blobs(2, 0))
    x, _ = blobs(2, 2)
    model = reloaded(adapt(estimator, 2, prefit=True).model)
    assert_same_but_for_calibration(model.predict(x).probabilities, -estimator.decision_function(x)[:, None])


def test_three_pairs_are_not_taken_for_three_classes():
    estimator = SVC(decision_function_shape="ovo").fit(*blobs(3, 0))
    x, y = blobs(3, 2)
    assert adapt(estimator, 3, prefit=True).result.evaluation.accuracy > estimator.score(x, y) - 0.04
    assert estimator.decision_function_shape == "ovo"
    with pytest.raises(reprior.InvalidInputError, match="each pair of classes"):
        adapt(skl2onnx.to_onnx(estimator, x[:1]), 3)
