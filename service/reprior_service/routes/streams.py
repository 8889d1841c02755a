from collections.abc import Sequence
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response

from reprior.core.answers import History, Page, StreamPredictions
from reprior.core.stream_options import StreamOptions
from reprior.online.history import history_of
from reprior.store import Store
from reprior.store.collection import next_cursor
from reprior.store.records import NewStream, StreamRecord
from reprior.store.references import not_found
from reprior_service import examples
from reprior_service.bodies import MAX_IDEMPOTENCY_KEY_LENGTH, describe_body, read_json
from reprior_service.context import Context, DirectRoute, Workspace
from reprior_service.examples import SNAPSHOT, STREAM, SnapshotId, StreamId, example_response
from reprior_service.problems import invalid_request
from reprior_service.query_bodies import read_query
from reprior_service.resources import Cursor, Limit, ListQuery, Renaming, Resource, Search, add_resource_routes
from reprior_service.rules import RULES_BODY, read_rules
from reprior_service.stream_views import Rollback, Snapshot, StepForm, StepRequest, Stream, StreamRequest
from reprior_service.views import Model

router = APIRouter(prefix="/v1/streams", tags=["streams"])
KEY_PARAMETER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat with the same key and body counts once, and gets the same answer.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_IDEMPOTENCY_KEY_LENGTH},
}


def _find(stream_id: StreamId, context: Context, workspace: Workspace) -> StreamRecord:
    return context.store.streams.get(workspace, stream_id)


StoredStream = Annotated[StreamRecord, Depends(_find)]


@router.post(
    "",
    status_code=201,
    responses=example_response(STREAM, 201),
    openapi_extra=describe_body(json=StreamRequest, example={"model": examples.MODEL_ID}),
)
async def create_stream(request: Request, response: Response, context: Context, workspace: Workspace) -> Stream:
    """Open a stream: a served model that adapts to the rows that it is asked to predict.

    It needs no labels and no training job. Its state is in the database, so replicas share it.
    """
    body = await read_json(request, StreamRequest)
    model = await context.served.find(workspace, body.model)
    options = StreamOptions(**body.model_dump(include=set(StreamOptions.model_fields)))
    stepper = await context.served_streams.build_stepper(model, options)
    new = NewStream(
        **dict(body), model_id=model.id, classes=stepper.classes, options=options, warnings=stepper.warnings
    )
    stream = await to_thread.run_sync(context.store.streams.create, workspace, new, stepper.start)
    response.headers["Location"] = f"{router.prefix}/{stream.id}"
    return Stream.of(stream)


def _list_query(query: Search, context: Context, workspace: Workspace, model: str | None = None) -> ListQuery:
    if model is not None:
        query.filters["model_id"] = context.store.models.get(workspace, model).id
    return query


def _view(store: Store, records: Sequence[StreamRecord], is_brief: bool) -> list[Stream]:
    return [Stream.of(record) if is_brief else _with_alerts(store, record) for record in records]


add_resource_routes(
    router,
    Resource(
        noun="stream",
        collection=lambda store: store.streams,
        example=STREAM,
        view=_view,
        list_query=_list_query,
        list_note="`model`, an id or a stable name, keeps only that model's streams. The brief view has no `alerts`.",
        get_note="It has its `step`, its present `target_prior`, its `rules` and its `alerts`.",
        delete_note="Its snapshots and alerts are deleted with it. Its model stays.",
    ),
)


@router.put("/{stream_id}/rules", responses=example_response(STREAM), openapi_extra=RULES_BODY)
async def set_stream_rules(stream: StoredStream, request: Request, context: Context) -> Stream:
    """Replace the stream's rules, which are written as for a series.

    They are checked after each request that closes a step. The interval is that of the `auto` filter, whatever the
    stream's method, with the source's error and the allowance for drift added. Looking at every step gives more false
    alarms than one look would, so leave a margin. The only verdict of a stream is `other_shift`.
    """
    rules, revision = await read_rules(request, context)
    stream = await to_thread.run_sync(context.store.streams.set_rules, stream, rules, revision)
    return await to_thread.run_sync(_with_alerts, context.store, stream)


async def predict_and_learn(stream_id: StreamId, request: Request, context: Context, workspace: Workspace) -> Response:
    """Learn from the rows, and then predict them.

    This takes and gives what a model's `predict` does, and adds `step`, `target_prior` and `learned`. Whoever can send
    rows can move a stream, so send rows that you do not trust with `"learn": false`. A request that is refused has not
    been learned from.

    A stream's steps run one at a time, and a crash loses no answered request. A request that is repeated with its
    `Idempotency-Key` counts once and gets its first answer, for at least the next 10,000 requests. One request may
    close up to 2,000 steps, and fewer with more than ten classes.
    """
    stream = await context.served_streams.open(workspace, stream_id)
    key = request.headers.get("idempotency-key")
    if key is not None and not 0 < len(key) <= MAX_IDEMPOTENCY_KEY_LENGTH:
        raise invalid_request(f"An Idempotency-Key has 1 to {MAX_IDEMPOTENCY_KEY_LENGTH} characters.")
    async with read_query(request, context, StepRequest, StepForm) as (query, fields):
        with context.metrics.prediction_seconds.time():
            return await context.served_streams.answer(stream, query, fields, fields.learn, key)


