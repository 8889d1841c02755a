"""Do the published methods give what their authors report?

FOLDER holds `mnist.npz`, `fashion.npz`, `cifar10.npz` or `cifar100.npz`, each with the `x` and `y` of the whole data
set: its training rows, and then its test rows.
"""

import re
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import torch
import typer
from PIL import Image
from torch.nn import functional

import reprior
from benchmarks.harness.running import commands, show
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.io.reading import read_dataset
from reprior.learners import planning
from reprior.learners.models.network import Generator
from reprior.learners.models.perceptrons import PaperMlp
from reprior.pipeline.running import run_job

app = commands(__doc__)

Pictures = tuple[np.ndarray, np.ndarray]


class Setup(NamedTuple):
    source_rows: int
    target_rows: int
    learner: str


class Method(NamedTuple):
    options: dict[str, Any]
    # A method that runs earlier, and how many of its first training steps are this one's too.
    starts_as: str = "WW"
    shared_steps: int = 1


SETUPS = {
    "mnist": Setup(2000, 8000, "paper-mlp"),
    "cifar10": Setup(3000, 10_000, "paper-mlp"),
    "cifar100": Setup(20_000, 30_000, "resnet18"),
}
SHIFTS = "alpha:1,alpha:2,alpha:5,rho:0.2,rho:0.5,rho:0.8"
# What ALS could reach if its pseudo-labels were a random sample, and all right.
CEILING = "RLLS, true labels"
MEASURES = ("accuracy", "macro_f1", "weight_error")
CIFAR_SIDE = 32
CROP_BORDER = 4
TALK_TARGET_ROWS = 10_000
TALK_METHODS = {
    "noise": {"diw": {"method": "diw"}},
    "rotation": {
        "flattened uLSIF": {"method": "covariate", "estimator": "ulsif", "gamma": 0.5},
        "RuLSIF": {"method": "covariate", "estimator": "rulsif"},
        "one-step": {"method": "one-step"},
        "covariate": {"method": "covariate"},
    },
    "background": {"dann": {"method": "dann"}},
}


class CroppingMlp(PaperMlp):
    """It trains on what RLLS's public code does: a random crop of the picture with a black border, perhaps mirrored."""

    def augment(self, x: torch.Tensor, generator: Generator = None) -> torch.Tensor:
        pictures = x.view(len(x), CIFAR_SIDE, CIFAR_SIDE, 3)
        padded = functional.pad(pictures, [0, 0, *[CROP_BORDER] * 4], value=-1)
        down, across = torch.randint(2 * CROP_BORDER + 1, (2, len(x), 1)) + torch.arange(CIFAR_SIDE)
        across = torch.where(torch.rand(len(x), 1) < 0.5, across, across.flip(1))
        return padded[torch.arange(len(x))[:, None, None], down[:, :, None], across[:, None]].flatten(1)


def load(folder: Path, name: str) -> Pictures:
    with np.load(folder / f"{name}.npz") as arrays:
        return arrays["x"], arrays["y"].astype(int)


