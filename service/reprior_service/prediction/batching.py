"""Do the work of concurrent requests in batches."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
# With two batches under way, Python can read the rows of one while onnxruntime runs the other.
MAX_TASKS_PER_KEY = 2


@dataclass
class _Request(Generic[Item, Outcome]):
    item: Item
    size: int
    future: asyncio.Future[Outcome]

    def finish(self, outcome: Outcome | Exception) -> None:
        if self.future.cancelled():
            return
        if isinstance(outcome, Exception):
            self.future.set_exception(outcome)
        else:
            self.future.set_result(outcome)


@dataclass
class _Queue(Generic[Item, Outcome]):
    """The requests of one key that wait, and the tasks that work them off."""

    requests: deque[_Request[Item, Outcome]] = field(default_factory=deque)
    total_size: int = 0
    tasks: set[asyncio.Task[None]] = field(default_factory=set)

    def take_batch(self, max_size: int) -> list[_Request[Item, Outcome]]:
        """Take the oldest request, however large it is, and as many of the next ones as fit."""
        batch = [self.requests.popleft()]
        size = batch[0].size
        while self.requests and size + self.requests[0].size <= max_size:
            batch.append(self.requests.popleft())
            size += batch[-1].size
        self.total_size -= size
        return batch


class Batcher(Generic[Item, Outcome]):
    """The items of one key that arrive while `work` runs make up its next batch. No item waits for others to arrive.

    `work` returns an outcome for each item. An outcome that is an exception is raised to that item's caller alone.
    """

    def __init__(self, work: Callable[[list[Item]], Awaitable[list[Outcome | Exception]]], batch_size: int) -> None:
        self._work = work
        self._batch_size = batch_size
        self._queues: dict[Hashable, _Queue[Item, Outcome]] = {}

    def submit(self, key: Hashable, item: Item, size: int = 1) -> Awaitable[Outcome]:
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        if key not in self._queues:
            self._queues[key] = _Queue()
        queue = self._queues[key]
        queue.requests.append(_Request(item, size, future))
        queue.total_size += size
        has_backlog = queue.total_size > self._batch_size
        if not queue.tasks or (has_backlog and len(queue.tasks) < MAX_TASKS_PER_KEY):
            queue.tasks.add(asyncio.create_task(self._drain(key, queue)))
        return future

    async def _drain(self, key: Hashable, queue: _Queue[Item, Outcome]) -> None:
        try:
            while queue.requests:
                await self._run(queue.take_batch(self._batch_size))
        finally:
            queue.tasks.discard(asyncio.current_task())
            if not queue.tasks:
                del self._queues[key]

    async def _run(self, batch: list[_Request[Item, Outcome]]) -> None:
        try:
            outcomes = await self._work([request.item for request in batch])
        except Exception as error:
            outcomes = [error] * len(batch)
        for request, outcome in zip(batch, outcomes, strict=True):
            request.finish(outcome)
