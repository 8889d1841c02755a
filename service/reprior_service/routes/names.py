from anyio import to_thread
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from reprior.artifact.manifest import Manifest
from reprior.core.answers import Page
from reprior.core.errors import ConflictError, NotFoundError, quoted
from reprior.features.schema import ScoresSchema, TableSchema, VectorSchema
from reprior.io.table import name_key
from reprior.store.names import StableName, check_name
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.examples import MODEL_ID, NAME, ModelName, answers
from reprior_service.views import Cursor, Limit

router = APIRouter(prefix="/v1/names", tags=["names"])


SCORE_FORM = {"score_type", "columns", "outputs"}


class NameRequest(BaseModel, extra="forbid"):
    model: str = Field(description="A model's id, or another name, whose present model is taken.")
    force: bool = Field(False, description="Move the name even to a model that has other classes or needs other input.")


@router.put(
    "/{name}", responses=answers(NAME), openapi_extra=describe_body(json=NameRequest, example={"model": MODEL_ID})
)
async def put_name(name: ModelName, request: Request, context: Context, workspace: Workspace) -> StableName:
    """Make a stable name, or move it. To move it back, send its `previous_model_id`."""
    check_name(name)
    body = await read_json(request, NameRequest)
    model = await context.served.find(workspace, body.model)
    try:
        present = await context.served.find(workspace, name)
    except NotFoundError:
        present = model
    if not body.force and (change := _breaking_change(present.manifest, model.manifest)):
        raise ConflictError(
            "incompatible_model", f"The new model {change}, which may break its clients. To move anyway, send force."
        )
    # A model that cannot be loaded is refused here, while the old one still answers.
    await context.served.warm(model)
    return await to_thread.run_sync(context.store.names.point, workspace, name, model.id)


@router.get("", responses=answers([NAME]))
def list_names(context: Context, workspace: Workspace, limit: Limit = 100, cursor: Cursor = None) -> Page[StableName]:
    """In alphabetical order."""
    page = context.store.names.list(workspace, limit, cursor)
    return Page(items=page.items, next_cursor=page.next_cursor)


@router.get("/{name}", responses=answers(NAME))
def get_name(name: ModelName, context: Context, workspace: Workspace) -> StableName:
    return context.store.names.get(workspace, name)


@router.delete("/{name}", status_code=204)
def delete_name(name: ModelName, context: Context, workspace: Workspace) -> None:
    """The model stays."""
    context.store.names.delete(workspace, name)


def _breaking_change(old: Manifest, new: Manifest) -> str | None:
    if new.classes != old.classes:
        return f"has the classes {quoted(new.classes)}, not {quoted(old.classes)}"
    before = old.input
    after = new.input
    if after.kind != before.kind:
        return f"takes input of the kind {after.kind!r}, not {before.kind!r}"
    if isinstance(before, VectorSchema) and isinstance(after, VectorSchema) and after.width != before.width:
        return f"takes rows of {after.width} numbers, not {before.width}"
    if isinstance(before, ScoresSchema) and after.model_dump(include=SCORE_FORM) != before.model_dump(
        include=SCORE_FORM
    ):
        return "takes scores in another form"
    if isinstance(before, TableSchema) and isinstance(after, TableSchema):
        sent = set(map(name_key, before.columns))
        if added := [column for column in after.columns if name_key(column) not in sent]:
            return f"also needs the columns {quoted(added)}"
    return None
