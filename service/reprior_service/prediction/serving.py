"""The models that were used last, kept loaded."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from anyio import CapacityLimiter, Lock, to_thread

from reprior.artifact.manifest import Manifest
from reprior.artifact.model import load
from reprior.artifact.reference import Reference
from reprior.core.errors import RepriorError
from reprior.store import ModelRecord, Store
from reprior_service.prediction.batching import Batcher
from reprior_service.prediction.joint_runs import can_run_jointly
from reprior_service.prediction.queries import Answer, LoadedModel, Query, Revision, ScoredRows
from reprior_service.prediction.sandbox import Sandbox

T = TypeVar("T")
Runner = LoadedModel | Sandbox
PREDICTIONS_AT_ONCE = 16
BATCH_ROWS = 1024


@dataclass
class _Slot:
    runner: Runner | None = None
    lock: Lock = field(default_factory=lambda: Lock(fast_acquire=True))


class ServedModels:
    """For the event loop only. A model that is dropped lives until its last request has its answer."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._slots: OrderedDict[str, _Slot] = OrderedDict()
        self._threads = CapacityLimiter(PREDICTIONS_AT_ONCE)
        self._lookups = Batcher(self._look_up, BATCH_ROWS)
        self._predictions = Batcher(self._predict_together, BATCH_ROWS)

    async def find(self, workspace: str, id_or_name: str) -> ModelRecord:
        """Never from a cache: another replica may have moved the name or deleted the model a moment ago."""
        return await self._lookups.submit((workspace, id_or_name), (workspace, id_or_name))

    async def predict(self, id_or_name: str, model: ModelRecord, query: Query) -> tuple[ModelRecord, Answer]:
        """`model` is what `find` gave. If it is gone by now, the name's new model answers."""
        try:
            return model, await self._predict(model, query)
        except (RepriorError, FileNotFoundError):
            present = await self.find(model.workspace, id_or_name)
            if present.id == model.id:
                raise
        return await self.predict(id_or_name, present, query)

    async def warm(self, model: ModelRecord) -> None:
        await self._call(model, lambda _: None)

    async def score(self, model: ModelRecord, query: Query) -> ScoredRows:
        return await self._call(model, lambda runner: runner.score(query))

    async def reference(self, model: ModelRecord) -> Reference:
        return await self._call(model, lambda runner: runner.reference())

    async def revise(
        self, model: ModelRecord, path: Path, prior: np.ndarray, head: np.ndarray | None = None, **fields: Any
    ) -> Manifest:
        """Write the artifact of `Model.revised` to `path`."""
        return await self._call(model, lambda runner: runner.revise(Revision(path.absolute(), prior, head, fields)))

    def drop(self, model_id: str) -> None:
        if (slot := self._slots.pop(model_id, None)) and isinstance(slot.runner, Sandbox) and not slot.lock.locked():
            slot.runner.close()

    def drop_all(self) -> None:
        for model_id in list(self._slots):
            self.drop(model_id)

    async def _look_up(self, askers: list[tuple[str, str]]) -> list[ModelRecord | Exception]:
        return [await to_thread.run_sync(self._store.models.resolve, *askers[0])] * len(askers)

    async def _predict(self, model: ModelRecord, query: Query) -> Answer:
        rows = query.rows
        has_prior = query.target_prior is not None
        if (
            isinstance(rows, Path)
            or len(rows) > BATCH_ROWS
            or not can_run_jointly(model.manifest, has_prior, bool(query.coverage))
        ):
            return (await self._call(model, lambda runner: runner.predict([query])))[0]
        key = (model.id, repr(query.target_prior), repr(query.costs))
        return await self._predictions.submit(key, (model, query), len(rows))

    async def _predict_together(self, requests: list[tuple[ModelRecord, Query]]) -> list[Answer | Exception]:
        model = requests[0][0]
        queries = [query for _, query in requests]
        try:
            return [*await self._call(model, lambda runner: runner.predict(queries))]
        except Exception as error:
            if len(requests) == 1:
                return [error]
        # One request may be the cause, and the others must not fail with it.
        return [outcome for request in requests for outcome in await self._predict_together([request])]

    async def _call(self, model: ModelRecord, method: Callable[[Runner], T]) -> T:
        slot = self._slot(model.id)
        async with slot.lock:
            if slot.runner is None or (isinstance(slot.runner, Sandbox) and not slot.runner.is_alive):
                slot.runner = await to_thread.run_sync(self._load, model, limiter=self._threads)
            if isinstance(slot.runner, Sandbox):
                return await to_thread.run_sync(method, slot.runner, limiter=self._threads)
        return await to_thread.run_sync(method, slot.runner, limiter=self._threads)

    def _slot(self, model_id: str) -> _Slot:
        slot = self._slots.setdefault(model_id, _Slot())
        self._slots.move_to_end(model_id)
        if len(self._slots) > self._store.settings.loaded_models:
            self.drop(next(iter(self._slots)))
        return slot

    def _load(self, model: ModelRecord) -> Runner:
        settings = self._store.settings
        with self._store.models.local_artifact(model) as path:
            return Sandbox(path, settings) if model.imported else LoadedModel(load(path, settings), settings)
