import subprocess
import sys

import numpy as np
import pytest

import reprior
from reprior.core.errors import InvalidInputError


def test_a_loaded_model_gives_the_known_probabilities(saved):
    prediction = reprior.load(saved).predict([[1], [1 - 2 * np.log(12)]])
    assert prediction.classes == ["cat", "dog"]
    assert prediction.labels == ["dog", "cat"]
    np.testing.assert_allclose(prediction.probabilities, [[0.25, 0.75], [0.8, 0.2]], atol=1e-6)


def test_rows_keep_their_order_across_batches(saved):
    x = np.linspace(-8, 8, 2500)[:, None]
    odds = 3 * np.exp((x[:, 0] - 1) / 2)
    np.testing.assert_allclose(reprior.load(saved).predict(x).probabilities[:, 1], odds / (1 + odds), atol=1e-6)


def test_saving_again_gives_the_same_bytes(saved, tmp_path):
    reprior.load(saved).save(tmp_path / "again.zip")
    assert (tmp_path / "again.zip").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(("dog", "expected"), [(0.1, 0.25), (0.75, 0.9), (0, 0), (1, 1)])
def test_a_target_prior_replaces_the_models_for_one_call(saved, dog, expected):
    model = reprior.load(saved)
    rows = [[1 + 2 * np.log(3)]]
    assert model.predict(rows, {"dog": dog, "cat": 1 - dog}).probabilities[0, 1] == pytest.approx(expected, abs=1e-6)
    assert model.predict(rows).probabilities[0, 1] == pytest.approx(0.9)


@pytest.mark.parametrize(
    "prior",
    [{"cat": 1}, {"cat": 0.5, "dog": 0.5, "fox": 0}, *({"cat": 1.5, "dog": p} for p in (-0.5, 2, np.nan, "half"))],
)
def test_a_bad_prior_is_refused(saved, prior):
    with pytest.raises(InvalidInputError, match="target_prior"):
        reprior.load(saved).predict([[1]], prior)


@pytest.mark.slow
def test_loading_and_predicting_leave_torch_unloaded(saved):
    code = "import sys, reprior; print(reprior.load(sys.argv[1]).predict([[1]]).labels, 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, saved], text=True).strip() == "['dog'] False"
