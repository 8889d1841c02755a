"""Pictures in brief, for the diagnosis of a job that has no learner of pictures."""

from dataclasses import dataclass

import numpy as np

from reprior.artifact.graph import Graph, open_session
from reprior.features.tensors import Tensors
from reprior.learners.export.networks import emit_channels_first
from reprior.learners.views.plain import Pixels, Tick


@dataclass(frozen=True, eq=False)
class Thumbnails(Pixels):
    """The mean colours of about 8 by 8 blocks, over 255, in one row."""

    def compute(self, tensors: Tensors, tick: Tick) -> np.ndarray:
        graph = Graph()
        session = open_session(graph.finish(representation=self.emit(graph)))
        rows = range(len(tensors.dataset))
        return np.concatenate([session.run(None, tensors.take(rows[start : start + 32]))[0] for start in rows[::32]])

    def emit(self, graph: Graph) -> str:
        block = [max(side // 8, 1) for side in (self.schema.height, self.schema.width)]
        pixels = emit_channels_first(graph, super().emit(graph))
        return graph.op("Flatten", graph.op("AveragePool", pixels, kernel_shape=block, strides=block))
