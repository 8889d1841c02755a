from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response

from reprior.core.answers import History, Page
from reprior.core.stream_options import StreamOptions
from reprior.online.history import history_of
from reprior.store.collection import not_found
from reprior.store.stream_records import NewStream, StreamRecord
from reprior_service import following
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, DirectRoute, Workspace
from reprior_service.examples import (
    HISTORY,
    MODEL,
    MODEL_ID,
    SNAPSHOT,
    SNAPSHOT_ID,
    STEP,
    STREAM,
    SnapshotId,
    StreamId,
    answers,
)
from reprior_service.listing import RENAMING, Renaming, Search, renamed
from reprior_service.problems import invalid_request
from reprior_service.query_bodies import read_query
from reprior_service.rules import RULES_BODY, read_rules
from reprior_service.stream_views import (
    Rollback,
    Snapshot,
    StepForm,
    StepRequest,
    Stream,
    StreamPredictions,
    StreamRequest,
)
from reprior_service.views import MAX_KEY_LENGTH, Cursor, Limit, Model

router = APIRouter(prefix="/v1/streams", tags=["streams"])
KEY_PARAMETER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat with the same key and body counts once, and gets the same answer.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_LENGTH},
}


def _find(stream_id: StreamId, context: Context, workspace: Workspace) -> StreamRecord:
    return context.store.streams.get(workspace, stream_id)


Found = Annotated[StreamRecord, Depends(_find)]


@router.post(
    "",
    status_code=201,
    responses=answers(STREAM, 201),
    openapi_extra=describe_body(json=StreamRequest, example={"model": MODEL_ID}),
)
async def create_stream(request: Request, response: Response, context: Context, workspace: Workspace) -> Stream:
    """Serve a model that adapts to the rows that it is asked to predict."""
    body = await read_json(request, StreamRequest)
    model = await context.served.find(workspace, body.model)
    options = StreamOptions(**body.model_dump(include=set(StreamOptions.model_fields)))
    stepper = await following.build_stepper(context, model, options)
    new = NewStream(
        **dict(body), model_id=model.id, classes=stepper.classes, options=options, warnings=stepper.warnings
    )
    stream = await to_thread.run_sync(context.store.streams.create, workspace, new, stepper.start)
    response.headers["Location"] = f"{router.prefix}/{stream.id}"
    return Stream.of(stream)


@router.get("", responses=answers([STREAM]))
def list_streams(context: Context, workspace: Workspace, search: Search, model: str | None = None) -> Page[Stream]:
    """Newest first. `model` is an id or a stable name."""
    model_id = None if model is None else context.store.models.resolve(workspace, model).id
    page = search.of(context.store.streams, workspace, model_id=model_id)
    return Page(
        items=[Stream.of(each) if search.is_brief else _view(context, each) for each in page.items],
        next_cursor=page.next_cursor,
    )


@router.get("/{stream_id}", responses=answers(STREAM))
def get_stream(stream: Found, context: Context) -> Stream:
    return _view(context, stream)


@router.patch("/{stream_id}", responses=answers(STREAM), openapi_extra=RENAMING)
async def rename_stream(stream_id: StreamId, request: Request, context: Context, workspace: Workspace) -> Stream:
    return await to_thread.run_sync(_view, context, await renamed(context.store.streams, workspace, stream_id, request))


@router.put("/{stream_id}/rules", responses=answers(STREAM), openapi_extra=RULES_BODY)
async def set_stream_rules(stream: Found, request: Request, context: Context) -> Stream:
    """Replace its rules. They are held against the estimate after each request that closes a step."""
    rules = await read_rules(request, context)
    return await to_thread.run_sync(lambda: _view(context, context.store.streams.set_rules(stream, rules)))


@router.delete("/{stream_id}", status_code=204)
def delete_stream(stream_id: StreamId, context: Context, workspace: Workspace) -> None:
    context.store.streams.delete(workspace, stream_id)


async def predict_and_learn(stream_id: StreamId, request: Request, context: Context, workspace: Workspace) -> Response:
    """Learn from the rows, then predict them as a model does. A request that is refused has not been learned from."""
    stream = await following.open_stream(context, workspace, stream_id)
    key = request.headers.get("idempotency-key")
    if key is not None and not 0 < len(key) <= MAX_KEY_LENGTH:
        raise invalid_request(f"An Idempotency-Key has 1 to {MAX_KEY_LENGTH} characters.")
    async with read_query(request, context, StepRequest, StepForm) as (query, fields):
        with context.metrics.prediction_seconds.time():
            return await following.answer(context, stream, query, fields, fields.learn, key)


