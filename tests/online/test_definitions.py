"""Each published method's step, beside its definition written out plainly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, softmax

from reprior.core.stream_options import StreamOptions
from reprior.online.atlas import RATE
from reprior.online.heads import head_inputs, spread_rows
from reprior.online.method import Step
from reprior.online.posteriors import absorb
from reprior.online.source import Source
from reprior.online.stepping import METHODS

EQUAL = np.full(3, 1 / 3)
ESTIMATES = np.random.default_rng(0).dirichlet([1, 2, 3], 130)


@pytest.fixture
def source(model):
    return Source(model.reference, model.classes)


def run(name, source, estimates, **options):
    method = METHODS[name](source, EQUAL, StreamOptions(method=name, **options))
    state = method.start()
    blank = Step(0, source, np.empty(0), np.empty(0))
    for number, estimate in enumerate(estimates, 1):
        state = state | method.step(state, replace(blank, number=number, given=estimate))
    return method, state


def test_a_steps_estimate_is_bbse_and_is_not_clipped(source):
    reference = source.reference
    assert source.bbse(reference.logits[None, reference.labels == 1]) == pytest.approx([0, 1, 0], abs=1e-5)
    assert source.bbse(np.array([[[0, 9, 0]]])).min() < 0


def test_fth_and_ftfwh_are_means(source):
    assert run("fth", source, ESTIMATES)[1]["prior"] == pytest.approx(ESTIMATES.mean(axis=0))
    assert run("ftfwh", source, ESTIMATES)[1]["prior"] == pytest.approx(ESTIMATES[-100:].mean(axis=0))


def test_flh_ftl_weighs_a_running_mean_from_each_start(source):
    means = [EQUAL]
    weights = np.ones(1)
    for t in range(1, 15):
        weights = weights * np.exp(-((np.array(means) - ESTIMATES[t - 1]) ** 2).sum(axis=1) / 3)
        weights /= weights.sum()
        means = [ESTIMATES[start:t].mean(axis=0) for start in range(t)]
        prior = weights @ means
        means = [*means, prior]
        weights = np.append(weights * (1 - 1 / (t + 1)), 1 / (t + 1))
    assert run("flh-ftl", source, ESTIMATES[:14])[1]["prior"] == pytest.approx(prior)


def test_rogd_follows_the_gradient_of_its_loss(source):
    rows, shares = spread_rows(source.reference)
    logits = source.reference.logits[rows]
    labels = source.reference.labels[rows]
    estimate = ESTIMATES[0]

    def loss(prior):
        right = softmax(logits + np.log(prior / source.prior), axis=1)[np.arange(len(rows)), labels]
        return estimate @ (1 - np.bincount(labels, shares * right))

    method, _ = run("rogd", source, [])
    assert method.gradient(ESTIMATES[1], estimate) == pytest.approx(approx_fprime(ESTIMATES[1], loss), abs=1e-4)


def test_uogd_steps_along_the_weighted_source_risk(source):
    estimate = np.array([1.1, 0.1, -0.2])
    method, state = run("uogd", source, [estimate], horizon=100)
    rows, shares = spread_rows(source.reference)
    inputs = head_inputs(source.reference.logits[None, rows], np.empty((len(rows), 0)))
    labels = source.reference.labels[rows]
    zero = method.space.zero

    def risk(theta):
        logs = log_softmax(inputs @ method.space.head(theta.reshape(zero.shape)), axis=1)
        return -estimate @ np.bincount(labels, shares * logs[np.arange(len(rows)), labels])

    assert state["thetas"].ravel() == pytest.approx(-RATE / 10 * approx_fprime(zero.ravel(), risk), abs=1e-4)


def test_atlas_runs_learners_with_doubling_steps(source):
    thetas = run("atlas", source, ESTIMATES[:1], horizon=10_000)[1]["thetas"]
    assert len(thetas) == 9
    assert thetas[1:4] == pytest.approx(2 * thetas[:3])


def test_the_filters_update_is_exact_for_rows_of_certain_class():
    posterior, log_likelihoods = absorb(np.array([[[0.25, 0.75]], [[4.0, 4.0]]]), np.array([[[1.0, 0.0]]]))
    assert posterior[:, 0] == pytest.approx(np.array([[0.4, 0.6], [5, 5]]))
    assert log_likelihoods == pytest.approx(np.log([0.25]))
