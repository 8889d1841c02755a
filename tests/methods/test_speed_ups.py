"""What makes a job quick must not change what it finds."""

import itertools
from types import SimpleNamespace
from unittest.mock import create_autospec

import numpy as np
import pytest
import torch

import reprior
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.learners.models.trees import BoostedTrees, ExtraTrees
from reprior.learners.parallel import in_parallel
from reprior.pipeline import time_budget, training
from reprior.pipeline.running import run_job
from reprior.training.pruning import pruned_calibration
from reprior.training.rows import Labeled
from reprior.training.trainer import Member


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_tasks_get_a_thread_each_and_a_failure_gives_the_threads_back(two_threads):
    assert list(in_parallel([torch.get_num_threads] * 5)) == [1] * 5
    with pytest.raises(ZeroDivisionError):
        list(in_parallel([lambda: 1 / 0, lambda: 1]))
    assert torch.get_num_threads() == 2


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(3,), (8, 8)])
def test_fits_side_by_side_repeat_themselves_and_leave_torchs_random_state(two_threads, shape):
    labels = np.arange(240) % 2
    x = (np.random.default_rng(0).integers(150, size=(240, *shape)).T + 30 * labels).T.astype(np.uint8)
    state = torch.get_rng_state()
    first, second = (reprior.adapt(x[:160], x[160:], labels=labels[:160], effort=0.05, folds=3) for _ in range(2))
    assert first.predictions.equals(second.predictions)
    assert torch.equal(state, torch.get_rng_state())


def test_a_costly_member_votes_only_if_it_knows_something_new():
    rng = np.random.default_rng(0)
    labels = np.arange(4000) % 2
    one, other = (np.c_[np.zeros(4000), labels + rng.normal(size=4000)] for _ in range(2))
    rows = Labeled(np.arange(4000), labels, np.ones(4000), np.ones(4000))

    def scales(held_out, on_target, is_costly=True):
        cheap = Member(SimpleNamespace(is_costly=False), [], None, one, one)
        second = Member(SimpleNamespace(is_costly=is_costly), [], None, held_out, on_target)
        return pruned_calibration([cheap, second], rows).scales

    assert scales(other, other) == pytest.approx([1, 1], abs=0.15)
    assert scales(one, one) == pytest.approx([1, 0], abs=0.1)
    assert scales(one, other).all()
    assert scales(one, one, is_costly=False).all()


@pytest.mark.slow
def test_on_a_large_source_trees_that_add_nothing_stop_after_one_fold(draw_blobs, monkeypatch):
    task = draw_blobs((5000, 4000, 3000))
    for kind in (BoostedTrees, ExtraTrees):
        monkeypatch.setattr(kind, "fit", create_autospec(kind.fit, side_effect=kind.fit))
    result = task.adapt(learner="auto", effort=0.1, ratio=0).result
    assert BoostedTrees.fit.call_count == ExtraTrees.fit.call_count == 1
    assert result.evaluation.accuracy > task.best_accuracy - 0.01


@pytest.mark.slow
def test_on_a_large_source_trees_that_are_needed_stay():
    x = np.random.default_rng(0).uniform(size=(12_000, 2))
    stripes = (x[:, 0] * 24).astype(int) % 2
    result = reprior.adapt((x[:11_000], stripes[:11_000]), (x[11_000:], stripes[11_000:]), effort=0.2, ratio=0).result
    assert {"trees", "extra-trees"} & set(result.learners)
    assert result.evaluation.accuracy > 0.95


def set_clock(monkeypatch, monotonic):
    for module in training, time_budget:
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=monotonic))


@pytest.mark.slow
@pytest.mark.parametrize(("seconds", "effort", "warns"), [(1e6, 0.15, False), (12.5, 0.1, False), (2, 0.05, True)])
def test_a_time_budget_becomes_an_effort_that_repeats_the_job(blobs, monkeypatch, seconds, effort, warns):
    monkeypatch.setattr(time_budget, "expected_seconds", lambda run, effort: 100 * effort)
    set_clock(monkeypatch, lambda: 0)
    adapted = blobs.adapt(learner="mlp", folds=2, effort=0.15, time_budget=seconds)
    assert (adapted.result.time_budget.seconds, adapted.result.time_budget.effort) == (seconds, effort)
    assert ("over_budget" in [warning.code for warning in adapted.result.warnings]) == warns
    assert adapted.predictions.equals(blobs.adapt(learner="mlp", folds=2, effort=effort).predictions)


@pytest.mark.slow
def test_a_second_attempt_keeps_the_first_ones_effort(blobs, monkeypatch):
    def effort(seconds_a_step):
        set_clock(monkeypatch, itertools.count(0, seconds_a_step).__next__)
        rows = read_dataset((blobs.source, blobs.labels)), read_dataset(blobs.target)
        options = JobOptions(learner="mlp", effort=0.1, folds=2, ratio=0, time_budget=100)
        return run_job(*rows, options, Settings(), checkpoints=saved).result.time_budget.effort

    saved = {}
    assert [effort(0.001), effort(50)] == [0.1, 0.1]
    saved.clear()
    assert effort(50) == 0.05
