"""Does a GPU agree with the CPU, and how much faster is it than the CPU and than a plain PyTorch loop?

Without MNIST (an NPZ file with x and y), scikit-learn's digits are enlarged and moved about to MNIST's size.
"""

import sys
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.datasets import make_classification
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

import reprior
from benchmarks.harness.digits import SOURCE_ROWS, Pair, pictures
from benchmarks.harness.running import commands, show, timed, warm_up
from reprior.core.settings import Settings
from reprior.features.schema import ImageSchema
from reprior.learners.base import TrainingSet
from reprior.learners.devices import choose_device
from reprior.learners.models.convolutional import Cnn, ResNet18
from reprior.learners.models.network import Network
from reprior.learners.models.perceptrons import Mlp
from reprior.learners.views.plain import Pixels

app = commands(__doc__)

FOLDS = 3
# Training differs between devices by their random numbers, as it does between seeds.
MOST_DIFFERENCE = 0.03


def table(rows: int) -> tuple[Pair, Pair]:
    """Classes of several clusters each, so that no linear model will do."""
    x, y = make_classification(6 * rows, 40, n_informative=20, n_classes=5, n_clusters_per_class=4, random_state=0)
    is_kept = np.random.default_rng(0).uniform(size=5 * rows) < (1 + y[rows:]) / 5
    target = rows + np.flatnonzero(is_kept)
    return (x[:rows], y[:rows]), (x[target], y[target])


def plain_loop(learner: Network, source: Pair, target: np.ndarray) -> None:
    """Train the same network for as many steps as a job does, with a DataLoader, and score the same rows."""
    shape = (784,) if isinstance(learner, Mlp) else (28, 28, 1)

    def tensor_of(pixels: np.ndarray) -> torch.Tensor:
        scaled = torch.tensor(pixels / np.float32(255))
        return scaled.flatten(1) if isinstance(learner, Mlp) else scaled[:, None]

    x = tensor_of(source[0])
    y = torch.tensor(source[1]).long()
    unlabelled = tensor_of(target)
    for fold in range(FOLDS):
        trains = np.arange(len(x)) % FOLDS != fold
        steps, batch_size = learner.budget(TrainingSet(source[0][trains], source[1][trains], np.ones(trains.sum()), 10))
        network = learner.build(shape, 10).to(learner.device)
        optimiser = torch.optim.AdamW(network.parameters(), 0.003)
        examples = TensorDataset(x[trains], y[trains])
        loader = DataLoader(examples, batch_size, shuffle=True, drop_last=len(examples) > batch_size)
        for rows, labels in islice(chain.from_iterable(repeat(loader)), steps):
            optimiser.zero_grad()
            functional.cross_entropy(network(rows.to(learner.device)), labels.to(learner.device)).backward()
            optimiser.step()
        with torch.no_grad():
            for (rows,) in DataLoader(TensorDataset(torch.cat([x[~trains], unlabelled])), batch_size):
                network.eval()(rows.to(learner.device)).cpu()


def beside_cpu(sides: tuple[Pair, Pair], settings: Settings, **options: Any) -> dict[str, float]:
    """One job's seconds on the device and on the CPU, and how far their answers differ."""
    source, target = sides
    with timed() as on_cpu:
        expected = reprior.adapt(source, target, settings=Settings(device="cpu"), **options).result
    with timed() as on_device:
        adapted = reprior.adapt(source, target, settings=settings, **options)
    result = adapted.result
    served_labels = adapted.model.predict(target[0]).labels
    return {
        "seconds": on_device.seconds,
        "on the CPU": on_cpu.seconds,
        "accuracy differs": abs(result.evaluation.accuracy - expected.evaluation.accuracy),
        "a share differs": max(abs(result.target_prior[k] - expected.target_prior[k]) for k in result.classes),
        "served labels differ": np.mean(adapted.predictions["predicted_label"].to_numpy() != served_labels),
    }


@app.command(help=__doc__)
def main(
    device: str = "cuda",
    mnist: Path | None = None,
    effort: float = 1,
    source_rows: int = SOURCE_ROWS,
    large_source_rows: int = 100_000,
) -> None:
    torch_device = choose_device(device)
    settings = Settings(device=device)
    digits = pictures(mnist, source_rows)
    source, (target, _) = digits
    view = Pixels(ImageSchema(height=28, width=28, channels=1))
    posthoc = {"method": "posthoc", "folds": FOLDS, "effort": effort}

    warm_up()
    figures = {}
    for kind in Mlp, Cnn, ResNet18:
        plain_loop(kind(view, torch_device, 0.01), source, target[:256])  # The device's start is not timed.
        with timed() as plain:
            plain_loop(kind(view, torch_device, effort), source, target)
        figures[kind.name] = beside_cpu(digits, settings, learner=kind.name, **posthoc) | {"plain loop": plain.seconds}
    single = Settings(device=device, mixed_precision=False)
    figures["resnet18, float32"] = beside_cpu(digits, single, learner="resnet18", **posthoc)
    for name, sides in {
        "pictures": digits,
        "small table": table(source_rows),
        "large table": table(large_source_rows),
    }.items():
        figures[f"default job, {name}"] = beside_cpu(sides, settings, effort=effort)

    by_job = pd.DataFrame(figures).T
    speed_ups = by_job[["on the CPU", "plain loop"]].div(by_job["seconds"], axis=0)
    show(device, by_job, 4)
    show("How many times as fast", speed_ups, 1)
    if not (by_job.filter(like="differ") < MOST_DIFFERENCE).all(axis=None):
        sys.exit(f"{device} does not agree with the CPU.")


if __name__ == "__main__":
    app()
