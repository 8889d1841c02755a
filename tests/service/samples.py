"""Small inputs whose right answers are known."""

import io
import json

import numpy as np

from reprior.artifact.graph import Graph
from reprior.artifact.manifest import Manifest
from reprior.artifact.package import Artifact, write_artifact
from reprior.core.read_options import ReadOptions
from reprior.features.schema import ArraySchema

TABLE = b"x,label\n1.5,a\n2.5,b\n1.25,a\n2.75,b\n1.75,a\n2.25,b\n"
ESTIMATE = {
    "classes": ["cat", "dog"],
    "source_labels": ["cat"] * 50 + ["dog"] * 50,
    "source_scores": [[0.9, 0.1]] * 45 + [[0.1, 0.9]] * 5 + [[0.9, 0.1]] * 10 + [[0.1, 0.9]] * 40,
    # 0.9 * 0.2 + 0.2 * 0.8 = 0.34 of the rows look like cats when a fifth are.
    "target_scores": [[0.9, 0.1]] * 34 + [[0.1, 0.9]] * 66,
    "estimator": "bbse",
}


def artifact(logits=lambda graph, features: features):
    """A model of two numbers and the classes a and b. By default the numbers are the logits."""
    graph = Graph()
    output = logits(graph, graph.input("features", np.float32, [2]))
    even = {"a": 0.5, "b": 0.5}
    manifest = Manifest(
        classes=["a", "b"],
        input=ArraySchema(center=[0, 0], scale=[1, 1], flag_missing=[]),
        source_prior=even,
        prior=even,
        learners=["linear"],
        options={},
        read_options=ReadOptions(),
        derives_from_single_rows=False,
    )
    file = io.BytesIO()
    write_artifact(Artifact(manifest, graph.finish(logits=output)), file)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def created(response):
    assert response.status_code in (201, 202), response.text
    return response.json()["id"]


def upload(client, content=TABLE, **fields):
    return created(client.post("/v1/datasets", files={"file": ("data", content)}, data=fields))


def import_model(client, content=None):
    return created(client.post("/v1/models", files={"file": ("model.zip", content or artifact())}))


def submit(client, **fields):
    dataset = upload(client)
    return created(client.post("/v1/jobs", json={"source": dataset, "target": dataset} | fields))


def refusal(response):
    """The status and the code, once the answer is known to be a well-formed problem."""
    is_inference = response.request.url.path.startswith("/v2")
    assert response.headers["content-type"] == ("application/json" if is_inference else "application/problem+json")
    body = response.json()
    assert body["status"] == response.status_code
    assert body["title"] and body["detail"]
    return response.status_code, body["code"]


def events(text):
    return [json.loads(line.removeprefix("data: ")) for line in text.split("\n") if line.startswith("data: ")]
