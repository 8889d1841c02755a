"""Real jobs' artifacts, run by `reprior.load` and by the code in docs/artifact.md."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import reprior

MANUAL = Path(__file__).parents[2] / "docs" / "artifact.md"


def array(labels, rng):
    x = rng.normal(size=(len(labels), 3)) + 1.5 * np.eye(3)[labels]
    x[::7, 1] = np.nan
    return x * [1, 100, 0.01] + 5


def table(labels, rng):
    x = array(labels, rng)
    colours = [["red", "green", "blue", None][k] for k in labels + rng.integers(2, size=len(labels))]
    return pl.DataFrame({"size": x[:, 0], "age": x[:, 1], "colour": colours}).fill_nan(None)


def pictures(labels, rng):
    noise = rng.integers(200, size=(len(labels), 12, 9))
    is_stripe = np.arange(9) // 3 == labels[:, None, None]
    return (noise + 50 * is_stripe).astype(np.uint8)


@pytest.mark.slow
@pytest.mark.parametrize("make", [array, table, pictures])
def test_the_manuals_code_and_load_both_repeat_the_job(make, tmp_path):
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [70, 50, 30])
    target = make(np.repeat([0, 1, 2], [10, 20, 50]), rng)
    # These names sort one way as text, and another as numbers.
    names = np.array([10, 9, 100])[labels]
    adaptation = reprior.adapt(make(labels, rng), target, labels=names, effort=0.05, folds=2)
    adaptation.model.save(tmp_path / "model.zip")
    expected = adaptation.predictions.select("p_9", "p_10", "p_100")

    manual = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1], manual)
    loaded = reprior.load(tmp_path / "model.zip").predict(target)
    alone = manual["predict"](tmp_path / "model.zip", target.to_dicts() if make is table else target)
    for predicted, probabilities in (alone, (loaded.labels, loaded.probabilities)):
        assert predicted == adaptation.predictions["predicted_label"].to_list()
        np.testing.assert_allclose(probabilities, expected, atol=1e-3)
