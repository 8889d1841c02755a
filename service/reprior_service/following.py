"""A request's way through a stream: score the rows, then take a turn at the stream's state."""

import hashlib
import json
from collections import OrderedDict
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from anyio import Lock, to_thread
from fastapi import Response
from pydantic import BaseModel

from reprior.core.errors import TooLargeError
from reprior.core.stream_options import StreamOptions
from reprior.online.state import step_of
from reprior.online.stepping import Stepper
from reprior.store import ModelRecord
from reprior.store.streams import Idempotency, Turn
from reprior_service.context import Installation
from reprior_service.prediction.answers import respond
from reprior_service.prediction.queries import Answer, Query, ScoredRows

OPEN_STREAMS = 64
# A stream's other requests wait for a turn, so one request may close only so many steps, and fewer with many classes.
MOST_STEPS = 2000
MOST_STEP_CLASSES = 20_000


@dataclass
class OpenStream:
    """All of a stream that never changes. Its state is read from the database for every request."""

    id: str
    model: ModelRecord
    stepper: Stepper
    # Requests wait here, so that one process's turns never have to be repeated.
    line: Lock = field(default_factory=lambda: Lock(fast_acquire=True))


_opened: WeakKeyDictionary[Installation, OrderedDict[tuple[str, str], OpenStream]] = WeakKeyDictionary()


async def build_stepper(context: Installation, model: ModelRecord, options: StreamOptions) -> Stepper:
    return await context.compute(Stepper, model.manifest, await context.served.reference(model), options)


async def open_stream(context: Installation, workspace: str, stream_id: str) -> OpenStream:
    opened = _opened.setdefault(context, OrderedDict())
    key = (workspace, stream_id)
    if key not in opened:
        record = await to_thread.run_sync(context.store.streams.get, workspace, stream_id)
        model = await context.served.find(workspace, record.model_id)
        opened.setdefault(key, OpenStream(stream_id, model, await build_stepper(context, model, record.options)))
    opened.move_to_end(key)
    if len(opened) > OPEN_STREAMS:
        opened.popitem(last=False)
    return opened[key]


async def answer(
    context: Installation, stream: OpenStream, query: Query, fields: BaseModel, learn: bool, key: str | None
) -> Response:
    """`fields` are all that was sent beside any files."""
    streams = context.store.streams
    workspace = stream.model.workspace
    try:
        scored = await context.served.score(stream.model, query)
    except Exception:
        # If the stream and its model have been deleted since it was opened, that is the thing to say.
        await to_thread.run_sync(streams.get, workspace, stream.id)
        raise

    def look() -> Response:
        return _respond(stream, Turn(streams.state(workspace, stream.id), may_learn=False), scored, query)

    def work(turn: Turn) -> Response:
        if learn and turn.may_learn:
            _limit_steps(stream.stepper, len(scored.logits))
            turn.advance(stream.stepper.learn(turn.state, scored), stream.stepper.reading)
        return _respond(stream, turn, scored, query)

    def take_turn() -> Response:
        return streams.take_turn(workspace, stream.id, _idempotency(key, query, fields) if key else None, work)

    if not (learn or key):
        return await to_thread.run_sync(look)
    async with stream.line:
        return await to_thread.run_sync(take_turn)


def _respond(stream: OpenStream, turn: Turn, scored: ScoredRows, query: Query) -> Response:
    labels, probabilities, prior = stream.stepper.predict(turn.state, scored, query.target_prior, query.costs)
    sets, doubts = stream.stepper.sets(scored, prior, query.coverage, turn.state)
    rows = Answer(
        labels, probabilities, scored.ids, scored.warnings + stream.stepper.warnings_at(turn.state) + doubts, sets
    )
    return respond(stream.model, rows, step=step_of(turn.state), target_prior=prior, learned=turn.learned)


def _idempotency(key: str, query: Query, fields: BaseModel) -> Idempotency:
    request = hashlib.sha256(json.dumps(fields.model_dump(exclude_defaults=True), sort_keys=True).encode())
    for path in filter(None, (query.file, query.metadata)):
        with path.open("rb") as file:
            request.update(hashlib.file_digest(file, "sha256").digest())
    return Idempotency(hashlib.sha256(key.encode()).hexdigest(), request.hexdigest())


def _limit_steps(stepper: Stepper, rows: int) -> None:
    size = stepper.options.step_rows
    steps = min(MOST_STEPS, MOST_STEP_CLASSES // len(stepper.classes))
    if size and rows > size * steps:
        raise TooLargeError(
            "limit_exceeded",
            f"One request can close {steps:,} steps of this stream. Send {size * steps:,} rows at most.",
        )