@app.command()
def als(
    folder: Path,
    name: Literal["mnist", "cifar10", "cifar100"],
    draws: int = 10,
    shifts: str = SHIFTS,
    ratio: float = 0.3,
    beta: float = 0.1,
    only: Annotated[str, typer.Option(help="A regular expression that a method's name must match.")] = "",
    crops: Annotated[bool, typer.Option(help="Train on random crops and flips of CIFAR-10.")] = False,
) -> None:
    """The ALS paper's Tables 1 and 2, with a row for equal training steps and one for true labels."""
    x, y = load(folder, name)
    setup = SETUPS[name]
    if crops:
        planning.ON_VECTORS[PaperMlp.name] = CroppingMlp
    methods = {title: method for title, method in als_methods(setup, ratio, beta).items() if re.search(only, title)}
    rows = []
    for seed, shift in product(range(draws), shifts.split(",")):
        print(f"Draw {seed}, {shift}", file=sys.stderr, flush=True)
        source, target = paper_split(y, shift, setup, seed)
        given, rest = np.split(target, [round(ratio * len(target))])
        checkpoints: dict[str, dict[str, bytes]] = {}
        for title, method in methods.items():
            sides = (np.concatenate([source, given]), rest) if title == CEILING else (source, target)
            datasets = [read_dataset((x[side], y[side])) for side in sides]
            options = JobOptions(learner=setup.learner, seed=seed, assume="label_shift", **method.options)
            checkpoints[title] = first_steps(checkpoints.get(method.starts_as, {}), method.shared_steps)
            evaluation = run_job(*datasets, options, Settings(), checkpoints=checkpoints[title]).result.evaluation
            rows.append({"method": title, "shift": shift} | evaluation.model_dump(include=set(MEASURES)))
    for measure in MEASURES:
        show(measure, pd.DataFrame(rows).pivot_table(measure, "method", "shift", sort=False), 4)


@app.command()
def default(folder: Path, name: Literal["mnist", "cifar10"], shifts: str = SHIFTS, seed: int = 0) -> None:
    """The default job on the paper's shifts. They share one target, which an encoder then sees only once."""
    x, y = load(folder, name)
    setup = SETUPS[name]
    _, target_rows = paper_split(y, "alpha:1", setup, seed)
    target = read_dataset((x[target_rows], y[target_rows]))
    others = np.setdiff1d(np.arange(len(y)), target_rows)
    figures = {}
    for shift in shifts.split(","):
        drawn, _ = paper_split(y[others], shift, setup._replace(target_rows=0), seed)
        source = others[drawn]
        evaluation = reprior.adapt((x[source], y[source]), target, seed=seed).result.evaluation
        figures[shift] = evaluation.model_dump(include=set(MEASURES))
        print(shift, figures[shift], file=sys.stderr, flush=True)
    show("The default job", pd.DataFrame(figures), 4)


def als_methods(setup: Setup, ratio: float, beta: float) -> dict[str, Method]:
    methods = {"WW": Method({"method": "none"}), "CBST": Method({"method": "cbst", "ratio": ratio}, "WW", 2)}
    for estimator in "bbse", "rlls", "mlls":
        title = estimator.upper()
        methods[title] = Method({"method": "reweight", "estimator": estimator})
        options = {"method": "als", "estimator": estimator, "ratio": ratio, "beta": beta}
        methods[f"{title}-ALS"] = Method(options, title, 2)
    # ALS's last training has more rows, and so more steps. The first training is shared, so the weights stay RLLS's.
    effort = 1 + ratio * setup.target_rows / setup.source_rows
    methods["RLLS, equal steps"] = Method({"method": "reweight", "estimator": "rlls", "effort": effort})
    methods[CEILING] = Method({"method": "reweight", "estimator": "rlls"}, shared_steps=0)
    return methods


def first_steps(checkpoints: dict[str, bytes], count: int) -> dict[str, bytes]:
    """A job goes on from the checkpoints that it is given, whose keys begin with their step's number."""
    return {key: fit for key, fit in checkpoints.items() if int(key.split("-")[0]) < count}


