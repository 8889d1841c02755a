"""Trees as flat arrays of nodes, and those as one ONNX operator.

The usual converters are too slow to run for every fold. For one fold's extra trees on 2,000 rows of 26 classes,
skl2onnx takes 2.1 s and this 0.05 s; for its boosted trees, onnxmltools takes 0.10 s and this 0.04 s. They also need
the library's own objects, which a checkpoint could only hold as a pickle.
"""

from typing import Any

import numpy as np

from reprior.artifact.graph import Graph
from reprior.learners.base import Params


def flatten_lightgbm_tree(node: dict[str, Any], tree: int, target: int, columns: dict[str, list[Any]]) -> int:
    position = len(columns["tree"])
    row = {"tree": tree, "feature": node.get("split_feature", -1), "threshold": node.get("threshold", 0.0)}
    row |= {"left": 0, "right": 0}
    if "leaf_value" in node:
        row |= {"leaf": position, "target": target, "value": float(node["leaf_value"])}
    for name, value in row.items():
        columns[name].append(value)
    if "leaf_value" not in node:
        for side in ("left", "right"):
            columns[side][position] = flatten_lightgbm_tree(node[f"{side}_child"], tree, target, columns)
    return position


def emit_tree_sum(nodes: Params, graph: Graph, x: str) -> str:
    """The bias, plus the values of the leaves that a row reaches."""
    first = np.searchsorted(nodes["tree"], nodes["tree"])
    ids = np.arange(len(first)) - first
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
        nodes_truenodeids=np.where(is_leaf, 0, nodes["left"] - first),
        nodes_falsenodeids=np.where(is_leaf, 0, nodes["right"] - first),
        target_treeids=nodes["tree"][nodes["leaf"]],
        target_nodeids=ids[nodes["leaf"]],
        target_ids=nodes["target"],
        target_weights=nodes["value"],
    )
    return graph.op("Add", total, nodes["bias"])
