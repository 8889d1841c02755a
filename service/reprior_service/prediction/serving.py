"""Keep the most recently used models loaded, and run requests on them in threads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from anyio import CapacityLimiter, Lock, to_thread
from cachetools import LRUCache

from reprior.artifact.manifest import Manifest
from reprior.artifact.model import load
from reprior.artifact.reference import Reference
from reprior.core.errors import RepriorError
from reprior.store import ModelRecord, Store
from reprior_service.prediction.batching import Batcher
from reprior_service.prediction.joint_runs import can_run_jointly
from reprior_service.prediction.loaded import LoadedModel
from reprior_service.prediction.queries import Answer, Query, Revision, ScoredRows
from reprior_service.prediction.sandbox import Sandbox

T = TypeVar("T")
Runner = LoadedModel | Sandbox
PREDICTIONS_AT_ONCE = 16
BATCH_ROWS = 1024


@dataclass
class _Slot:
    """One model's place in the cache. The lock is held while the model loads, and while a sandbox has a request."""

    runner: Runner | None = None
    lock: Lock = field(default_factory=lambda: Lock(fast_acquire=True))

    def close_if_idle(self) -> None:
        """A sandbox that is in use is not closed here. It ends when its last request lets go of it."""
        if isinstance(self.runner, Sandbox) and not self.lock.locked():
            self.runner.close()


class _Slots(LRUCache[str, _Slot]):
    def popitem(self) -> tuple[str, _Slot]:
        """The cache calls this to make room."""
        model_id, slot = super().popitem()
        slot.close_if_idle()
        return model_id, slot


class ServedModels:
    """Only the event loop may use this. A model that is dropped lives until its last request has its answer."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._slots = _Slots(store.settings.loaded_models)
        self._threads = CapacityLimiter(PREDICTIONS_AT_ONCE)
        self._lookups = Batcher(self._look_up, BATCH_ROWS)
        self._predictions = Batcher(self._predict_together, BATCH_ROWS)

    async def find(self, workspace: str, id_or_name: str) -> ModelRecord:
        """This always asks the database, since another replica may just have moved the name or deleted the model."""
        return await self._lookups.submit((workspace, id_or_name), (workspace, id_or_name))

    async def predict(self, id_or_name: str, model: ModelRecord, query: Query) -> tuple[ModelRecord, Answer]:
        """`model` is what `find` returned. If it has been deleted since, the name's new model answers."""
        try:
            return model, await self._predict(model, query)
        except (RepriorError, FileNotFoundError):
            current = await self.find(model.workspace, id_or_name)
            if current.id == model.id:
                raise
        return await self.predict(id_or_name, current, query)

    async def warm(self, model: ModelRecord) -> None:
        """Load the model, so that its first request need not wait for that."""
        await self._call(model, lambda _: None)

    async def score(self, model: ModelRecord, query: Query) -> ScoredRows:
        return await self._call(model, lambda runner: runner.score(query))

    async def reference(self, model: ModelRecord) -> Reference:
        return await self._call(model, lambda runner: runner.reference())

    async def revise(
        self, model: ModelRecord, path: Path, prior: np.ndarray, head: np.ndarray | None = None, **fields: Any
    ) -> Manifest:
        """Write the artifact of `Model.revised` to `path`."""
        revision = Revision(path.absolute(), prior, head, fields)
        return await self._call(model, lambda runner: runner.revise(revision))

    def drop(self, model_id: str) -> None:
        if model_id in self._slots:
            self._slots.pop(model_id).close_if_idle()

    def drop_all(self) -> None:
        for model_id in list(self._slots):
            self.drop(model_id)

    async def _look_up(self, requests: list[tuple[str, str]]) -> list[ModelRecord | Exception]:
        """The requests of one batch all name the same model, so one query answers them."""
        workspace, id_or_name = requests[0]
        model = await to_thread.run_sync(self._store.models.resolve, workspace, id_or_name)
        return [model] * len(requests)

    async def _predict(self, model: ModelRecord, query: Query) -> Answer:
        rows = query.rows
        has_prior = query.target_prior is not None
        may_share_a_run = can_run_jointly(model.manifest, has_prior, has_coverage=bool(query.coverage))
        if may_share_a_run and not isinstance(rows, Path) and len(rows) <= BATCH_ROWS:
            key = (model.id, repr(query.target_prior), repr(query.costs))
            return await self._predictions.submit(key, (model, query), len(rows))
        answers = await self._call(model, lambda runner: runner.predict([query]))
        return answers[0]

    async def _predict_together(self, requests: list[tuple[ModelRecord, Query]]) -> list[Answer | Exception]:
        model, _ = requests[0]
        queries = [query for _, query in requests]
        try:
            return list(await self._call(model, lambda runner: runner.predict(queries)))
        except Exception as error:
            if len(requests) == 1:
                return [error]
        # One request may be the cause, and the others must not fail with it, so each is now run alone.
        outcomes = []
        for request in requests:
            outcomes += await self._predict_together([request])
        return outcomes

    async def _call(self, model: ModelRecord, method: Callable[[Runner], T]) -> T:
        """Load the model unless it is loaded, and call `method` on it in a thread."""
        if model.id not in self._slots:
            self._slots[model.id] = _Slot()
        slot = self._slots[model.id]
        async with slot.lock:
            if slot.runner is None or (isinstance(slot.runner, Sandbox) and not slot.runner.is_alive):
                slot.runner = await to_thread.run_sync(self._load, model, limiter=self._threads)
            # A sandbox takes one request at a time, and a model in this process takes any number.
            if isinstance(slot.runner, Sandbox):
                return await to_thread.run_sync(method, slot.runner, limiter=self._threads)
        return await to_thread.run_sync(method, slot.runner, limiter=self._threads)

    def _load(self, model: ModelRecord) -> Runner:
        settings = self._store.settings
        with self._store.models.local_artifact(model) as path:
            return Sandbox(path, settings) if model.imported else LoadedModel(load(path, settings), settings)
