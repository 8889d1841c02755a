"""Each of the gasoline table's countries as the target, with six labelled rows. Scored on its other rows.

python benchmarks/mechanism.py SUITE_FOLDER [--draws 5]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import gmean
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut

from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.pipeline.running import run_job

LABELLED, FEATURES = 6, ["lincomep", "lrpmg", "lcarpcap"]
READING = ReadOptions(label_kind="number", domain_column="domain")


def kernel_ridge(rows: pd.DataFrame, target: pd.DataFrame, penalties: np.ndarray | None = None) -> np.ndarray:
    """Gaussian, with the median distance as its bandwidth, and centred labels."""
    x, mean = rows[FEATURES].to_numpy(), rows["label"].mean()
    model = KernelRidge(kernel="rbf", gamma=0.5 / np.median(pdist(x)) ** 2)
    folds = LeaveOneOut() if len(rows) == LABELLED else KFold(3, shuffle=True, random_state=0)
    grid = {"alpha": 4.0 ** np.arange(-5, 6) if penalties is None else penalties}
    search = GridSearchCV(model, grid, cv=folds, scoring="neg_mean_squared_error").fit(x, rows["label"] - mean)
    return search.predict(target[FEATURES].to_numpy()) + mean


def country(source: pd.DataFrame, own: pd.DataFrame, draws: int) -> Iterator[dict[str, float]]:
    rows, kept = read_dataset(source, READING), dict[str, bytes]()
    rng = np.random.default_rng(own.index[0])
    for _ in range(draws):
        shuffled = own.sample(frac=1, random_state=rng)
        few, target = shuffled[:LABELLED], shuffled[LABELLED:]
        predicted, covered = (
            {
                "six rows": kernel_ridge(few, target),
                "six rows, fixed penalty": kernel_ridge(few, target, np.array([0.01])),
                "source only": kernel_ridge(source, target),
                "pooled": kernel_ridge(pd.concat([source, few]), target),
            },
            {},
        )
        for method in ("mechanism", "auto"):
            # What a job learns from the source alone is the same in every draw.
            kept = {key: fit for key, fit in kept.items() if "transfer" not in key}
            unlabelled, labelled = (read_dataset(part, source=READING) for part in (target.drop(columns="label"), few))
            job = run_job(
                rows, unlabelled, JobOptions(method=method), Settings(), target_labeled=labelled, checkpoints=kept
            )
            predicted[method] = job.predictions["predicted_value"].to_numpy()
            low, high = job.result.target_distribution.mean_interval
            covered[f"{method} covers"] = low <= target["label"].mean() <= high
        errors = {name: np.mean((values - target["label"]) ** 2) for name, values in predicted.items()}
        shares = {f"share of {name}": share for name, share in job.result.transfer.shares.items()}
        yield errors | covered | shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    table = pd.read_parquet(arguments.suite / "data" / "gasoline.parquet").drop(columns="year")
    results = pd.DataFrame(
        result
        for name, own in table.groupby("domain")
        for result in country(table[table["domain"] != name], own, arguments.draws)
    )
    errors, others = results.iloc[:, :6], results.iloc[:, 6:]
    print("Squared error over that of the six rows alone, as a geometric mean")
    print(errors.div(errors["six rows"], axis=0).apply(gmean).round(3).to_string())
    print(others.mean().round(3).to_string())


if __name__ == "__main__":
    main()
