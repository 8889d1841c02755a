"""A label with known answers. It is normal with a deviation of 20, and one column is the label plus as much noise.

With a mean of μ, the best prediction is (μ + size) / 2. So an unadapted model finds only half of a shift.
"""

import numpy as np
import polars as pl

NUMBER = {"label_kind": "number", "learner": "linear"}
GRADES = ["poor", "fair", "good", "great", "best"]


def houses(mean, rows, seed, noise=20):
    rng = np.random.default_rng(seed)
    price = rng.normal(mean, 20, rows).round(2)
    size = (price + rng.normal(0, noise, rows)).round(2)
    age = rng.normal(size=rows).round(2)
    return pl.DataFrame({"size": size, "age": age, "label": price})


def graded(frame):
    return frame.with_columns(label=pl.Series(GRADES).gather(np.searchsorted([180, 195, 205, 220], frame["label"])))


def codes(result):
    return {warning.code for warning in result.warnings}


SOURCE = houses(200, 1500, 0)
TARGET = houses(216, 1000, 1)
