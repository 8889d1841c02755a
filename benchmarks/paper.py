"""The ALS paper's Tables 1 and 2, its sweep over β, an equal-steps row, a ceiling and `auto`.

python benchmarks/paper.py mnist mnist.npz        (x and y of the whole data set)
python benchmarks/paper.py cifar100 FOLDER        (PNG files, in a folder per class)
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.pipeline.running import run_job

# Source rows, target rows and learner.
SETUPS = {
    "mnist": (2000, 8000, "paper-mlp"),
    "cifar10": (3000, 10000, "paper-mlp"),
    "cifar100": (20000, 30000, "resnet18"),
}
SHIFTS = ["alpha:1", "alpha:2", "alpha:5", "rho:0.2", "rho:0.5", "rho:0.8"]
BETAS, BETA_SHIFT = [0, 0.001, 10, 1000], "alpha:2"
USUAL_RATIO = 0.3
MEASURES = ("accuracy", "macro_f1", "weight_error")


def load(path: Path) -> tuple[np.ndarray, np.ndarray]:
    if path.is_file():
        with np.load(path) as arrays:
            return arrays["x"], arrays["y"]
    files = sorted(path.rglob("*.png"))
    return np.stack([Image.open(file).convert("RGB") for file in files]), np.array([f.parent.name for f in files])


def draw(labels: np.ndarray, shift: str, rows: list[int], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The source is shifted and the target uniform, which reproduces the paper's baseline. They share no row."""
    rng, names = np.random.default_rng(seed), np.unique(labels)
    kind, value = shift.split(":")
    if kind == "alpha":
        prior = rng.dirichlet(np.full(len(names), float(value)))
    else:
        prior = np.full(len(names), (1 - float(value)) / (len(names) - 1))
        prior[rng.integers(len(names))] = float(value)
    source, target, each = [], [], rows[1] // len(names)
    for name, count in zip(names, rng.multinomial(rows[0] - 5 * len(names), prior) + 5, strict=True):
        members = rng.permutation(np.flatnonzero(labels == name))
        target.append(members[:each])
        source.append(rng.choice(members[each:], count, replace=count > len(members) - each))
    return rng.permutation(np.concatenate(source)), rng.permutation(np.concatenate(target))


class Row(NamedTuple):
    name: str
    options: dict[str, Any]
    # An earlier row whose first fits are this one's too, and how many of them.
    shares: tuple[str, int] = ("WW", 1)


# What ALS could reach if its pseudo-labels were a random sample, and all right.
CEILING = Row("RLLS with true labels", {"method": "reweight", "estimator": "rlls"}, ("WW", 0))


def table_rows(shift: str, arguments: argparse.Namespace) -> Iterator[Row]:
    yield Row("WW", {"method": "none"})
    for estimator in ("bbse", "rlls", "mlls"):
        yield Row(estimator.upper(), {"method": "reweight", "estimator": estimator})
    for ratio in arguments.ratios:
        yield Row(f"CBST r={ratio}", {"method": "cbst", "ratio": ratio}, ("WW", 2))
        for estimator in ("bbse", "rlls", "mlls"):
            options = {"method": "als", "estimator": estimator, "ratio": ratio}
            yield Row(f"{estimator.upper()}-ALS r={ratio}", options, (estimator.upper(), 2))
    # ALS's last training has r·m more rows, and so that many more steps. The weights stay RLLS's.
    longer = arguments.effort * (1 + USUAL_RATIO * arguments.rows[1] / arguments.rows[0])
    yield Row("RLLS equal steps", {"method": "reweight", "estimator": "rlls", "effort": longer})
    for beta in BETAS if shift == BETA_SHIFT else ():
        yield Row(f"RLLS-ALS beta={beta}", {"method": "als", "estimator": "rlls", "beta": beta}, ("RLLS", 2))
    yield Row("auto", {"method": "auto", "learner": "auto", "effort": 1, "assume": "auto"}, ("WW", 0))


def run_cell(x: np.ndarray, y: np.ndarray, shift: str, seed: int, arguments: argparse.Namespace) -> Iterator[dict]:
    source, target = draw(y, shift, arguments.rows, seed)
    usual = {"learner": SETUPS[arguments.name][2], "effort": arguments.effort, "seed": seed, "assume": "label_shift"}
    fits: dict[str, dict[str, bytes]] = {}

    def measured(row: Row, source: np.ndarray, target: np.ndarray) -> dict:
        """A job goes on from the checkpoints that it is given, whose keys begin with their step's number."""
        earlier, steps = row.shares
        fits[row.name] = {key: fit for key, fit in fits.get(earlier, {}).items() if int(key.split("-")[0]) < steps}
        datasets = (read_dataset((x[rows], y[rows])) for rows in (source, target))
        job = run_job(*datasets, JobOptions(**usual | row.options), Settings(), checkpoints=fits[row.name])
        measures = job.result.evaluation.model_dump(include=set(MEASURES))
        return {"method": row.name, "shift": shift, "seed": seed} | measures

    for row in table_rows(shift, arguments):
        if re.search(arguments.only, row.name):
            yield measured(row, source, target)
    if re.search(arguments.only, CEILING.name):
        given, rest = np.split(target, [round(USUAL_RATIO * len(target))])
        yield measured(CEILING, np.r_[source, given], rest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=SETUPS)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--first-draw", type=int, default=0)
    parser.add_argument("--shifts", nargs="+", default=SHIFTS)
    parser.add_argument("--ratios", nargs="+", type=float, default=[0.1, 0.3, 0.5])
    parser.add_argument("--rows", nargs=2, type=int, help="source and target rows, in place of the paper's")
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--only", default="", help="a regular expression that a row's name must match")
    arguments = parser.parse_args()
    arguments.rows = arguments.rows or SETUPS[arguments.name][:2]
    x, y = load(arguments.data)

    results = []
    for seed, shift in product(range(arguments.first_draw, arguments.draws), arguments.shifts):
        for result in run_cell(x, y, shift, seed, arguments):
            results.append(result)
            print(json.dumps(result), file=sys.stderr, flush=True)
    for measure in MEASURES:
        table = pd.DataFrame(results).pivot_table(measure, "method", "shift", sort=False)
        print(f"\n{measure}\n{table.round(4).to_string()}")


if __name__ == "__main__":
    main()
