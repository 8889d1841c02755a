"""The same scores through QuaPy, and RLLS's cone program through a general solver."""

import numpy as np
import pytest
from quapy.method.aggregative import EMQ, BBSEhard, BBSEsoft, KDEyML
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from tests.estimators.simulation import posterior, simulate

pytestmark = pytest.mark.slow

CASES = {
    "two classes": ([700, 300], [200, 800], 1.5),
    "three classes": ([500, 300, 200], [150, 350, 500], 2),
    "six classes": ([400, 300, 200, 100, 100, 100], [100, 100, 150, 200, 300, 350], 2.5),
}


class Echo(ClassifierMixin, BaseEstimator):
    """Its rows are probabilities already."""

    def fit(self, x, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, x):
        return x

    def predict(self, x):
        return x.argmax(axis=1)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("name", "peer", "tolerance"),
    [("bbse", BBSEhard, 0.002), ("bbse-soft", BBSEsoft, 0.002), ("kdey", KDEyML, 0.002), ("mlls", EMQ.EMQ_BCTS, 0.01)],
)
def test_agreement_with_quapy(name, peer, tolerance, case):
    scores = simulate(*CASES[case])
    source = softmax(scores.source, axis=1)
    target = softmax(scores.target[0], axis=1)
    theirs = peer(Echo(), val_split=2).fit(source, scores.labels).predict(target)
    np.testing.assert_allclose(posterior(scores, name).estimate, theirs, atol=tolerance)


@pytest.mark.parametrize(
    "case",
    [
        *CASES.values(),
        ([300, 300, 300], [0, 100, 900], 1),
        ([200, 60, 3, 2], [100, 100, 100, 100], 1),
        ([5] * 8, [10, 90] * 4, 1),
    ],
)
def test_rlls_solves_its_cone_program(case):
    scores = simulate(*case)
    rows, size = scores.source.shape
    joint = np.zeros((size, size))
    np.add.at(joint, (scores.source.argmax(axis=1), scores.labels), 1 / rows)
    gap = np.eye(size)[scores.target[0].argmax(axis=1)].mean(axis=0) - joint.sum(axis=1)
    log_term = np.log(2 * size / 0.05)
    penalty = 0.01 * 3 * (2 * log_term / (3 * rows) + np.sqrt(2 * log_term / rows))

    # The norms have corners, which are rounded less and less.
    def objective(theta, rounding):
        miss = joint @ theta - gap
        first = np.sqrt(miss @ miss + rounding**2)
        second = np.sqrt(theta @ theta + rounding**2)
        return first + penalty * second, joint.T @ miss / first + penalty * theta / second

    theta = np.zeros(size)
    bounds = [(-1, None)] * size
    for rounding in np.geomspace(1e-1, 1e-7, 7):
        theta = minimize(objective, theta, rounding, "SLSQP", True, bounds=bounds, tol=1e-15).x
    expected = (1 + theta) * scores.source_prior
    np.testing.assert_allclose(posterior(scores, "rlls").estimate, expected / expected.sum(), atol=0.001)
