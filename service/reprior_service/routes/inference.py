import re
from typing import Any, Self

import numpy as np
from anyio import to_thread
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from reprior.artifact.manifest import Manifest
from reprior.core.errors import NotFoundError
from reprior.core.version import __version__
from reprior.store import ModelRecord
from reprior_service.bodies import describe_body, parse_json, read_body
from reprior_service.context import Context, DirectRoute, Installation, Workspace
from reprior_service.examples import MODEL, ModelId, example_response
from reprior_service.inference.inputs import TensorMetadata, describe_inputs, query_from
from reprior_service.inference.messages import JSON_LENGTH, VERSION, InferenceRequest, InferenceResponse, respond
from reprior_service.inference.tensors import read_tensors
from reprior_service.prediction.queries import Answer, Query
from reprior_service.problems import V2_MEDIA_TYPE, invalid_request, problem_responses
from reprior_service.routes.probes import readyz

TAGS: list[Any] = ["Open Inference Protocol"]
probes = APIRouter(prefix="/v2/health", tags=TAGS, responses=problem_responses(V2_MEDIA_TYPE))
router = APIRouter(prefix="/v2", tags=TAGS, responses=problem_responses(V2_MEDIA_TYPE))
# A smaller body is read in the event loop, since handing it to a thread would cost more.
SMALL_BODY_BYTES = 2**16
EXAMPLE = {
    "inputs": [
        {"name": "age", "shape": [2], "datatype": "FP64", "data": [41, 27]},
        {"name": "city", "shape": [2], "datatype": "BYTES", "data": ["Oslo", "Lima"]},
    ]
}
VERSION_PARAMETER = {
    "name": "version",
    "in": "path",
    "required": True,
    "schema": {"type": "string"},
    "example": VERSION,
}
VERSIONED = {"parameters": [VERSION_PARAMETER]}


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    parameters: dict[str, Any] = Field(
        description="It holds `model_id`, and `classes` in the order of `probabilities`."
    )

    @classmethod
    def of(cls, name: str, model_id: str, manifest: Manifest) -> Self:
        outputs = [
            TensorMetadata(name="probabilities", datatype="FP64", shape=[-1, len(manifest.classes)]),
            TensorMetadata(name="label", datatype="BYTES", shape=[-1]),
        ]
        if manifest.coverage:
            outputs.append(TensorMetadata(name="sets", datatype="BYTES", shape=[-1]))
        if manifest.number_scale:
            outputs.append(TensorMetadata(name="values", datatype="FP64", shape=[-1]))
        return cls(
            name=name,
            versions=[VERSION],
            platform="onnx_onnxv1",
            inputs=describe_inputs(manifest),
            outputs=outputs,
            parameters={"model_id": model_id, "classes": manifest.classes},
        )


class ModelReadiness(BaseModel):
    name: str
    ready: bool


SERVER = ServerMetadata(name="reprior", version=__version__, extensions=["binary_tensor_data"])
DESCRIBED = example_response(ModelMetadata.of("pets", MODEL.id, MODEL.manifest))
READY = example_response(ModelReadiness(name="pets", ready=True))
INFERRED = {
    "model_name": "pets",
    "model_version": VERSION,
    "parameters": {"model_id": MODEL.id, "classes": '["cat","dog"]'},
    "outputs": [{"name": "label", "datatype": "BYTES", "shape": [2], "data": ["dog", "cat"]}],
}


@probes.get("/live", responses=example_response({"live": True}))
async def server_live() -> dict[str, bool]:
    """Check that the API's process is alive, as `/healthz` does."""
    return {"live": True}


@probes.get("/ready", responses=example_response({"ready": True}))
def server_ready(context: Context) -> dict[str, bool]:
    """Check that the database, the broker and the storage answer, as `/readyz` does."""
    readyz(context)
    return {"ready": True}


@router.get("", responses=example_response(SERVER))
def server_metadata() -> ServerMetadata:
    """Get the server's name, its version and the extensions of the protocol that it has. There is no gRPC."""
    return SERVER


