"""Two Gaussian classes in six columns. A site may have its own proportions, and its own offset in every column."""

import numpy as np
import polars as pl

import reprior

COLUMNS = list("abcdef")
GAP = np.array([1.2, 0.8, 0.8, 0.5, 0, 0])


def site(share, rows, seed, offset=0.0):
    """`share` of the rows are sick."""
    sick = np.arange(rows) < round(share * rows)
    x = 10 + np.outer(sick, GAP) + offset + np.random.default_rng(seed).standard_normal((rows, len(COLUMNS)))
    return pl.DataFrame(x, COLUMNS).with_columns(label=pl.Series(np.where(sick, "sick", "well")))


def sites(shares, offsets, rows=300):
    parts = enumerate(zip(shares, offsets, strict=True))
    return pl.concat(site(share, rows, i, offset).with_columns(site=pl.lit(f"s{i}")) for i, (share, offset) in parts)


def adapt(source, target, **options):
    return reprior.adapt(source, target, **{"learner": "linear", "ratio": 0} | options)


def codes(result):
    return [warning.code for warning in result.warnings]
