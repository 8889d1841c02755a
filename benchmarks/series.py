"""How often a change is called between two targets, and how long a list of many jobs takes.

python benchmarks/series.py SUITE_FOLDER changes drybean letter adult [--train]    (--train: a job for each target)
python benchmarks/series.py SUITE_FOLDER lists
"""

import argparse
import sys
import tempfile
import timeit
from importlib import import_module
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from sqlalchemy import select

import reprior
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.store import Order
from reprior.store.records import new_id
from reprior.store.search import naming_columns
from reprior.store.tables import jobs
from reprior_service.app import create_app

TARGET_ROWS, STORED_JOBS = 2000, 10_000


def changes(name: str, seed: int, targets: int, train: bool) -> dict[str, float]:
    """One class has 5% or 10% of the population, and the others have random shares."""
    tasks, rng = import_module("tasks"), np.random.default_rng(seed)
    x, y = tasks.load(name)
    classes, members, order = *np.unique(y, return_inverse=True), rng.permutation(len(y))
    source, pool = np.split(order, [tasks.SIZES[name][0]])
    moving, others = seed % len(classes), rng.dirichlet(np.full(len(classes), 3.0))
    others[moving] = 0
    base = (
        (x.iloc[source], y[source]) if train else reprior.adapt((x.iloc[source], y[source]), x.iloc[pool[:2000]]).model
    )

    def job(share: float) -> reprior.Adaptation:
        prior = others / others.sum() * (1 - share) + share * (np.arange(len(classes)) == moving)
        chances = (prior / np.bincount(members[pool]))[members[pool]]
        return reprior.adapt(base, x.iloc[rng.choice(pool, TARGET_ROWS, p=chances / chances.sum())])

    before, after = ([job(share) for _ in range(targets)] for share in (0.05, 0.1))
    same = [c.direction for a, b in combinations(before, 2) for c in reprior.compare(a, b).change.values()]
    moved = [reprior.compare(a, b).change[classes[moving]] for a, b in product(after, before)]
    return {
        "false calls": 1 - same.count("unclear") / len(same),
        "called up": np.mean([change.direction == "up" for change in moved]),
        "coverage": np.mean([change.interval[0] <= 0.05 <= change.interval[1] for change in moved]),
    }


def lists() -> None:
    """Every job has the result of a real one on Letter."""
    task = import_module("tasks").draw("letter", "none", 0)
    result = reprior.adapt((task.source, task.source_labels), task.target).result.model_dump(mode="json")
    with (
        tempfile.TemporaryDirectory() as folder,
        TestClient(create_app(Settings(data_dir=Path(folder))), "http://localhost") as api,
    ):
        store, (path, _) = api.app.state.installation.store, task.write(Path(folder))
        dataset = store.datasets.create("default", path, ReadOptions(), read_dataset(path).summary)
        store.jobs.create("default", Order(source=dataset.id, target=dataset.id), JobOptions())
        row = dict(store.database.run(select(jobs))[0]) | {"state": "succeeded", "result": result}
        with store.database.in_workspace("default") as connection:
            for number in range(STORED_JOBS):
                connection.execute(
                    jobs.insert(), row | naming_columns(f"Run {number}.", [f"t{number}"]) | {"id": new_id()}
                )
        for query in "view=brief", "view=brief&q=run", "view=brief&q=RUN 0.", "q=RUN 0.", "view=brief&tag=t0":
            seconds = timeit.repeat(
                lambda query=query: api.get(f"/v1/jobs?{query}").raise_for_status(), number=1, repeat=9
            )
            print(f"{query}: {1000 * np.median(seconds):.0f} ms, {len(api.get(f'/v1/jobs?{query}').content):,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("what", choices=["changes", "lists"])
    parser.add_argument("datasets", nargs="*")
    parser.add_argument("--sources", type=int, default=7)
    parser.add_argument("--targets", type=int, default=8)
    parser.add_argument("--train", action="store_true")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.suite))
    if arguments.what == "lists":
        return lists()
    for name in arguments.datasets:
        found = pd.DataFrame(
            changes(name, seed, arguments.targets, arguments.train) for seed in range(arguments.sources)
        )
        print(name, found.mean().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