async def infer(model_id: ModelId, request: Request, context: Context, workspace: Workspace) -> Response:
    """Predict by the Open Inference Protocol. The outputs are `probabilities`, `label`, and for a number `values`.

    A model of a table or of scores takes one input for each column, with one value a row. Categories and text are
    `BYTES`, and a vector column is one input of the shape `[rows, length]`. A model of an array takes one input of any
    name. So does a model of pictures: each file as `BYTES`, or the pixels as `UINT8`. With the header
    `Inference-Header-Content-Length`, binary tensors may follow the JSON.

    The answer's `parameters` hold `model_id`, and as JSON text `classes` and any `warnings`. A parameter that is not
    known has no effect, and is named in a warning. No rows give no rows. An error is `application/json`, with `error`,
    `code` and `detail`.
    """
    model = await _find(model_id, request, context, workspace)
    body = await read_body(request)
    json_length = _json_length(request, body)
    fields = parse_json(body[:json_length], InferenceRequest)
    rows = max(tensor.shape[0] for tensor in fields.inputs)
    context.settings.enforce("max_columns", len(fields.inputs), "Inputs")
    context.settings.enforce("max_predict_rows", rows, "Rows to predict")
    if rows == 0:
        return respond(fields, model_id, model, _empty_answer(model.manifest, fields))

    def read() -> Query:
        return query_from(read_tensors(fields.inputs, body[json_length:]), model.manifest)

    query = read() if len(body) <= SMALL_BODY_BYTES else await to_thread.run_sync(read)
    if fields.parameters:
        query.target_prior = fields.parameters.target_prior
        query.costs = fields.parameters.costs
        query.coverage = fields.parameters.coverage
    with context.metrics.prediction_seconds.time():
        model, answer = await context.served.predict(model_id, model, query)
        return respond(fields, model_id, model, answer)


for name, path, parameters in (("infer", "", {}), ("infer_version", "/versions/{version}", VERSIONED)):
    router.add_api_route(
        f"/models/{{model_id}}{path}/infer",
        infer,
        name=name,
        methods=["POST"],
        route_class_override=DirectRoute,
        response_model=InferenceResponse,
        responses={200: {"content": {"application/json": {"example": INFERRED}, "application/octet-stream": {}}}},
        openapi_extra=describe_body(json=InferenceRequest, example=EXAMPLE) | parameters,
    )


@router.get(
    "/models/{model_id}/versions/{version}", name="model_version_metadata", responses=DESCRIBED, openapi_extra=VERSIONED
)
@router.get("/models/{model_id}", responses=DESCRIBED)
async def model_metadata(model_id: ModelId, request: Request, context: Context, workspace: Workspace) -> ModelMetadata:
    """List the tensors that the model takes and gives, and its `classes` in the order of `probabilities`.

    A model is named by its id or by a stable name, and has the one version `1`.
    """
    model = await _find(model_id, request, context, workspace)
    return ModelMetadata.of(model_id, model.id, model.manifest)


@router.get(
    "/models/{model_id}/versions/{version}/ready", name="model_version_ready", responses=READY, openapi_extra=VERSIONED
)
@router.get("/models/{model_id}/ready", responses=READY)
async def model_ready(model_id: ModelId, request: Request, context: Context, workspace: Workspace) -> ModelReadiness:
    """Check that the model can answer. This loads it, so that the first request need not."""
    await context.served.warm(await _find(model_id, request, context, workspace))
    return ModelReadiness(name=model_id, ready=True)


async def _find(model_id: str, request: Request, context: Installation, workspace: str) -> ModelRecord:
    if request.path_params.get("version", VERSION) != VERSION:
        raise NotFoundError("not_found", f"A model has only the version {VERSION}. Ask for an older model by its id.")
    return await context.served.find(workspace, model_id)


def _json_length(request: Request, body: bytes) -> int:
    text = request.headers.get(JSON_LENGTH, str(len(body)))
    if not re.fullmatch("[0-9]{1,19}", text) or int(text) > len(body):
        raise invalid_request(f"{JSON_LENGTH} must be the number of bytes of JSON at the start of the body.")
    return int(text)


def _empty_answer(manifest: Manifest, request: InferenceRequest) -> Answer:
    answer = Answer(labels=[], probabilities=np.empty((0, len(manifest.classes))), ids=[], warnings=[])
    if manifest.coverage or (request.parameters and request.parameters.coverage):
        answer.sets = []
    if manifest.number_scale:
        answer.values = np.empty(0)
    return answer
