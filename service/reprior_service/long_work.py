"""Threads for work that may take long. Having its own bounds its memory, and leaves the common threads free."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request

from reprior.core.checkpoints import at_checkpoint
from reprior.core.errors import InvalidInputError

T = TypeVar("T")
# All work begins in a short lane. Work that lasts moves to a long lane, so that it cannot keep short work waiting.
SHORT_LANES = 4
SHORT_SECONDS = 1
LONG_LANES = 2
# Work that waits for a long lane keeps its thread, and what it has read so far.
MOST_THREADS = 64


class LongWork:
    def __init__(self) -> None:
        self._threads = CapacityLimiter(MOST_THREADS)
        self._short_lanes = threading.Semaphore(SHORT_LANES)
        self._long_lanes = threading.Semaphore(LONG_LANES)

    async def run(self, function: Callable[..., T], *arguments: Any, client: Request | None = None) -> T:
        """If `client` disconnects, the work ends at its next checkpoint. That request's body must have been read."""
        disconnected = threading.Event()
        watcher = asyncio.create_task(_watch_for_disconnect(client, disconnected)) if client else None
        work = partial(function, *arguments)
        try:
            return await to_thread.run_sync(self._run_in_lanes, work, disconnected, limiter=self._threads)
        finally:
            if watcher:
                watcher.cancel()

    def _run_in_lanes(self, work: Callable[[], T], disconnected: threading.Event) -> T:
        short_until = math.inf
        with ExitStack() as current_lane:

            def move_to(lanes: threading.Semaphore) -> None:
                current_lane.close()
                while not lanes.acquire(timeout=0.2):
                    _require_client(disconnected)
                current_lane.callback(lanes.release)

            def at_each_checkpoint() -> None:
                nonlocal short_until
                _require_client(disconnected)
                if time.monotonic() > short_until:
                    short_until = math.inf
                    move_to(self._long_lanes)

            move_to(self._short_lanes)
            short_until = time.monotonic() + SHORT_SECONDS
            at_checkpoint.set(at_each_checkpoint)  # The thread has its own copy of the context.
            return work()


async def _watch_for_disconnect(request: Request, disconnected: threading.Event) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    disconnected.set()


def _require_client(disconnected: threading.Event) -> None:
    if disconnected.is_set():
        raise InvalidInputError("client_gone", "The connection closed before the file was read. Send it again.")
