"""Doing concurrent requests' work in one go."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
# With two batches at work, one can be read while the other is in the graph, which needs no interpreter's lock.
LANES = 2


@dataclass
class _Line(Generic[Item, Outcome]):
    waiting: deque[tuple[Item, int, asyncio.Future[Outcome]]] = field(default_factory=deque)
    size: int = 0
    lanes: set[asyncio.Task[None]] = field(default_factory=set)

    def take(self, most: int) -> list[tuple[Item, asyncio.Future[Outcome]]]:
        batch: list[tuple[Item, asyncio.Future[Outcome]]] = []
        while self.waiting and (not batch or self.waiting[0][1] <= most):
            item, size, future = self.waiting.popleft()
            self.size = self.size - size
            most = most - size
            batch.append((item, future))
        return batch


class Batcher(Generic[Item, Outcome]):
    """Items with one key that arrive while `work` runs make up its next batch. No item waits for company.

    `work` gives an outcome for each item. One that is an exception is raised to that item's caller alone.
    """

    def __init__(self, work: Callable[[list[Item]], Awaitable[list[Outcome | Exception]]], batch_size: int) -> None:
        self._work = work
        self._batch_size = batch_size
        self._lines: dict[Hashable, _Line[Item, Outcome]] = {}

    def submit(self, key: Hashable, item: Item, size: int = 1) -> Awaitable[Outcome]:
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        line = self._lines[key] = self._lines.get(key) or _Line()
        line.waiting.append((item, size, future))
        line.size += size
        if not line.lanes or (line.size > self._batch_size and len(line.lanes) < LANES):
            line.lanes.add(asyncio.create_task(self._drain(key, line)))
        return future

    async def _drain(self, key: Hashable, line: _Line[Item, Outcome]) -> None:
        try:
            while batch := line.take(self._batch_size):
                try:
                    outcomes = await self._work([item for item, _ in batch])
                except Exception as error:
                    outcomes = [error] * len(batch)
                for (_, future), outcome in zip(batch, outcomes, strict=True):
                    if future.cancelled():
                        continue
                    if isinstance(outcome, Exception):
                        future.set_exception(outcome)
                    else:
                        future.set_result(outcome)
        finally:
            line.lanes.discard(asyncio.current_task())
            if not line.lanes:
                del self._lines[key]
