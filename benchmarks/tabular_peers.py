"""The default job on the drawn tables, beside AutoGluon, TabM and RealMLP, each with EM on its validation scores.

python -m venv PEER && PEER/bin/pip install "autogluon.tabular[lightgbm,catboost,xgboost,fastai]" pytabkit
python benchmarks/tabular_peers.py PEER SUITE_FOLDER autogluon tabm realmlp [--tasks 3]

"pooled" is the error of the geometric mean of a peer's probabilities and ours: what it could add as a member.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import reprior

TABLES = ("letter", "drybean", "adult", "insects")


def ours(task: Any) -> tuple[pd.DataFrame, float]:
    start = time.monotonic()
    adapted = reprior.adapt(task.source, task.target, labels=task.source_labels)
    seconds = time.monotonic() - start
    return pd.DataFrame(adapted.model.predict(task.target).probabilities, columns=adapted.model.classes), seconds


def theirs(environment: Path, peer: str, task: Any) -> tuple[pd.DataFrame, float]:
    with tempfile.TemporaryDirectory() as folder:
        task.source.assign(label=task.source_labels).to_parquet(Path(folder, "source.parquet"))
        task.target.to_parquet(Path(folder, "target.parquet"))
        command = [environment.absolute() / "bin/python", Path(__file__).absolute().with_name("tabular_peer.py"), peer]
        seconds = float(subprocess.check_output(command, cwd=folder, text=True).split()[-1])
        return pd.read_parquet(Path(folder, "probabilities.parquet")), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("environment", type=Path)
    parser.add_argument("suite", type=Path)
    parser.add_argument("peers", nargs="+", choices=["autogluon", "tabm", "realmlp"])
    parser.add_argument("--tasks", type=int, default=12, help="the first so many of each table")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.suite))
    tasks, rows = import_module("tasks"), []
    small = tasks.draw("drybean", "none", 0)
    reprior.adapt(small.source, small.target, labels=small.source_labels, effort=0.05)  # Loads every library.

    for task in (task for name in arguments.tables for task in islice(tasks.suite(name), arguments.tasks)):
        found = {"Reprior": ours(task)} | {peer: theirs(arguments.environment, peer, task) for peer in arguments.peers}
        for name, (probabilities, seconds) in found.items():
            pooled = (probabilities * found["Reprior"][0]).fillna(0)
            error, pooled_error = (np.mean(p.idxmax(axis=1) != task.target_labels) for p in (probabilities, pooled))
            rows.append({"data": task.dataset, "by": name, "error": error, "pooled": pooled_error, "seconds": seconds})
            print(rows[-1], file=sys.stderr, flush=True)
    means = pd.DataFrame(rows).groupby(["by", "data"]).mean()
    print(means.round(4).to_string(), means.groupby("by").mean().round(4).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
