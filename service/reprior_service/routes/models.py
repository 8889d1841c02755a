from pathlib import Path

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from reprior.artifact.manifest import Manifest
from reprior.core.answers import Page, Predictions
from reprior.core.settings import Settings
from reprior_service.bodies import describe_body
from reprior_service.context import Context, DirectRoute, Workspace
from reprior_service.downloads import describe_download, download
from reprior_service.examples import MODEL, PREDICTIONS, ModelId, answers
from reprior_service.prediction.answers import respond
from reprior_service.prediction.sandbox import Sandbox
from reprior_service.query_bodies import PredictForm, PredictRequest, read_query
from reprior_service.uploads import read_upload
from reprior_service.views import MAX_NAME_LENGTH, Cursor, Limit, Model, Name

router = APIRouter(prefix="/v1/models", tags=["models"])
EXAMPLE = {"instances": [{"age": 41, "city": "Oslo"}], "target_prior": {"cat": 0.3, "dog": 0.7}}


class ImportForm(BaseModel, extra="forbid"):
    name: Name = None


@router.post("", status_code=201, responses=answers(MODEL, 201), openapi_extra=describe_body(form=ImportForm))
async def import_model(request: Request, response: Response, context: Context, workspace: Workspace) -> Model:
    """Serve an artifact from another installation. It runs in a process with limits on memory and time."""
    async with context.scratch_file() as path:
        form, file_name = await read_upload(request, ImportForm, path, "max_artifact_bytes")
        manifest = await context.compute(_checked_manifest, path, context.settings)
        name = form.name or file_name[:MAX_NAME_LENGTH] or None
        model = await context.compute(context.store.models.create, workspace, path, manifest, name)
    response.headers["Location"] = f"{router.prefix}/{model.id}"
    return Model.of(model)


@router.get("", responses=answers([MODEL]))
def list_models(context: Context, workspace: Workspace, limit: Limit = 100, cursor: Cursor = None) -> Page[Model]:
    """Newest first."""
    page = context.store.models.list(workspace, limit, cursor)
    return Page(items=[Model.of(model) for model in page.items], next_cursor=page.next_cursor)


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
    """Labels and probabilities for JSON instances, or for a file like a target upload."""
    model = await context.served.find(workspace, model_id)
    async with read_query(request, context, PredictRequest, PredictForm) as (query, _):
        with context.metrics.prediction_seconds.time():
            return respond(*await context.served.predict(model_id, model, query))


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
