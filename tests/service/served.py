"""Models of each kind of input, built by hand so that their answers are known, and served without a job."""

import io

import numpy as np

from reprior.artifact.graph import Graph
from reprior.artifact.manifest import Manifest
from reprior.artifact.package import Artifact, write_artifact
from reprior.artifact.reference import Reference
from reprior.core.read_options import ReadOptions
from reprior.features.columns import CategoryFeature, NumberFeature
from reprior.features.schema import ArraySchema, ImageSchema, TableSchema

PAIR = ArraySchema(center=[0, 0], scale=[1, 1], flag_missing=[])
PICTURES = ImageSchema(height=2, width=2, channels=1)
PEOPLE = TableSchema(
    features=[
        NumberFeature(type="number", name="age", center=40, scale=10, flag_missing=False),
        CategoryFeature(name="city", categories=["Oslo", "Łódź"]),
    ]
)
# The odds of b are e^((age - 40) / 10), and three times that in Łódź.
PEOPLE_WEIGHTS = [[0, 1], [0, 0], [0, np.log(3)]]
REFERENCE = Reference(np.tile(np.eye(2, dtype=np.float32), (20, 1)), np.tile([0, 1], 20), np.ones(40))


def linear(schema=PAIR, weights=((1, 0), (0, 1)), classes=("a", "b"), before=lambda graph, x: x, **fields):
    """Its logits are the prepared row @ weights."""
    graph = Graph()
    ((name, blank),) = schema.blank_row().items()
    x = graph.op("Cast", graph.op("Flatten", graph.input(name, blank.dtype, blank.shape[1:])), to=1)
    logits = graph.op("MatMul", before(graph, x), np.array(weights, np.float32))
    outputs = {"logits": logits, "fold_logits": graph.op("Unsqueeze", logits, [1]), "representation": x}
    even = dict.fromkeys(classes, 0.5)
    manifest = Manifest(
        classes=classes,
        input=schema,
        source_prior=even,
        prior=even,
        has_reference=True,
        learners=["linear"],
        options={},
        derives_from_single_rows=False,
        **{"read_options": ReadOptions()} | fields,
    )
    return Artifact(manifest, graph.finish(**outputs), reference=REFERENCE.to_bytes())


def serve(store, artifact, workspace="default", imported=False):
    file = io.BytesIO()
    write_artifact(artifact, file)
    with store.blobs.scratch() as folder:
        (folder / "model").write_bytes(file.getvalue())
        return store.models.create(workspace, folder / "model", artifact.manifest, imported=imported)


def store_of(api):
    return api.app.state.installation.store