router.add_api_route(
    "/{stream_id}/predict",
    predict_and_learn,
    methods=["POST"],
    route_class_override=DirectRoute,
    response_model=StreamPredictions,
    responses=example_response(examples.STEP),
    openapi_extra={"parameters": [KEY_PARAMETER]}
    | describe_body(
        json=StepRequest, example={"instances": [{"age": 41, "city": "Oslo"}]}, form=StepForm, metadata=True
    ),
)


@router.get("/{stream_id}/history", responses=example_response(examples.HISTORY))
def get_history(stream: StoredStream, context: Context) -> History:
    """Get the estimated proportions step by step, their `times`, and the change points that were detected.

    The latest steps are all there, and older ones are thinned out.
    """
    return history_of(context.store.streams.state(stream.workspace, stream.id), stream.classes)


@router.post("/{stream_id}/pause", responses=example_response(STREAM.model_copy(update={"paused": True})))
def pause_stream(stream_id: StreamId, context: Context, workspace: Workspace) -> Stream:
    """Pause the stream. It goes on predicting, and learns nothing."""
    return _with_alerts(context.store, context.store.streams.set_paused(workspace, stream_id, True))


@router.post("/{stream_id}/resume", responses=example_response(STREAM))
def resume_stream(stream_id: StreamId, context: Context, workspace: Workspace) -> Stream:
    """Let a paused stream learn again."""
    return _with_alerts(context.store, context.store.streams.set_paused(workspace, stream_id, False))


@router.get("/{stream_id}/snapshots", responses=example_response([SNAPSHOT]))
def list_snapshots(stream: StoredStream, context: Context, limit: Limit = 100, cursor: Cursor = None) -> Page[Snapshot]:
    """List the stream's snapshots, newest first.

    A stream keeps up to ten of your own, and ten automatic ones. The automatic ones thin out with age, so that a flood
    of rows cannot push out all those from before it.
    """
    records = context.store.streams.snapshots(stream)
    if cursor:
        records = [record for record in records if record.id < cursor]
    items = [Snapshot.of(record, stream) for record in records[:limit]]
    return Page(items=items, next_cursor=next_cursor([record.id for record in records], limit))


@router.post("/{stream_id}/snapshots", status_code=201, responses=example_response(SNAPSHOT, 201))
def take_snapshot(stream: StoredStream, response: Response, context: Context) -> Snapshot:
    """Save the stream's present state.

    Unlike an automatic snapshot, this one stays until it is deleted, or the stream is rolled back to before it. A
    stream keeps ten of them, and one more is a 409.
    """
    snapshot = context.store.streams.take_snapshot(stream.workspace, stream.id)
    response.headers["Location"] = f"{router.prefix}/{stream.id}/snapshots/{snapshot.id}"
    return Snapshot.of(snapshot, stream)


@router.get("/{stream_id}/snapshots/{snapshot_id}", responses=example_response(SNAPSHOT))
def get_snapshot(stream: StoredStream, snapshot_id: SnapshotId, context: Context) -> Snapshot:
    """Get one snapshot, with the step and the proportions that it holds."""
    for snapshot in context.store.streams.snapshots(stream):
        if snapshot.id == snapshot_id:
            return Snapshot.of(snapshot, stream)
    raise not_found("snapshot", snapshot_id)


@router.delete("/{stream_id}/snapshots/{snapshot_id}", status_code=204)
def delete_snapshot(stream_id: StreamId, snapshot_id: SnapshotId, context: Context, workspace: Workspace) -> None:
    """Delete one snapshot."""
    context.store.streams.delete_snapshot(workspace, stream_id, snapshot_id)


@router.post(
    "/{stream_id}/rollback",
    responses=example_response(STREAM),
    openapi_extra=describe_body(json=Rollback, example={"snapshot": examples.SNAPSHOT_ID}),
)
async def roll_back(stream: StoredStream, request: Request, context: Context) -> Stream:
    """Put the stream back in the state of a snapshot.

    The later steps, history, snapshots and idempotency keys are forgotten, and the later alerts are withdrawn.
    """
    body = await read_json(request, Rollback)
    stream = await to_thread.run_sync(context.store.streams.roll_back, stream.workspace, stream.id, body.snapshot)
    return await to_thread.run_sync(_with_alerts, context.store, stream)


@router.post(
    "/{stream_id}/freeze",
    status_code=201,
    responses=example_response(examples.MODEL, 201),
    openapi_extra=describe_body(json=Renaming, example={"name": "May"}),
)
async def freeze_stream(stream: StoredStream, request: Request, response: Response, context: Context) -> Model:
    """Make an ordinary model that predicts as the stream does now. The stream goes on. The body may be left out."""
    has_body = request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers
    naming = await read_json(request, Renaming) if has_body else Renaming()
    opened = await context.served_streams.open(stream.workspace, stream.id)
    state = await to_thread.run_sync(context.store.streams.state, stream.workspace, stream.id)
    async with context.scratch_file() as path:
        manifest = await context.served.revise(
            opened.model, path, state["target_prior"], state.get("head"), costs=opened.stepper.costs
        )
        create = partial(context.store.models.create, imported=opened.model.imported, tags=naming.tags)
        model = await context.compute(create, stream.workspace, path, manifest, naming.name)
    response.headers["Location"] = f"/v1/models/{model.id}"
    return Model.of(model)


def _with_alerts(store: Store, stream: StreamRecord) -> Stream:
    return Stream.of(stream, store.streams.alerts(stream))
