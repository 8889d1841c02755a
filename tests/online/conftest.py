import numpy as np
import pytest

import reprior
from tests.methods.conftest import CENTRES


@pytest.fixture(scope="session")
def model():
    """For three unit Gaussians in equal shares."""
    labels = np.arange(1500) % 3
    rows = CENTRES[labels] + np.random.default_rng(0).standard_normal((len(labels), 2))
    equal = dict.fromkeys("012", 1 / 3)
    return reprior.adapt(rows, labels=labels, target_prior=equal, method="posthoc", learner="linear").model
