"""Claim jobs one at a time, and keep a child for them that has torch loaded already."""

import logging
import threading

from reprior.core.errors import UnavailableError
from reprior.core.logs import log_context
from reprior.store import Store
from reprior.store.records import new_id
from reprior_worker.child import JobChild
from reprior_worker.supervision import Supervision

log = logging.getLogger(__name__)
# How long a worker that must stop waits for its job to be handed back.
HAND_BACK_SECONDS = 8
# One signal during a child's start may be bad luck. This many in a row are not.
MAX_KILLED_STARTS = 5


class Runner:
    def __init__(self, store: Store, stopping: threading.Event) -> None:
        self.id = new_id()
        self.is_busy = False
        self._store = store
        self._stopping = stopping
        self._child = JobChild()
        self._child_lock = threading.Lock()  # Whichever thread holds it may use the child, or replace it.
        self._killed_starts = 0

    @property
    def device(self) -> str:
        return self._child.device or "starting"

    def run_queued_jobs(self) -> None:
        """Run the jobs in their turn, until none is queued or the worker must stop."""
        with self._child_lock:
            self.is_busy = True
            try:
                self._claim_and_run()
            except UnavailableError as error:
                log.warning(error.message)
            finally:
                self.is_busy = False

    def keep_warm(self) -> None:
        """Replace a child that has ended. Raise UnavailableError if none can start, so that no job is claimed."""
        if self._child_lock.acquire(blocking=False):
            try:
                self._replace_ended_child()
            finally:
                self._child_lock.release()

    def close(self) -> None:
        """Wait for the running job to be handed back, and end the child. `stopping` must be set first."""
        self._child_lock.acquire(timeout=HAND_BACK_SECONDS)
        self._child.kill()

    def _claim_and_run(self) -> None:
        while self._wait_for_child():
            claim = self._store.attempts.claim(self.id)
            if claim is None:
                return
            with log_context(job_id=claim.job.id, attempt=claim.job.attempt):
                Supervision(self._store, claim, self._child, self._stopping).run()

    def _wait_for_child(self) -> bool:
        """Return True once a child is ready, and False if the worker must stop first."""
        while not self._stopping.is_set():
            self._replace_ended_child()
            if self._child.device:
                return True
            self._stopping.wait(0.05)
        return False

    def _replace_ended_child(self) -> None:
        status = self._child.exit_status
        if status is None:
            return
        if self._child.device:
            self._killed_starts = 0
        elif status > 0:
            raise _cannot_start("The lines above say why")
        else:
            self._killed_starts += 1
            if self._killed_starts >= MAX_KILLED_STARTS:
                raise _cannot_start(f"It ends by signal {-status}: check its memory")
        self._child = JobChild()


def _cannot_start(cause: str) -> UnavailableError:
    return UnavailableError("cannot_start", f"The job process cannot start. {cause}.")
