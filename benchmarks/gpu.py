"""Check that a device agrees with the CPU, and time its jobs beside the CPU's and a plain PyTorch DataLoader loop.

python benchmarks/gpu.py [--device cuda] [--mnist mnist.npz]

It needs only the library. Without MNIST (an NPZ with x and y), scikit-learn's digits are enlarged and shifted to
MNIST's size. The plain loop trains the same network for as many steps as the job does, and scores the same rows.
"""

import argparse
import sys
import time
from collections.abc import Callable
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.datasets import load_digits, make_classification
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

import reprior
from reprior.core.settings import Settings
from reprior.features.schema import ImageSchema
from reprior.learners.base import TrainingSet
from reprior.learners.devices import choose_device
from reprior.learners.models.convolutional import Cnn, ResNet18
from reprior.learners.models.network import Network
from reprior.learners.models.perceptrons import Mlp
from reprior.learners.views.plain import Pixels

SOURCE_ROWS, TARGET_ROWS, FOLDS = 2000, 8000, 3
# Training differs between devices by their random numbers, as it does between seeds.
MOST_DIFFERENCE = 0.03

Pair = tuple[np.ndarray, np.ndarray]


def pictures(path: Path | None) -> tuple[Pair, Pair]:
    rng = np.random.default_rng(0)
    if path:
        with np.load(path) as arrays:
            x, y = arrays["x"], arrays["y"]
    else:
        digits = load_digits()
        large = np.pad(digits.images.repeat(3, axis=1).repeat(3, axis=2) * 15, [(0, 0), (2, 2), (2, 2)])
        moves = [(down, right) for down in (-2, 0, 2) for right in (-2, 0, 2)]
        x = np.concatenate([np.roll(large, move, axis=(1, 2)) for move in moves]).astype(np.uint8)
        y = np.tile(digits.target, len(moves))
    target, rest = np.split(rng.permutation(len(y)), [TARGET_ROWS])
    chances = rng.dirichlet([2] * 10)[y[rest]]
    source = rng.choice(rest, SOURCE_ROWS, replace=False, p=chances / chances.sum())
    return (x[source], y[source]), (x[target], y[target])


def table(rows: int) -> tuple[Pair, Pair]:
    """Classes of several clusters each, so that no linear model will do."""
    x, y = make_classification(6 * rows, 40, n_informative=20, n_classes=5, n_clusters_per_class=4, random_state=0)
    target = rows + np.flatnonzero(np.random.default_rng(0).uniform(size=5 * rows) < (1 + y[rows:]) / 5)
    return (x[:rows], y[:rows]), (x[target], y[target])


def plain_loop(learner: Network, source: Pair, target: np.ndarray) -> None:
    def tensors(x: np.ndarray) -> torch.Tensor:
        scaled = torch.tensor(x / np.float32(255))
        return scaled.flatten(1) if isinstance(learner, Mlp) else scaled[:, None]

    x, y, unlabelled = tensors(source[0]), torch.tensor(source[1]).long(), tensors(target)
    for fold in range(FOLDS):
        own = np.arange(len(x)) % FOLDS != fold
        steps, size = learner.budget(TrainingSet(source[0][own], source[1][own], np.ones(own.sum()), 10))
        network = learner.build((784,) if isinstance(learner, Mlp) else (28, 28, 1), 10).to(learner.device)
        optimiser = torch.optim.AdamW(network.parameters(), 0.003)
        loader = DataLoader(TensorDataset(x[own], y[own]), size, shuffle=True, drop_last=True)
        for rows, labels in islice(chain.from_iterable(repeat(loader)), steps):
            optimiser.zero_grad()
            functional.cross_entropy(network(rows.to(learner.device)), labels.to(learner.device)).backward()
            optimiser.step()
        with torch.no_grad():
            for (rows,) in DataLoader(TensorDataset(torch.cat([x[~own], unlabelled])), size):
                network.eval()(rows.to(learner.device)).cpu()


def timed(work: Callable[..., Any], *arguments: Any, **named: Any) -> tuple[float, Any]:
    start = time.monotonic()
    value = work(*arguments, **named)
    return time.monotonic() - start, value


def compare(name: str, rows: tuple[Pair, Pair], settings: Settings, plain: float | None, **options: Any) -> bool:
    """Whether the device's job agrees with the CPU's."""
    on_cpu, expected = timed(reprior.adapt, *rows, settings=Settings(device="cpu"), **options)
    seconds, adapted = timed(reprior.adapt, *rows, settings=settings, **options)
    found, served = adapted.result, adapted.model.predict(rows[1][0]).labels
    differences = {
        "accuracy": abs(found.evaluation.accuracy - expected.result.evaluation.accuracy),
        "prior": max(abs(found.target_prior[k] - expected.result.target_prior[k]) for k in found.classes),
        "served labels": np.mean(adapted.predictions["predicted_label"].to_numpy() != served),
    }
    print(
        f"{name}: {seconds:.1f} s, {on_cpu / seconds:.1f}x the CPU"
        + (f", {plain / seconds:.1f}x the plain loop" if plain else "")
        + ". Differences from the CPU: "
        + ", ".join(f"{figure} {value:.4f}" for figure, value in differences.items()),
        flush=True,
    )
    return max(differences.values()) < MOST_DIFFERENCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--mnist", type=Path)
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--table-rows", type=int, default=100_000, help="of the large table's source")
    arguments = parser.parse_args()
    device, digits, effort = choose_device(arguments.device), pictures(arguments.mnist), arguments.effort
    settings, agreements = Settings(device=arguments.device), []

    for kind in (Mlp, Cnn, ResNet18):
        learner = kind(Pixels(ImageSchema(height=28, width=28, channels=1)), device, effort)
        plain_loop(kind(learner.view, device, 0.01), digits[0], digits[1][0][:256])  # Starts the device.
        plain, _ = timed(plain_loop, learner, digits[0], digits[1][0])
        options = {"method": "posthoc", "learner": kind.name, "folds": FOLDS, "effort": effort}
        agreements.append(compare(kind.name, digits, settings, plain, **options))
    mixed = settings.model_copy(update={"mixed_precision": True})
    agreements.append(compare("resnet18 in mixed precision", digits, mixed, plain, **options))
    defaults = {"pictures": digits, "a small table": table(SOURCE_ROWS), "a large table": table(arguments.table_rows)}
    for name, rows in defaults.items():
        agreements.append(compare(f"the default job on {name}", rows, settings, None, effort=effort))
    sys.exit(0 if all(agreements) else f"{device} does not agree with the CPU.")


if __name__ == "__main__":
    main()
