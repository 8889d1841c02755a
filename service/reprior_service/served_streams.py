"""A request's way through a stream: its rows are scored, and then it takes a turn at the stream's state."""

import hashlib
import json
from dataclasses import dataclass, field

from anyio import Lock, to_thread
from cachetools import LRUCache
from fastapi import Response
from pydantic import BaseModel

from reprior.core.errors import TooLargeError
from reprior.core.stream_options import StreamOptions
from reprior.online.state import step_of
from reprior.online.stepping import Stepper
from reprior.store import ModelRecord, Store
from reprior.store.streams import Idempotency, Turn
from reprior_service.long_work import LongWork
from reprior_service.prediction.answers import respond
from reprior_service.prediction.queries import Answer, Query, ScoredRows
from reprior_service.prediction.serving import ServedModels

OPEN_STREAMS = 64
# A stream's other requests wait their turn, so one request may close only so many steps, and fewer with many classes.
MOST_STEPS = 2000
MOST_STEPS_TIMES_CLASSES = 20_000


@dataclass
class OpenStream:
    """The parts of a stream that never change. Its state is read from the database for every request."""

    id: str
    model: ModelRecord
    stepper: Stepper
    # This process's requests take their turns one at a time, so that they never make each other start again.
    lock: Lock = field(default_factory=lambda: Lock(fast_acquire=True))


class ServedStreams:
    """The streams that were used last, kept open. For the event loop only."""

    def __init__(self, store: Store, models: ServedModels, long_work: LongWork) -> None:
        self._streams = store.streams
        self._models = models
        self._long_work = long_work
        self._open: LRUCache[tuple[str, str], OpenStream] = LRUCache(OPEN_STREAMS)

    async def build_stepper(self, model: ModelRecord, options: StreamOptions) -> Stepper:
        reference = await self._models.reference(model)
        return await self._long_work.run(Stepper, model.manifest, reference, options)

    async def open(self, workspace: str, stream_id: str) -> OpenStream:
        key = (workspace, stream_id)
        if key in self._open:
            return self._open[key]
        record = await to_thread.run_sync(self._streams.get, workspace, stream_id)
        model = await self._models.find(workspace, record.model_id)
        stepper = await self.build_stepper(model, record.options)
        # Another request may have opened the stream meanwhile, and the two must share one lock.
        return self._open.setdefault(key, OpenStream(stream_id, model, stepper))

    async def answer(
        self, stream: OpenStream, query: Query, fields: BaseModel, learn: bool, idempotency_key: str | None
    ) -> Response:
        """`fields` are all that the request held beside its files."""
        workspace = stream.model.workspace
        try:
            scored = await self._models.score(stream.model, query)
        except Exception:
            # If the stream and its model have been deleted since it was opened, this raises the better error.
            await to_thread.run_sync(self._streams.get, workspace, stream.id)
            raise

        def predict_only() -> Response:
            turn = Turn(self._streams.state(workspace, stream.id), may_learn=False)
            return _respond(stream, turn, scored, query)

        def learn_and_predict(turn: Turn) -> Response:
            if learn and turn.may_learn:
                _limit_steps(stream.stepper, len(scored.logits))
                turn.advance(stream.stepper.learn(turn.state, scored), stream.stepper.reading)
            return _respond(stream, turn, scored, query)

        def take_turn() -> Response:
            request = _idempotency(idempotency_key, query, fields) if idempotency_key else None
            return self._streams.take_turn(workspace, stream.id, request, learn_and_predict)

        if not (learn or idempotency_key):
            return await to_thread.run_sync(predict_only)
        async with stream.lock:
            return await to_thread.run_sync(take_turn)


def _respond(stream: OpenStream, turn: Turn, scored: ScoredRows, query: Query) -> Response:
    labels, probabilities, prior = stream.stepper.predict(turn.state, scored, query.target_prior, query.costs)
    sets, set_warnings = stream.stepper.sets(scored, prior, query.coverage, turn.state)
    warnings = scored.warnings + stream.stepper.warnings_at(turn.state) + set_warnings
    answer = Answer(labels, probabilities, scored.ids, warnings, sets)
    return respond(stream.model, answer, step=step_of(turn.state), target_prior=prior, learned=turn.learned)


def _idempotency(key: str, query: Query, fields: BaseModel) -> Idempotency:
    request = hashlib.sha256(json.dumps(fields.model_dump(exclude_defaults=True), sort_keys=True).encode())
    for path in (query.file, query.metadata):
        if path is not None:
            with path.open("rb") as file:
                request.update(hashlib.file_digest(file, "sha256").digest())
    return Idempotency(hashlib.sha256(key.encode()).hexdigest(), request.hexdigest())


def _limit_steps(stepper: Stepper, rows: int) -> None:
    step_rows = stepper.options.step_rows
    most_steps = min(MOST_STEPS, MOST_STEPS_TIMES_CLASSES // len(stepper.classes))
    if step_rows and rows > step_rows * most_steps:
        raise TooLargeError(
            "limit_exceeded",
            f"One request can close {most_steps:,} steps of this stream. Send {step_rows * most_steps:,} rows at most.",
        )
