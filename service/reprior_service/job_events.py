"""Server-sent events about jobs. However many clients listen, one task polls the database."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from anyio import to_thread

from reprior.core.errors import RepriorError
from reprior.store import JobRecord, Store
from reprior_service.views import Job

POLL_SECONDS = 0.1
KEEP_ALIVE_SECONDS = 15


class _Update(NamedTuple):
    event: str
    is_last: bool


@dataclass
class _Feed:
    """What the listeners to one job share."""

    workspace: str
    latest: _Update
    updates: int = 0
    fingerprint: object = None  # Of the job when it was last read. With None, the next poll reads it again.
    listeners: int = 0
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def publish(self, update: _Update) -> None:
        self.latest = update
        self.updates += 1
        self.changed.set()
        self.changed = asyncio.Event()


class JobEvents:
    """For the event loop only."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._feeds: dict[str, _Feed] = {}
        self._polling: asyncio.Task[None] | None = None

    async def follow(self, job: JobRecord, has_workers: bool) -> AsyncIterator[str]:
        """An event for the job as it is now, and one after each change, until the job ends."""
        last_sent = _event(job, has_workers)
        yield last_sent
        if not job.is_live:
            return
        feed = self._join(job, last_sent)
        updates_at_joining = feed.updates
        try:
            while True:
                if feed.updates > updates_at_joining and feed.latest.event != last_sent:
                    last_sent = feed.latest.event
                    yield last_sent
                elif feed.latest.is_last:
                    return
                elif not await _is_set_within(feed.changed, KEEP_ALIVE_SECONDS):
                    yield ": waiting\n\n"
        finally:
            feed.listeners -= 1
            if not feed.listeners:
                self._remove(job.id, feed)

    def _join(self, job: JobRecord, event: str) -> _Feed:
        feed = self._feeds.setdefault(job.id, _Feed(job.workspace, _Update(event, is_last=False)))
        feed.listeners += 1
        # The feed's latest event may be older than the one that this listener has had, so the job is read again.
        feed.fingerprint = None
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        return feed

    def _remove(self, job_id: str, feed: _Feed) -> None:
        if self._feeds.get(job_id) is feed:  # A later listener may have started another.
            del self._feeds[job_id]

    async def _poll(self) -> None:
        while self._feeds:
            await asyncio.sleep(POLL_SECONDS)
            feeds = dict(self._feeds)
            try:
                updates = await to_thread.run_sync(self._read_updates, feeds)
            except Exception:  # The database is down. The events end, and each client's next request gets the error.
                updates = {job_id: _Update(feed.latest.event, is_last=True) for job_id, feed in feeds.items()}
            for job_id, update in updates.items():
                feeds[job_id].publish(update)
                if update.is_last:
                    self._remove(job_id, feeds[job_id])

    def _read_updates(self, feeds: dict[str, _Feed]) -> dict[str, _Update]:
        fingerprints = self._store.jobs.fingerprints(list(feeds))
        has_workers = self._store.workers.any_live()
        updates = {}
        for job_id, feed in feeds.items():
            fingerprint = (fingerprints.get(job_id), has_workers)
            if fingerprint == feed.fingerprint:
                continue
            feed.fingerprint = fingerprint
            try:
                job = self._store.jobs.get(feed.workspace, job_id)
                updates[job_id] = _Update(_event(job, has_workers), is_last=not job.is_live)
            except RepriorError:  # The job has been deleted.
                updates[job_id] = _Update(feed.latest.event, is_last=True)
        return updates


def _event(job: JobRecord, has_workers: bool) -> str:
    return f"data: {Job.of(job, has_workers).model_dump_json()}\n\n"


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        return await asyncio.wait_for(event.wait(), seconds)
    return False
