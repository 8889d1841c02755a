"""A user's scikit-learn classifier under Reprior and under QuaPy's best quantifier for it, and its prediction sets.

python benchmarks/own_classifier.py SUITE_FOLDER letter drybean adult [--classifiers logistic forest]
"""

import argparse
import json
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

import reprior

KEYS, MEASURES, COVERAGE = ["dataset", "classifier"], ["error", "distance"], 0.9


def class_conditional_sets(adapted: reprior.Adaptation) -> np.ndarray:
    """Conformal prediction with a threshold for each class, on the same calibrated held-out scores."""
    reference = adapted.model.reference
    held_out, target = softmax(reference.logits, axis=1), softmax(adapted.scores.logits, axis=1)
    thresholds = []
    for k in range(target.shape[1]):
        own = np.r_[0, np.sort(held_out[reference.labels == k, k])]
        thresholds.append(own[int(len(own) * (1 - COVERAGE) + 1e-9)])
    return target >= thresholds


def score(task: Any, source: np.ndarray, target: np.ndarray, classifier: Any) -> dict[str, float]:
    adapted = reprior.adapt(source, target, labels=task.source_labels, classifier=classifier, coverage=COVERAGE)
    result, predictions = adapted.result, adapted.predictions
    error, distance = import_module("tasks").measure(task, predictions["predicted_label"], result.target_prior)
    sets, theirs = map(json.loads, predictions["prediction_set"]), class_conditional_sets(adapted)
    return {
        "error": error,
        "distance": distance,
        "coverage": np.mean([label in names for label, names in zip(task.target_labels, sets, strict=True)]),
        "size": result.prediction_sets.mean_size,
        "conditional coverage": theirs[np.equal.outer(task.target_labels, result.classes)].mean(),
        "conditional size": theirs.sum(axis=1).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--classifiers", nargs="+", default=["logistic", "forest", "boosting", "mlp"])
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.suite))
    warnings.simplefilter("ignore")
    peers, rows = import_module("peers"), []
    for task in (task for name in arguments.datasets for task in import_module("tasks").suite(name)):
        for name in arguments.classifiers:
            found = score(task, *peers.features(task), peers.classifiers(task)[name])
            rows.append({"dataset": task.dataset, "classifier": name} | found)
            print(json.dumps({"shift": task.shift, "seed": task.seed} | rows[-1]), file=sys.stderr, flush=True)
    ours, theirs = pd.DataFrame(rows), pd.read_csv(arguments.suite / "peers.csv")
    theirs["classifier"], means = theirs["peer"].str.partition("+")[0], ours.groupby(KEYS).mean()
    best = theirs.groupby([*KEYS, "peer"])[MEASURES].mean().groupby(KEYS).min()
    ratios = (means[MEASURES] / best).dropna().assign(size=means["size"] / means["conditional size"])
    print(means.join(ratios.add_suffix(" ratio")).round(3).to_string())
    print("geometric mean of the ratios:", np.exp(np.log(ratios).mean()).round(3).to_dict())
    print(
        f"coverage: {ours['coverage'].mean():.3f}; tasks within 88% to 94%: "
        f"{ours['coverage'].between(0.88, 0.94).mean():.2f}"
    )


if __name__ == "__main__":
    main()
