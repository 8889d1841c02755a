"""Check that a device agrees with the CPU, and time its jobs beside a plain PyTorch DataLoader loop.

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
from sklearn.datasets import load_digits
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

import reprior
from reprior.core.settings import Settings
from reprior.features.schema import ImageSchema
from reprior.learners.base import TrainingSet
from reprior.learners.devices import choose_device
from reprior.learners.models.convolutional import ResNet18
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--mnist", type=Path)
    parser.add_argument("--effort", type=float, default=1)
    arguments = parser.parse_args()
    device, (source, target), agrees = choose_device(arguments.device), pictures(arguments.mnist), True

    for kind in (Mlp, ResNet18):
        options = {"method": "posthoc", "learner": kind.name, "folds": FOLDS, "effort": arguments.effort}
        on_cpu = reprior.adapt(source, target, settings=Settings(device="cpu"), **options).result
        learner = kind(Pixels(ImageSchema(height=28, width=28, channels=1)), device, arguments.effort)
        plain_loop(kind(learner.view, device, 0.01), source, target[0][:256])  # Starts the device.
        plain, _ = timed(plain_loop, learner, source, target[0])
        for mixed in (False, True) if kind is ResNet18 else (False,):
            settings = Settings(device=arguments.device, mixed_precision=mixed)
            seconds, adaptation = timed(reprior.adapt, source, target, settings=settings, **options)
            found, served = adaptation.result, adaptation.model.predict(target[0]).labels
            differences = {
                "accuracy": abs(found.evaluation.accuracy - on_cpu.evaluation.accuracy),
                "prior": max(abs(found.target_prior[name] - on_cpu.target_prior[name]) for name in found.classes),
                "served labels": np.mean(adaptation.predictions["predicted_label"].to_numpy() != served),
            }
            agrees &= max(differences.values()) < MOST_DIFFERENCE
            print(
                f"{kind.name}{' in mixed precision' * mixed}: job {seconds:.1f} s, plain loop {plain:.1f} s, "
                f"{plain / seconds:.1f}x. Differences from the CPU: "
                + ", ".join(f"{name} {value:.4f}" for name, value in differences.items()),
                flush=True,
            )
    sys.exit(0 if agrees else f"{device} does not agree with the CPU.")


if __name__ == "__main__":
    main()
