"""Recovery and clean-up. Every worker does them on a timer, so that they depend on no single process."""

import logging
import time

from reprior.core.errors import UnavailableError
from reprior.core.settings import DAY_SECONDS
from reprior.store import Store
from reprior.store.upkeep import apply_retention, remove_orphans
from reprior_worker.runner import Runner

log = logging.getLogger(__name__)


class Reaper:
    def __init__(self, store: Store, runner: Runner, host: str) -> None:
        self._store = store
        self._runner = runner
        self._host = host
        settings = store.settings
        self.reap_seconds = min(1, settings.lease_seconds / 5)
        self.sweep_seconds = min(3600, settings.orphan_seconds / 2)
        if settings.retention_days:
            self.sweep_seconds = min(self.sweep_seconds, settings.retention_days * DAY_SECONDS / 2)
        self._grace_until = 0.0

    def reap(self) -> None:
        """Record this worker's heartbeat, and queue again the jobs that have lost their worker or their message."""
        lease = self._store.settings.lease_seconds
        try:
            self._store.workers.beat(self._runner.id, self._host, self._runner.device)
        except UnavailableError:
            # No lease can be renewed while the database is away, so the other workers get time to catch up.
            self._grace_until = time.monotonic() + lease
            raise
        if time.monotonic() > self._grace_until:
            for job_id in self._store.attempts.requeue_expired():
                log.warning("The job's lease has expired.", extra={"job_id": job_id})
        if not self._runner.is_busy:
            self._store.attempts.resend_stale(lease / 5)

    def sweep(self) -> None:
        """Delete delivered messages, dead workers, expired objects and the files that no record names."""
        self._store.queue.prune()
        self._store.workers.forget_dead()
        expired = apply_retention(self._store)
        orphans = remove_orphans(self._store)
        if expired or orphans:
            log.info("Swept the store.", extra={"expired_objects": expired, "orphaned_files": orphans})
