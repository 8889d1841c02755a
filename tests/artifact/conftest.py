import numpy as np
import pytest

from reprior.artifact.graph import Graph
from reprior.artifact.manifest import Manifest
from reprior.artifact.model import Model
from reprior.artifact.package import Artifact
from reprior.core.read_options import ReadOptions
from reprior.features.schema import ArraySchema


@pytest.fixture
def saved(tmp_path):
    """A model whose answers are known: the odds of `dog` are 3·exp((x - 1) / 2)."""
    graph = Graph()
    logits = graph.op("Gemm", graph.input("features", np.float32, [1]), [[0.0, 1.0]], np.log([0.25, 0.75]))
    manifest = Manifest(
        classes=["cat", "dog"],
        input=ArraySchema(center=[1], scale=[2], flag_missing=[]),
        source_prior={"cat": 0.5, "dog": 0.5},
        prior={"cat": 0.25, "dog": 0.75},
        learners=["linear"],
        options={},
        read_options=ReadOptions(),
        derives_from_single_rows=False,
    )
    Model(Artifact(manifest, graph.finish(logits=logits))).save(tmp_path / "model.zip")
    return tmp_path / "model.zip"
