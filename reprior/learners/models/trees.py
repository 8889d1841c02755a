"""Boosted trees and extra trees, both kept as flat arrays of nodes."""

import sys
from collections import defaultdict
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
from reprior.learners.export.trees import emit_tree_sum, flatten_lightgbm_tree

# It bounds an artifact's size on a large source.
FOREST_LEAVES = 40_000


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
    """All of LightGBM's but the objective and the learning rate."""
    rows = len(examples.x)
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
        # On small tables, threads cost more than they give.
        # On macOS, its OpenMP and torch's are two copies, which crash when both start threads.
        "num_threads": 1 if examples.x.size < 1e6 or sys.platform == "darwin" else torch.get_num_threads(),
        "verbosity": -1,
    }


class BoostedTrees(Learner):
    name = "trees"
    reflects_single_rows = is_costly = is_thread_safe = is_refitted = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        lightgbm = import_lightgbm()
        rows = len(examples.x)
        classes = examples.classes
        # A round grows a tree for each class, so many classes get fewer and longer steps.
        rounds = self.scaled(np.clip(400 / classes, 12, 100) * np.clip(rows / 3000, 1, 9) ** 0.5)
        settings = tree_settings(examples, seed) | {
            "objective": "binary" if classes == 2 else "multiclass",
            "num_class": 1 if classes == 2 else classes,
            "learning_rate": float(np.clip(7 / rounds, 0.07 / max(self.effort, 1), 0.3)),
        }
        shares = np.bincount(examples.labels, examples.weights, classes) + 0.1
        bias = np.log(shares / shares[0])
        begin = np.full(rows, bias[1]) if classes == 2 else np.tile(bias, (rows, 1))
        data = lightgbm.Dataset(examples.x, examples.labels, weight=examples.weights, init_score=begin)
        columns: dict[str, list[Any]] = defaultdict(list)
        for number, tree in enumerate(lightgbm.train(settings, data, rounds).dump_model()["tree_info"]):
            flatten_lightgbm_tree(tree["tree_structure"], number, 1 if classes == 2 else number % classes, columns)
        return {name: np.array(values) for name, values in columns.items()} | {"bias": bias}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return emit_tree_sum(params, graph, x)


class ExtraTrees(Learner):
    name = "extra-trees"
    reflects_single_rows = is_costly = is_thread_safe = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        count = self.scaled(50)
        (rows, width) = examples.x.shape
        forest = ExtraTreesClassifier(
            count,
            max_features=min(max(width // 2, 1), int(4 * np.sqrt(width))),
            max_leaf_nodes=FOREST_LEAVES // 50 if rows > 4000 else None,
            bootstrap=rows > 50_000,
            max_samples=50_000 if rows > 50_000 else None,
            random_state=seed,
            n_jobs=torch.get_num_threads(),
        ).fit(examples.x, examples.labels, examples.weights)
        parts = []
        first = 0
        for number, tree in enumerate(estimator.tree_ for estimator in forest.estimators_):
            is_leaf = tree.children_left < 0
            shares = tree.value[:, 0]
            leaves, classes = np.nonzero(is_leaf[:, None] & (shares > 1e-3))
            parts.append(
                {
                    "tree": np.full(tree.node_count, number),
                    "feature": np.where(is_leaf, -1, tree.feature),
                    "threshold": tree.threshold,
                    "left": tree.children_left + first,
                    "right": tree.children_right + first,
                    "leaf": leaves + first,
                    "target": forest.classes_[classes],
                    "value": shares[leaves, classes] / count,
                }
            )
            first += tree.node_count
        nodes = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return nodes | {"bias": np.full(examples.classes, 0.1 / examples.classes)}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.op("Log", emit_tree_sum(params, graph, x))
