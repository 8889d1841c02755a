from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Request, Response

from reprior.artifact.manifest import Manifest
from reprior.core.answers import Predictions
from reprior.core.settings import Settings
from reprior.store import ModelRecord, Store
from reprior_service.bodies import describe_body
from reprior_service.context import Context, DirectRoute, Installation, Workspace
from reprior_service.downloads import describe_download, download
from reprior_service.examples import MODEL, MODEL_ID_HELP, PREDICTIONS, ModelId, example_response
from reprior_service.prediction.answers import TABLE_TYPES, respond, respond_as_table
from reprior_service.prediction.queries import Query
from reprior_service.prediction.sandbox import Sandbox
from reprior_service.query_bodies import PredictForm, PredictRequest, read_query, read_query_in_memory
from reprior_service.resources import Renaming, Resource, add_resource_routes
from reprior_service.uploads import read_upload
from reprior_service.views import BriefModel, Model

router = APIRouter(prefix="/v1/models", tags=["models"])
# A smaller answer is written in the event loop, since handing it to a thread would cost more.
SMALL_ANSWER_SCORES = 2**15
EXAMPLE = {"instances": [{"age": 41, "city": "Oslo"}], "target_prior": {"cat": 0.3, "dog": 0.7}}


@router.post("", status_code=201, responses=example_response(MODEL, 201), openapi_extra=describe_body(form=Renaming))
async def import_model(request: Request, response: Response, context: Context, workspace: Workspace) -> Model:
    """Serve an artifact from another installation. Send it as `file`.

    An imported model is not trusted. Its graph is screened, and it predicts in a process of its own, which has limits
    on time and (on Linux) memory, and no secrets in its environment. That adds to the time of each request.
    """
    async with context.scratch_file() as path:
        form, file_name = await read_upload(request, Renaming, path, "max_artifact_bytes")
        manifest = await context.compute(_checked_manifest, path, context.settings)
        create = partial(context.store.models.create, name=form.name or file_name, tags=form.tags)
        model = await context.compute(create, workspace, path, manifest)
    response.headers["Location"] = f"{router.prefix}/{model.id}"
    return Model.of(model)


def _view(store: Store, records: Sequence[ModelRecord], is_brief: bool) -> list[BriefModel]:
    answer_model = BriefModel if is_brief else Model
    return [answer_model.of(record) for record in records]


add_resource_routes(
    router,
    Resource(
        noun="model",
        collection=lambda store: store.models,
        example=MODEL,
        view=_view,
        brief_model=BriefModel,
        after_delete=lambda context, model_id: context.served.drop(model_id),
        id_help=MODEL_ID_HELP,
        list_note="The brief view has no `manifest`.",
        get_note="A model outlives its job and its datasets.",
        rename_note="This name is for people. For a stable name, which clients use in place of an id, see `/v1/names`.",
        delete_note="The answer is a 409 while a stable name, a stream, or a queued or running job needs it.",
    ),
)


@router.get("/{model_id}/artifact", **describe_download("zip", example="PK…"))
def download_artifact(model_id: ModelId, context: Context, workspace: Workspace) -> Response:
    """Download the model as a zip, which `reprior.load` opens and another installation can import.

    It holds `manifest.json` and `model.onnx`, and weights and a tokenizer where the model has them.
    """
    model = context.store.models.get(workspace, model_id)
    return download(context.store.models.open_artifact(model), f"model-{model.id}", "zip")


async def predict(model_id: ModelId, request: Request, context: Context, workspace: Workspace) -> Response:
    """Get labels and probabilities for JSON `instances`, or for a `file` that is read as a target would be.

    An instance is raw input, as it was uploaded: an object by column name, a nested list, or `{"b64": "…"}` for a
    picture. The probabilities assume the model's `prior`. A `target_prior` that names every class, or `costs`, replaces
    the model's own for this request. `coverage` adds prediction sets. A model of a number also answers `values`.

    The body may also be an Arrow table, with `Content-Type: application/vnd.apache.arrow.stream` and the form's fields
    in the URL's query. With that type or `text/csv` in `Accept`, the answer is a table like a job's predictions.

    The API predicts by itself, so this needs no worker. Concurrent requests for one model share a run of its graph.
    None waits for another to arrive, and each gets the answer and the warnings that it would get alone.
    """
    model = await context.served.find(workspace, model_id)
    if query := await read_query_in_memory(request, context, model.manifest):
        return await _answer(model_id, model, query, request, context)
    async with read_query(request, context, PredictRequest, PredictForm) as (query, _):
        return await _answer(model_id, model, query, request, context)


async def _answer(
    id_or_name: str, model: ModelRecord, query: Query, request: Request, context: Installation
) -> Response:
    with context.metrics.prediction_seconds.time():
        model, answer = await context.served.predict(id_or_name, model, query)
        media_type = request.headers.get("accept")
        if media_type not in TABLE_TYPES:
            return respond(model, answer)
        if answer.probabilities.size <= SMALL_ANSWER_SCORES:
            return respond_as_table(model, answer, media_type)
        return await context.compute(respond_as_table, model, answer, media_type)


router.add_api_route(
    "/{model_id}/predict",
    predict,
    methods=["POST"],
    route_class_override=DirectRoute,
    response_model=Predictions,
    responses=example_response(PREDICTIONS),
    openapi_extra=describe_body(json=PredictRequest, example=EXAMPLE, form=PredictForm, metadata=True),
)


def _checked_manifest(artifact: Path, settings: Settings) -> Manifest:
    """A sandbox loads and tries the model as it starts, and raises if that fails."""
    sandbox = Sandbox(artifact, settings)
    sandbox.close()
    return sandbox.manifest