router.add_api_route(
    "/{stream_id}/predict",
    predict_and_learn,
    methods=["POST"],
    route_class_override=DirectRoute,
    response_model=StreamPredictions,
    responses=answers(STEP),
    openapi_extra={"parameters": [KEY_PARAMETER]}
    | describe_body(
        json=StepRequest, example={"instances": [{"age": 41, "city": "Oslo"}]}, form=StepForm, metadata=True
    ),
)


@router.get("/{stream_id}/history", responses=answers(HISTORY))
def get_history(stream: Found, context: Context) -> History:
    """The estimated proportions step by step, and the steps at which they changed."""
    return history_of(context.store.streams.state(stream.workspace, stream.id), stream.classes)


@router.post("/{stream_id}/pause", responses=answers(STREAM.model_copy(update={"paused": True})))
def pause_stream(stream_id: StreamId, context: Context, workspace: Workspace) -> Stream:
    """Go on predicting, and learn from nothing."""
    return _view(context, context.store.streams.set_paused(workspace, stream_id, True))


@router.post("/{stream_id}/resume", responses=answers(STREAM))
def resume_stream(stream_id: StreamId, context: Context, workspace: Workspace) -> Stream:
    return _view(context, context.store.streams.set_paused(workspace, stream_id, False))


@router.get("/{stream_id}/snapshots", responses=answers([SNAPSHOT]))
def list_snapshots(stream: Found, context: Context, limit: Limit = 100, cursor: Cursor = None) -> Page[Snapshot]:
    """Newest first."""
    items = [Snapshot.of(s, stream) for s in context.store.streams.snapshots(stream) if not cursor or s.id < cursor]
    return Page(items=items[:limit], next_cursor=items[limit - 1].id if len(items) > limit else None)


@router.post("/{stream_id}/snapshots", status_code=201, responses=answers(SNAPSHOT, 201))
def take_snapshot(stream: Found, response: Response, context: Context) -> Snapshot:
    """Unlike an automatic one, it stays until it is deleted, or the stream is rolled back to before it."""
    snapshot = context.store.streams.take_snapshot(stream.workspace, stream.id)
    response.headers["Location"] = f"{router.prefix}/{stream.id}/snapshots/{snapshot.id}"
    return Snapshot.of(snapshot, stream)


@router.get("/{stream_id}/snapshots/{snapshot_id}", responses=answers(SNAPSHOT))
def get_snapshot(stream: Found, snapshot_id: SnapshotId, context: Context) -> Snapshot:
    for snapshot in context.store.streams.snapshots(stream):
        if snapshot.id == snapshot_id:
            return Snapshot.of(snapshot, stream)
    raise not_found("snapshot", snapshot_id)


@router.delete("/{stream_id}/snapshots/{snapshot_id}", status_code=204)
def delete_snapshot(stream_id: StreamId, snapshot_id: SnapshotId, context: Context, workspace: Workspace) -> None:
    context.store.streams.delete_snapshot(workspace, stream_id, snapshot_id)


@router.post(
    "/{stream_id}/rollback",
    responses=answers(STREAM),
    openapi_extra=describe_body(json=Rollback, example={"snapshot": SNAPSHOT_ID}),
)
async def roll_back(stream: Found, request: Request, context: Context) -> Stream:
    """Forget all that came after a snapshot: steps, history, later snapshots and idempotency keys."""
    body = await read_json(request, Rollback)
    return await to_thread.run_sync(
        lambda: _view(context, context.store.streams.roll_back(stream.workspace, stream.id, body.snapshot))
    )


@router.post(
    "/{stream_id}/freeze",
    status_code=201,
    responses=answers(MODEL, 201),
    openapi_extra=describe_body(json=Renaming, example={"name": "May"}),
)
async def freeze_stream(stream: Found, request: Request, response: Response, context: Context) -> Model:
    """An ordinary model that predicts as the stream does now. The stream goes on. The body may be left out."""
    has_body = request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers
    naming = await read_json(request, Renaming) if has_body else Renaming()
    opened = await following.open_stream(context, stream.workspace, stream.id)
    state = await to_thread.run_sync(context.store.streams.state, stream.workspace, stream.id)
    async with context.scratch_file() as path:
        prior = state["target_prior"]
        head = state.get("head")
        costs = opened.stepper.costs
        manifest = await context.served.revise(opened.model, path, prior, head, costs=costs)
        create = partial(context.store.models.create, imported=opened.model.imported, tags=naming.tags)
        model = await context.compute(create, stream.workspace, path, manifest, naming.name)
    response.headers["Location"] = f"/v1/models/{model.id}"
    return Model.of(model)


def _view(context: Context, stream: StreamRecord) -> Stream:
    return Stream.of(stream, context.store.streams.alerts(stream))
