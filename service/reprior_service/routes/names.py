from anyio import to_thread
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from reprior.artifact.manifest import Manifest
from reprior.core.answers import StableName
from reprior.core.errors import ConflictError, NotFoundError, quoted
from reprior.features.schema import Schema, ScoresSchema, TableSchema, VectorSchema
from reprior.io.table import name_key
from reprior.store.names import check_name
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.examples import MODEL_ID, NAME, ModelName, example_response
from reprior_service.resources import Resource, add_resource_routes

router = APIRouter(prefix="/v1/names", tags=["names"])

# The fields of a model of scores that say in what form clients send them.
SCORE_FORM = {"score_type", "columns", "outputs"}


class NameRequest(BaseModel, extra="forbid"):
    model: str = Field(description="A model's id. For another stable name, the model that it points at now is taken.")
    force: bool = Field(False, description="Move the name even to a model that has other classes or needs other input.")


@router.put(
    "/{name}",
    responses=example_response(NAME),
    openapi_extra=describe_body(json=NameRequest, example={"model": MODEL_ID}),
)
async def put_name(name: ModelName, request: Request, context: Context, workspace: Workspace) -> StableName:
    """Point a stable name at a model. The name then works wherever a model's id does.

    Moving a name fails no request, on any replica. To move it back, send the `previous_model_id` of the answer. A move
    to a model that has other classes, or needs other input, is a 409 unless it has `"force": true`.

    A name is up to 64 letters, digits and `_.-`, and starts with a letter or a digit.
    """
    check_name(name)
    body = await read_json(request, NameRequest)
    model = await context.served.find(workspace, body.model)
    try:
        current = await context.served.find(workspace, name)
    except NotFoundError:
        current = model
    change = _breaking_change(current.manifest, model.manifest)
    if change and not body.force:
        raise ConflictError(
            "incompatible_model", f"The new model {change}, which may break its clients. To move anyway, send force."
        )
    # A model that cannot be loaded is refused here, while the old one still answers.
    await context.served.warm(model)
    return await to_thread.run_sync(context.store.names.point, workspace, name, model.id)


add_resource_routes(
    router,
    Resource(
        noun="name",
        collection=lambda store: store.names,
        example=NAME,
        order="in alphabetical order",
        get_note="The answer has the model that it points at, and the one before.",
        delete_note="Its model stays.",
    ),
)


def _breaking_change(old: Manifest, new: Manifest) -> str | None:
    """How the new model differs, if the old one's clients would notice. The words follow "The new model"."""
    if new.classes != old.classes:
        return f"has the classes {quoted(new.classes)}, not {quoted(old.classes)}"
    return _breaking_input_change(old.input, new.input)


def _breaking_input_change(before: Schema, after: Schema) -> str | None:
    if after.kind != before.kind:
        return f"takes input of the kind {after.kind!r}, not {before.kind!r}"
    if isinstance(before, VectorSchema) and isinstance(after, VectorSchema) and after.width != before.width:
        return f"takes rows of {after.width} numbers, not {before.width}"
    has_same_score_form = after.model_dump(include=SCORE_FORM) == before.model_dump(include=SCORE_FORM)
    if isinstance(before, ScoresSchema) and not has_same_score_form:
        return "takes scores in another form"
    if isinstance(before, TableSchema) and isinstance(after, TableSchema):
        sent = set(map(name_key, before.columns))
        if added := [column for column in after.columns if name_key(column) not in sent]:
            return f"also needs the columns {quoted(added)}"
    return None
