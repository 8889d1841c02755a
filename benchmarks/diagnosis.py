"""How often the verdict is `other_shift`: under label shift, with drifted columns, and with a new class.

python benchmarks/diagnosis.py SUITE_FOLDER letter drybean adult insects mnist fashion

The jobs are default ones without their rounds, which the diagnosis does not use. Those with one source share its fits.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.pipeline.running import run_job

SOURCE_ROWS, TARGET_ROWS, NEW_SHARE = 2000, 1500, 0.15


def take(x: Any, rows: np.ndarray) -> Any:
    return x.iloc[rows] if isinstance(x, pd.DataFrame) else x[rows]


def drifted(rows: Any, source: Any, rng: np.random.Generator) -> Any:
    """A quarter of the columns, among those with numbers, move up or down by half a standard deviation."""
    if isinstance(rows, pd.DataFrame):
        names = list(rng.choice(rows.select_dtypes("number").columns, round(rows.shape[1] / 4), replace=False))
        return rows.assign(**rows[names] + source[names].std() * rng.choice([-0.5, 0.5], len(names)))
    moves = source.std(axis=0) * rng.choice([-0.5, 0, 0.5], source.shape[1:], p=[1 / 8, 3 / 4, 1 / 8])
    return (rows + moves).round().clip(0, 255).astype(np.uint8)


def cases(x: Any, y: np.ndarray, targets: int, rng: np.random.Generator) -> Iterator[tuple[str, Any]]:
    """The source first. With more than two classes, it lacks one. Each target comes with its share of that."""
    classes = rng.permutation(np.unique(y))
    known = classes[: max(len(classes) - 1, 2)]
    first, second = np.array_split(rng.permutation(len(y)), 2)

    def sample(pool: np.ndarray, prior: np.ndarray, size: int) -> np.ndarray:
        members = [pool[y[pool] == name] for name in known]
        counts = rng.multinomial(size - 5 * len(known), prior) + 5
        return np.concatenate([rng.permutation(own)[:count] for own, count in zip(members, counts, strict=True)])

    def new_prior() -> np.ndarray:
        return rng.dirichlet(np.full(len(known), 2))

    source = sample(first, own := new_prior(), SOURCE_ROWS)
    yield "source", (take(x, source), y[source])
    for number in range(targets):
        yield "none or label shift", (take(x, sample(second, new_prior() if number else own, TARGET_ROWS)), 0)
        yield "drift", (drifted(take(x, sample(second, new_prior(), TARGET_ROWS)), take(x, source), rng), 0)
        if len(known) < len(classes):
            rows = sample(second, new_prior(), round(TARGET_ROWS * (1 - NEW_SHARE)))
            new = rng.permutation(second[y[second] == classes[-1]])[: round(len(rows) * NEW_SHARE / (1 - NEW_SHARE))]
            yield "new class", (take(x, np.r_[rows, new]), len(new) / (len(rows) + len(new)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--sources", type=int, default=5)
    parser.add_argument("--targets", type=int, default=3, help="of each kind, for each source")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.suite))
    results = []
    for name in arguments.datasets:
        x, y = import_module("tasks").load(name)
        x = x.drop(columns="group", errors="ignore") if isinstance(x, pd.DataFrame) else x
        for seed in range(arguments.sources):
            (_, source), *targets = cases(x, y, arguments.targets, np.random.default_rng(seed))
            source, fits = read_dataset(source), {}
            for kind, (target, new_share) in targets:
                job = run_job(source, read_dataset(target), JobOptions(ratio=0), Settings(), checkpoints=fits)
                diagnosis = job.result.diagnosis
                found = {"alarms": diagnosis.verdict == "other_shift", "share": job.result.novelty.share}
                found["share is right"] = abs(found["share"] - new_share) <= 0.05 if new_share else not found["share"]
                results.append({"data": name, "kind": kind, "seed": seed} | found)
                print(json.dumps(results[-1]), file=sys.stderr, flush=True)
    table = pd.DataFrame(results)
    print(table.pivot_table("alarms", "data", "kind", ["sum", "count"], margins=True, sort=False).to_string())
    print(table.pivot_table("share is right", "data", "kind", "sum", sort=False).to_string())


if __name__ == "__main__":
    main()
