"""Trees are only ever run as ONNX nodes, so those are held against the libraries that grew them."""

import lightgbm
import numpy as np
import pytest
import torch
from sklearn.ensemble import ExtraTreesClassifier

from reprior.learners.base import TrainingSet
from reprior.learners.models.trees import BoostedTrees, ExtraTrees
from reprior.learners.views.plain import Features


def fit_and_keep(monkeypatch, kind, owner, function, classes):
    original = getattr(owner, function)
    kept = []

    def keeping(*arguments):
        kept.append(original(*arguments))
        return kept[-1]

    monkeypatch.setattr(owner, function, keeping)
    rng = np.random.default_rng(0)
    labels = np.arange(400) % classes
    # Rounded, so that many rows lie on or beside a threshold.
    x = (rng.normal(size=(400, 4)) + np.eye(4)[labels]).round(1).astype(np.float32)
    learner = kind(Features(4), torch.device("cpu"), effort=0.2)
    params = learner.fit(TrainingSet(x, labels, np.ones(400), classes), seed=0)
    x = np.r_[x, x + np.float32(0.05)]
    return x, learner.logits(params, x) - (params["bias"] if kind is BoostedTrees else 0), params, kept[0]


@pytest.mark.parametrize("classes", [2, 4])
def test_boosted_trees_score_as_lightgbm_does(monkeypatch, classes):
    x, logits, _, booster = fit_and_keep(monkeypatch, BoostedTrees, lightgbm, "train", classes)
    expected = booster.predict(x, raw_score=True)
    np.testing.assert_allclose(logits[:, 1] - logits[:, 0] if classes == 2 else logits, expected, atol=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
def test_extra_trees_score_as_scikit_learn_does(monkeypatch, classes):
    x, logits, params, forest = fit_and_keep(monkeypatch, ExtraTrees, ExtraTreesClassifier, "fit", classes)
    np.testing.assert_allclose(np.exp(logits) - params["bias"], forest.predict_proba(x), atol=1e-3)
