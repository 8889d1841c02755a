"""Trees as flat arrays of nodes, and those as one ONNX operator.

The arrays `tree`, `feature`, `threshold`, `left` and `right` have an entry for each node. A leaf's feature is −1.
The arrays `leaf`, `target` and `value` have an entry for each value that a leaf adds to an output.

The usual converters are too slow to run for every fold. For one fold's extra trees on 2,000 rows of 26 classes,
skl2onnx takes 2.1 s and this 0.05 s. They also need the library's own objects, which a checkpoint could only hold as a
pickle.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from reprior.artifact.graph import Graph
from reprior.learners.base import Params


def flatten_boosted_trees(model: str, targets: Sequence[int]) -> Params:
    """The arrays of LightGBM's trees, from its text. The trees add to these outputs in turn.

    The text has a line for each of a tree's lists. It is several times as quick to read as LightGBM's JSON.
    """

    def joined(field: str, kind: type) -> np.ndarray:
        return np.array(" ".join(re.findall(f"\n{field}=(.*)", model)).split(), kind)

    leaf_counts = joined("num_leaves", int)
    # Each tree's splits come first, and then its leaves.
    sizes = 2 * leaf_counts - 1
    tree = np.repeat(np.arange(len(sizes)), sizes)
    roots = (sizes.cumsum() - sizes)[tree]
    first_leaves = roots + leaf_counts[tree] - 1
    is_split = np.arange(len(tree)) < first_leaves

    def of_splits(values: np.ndarray, for_leaves: int) -> np.ndarray:
        column = np.full(len(tree), for_leaves, values.dtype)
        column[is_split] = values
        return column

    def children(field: str) -> np.ndarray:
        """LightGBM writes leaf i as −i − 1."""
        child = of_splits(joined(field, int), 0)
        return np.where(child < 0, first_leaves - child - 1, roots + child)

    return {
        "tree": tree,
        "feature": of_splits(joined("split_feature", int), -1),
        "threshold": of_splits(joined("threshold", float), 0),
        "left": children("left_child"),
        "right": children("right_child"),
        "leaf": np.flatnonzero(~is_split),
        "target": np.resize(targets, len(sizes))[tree[~is_split]],
        "value": joined("leaf_value", float),
    }


def flatten_forest(forest: Any) -> Params:
    """The arrays of a scikit-learn forest, whose leaves add up to its probabilities. Negligible ones are left out."""
    parts = []
    root = 0
    for number, estimator in enumerate(forest.estimators_):
        tree = estimator.tree_
        is_leaf = tree.children_left < 0
        probabilities = tree.value[:, 0]
        leaves, classes = np.nonzero(is_leaf[:, None] & (probabilities > 1e-3))
        part = {
            "tree": np.full(tree.node_count, number),
            "feature": np.where(is_leaf, -1, tree.feature),
            "threshold": tree.threshold,
            "left": root + tree.children_left,
            "right": root + tree.children_right,
            "leaf": root + leaves,
            "target": forest.classes_[classes],
            "value": probabilities[leaves, classes] / len(forest.estimators_),
        }
        parts.append(part)
        root += tree.node_count
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def emit_tree_sum(nodes: Params, graph: Graph, x: str) -> str:
    """The bias, plus the values of the leaves that a row reaches."""
    # ONNX numbers the nodes of each tree from its root.
    roots = np.searchsorted(nodes["tree"], nodes["tree"])
    ids = np.arange(len(roots)) - roots
    is_leaf = nodes["feature"] < 0
    # A threshold is rounded down, so that "x ≤ threshold" means the same for a float32 x.
    thresholds = nodes["threshold"].astype(np.float32)
    thresholds = np.where(thresholds > nodes["threshold"], np.nextafter(thresholds, -np.inf), thresholds)
    total = graph.op("TreeEnsembleRegressor", x, domain="ai.onnx.ml", n_targets=len(nodes["bias"]))
    graph.describe_last(
        nodes_treeids=nodes["tree"],
        nodes_nodeids=ids,
        nodes_featureids=nodes["feature"].clip(0),
        nodes_values=thresholds,
        nodes_modes=np.where(is_leaf, b"LEAF", b"BRANCH_LEQ"),
        nodes_truenodeids=np.where(is_leaf, 0, nodes["left"] - roots),
        nodes_falsenodeids=np.where(is_leaf, 0, nodes["right"] - roots),
        target_treeids=nodes["tree"][nodes["leaf"]],
        target_nodeids=ids[nodes["leaf"]],
        target_ids=nodes["target"],
        target_weights=nodes["value"],
    )
    return graph.op("Add", total, nodes["bias"])
