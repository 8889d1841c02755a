"""What holds for each of the four methods."""

import numpy as np
import pytest

import reprior
from reprior.core.catalogue import OTHER_SHIFT_METHODS
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.learners.models.network import Network
from reprior.pipeline.running import run_job

# `mechanism` is for numbers, and tests/ordered has it.
every_method = pytest.mark.parametrize("method", [name for name in OTHER_SHIFT_METHODS if name != "mechanism"])


def vectors(rows, seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % 3
    return (rng.normal(size=(rows, 3)) + 3 * np.eye(3)[labels] + seed / 4).astype(np.float32), labels


def pictures(rows, seed):
    x, labels = vectors(rows, seed)
    return (30 * x + 60).clip(0, 255).astype(np.uint8).repeat(27, axis=1).reshape(rows, 9, 9), labels


def adapt(method, draw, rows=(90, 60, 12), **options):
    source, target, labeled = (draw(count, seed) for seed, count in enumerate(rows))
    labeled = labeled if method == "diw" else None
    return reprior.adapt(source, target[0], target_labeled=labeled, method=method, effort=0.05, folds=2, **options)


@pytest.mark.slow
@every_method
@pytest.mark.parametrize(("draw", "learner"), [(vectors, "linear"), (vectors, "paper-mlp"), (pictures, "auto")])
def test_the_saved_model_gives_the_predictions(method, draw, learner, tmp_path):
    adaptation = adapt(method, draw, learner=learner)
    adaptation.model.save(tmp_path / "model.zip")
    served = reprior.load(tmp_path / "model.zip").predict(draw(60, 1)[0])
    np.testing.assert_allclose(served.probabilities, adaptation.predictions.select("^p_.*$"), atol=1e-4)
    weights = adaptation.weights["weight"].to_numpy()
    assert len(weights) == 90 and weights.min() >= 0 and weights.std() > 0
    assert weights.mean() == pytest.approx(1)


@pytest.mark.slow
@every_method
def test_a_handful_of_rows_is_enough(method):
    adaptation = adapt(method, vectors, rows=(7, 1, 1))
    assert np.isfinite(adaptation.weights["weight"].to_numpy()).all()
    assert adaptation.predictions.select("^p_.*$").sum_horizontal().item() == pytest.approx(1)


@pytest.mark.slow
@every_method
def test_a_second_attempt_trains_nothing_and_gives_the_same(method, monkeypatch):
    source, target, labeled = (read_dataset(vectors(60, seed)) for seed in range(3))
    options = JobOptions(method=method, learner="paper-mlp", effort=0.05, folds=2)
    saved = {}
    more = {"target_labeled": labeled if method == "diw" else None, "checkpoints": saved}
    first = run_job(source, target, options, Settings(), **more)
    monkeypatch.delattr(Network, "_starting_network")
    second = run_job(source, target, options, Settings(), **more)
    assert second.weights.equals(first.weights)
    assert second.predictions.equals(first.predictions)
