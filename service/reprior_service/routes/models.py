from functools import partial
from pathlib import Path

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from reprior.artifact.manifest import Manifest
from reprior.core.answers import Page, Predictions
from reprior.core.naming import MAX_NAME_LENGTH
from reprior.core.settings import Settings
from reprior_service.bodies import describe_body
from reprior_service.context import Context, DirectRoute, Workspace
from reprior_service.downloads import describe_download, download
from reprior_service.examples import MODEL, PREDICTIONS, ModelId, answers
from reprior_service.listing import RENAMING, Renaming, Search, renamed
from reprior_service.prediction.answers import TABLE_TYPES, respond, respond_as_table
from reprior_service.prediction.sandbox import Sandbox
from reprior_service.query_bodies import PredictForm, PredictRequest, read_query
from reprior_service.uploads import read_upload
from reprior_service.views import BriefModel, Model

router = APIRouter(prefix="/v1/models", tags=["models"])
EXAMPLE = {"instances": [{"age": 41, "city": "Oslo"}], "target_prior": {"cat": 0.3, "dog": 0.7}}


@router.post("", status_code=201, responses=answers(MODEL, 201), openapi_extra=describe_body(form=Renaming))
async def import_model(request: Request, response: Response, context: Context, workspace: Workspace) -> Model:
    """Serve an artifact from another installation. It runs in a process with limits on memory and time."""
    async with context.scratch_file() as path:
        form, file_name = await read_upload(request, Renaming, path, "max_artifact_bytes")
        manifest = await context.compute(_checked_manifest, path, context.settings)
        name = form.name or file_name[:MAX_NAME_LENGTH] or None
        model = await context.compute(
            partial(context.store.models.create, tags=form.tags), workspace, path, manifest, name
        )
    response.headers["Location"] = f"{router.prefix}/{model.id}"
    return Model.of(model)


@router.get("", responses=answers([MODEL]))
def list_models(context: Context, workspace: Workspace, search: Search) -> Page[Model] | Page[BriefModel]:
    """Newest first. The brief view has no `manifest`."""
    page = search.of(context.store.models, workspace)
    if search.is_brief:
        return Page[BriefModel](items=list(map(BriefModel.of, page.items)), next_cursor=page.next_cursor)
    return Page[Model](items=list(map(Model.of, page.items)), next_cursor=page.next_cursor)


@router.patch("/{model_id}", responses=answers(MODEL), openapi_extra=RENAMING)
async def rename_model(model_id: ModelId, request: Request, context: Context, workspace: Workspace) -> Model:
    """Change its name for people, its tags or both. A stable name is another thing: see `/v1/names`."""
    model = await context.served.find(workspace, model_id)
    return Model.of(await renamed(context.store.models, workspace, model.id, request))


@router.get("/{model_id}", responses=answers(MODEL))
def get_model(model_id: ModelId, context: Context, workspace: Workspace) -> Model:
    return Model.of(context.store.models.resolve(workspace, model_id))


@router.delete("/{model_id}", status_code=204)
async def delete_model(model_id: ModelId, context: Context, workspace: Workspace) -> None:
    """A 409 while a stable name, a stream, or a queued or running job needs it."""
    model = await context.served.find(workspace, model_id)
    await to_thread.run_sync(context.store.models.delete, workspace, model.id)
    context.served.drop(model.id)


@router.get("/{model_id}/artifact", **describe_download("zip", example="PK…"))
def download_artifact(model_id: ModelId, context: Context, workspace: Workspace) -> Response:
    """A zip with `manifest.json` and `model.onnx`, and with weights and a tokenizer where the model has them."""
    model = context.store.models.resolve(workspace, model_id)
    return download(context.store.models.open_artifact(model), f"model-{model.id}", "zip")


async def predict(model_id: ModelId, request: Request, context: Context, workspace: Workspace) -> Response:
    """Labels and probabilities for JSON instances, or for a file like a target upload.

    The body may also be an Arrow table, as `application/vnd.apache.arrow.stream`, with the form's fields in the query.
    With that type or `text/csv` in `Accept`, the answer is a table like a job's predictions.
    """
    model = await context.served.find(workspace, model_id)
    async with read_query(request, context, PredictRequest, PredictForm) as (query, _):
        with context.metrics.prediction_seconds.time():
            model, answer = await context.served.predict(model_id, model, query)
            if (wanted := request.headers.get("accept")) in TABLE_TYPES:
                return await context.compute(respond_as_table, model, answer, wanted)
            return respond(model, answer)


router.add_api_route(
    "/{model_id}/predict",
    predict,
    methods=["POST"],
    route_class_override=DirectRoute,
    response_model=Predictions,
    responses=answers(PREDICTIONS),
    openapi_extra=describe_body(json=PredictRequest, example=EXAMPLE, form=PredictForm, metadata=True),
)


def _checked_manifest(artifact: Path, settings: Settings) -> Manifest:
    sandbox = Sandbox(artifact, settings)
    sandbox.close()
    return sandbox.manifest