def paper_split(labels: np.ndarray, shift: str, setup: Setup, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The source's rows and the target's. The source is shifted and the target has equal classes."""
    rng = np.random.default_rng(seed)
    classes = np.unique(labels)
    kind, value = shift.split(":")
    if kind == "alpha":
        shares = rng.dirichlet(np.full(len(classes), float(value)))
    else:
        shares = np.full(len(classes), (1 - float(value)) / (len(classes) - 1))
        shares[rng.integers(len(classes))] = float(value)
    counts = 5 + rng.multinomial(setup.source_rows - 5 * len(classes), shares)
    source = []
    target = []
    for label, count in zip(classes, counts, strict=True):
        members = rng.permutation(np.flatnonzero(labels == label))
        in_target, spare = np.split(members, [setup.target_rows // len(classes)])
        target.append(in_target)
        source.append(rng.choice(spare, count, replace=count > len(spare)))
    return rng.permutation(np.concatenate(source)), rng.permutation(np.concatenate(target))


@app.command()
def other_shifts(
    folder: Path, shift: Literal["noise", "rotation", "background"], draws: int = 1, source_rows: int = 10_000
) -> None:
    """The methods of Sugiyama's talk, each beside no adaptation on a shift of its kind."""
    make_tasks = {"noise": noise_tasks, "rotation": rotation_tasks, "background": background_tasks}[shift]
    methods = {"none": {"method": "none"}} | TALK_METHODS[shift]
    rows = []
    for seed in range(draws):
        for task, source, target, clean in make_tasks(folder, source_rows, np.random.default_rng(seed)):
            for name, options in methods.items():
                labelled = clean if name == "diw" else None
                # The folds only score the unadapted model, so the fewest will do.
                job = reprior.adapt(
                    source, target, target_labeled=labelled, learner="mlp", folds=2, seed=seed, **options
                )
                rows.append({"method": name, "task": task, "accuracy": job.result.evaluation.accuracy})
    show("Accuracy on the target", pd.DataFrame(rows).pivot_table("accuracy", "method", "task", sort=False))


class TalkTask(NamedTuple):
    name: str
    source: Pictures
    target: Pictures
    clean: Pictures | None = None


def random_parts(pictures: Pictures, sizes: list[int], rng: np.random.Generator) -> list[Pictures]:
    x, y = pictures
    *parts, _unused = np.split(rng.permutation(len(y)), np.cumsum(sizes))
    return [(x[rows], y[rows]) for rows in parts]


def noise_tasks(folder: Path, source_rows: int, rng: np.random.Generator) -> Iterator[TalkTask]:
    """Fashion-MNIST, with 40% of the source's labels changed to any other class, and 500 clean rows."""
    (x, y), clean, target = random_parts(load(folder, "fashion"), [source_rows, 500, TALK_TARGET_ROWS], rng)
    is_changed = rng.random(len(y)) < 0.4
    other_labels = (y + rng.integers(1, 10, len(y))) % 10
    yield TalkTask("40% noise", (x, np.where(is_changed, other_labels, y)), target, clean)


def rotation_tasks(folder: Path, source_rows: int, rng: np.random.Generator) -> Iterator[TalkTask]:
    """Fashion-MNIST, turned by 180° times a draw from Beta(a, b) in the source and from Beta(b, a) in the target."""

    def turned(pictures: Pictures, a: int, b: int) -> Pictures:
        x, y = pictures
        images = [Image.fromarray(picture).rotate(180 * rng.beta(a, b), Image.Resampling.BILINEAR) for picture in x]
        return np.stack(images), y

    source, target = random_parts(load(folder, "fashion"), [source_rows, TALK_TARGET_ROWS], rng)
    for a, b in (2, 4), (2, 5), (2, 6):
        yield TalkTask(f"({a}, {b})", turned(source, a, b), turned(target, b, a))


def background_tasks(folder: Path, source_rows: int, rng: np.random.Generator) -> Iterator[TalkTask]:
    """MNIST, with the target's digits drawn over dim, grey CIFAR-10 photos, and then with unequal classes too."""
    source, (digits, y) = random_parts(load(folder, "mnist"), [source_rows, TALK_TARGET_ROWS], rng)
    ((photos, _),) = random_parts(load(folder, "cifar10"), [TALK_TARGET_ROWS], rng)
    x = np.maximum(digits, 0.6 * photos[:, 2:30, 2:30].mean(axis=3)).astype(np.uint8)
    yield TalkTask("equal classes", source, (x, y))
    is_kept = rng.random(len(y)) < np.where(rng.permutation(10) < 5, 1, 0.2)[y]
    yield TalkTask("half of the classes cut to a fifth", source, (x[is_kept], y[is_kept]))


if __name__ == "__main__":
    app()
