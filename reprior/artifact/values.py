"""The graph's output `values`, for programs that run it by themselves. It is `predicted_values` in float32."""

import numpy as np

from reprior.artifact.graph import Graph
from reprior.core.ordered import LabelScale


def emit_values(graph: Graph, scale: LabelScale, probabilities: str, offsets: str) -> str:
    values = graph.op("Gemm", probabilities, np.array(scale.positions)[:, None], offsets)
    return values if scale.is_signed else graph.op("Relu", values)
