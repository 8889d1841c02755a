"""Made-up posts whose true labels are known, and judges of any quality."""

import numpy as np
import polars as pl

import reprior

ROWS = 2000


def truths(share, rng, rows=ROWS):
    return rng.random(rows) < share


def judge(truth, mistakes, rng):
    return np.where(truth ^ (rng.random(len(truth)) < mistakes), "Flag", "ok")


def labels_of(truth):
    return np.where(truth, "spam", "ham")


def labelled(columns, labels, **fields):
    """An audit of a table whose columns `judge…` are judges, with every item labelled."""
    judges = [name for name in columns if name.startswith("judge")]
    frame = pl.DataFrame({"text": [f"post {row}" for row in range(len(labels))], **columns})
    audit = reprior.measure(frame, judge_columns=judges, **fields)
    audit.label({item.row: labels[item.row] for item in audit.items})
    return audit


def holds(bounds, value):
    return bounds[0] - 1e-9 <= value <= bounds[1] + 1e-9


def error_and_coverage(estimates, truth):
    """The root mean squared error of the share of spam, and how often its interval holds it."""
    errors = [each.target_prior.get("spam", 0) - truth for each in estimates]
    coverage = np.mean([holds(each.target_prior_interval["spam"], truth) for each in estimates])
    return np.sqrt(np.mean(np.square(errors))), coverage
