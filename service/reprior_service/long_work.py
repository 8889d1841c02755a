"""Work that may take long has a few threads of its own. That bounds memory, and leaves the common ones free."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request

from reprior.core.checkpoints import at_checkpoint
from reprior.core.errors import InvalidInputError

T = TypeVar("T")
# Work begins in the first lane. If it lasts, it waits for the second, and so cannot keep short work from beginning.
SHORT_AT_ONCE = 4
SHORT_SECONDS = 1
LONG_AT_ONCE = 2
# Work that waits for the second lane keeps its thread, and what it has read so far.
MOST_THREADS = 64


class LongWork:
    def __init__(self) -> None:
        self._threads = CapacityLimiter(MOST_THREADS)
        self._short = threading.Semaphore(SHORT_AT_ONCE)
        self._long = threading.Semaphore(LONG_AT_ONCE)

    async def run(self, function: Callable[..., T], *arguments: Any, client: Request | None = None) -> T:
        """With a `client` whose body has been read, the work ends at its next checkpoint once that has gone."""
        gone = threading.Event()

        async def listen(request: Request) -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            gone.set()

        listening = asyncio.create_task(listen(client)) if client else None
        try:
            return await to_thread.run_sync(self._in_lanes, lambda: function(*arguments), gone, limiter=self._threads)
        finally:
            if listening:
                listening.cancel()

    def _in_lanes(self, work: Callable[[], T], gone: threading.Event) -> T:
        long_after = math.inf
        with ExitStack() as lane:

            def enter(wanted: threading.Semaphore) -> None:
                lane.close()
                while not wanted.acquire(timeout=0.2):
                    _require_client(gone)
                lane.callback(wanted.release)

            def at_each_checkpoint() -> None:
                nonlocal long_after
                _require_client(gone)
                if time.monotonic() > long_after:
                    long_after = math.inf
                    enter(self._long)

            enter(self._short)
            long_after = time.monotonic() + SHORT_SECONDS
            at_checkpoint.set(at_each_checkpoint)  # In this thread's own copy of the context.
            return work()


def _require_client(gone: threading.Event) -> None:
    if gone.is_set():
        raise InvalidInputError("client_gone", "The connection closed before the file was read. Send it again.")
