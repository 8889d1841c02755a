"""Small versions of pictures, for the diagnosis of a job that has no learner of pictures."""

from dataclasses import dataclass

import numpy as np

from reprior.artifact.graph import Graph, open_session
from reprior.features.tensors import Tensors
from reprior.learners.export.networks import emit_channels_first
from reprior.learners.views.plain import OnProgress, Pixels

BATCH_ROWS = 32


@dataclass(frozen=True, eq=False)
class Thumbnails(Pixels):
    """Each picture as one vector: the mean colours, from 0 to 1, of a grid of about 8 by 8 blocks."""

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        graph = Graph()
        session = open_session(graph.finish(representation=self.emit(graph)))
        rows = range(len(tensors.dataset))
        batches = (tensors.take(rows[start : start + BATCH_ROWS]) for start in rows[::BATCH_ROWS])
        return np.concatenate([session.run(None, batch)[0] for batch in batches])

    def emit(self, graph: Graph) -> str:
        block = [max(side // 8, 1) for side in (self.schema.height, self.schema.width)]
        pixels = emit_channels_first(graph, super().emit(graph))
        return graph.op("Flatten", graph.op("AveragePool", pixels, kernel_shape=block, strides=block))
