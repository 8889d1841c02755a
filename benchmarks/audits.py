"""Audits of 100 labels on the natural tasks, beside counting 100 random rows, and beside ppi-python on those rows.

python benchmarks/audits.py SUITE_FOLDER    (needs `pip install ppi-python`)
"""

import argparse
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from ppi_py import ppi_mean_pointestimate
from scipy.stats import binomtest

import reprior
from reprior.io.reading import read_dataset

LABELS, FEWEST_ROWS = 100, 400
WILSON_WIDTHS = np.array([np.ptp(binomtest(k, LABELS).proportion_ci(method="wilson")) for k in range(LABELS + 1)])


def trials(adapted: reprior.Adaptation, truth: np.ndarray, seeds: int) -> Iterator[dict[str, float]]:
    classes = adapted.result.classes
    names = [*classes, *sorted(set(truth) - set(classes))]
    one_hot = np.equal.outer(truth, np.array(names)).astype(float)
    shares, accuracy = one_hot.mean(axis=0), np.mean(adapted.predictions["predicted_label"].to_numpy() == truth)
    probabilities = adapted.predictions.select(f"p_{name}" for name in classes).to_numpy()
    for seed in range(seeds):
        audit = adapted.audit(rows=LABELS, seed=seed)
        found = audit.label({item.row: truth[item.row] for item in audit.items}, new_classes=names)
        low, high = np.array([found.target_prior_interval[name] for name in classes]).T

        drawn = np.random.default_rng(seed).permutation(len(truth)) < LABELS
        counted = one_hot[drawn].mean(axis=0)
        peer = counted.copy()
        for k, column in enumerate(probabilities.T):
            peer[k] = np.clip(ppi_mean_pointestimate(one_hot[drawn, k], column[drawn], column[~drawn]).item(), 0, 1)
        yield {
            "distance": np.abs([found.target_prior.get(name, 0) for name in names] - shares).sum() / 2,
            "counting": np.abs(counted - shares).sum() / 2,
            "ppi": np.abs(peer - shares).sum() / 2,
            "width": (high - low).sum(),
            "wilson": WILSON_WIDTHS[np.rint(counted[: len(classes)] * LABELS).astype(int)].sum(),
            "coverage": np.mean((low - 1e-9 <= shares[: len(classes)]) & (shares[: len(classes)] <= high + 1e-9)),
            "accuracy coverage": found.accuracy_interval[0] <= accuracy <= found.accuracy_interval[1],
        }


def seconds_on_a_million(adapted: reprior.Adaptation) -> tuple[float, float]:
    """To plan, and to estimate. The job's predictions are repeated to that size."""
    predictions = adapted.predictions.sample(10**6, with_replacement=True, seed=0)
    target = read_dataset(np.zeros((10**6, 1)))
    large = replace(adapted, predictions=predictions.with_columns(id=pl.Series(target.row_ids)), target=target)
    start = time.perf_counter()
    audit = large.audit(rows=LABELS)
    audit.label({audit.items[0].row: adapted.result.classes[0]})
    planned = time.perf_counter()
    audit.label({item.row: predictions["predicted_label"][item.row] for item in audit.items})
    return planned - start, time.perf_counter() - planned


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--seeds", type=int, default=30)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.suite))
    natural, rows, timed = import_module("natural"), [], {}
    for name in natural.names():
        for task in (task for task in natural.natural(name) if len(task.target) >= FEWEST_ROWS):
            adapted = reprior.adapt(task.source, task.target, labels=task.source_labels)
            # With the labels shuffled, the model is as sure as before and no better than chance.
            shuffled = np.random.default_rng(0).permutation(task.target_labels)
            for model, truth in {"the job's": task.target_labels, "chance": shuffled}.items():
                rows += [{"model": model, "data": name} | trial for trial in trials(adapted, truth, arguments.seeds)]
            timed[name] = timed.get(name) or (len(adapted.result.classes), *seconds_on_a_million(adapted))

    means = pd.DataFrame(rows).groupby(["model", "data"]).mean()
    ratios = means[["distance", "ppi"]].div(means["counting"], axis=0).assign(width=means["width"] / means["wilson"])
    coverages = means[["coverage", "accuracy coverage"]]
    print(ratios.join(coverages).round(3).to_string())
    print(np.exp(np.log(ratios).groupby("model").mean()).join(coverages.groupby("model").mean()).round(3).to_string())
    print(pd.DataFrame(timed, ["classes", "plan, s", "estimate, s"]).T.round(2).to_string())


if __name__ == "__main__":
    main()
