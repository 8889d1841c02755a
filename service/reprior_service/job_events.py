"""Server-sent events about jobs. However many clients listen, one task asks the database."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field

from anyio import to_thread

from reprior.core.errors import RepriorError
from reprior.store import JobRecord, Store
from reprior_service.views import Job

POLL_SECONDS = 0.1
KEEP_ALIVE_SECONDS = 15


@dataclass
class _Feed:
    workspace: str
    event: str
    is_over: bool = False
    mark: object = None
    listeners: int = 0
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class JobEvents:
    """For the event loop only."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._feeds: dict[str, _Feed] = {}
        self._polling: asyncio.Task[None] | None = None

    async def follow(self, job: JobRecord, has_workers: bool) -> AsyncIterator[str]:
        yield (sent := _event(job, has_workers))
        if not job.is_live:
            return
        feed = self._feeds.setdefault(job.id, _Feed(job.workspace, sent))
        # What the feed holds may be older than what this listener has seen, so it is read again first.
        feed.listeners, feed.mark, stale = feed.listeners + 1, None, feed.changed
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            while True:
                if feed.event != sent and feed.changed is not stale:
                    yield (sent := feed.event)
                elif feed.is_over:
                    return
                elif not await _is_set_within(feed.changed, KEEP_ALIVE_SECONDS):
                    yield ": waiting\n\n"
        finally:
            feed.listeners -= 1
            if not feed.listeners and self._feeds.get(job.id) is feed:
                del self._feeds[job.id]

    async def _poll(self) -> None:
        while self._feeds:
            await asyncio.sleep(POLL_SECONDS)
            feeds = dict(self._feeds)
            try:
                news = await to_thread.run_sync(self._read_changes, feeds)
            except Exception:  # The database is away. Each client's next request is told so.
                news = {job_id: (feed.event, True) for job_id, feed in feeds.items()}
            for job_id, (event, is_over) in news.items():
                feed = feeds[job_id]
                feed.event = event
                feed.is_over = is_over
                feed.changed.set()
                feed.changed = asyncio.Event()
                if is_over and self._feeds.get(job_id) is feed:
                    del self._feeds[job_id]

    def _read_changes(self, feeds: dict[str, _Feed]) -> dict[str, tuple[str, bool]]:
        marks = self._store.jobs.marks(list(feeds))
        has_workers = bool(self._store.workers.live())
        news = {}
        for job_id, feed in feeds.items():
            if (mark := (marks.get(job_id), has_workers)) != feed.mark:
                feed.mark, news[job_id] = mark, (feed.event, True)
                with suppress(RepriorError):  # It has been deleted.
                    job = self._store.jobs.get(feed.workspace, job_id)
                    news[job_id] = _event(job, has_workers), not job.is_live
        return news


def _event(job: JobRecord, has_workers: bool) -> str:
    return f"data: {Job.of(job, has_workers).model_dump_json()}\n\n"


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        return await asyncio.wait_for(event.wait(), seconds)
    return False
