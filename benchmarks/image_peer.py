"""The default job on small pictures, beside QuaPy over a small CNN that trains for as long as the job took.

python benchmarks/image_peer.py SUITE_FOLDER mnist fashion            (needs quapy and abstention)

The CNN has two convolutions and learns from moved and turned pictures. A fifth of the source is held out for QuaPy.
"""

import argparse
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from quapy.method.aggregative import EMQ, PACC, KDEyML
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import train_test_split
from torch import nn
from torch.nn import functional

import reprior

QUANTIFIERS = {"EM": EMQ, "EM-BCTS": lambda *given, **named: EMQ(*given, calib="bcts", **named)}
QUANTIFIERS |= {"PACC": PACC, "KDEy": KDEyML}


class SmallCnn(ClassifierMixin, BaseEstimator):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        torch.manual_seed(0)
        self.classes_, pictures, labels = np.unique(y), _tensor(x), torch.tensor(y)
        layers = [nn.Conv2d(1, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)]
        layers += [nn.Conv2d(32, 64, 3), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.3)]
        self.network_ = nn.Sequential(*layers, nn.Linear(1600, len(self.classes_))).to(
            memory_format=torch.channels_last
        )
        optimiser, start = torch.optim.AdamW(self.network_.parameters(), weight_decay=0.05), time.monotonic()
        while (done := (time.monotonic() - start) / self.seconds) < 1:
            optimiser.param_groups[0]["lr"] = 0.003 * (1 - done)
            rows, moves = torch.randint(len(y), [64]), torch.eye(2, 3) + 0.1 * (2 * torch.rand(64, 2, 3) - 1)
            grid = functional.affine_grid(moves, [64, 1, 28, 28], align_corners=False)
            batch = functional.grid_sample(pictures[rows], grid, align_corners=False)
            optimiser.zero_grad()
            functional.cross_entropy(self.network_(batch), labels[rows]).backward()
            optimiser.step()
        return self

    @torch.no_grad()
    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        logits = torch.cat([self.network_.eval()(part) for part in _tensor(x).split(256)])
        return logits.double().softmax(dim=1).numpy()


def _tensor(x: np.ndarray) -> torch.Tensor:
    return torch.tensor(x / np.float32(255)).view(-1, 1, 28, 28)


def peers(task: Any, seconds: float) -> dict[str, tuple[float, float]]:
    """Each quantifier's error, after the scores are reweighted to its estimate, and its distance."""
    classes, y = np.unique(task.source_labels, return_inverse=True)
    x, target = (rows.reshape(len(rows), -1) for rows in (task.source, task.target))
    x, held_out, y, held_out_labels = train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)
    network, found = SmallCnn(seconds).fit(x, y), {}
    scores = network.predict_proba(target)
    for name, kind in QUANTIFIERS.items():
        prior = kind(network, fit_classifier=False, val_split=(held_out, held_out_labels)).fit(x, y).aggregate(scores)
        labels = classes[(scores * prior / np.bincount(y)).argmax(axis=1)]
        found[name] = import_module("tasks").measure(task, labels, dict(zip(classes, prior, strict=True)))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("datasets", nargs="+", choices=["mnist", "fashion"])
    parser.add_argument("--shifts", nargs="+", default=["source:1"])
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.suite))
    warnings.simplefilter("ignore")
    tasks = import_module("tasks")
    for task in (tasks.draw(name, shift, 0) for name in arguments.datasets for shift in arguments.shifts):
        start = time.monotonic()
        adapted = reprior.adapt(task.source, task.target, labels=task.source_labels)
        seconds = time.monotonic() - start
        ours = tasks.measure(task, adapted.predictions["predicted_label"].to_numpy(), adapted.result.target_prior)
        for name, (error, distance) in ({"Reprior": ours} | peers(task, seconds)).items():
            print(f"{task.dataset} {task.shift}, {seconds:.0f} s, {name}: error {error:.4f}, distance {distance:.4f}")


if __name__ == "__main__":
    main()
