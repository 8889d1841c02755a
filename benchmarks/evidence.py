"""Train each task's model once, and keep what the model of the evidence is told. An experiment then takes seconds.

python -m benchmarks.evidence SUITE PUBLIC CACHE

PUBLIC is the folder that benchmarks/public_shifts.py wrote. The cache holds pickles, so read only your own.
"""

import pickle
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import reprior
from reprior.estimators.scores import Scores
from reprior.inference.evidence import Columns
from reprior.pipeline.reestimation import inputs_of, scores_of

DRAWN_TABLES = ("drybean", "adult", "letter", "insects")
FEWEST_SPARE_ROWS = 400
PURE_ROWS = 700
UNSHIFTED_ROWS = 1000
# The suite's own class, which can only be imported once its folder is known.
SuiteTask = Any


@dataclass(frozen=True)
class Task:
    """`kind` is `natural`, `tilted`, `pure` (label shift alone), `none` (no shift), or `drawn` for the drawn suite."""

    collection: str
    dataset: str
    kind: str
    seed: int
    scores: Scores
    columns: Columns | None
    truth: np.ndarray  # (m,): each row's class by position, or K for one that the source lacks


def cached_tasks(cache: Path) -> Iterator[Task]:
    for path in sorted(cache.glob("*.pickle")):
        yield from pickle.loads(path.read_bytes())


def scored(model: reprior.Model, rows: pd.DataFrame, labels: np.ndarray, *names: str, seed: int) -> Task:
    outputs = model.outputs(rows)
    scores = scores_of(model, outputs, None)
    inputs = inputs_of(model, outputs)
    positions = {name.lower(): k for k, name in enumerate(model.classes)}
    truth = np.array([positions.get(label.lower(), len(positions)) for label in labels])
    return Task(*names, seed, scores, inputs.columns(scores) if inputs else None, truth)


def pure_shift(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows with random proportions, none of them twice. A class with a few rows cannot fill much of them."""
    _, members, counts = np.unique(labels, return_inverse=True, return_counts=True)
    shares = rng.dirichlet(np.full(len(counts), 0.5)) * np.minimum(counts / 30, 1)
    wanted = rng.multinomial(PURE_ROWS, shares / shares.sum())
    factor = np.clip(np.min(counts / wanted.clip(1e-9)), 0.4, 1)
    sizes = np.minimum(counts, (wanted * factor).astype(int))
    return np.concatenate(
        [rng.choice(np.flatnonzero(members == k), size, replace=False) for k, size in enumerate(sizes)]
    )


def spare_rows(task: SuiteTask, folder: Path) -> pd.DataFrame:
    """Rows of the source's domains and classes that the source does not hold."""
    table = pd.read_parquet(folder / f"{task.dataset}.parquet")
    known = table[table["domain"].isin(task.domains) & table["label"].astype(str).isin(task.source_labels)]
    keys = pd.util.hash_pandas_object(known[task.source.columns], index=False)
    spare = known[~keys.isin(pd.util.hash_pandas_object(task.source, index=False))]
    return spare.sample(min(2000, len(spare)), random_state=0)


def natural_tasks(task: SuiteTask, collection: str, folder: Path) -> Iterator[Task]:
    import natural

    model = reprior.adapt(task.source.assign(label=task.source_labels), task.target, ratio=0).model
    names = collection, task.dataset
    for each in (task, natural.tilted(task)):
        yield scored(model, each.target, each.target_labels, *names, each.shift, seed=task.seed)
    if len(spare := spare_rows(task, folder)) < FEWEST_SPARE_ROWS:
        return
    shifted = spare.iloc[pure_shift(spare["label"].to_numpy(str), np.random.default_rng(task.seed))]
    for kind, rows in {"pure": shifted, "none": spare[:UNSHIFTED_ROWS]}.items():
        yield scored(model, rows[task.source.columns], rows["label"].to_numpy(str), *names, kind, seed=task.seed)


def drawn_tasks(task: SuiteTask) -> Iterator[Task]:
    model = reprior.adapt(task.source.assign(label=task.source_labels), task.target, ratio=0).model
    yield scored(model, task.target, task.target_labels, "drawn", task.dataset, "drawn", seed=task.seed)


def main(suite: Path, public: Path, cache: Path) -> None:
    sys.path.insert(0, str(suite))
    import natural
    import tasks

    work = {}
    for collection, folder in {"suite": natural.FOLDER, "public": public}.items():
        for task in (task for name in natural.names(folder) for task in natural.natural(name, folder)):
            work[f"{task.dataset}-{task.seed}"] = natural_tasks(task, collection, folder)
    for task in (task for name in DRAWN_TABLES for task in tasks.suite(name)):
        work[f"{task.dataset}-{task.shift}-{task.seed}"] = drawn_tasks(task)
    cache.mkdir(parents=True, exist_ok=True)
    for name, found in work.items():
        if not (path := cache / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(list(found)))
            print(name, flush=True)


if __name__ == "__main__":
    from benchmarks import evidence  # So that the pickles name this module, and not `__main__`.

    evidence.main(*map(Path, sys.argv[1:]))
