"""Trees are only ever run as ONNX nodes, so those are held against the libraries that grew them."""

import lightgbm
import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesClassifier

from reprior.learners.base import TrainingSet
from reprior.learners.models.trees import BoostedTrees, ExtraTrees
from reprior.learners.views.plain import Features


def record_results(monkeypatch, owner, function):
    """A list that collects what the function returns."""
    original = getattr(owner, function)
    results = []

    def recording(*arguments, **fields):
        results.append(original(*arguments, **fields))
        return results[-1]

    monkeypatch.setattr(owner, function, recording)
    return results


def fit_and_score(kind, classes):
    """Rows, the learner's logits for them, and its bias."""
    rng = np.random.default_rng(0)
    labels = np.arange(400) % classes
    # The values are rounded, so that many rows lie on or beside a threshold.
    x = (rng.normal(size=(400, 4)) + np.eye(4)[labels]).round(1).astype(np.float32)
    learner = kind(Features(4), torch.device("cpu"), effort=0.2)
    params = learner.fit(TrainingSet(x, labels, np.ones(400), classes), seed=0)
    x = np.r_[x, x + np.float32(0.05)]
    return x, learner.logits(params, x), params["bias"]


@pytest.mark.parametrize("classes", [2, 4])
def test_boosted_trees_score_as_lightgbm_does(monkeypatch, classes):
    boosters = record_results(monkeypatch, lightgbm, "train")
    x, logits, bias = fit_and_score(BoostedTrees, classes)
    margins = logits - bias
    if classes == 2:
        margins = margins[:, 1] - margins[:, 0]
    np.testing.assert_allclose(margins, boosters[0].predict(x, raw_score=True), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
def test_extra_trees_score_as_scikit_learn_does(monkeypatch, classes):
    forests = record_results(monkeypatch, ExtraTreesClassifier, "fit")
    x, logits, bias = fit_and_score(ExtraTrees, classes)
    np.testing.assert_allclose(np.exp(logits) - bias, forests[0].predict_proba(x), atol=1e-3)
