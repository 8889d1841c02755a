"""Boosted trees and extra trees, both kept as flat arrays of nodes."""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesClassifier

from reprior.artifact.graph import Graph
from reprior.core.errors import Notice, UnavailableError
from reprior.learners.base import Learner, Params, TrainingSet
from reprior.learners.export.trees import emit_tree_sum, flatten_boosted_trees, flatten_forest

# On a source of more than `UNPRUNED_ROWS`, an extra tree has at most this many leaves, to bound the artifact's size.
MOST_LEAVES = 800
UNPRUNED_ROWS = 4000
# On a larger source than this, each extra tree is grown on a sample of this size.
MOST_TREE_ROWS = 50_000
NO_LIGHTGBM = Notice(
    code="no_lightgbm",
    message="LightGBM cannot load, so boosted trees are not used. It needs OpenMP: `brew install libomp` on macOS, "
    "or the package libgomp1.",
)


@cache
def has_lightgbm() -> bool:
    try:
        import_module("lightgbm")
    except OSError:
        return False
    return True


def import_lightgbm() -> ModuleType:
    if not has_lightgbm():
        raise UnavailableError(NO_LIGHTGBM.code, NO_LIGHTGBM.message)
    return import_module("lightgbm")


def tree_settings(examples: TrainingSet, seed: int) -> dict[str, Any]:
    """All of LightGBM's settings but the objective and the learning rate."""
    rows = len(examples.x)
    # On a small table, threads cost more than they save. On macOS, LightGBM and torch each have a copy of OpenMP, and
    # the two crash when both start threads.
    threads = 1 if examples.x.size < 1e6 or sys.platform == "darwin" else torch.get_num_threads()
    return {
        "num_leaves": int(np.clip(np.sqrt(rows) / 5, 8, 63)),
        "min_data_in_leaf": int(np.clip(rows / 100, 2, 10)),
        "lambda_l2": 2,
        "feature_fraction_bynode": 0.4,
        "bagging_fraction": 0.8 if rows >= 50 else 1,
        "bagging_freq": 1,
        "boost_from_average": False,
        "use_missing": False,
        "max_bin": 255 if rows > 10_000 else 63,
        "min_data_in_bin": 1,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": threads,
        "verbosity": -1,
    }


class BoostedTrees(Learner):
    """LightGBM's boosted trees."""

    name = "trees"
    reflects_single_rows = True
    is_costly = True
    is_thread_safe = True
    refit_effort = 1

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        lightgbm = import_lightgbm()
        rows = len(examples.x)
        classes = examples.classes
        is_binary = classes == 2
        # A round grows a tree for each class, so many classes get fewer rounds and a higher learning rate.
        rounds = self.scaled(np.clip(400 / classes, 12, 100) * np.clip(rows / 3000, 1, 9) ** 0.5)
        settings = tree_settings(examples, seed) | {
            "objective": "binary" if is_binary else "multiclass",
            "num_class": 1 if is_binary else classes,
            "learning_rate": float(np.clip(7 / rounds, 0.07 / max(self.effort, 1), 0.3)),
        }
        # Boosting starts from each class's log-odds against the first.
        class_weights = np.bincount(examples.labels, examples.weights, classes) + 0.1
        bias = np.log(class_weights / class_weights[0])
        first_scores = np.full(rows, bias[1]) if is_binary else np.tile(bias, (rows, 1))
        data = lightgbm.Dataset(examples.x, examples.labels, weight=examples.weights, init_score=first_scores)
        booster = lightgbm.train(settings, data, rounds, keep_training_booster=True)  # It would be rebuilt from text.
        targets = [1] if is_binary else range(classes)
        return flatten_boosted_trees(booster.model_to_string(), targets) | {"bias": bias}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return emit_tree_sum(params, graph, x)


class ExtraTrees(Learner):
    name = "extra-trees"
    reflects_single_rows = True
    is_costly = True
    is_thread_safe = True
    refit_effort = 2

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        rows, width = examples.x.shape
        forest = ExtraTreesClassifier(
            n_estimators=self.scaled(40),
            max_features=min(max(width // 2, 1), int(4 * np.sqrt(width))),
            max_leaf_nodes=MOST_LEAVES if rows > UNPRUNED_ROWS else None,
            bootstrap=rows > MOST_TREE_ROWS,
            max_samples=MOST_TREE_ROWS if rows > MOST_TREE_ROWS else None,
            random_state=seed,
            n_jobs=torch.get_num_threads(),
        )
        forest.fit(examples.x, examples.labels, examples.weights)
        # The bias keeps every probability above 0, so that its logarithm is finite.
        return flatten_forest(forest) | {"bias": np.full(examples.classes, 0.1 / examples.classes)}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.op("Log", emit_tree_sum(params, graph, x))
