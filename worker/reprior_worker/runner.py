"""Claim jobs one at a time, with a child that has torch loaded already."""

import logging
import threading

from reprior.core.errors import UnavailableError
from reprior.core.logs import log_context
from reprior.store import Store
from reprior.store.records import new_id
from reprior_worker.child import Child
from reprior_worker.supervision import Supervision

log = logging.getLogger(__name__)
HAND_BACK_SECONDS = 8
MOST_KILLED_STARTS = 5


class Runner:
    def __init__(self, store: Store, stopping: threading.Event) -> None:
        self.id = new_id()
        self.is_busy = False
        self._store = store
        self._stopping = stopping
        self._child = Child()
        self._turn = threading.Lock()
        self._killed_starts = 0

    @property
    def device(self) -> str:
        return self._child.device or "starting"

    def work(self, job_id: str) -> None:
        """A message only wakes the worker. It runs all the queued jobs in their turn, whichever one was named."""
        with self._turn:
            self.is_busy = True
            try:
                while self._run():
                    pass
            except UnavailableError as error:
                log.warning(error.message)
            finally:
                self.is_busy = False

    def keep_warm(self) -> None:
        """Replace a child that has ended. Raises UnavailableError if none can start, so that no job is claimed."""
        if self._turn.acquire(blocking=False):
            try:
                self._replace_ended_child()
            finally:
                self._turn.release()

    def close(self) -> None:
        """Call once `stopping` is set. Waits for the running job to be handed back."""
        self._turn.acquire(timeout=HAND_BACK_SECONDS)
        self._child.kill()

    def _run(self) -> bool:
        if not self._await_child() or (claim := self._store.attempts.claim(self.id)) is None:
            return False
        with log_context(job_id=claim.job.id, attempt=claim.job.attempt):
            Supervision(self._store, claim, self._child, self._stopping).run()
        return True

    def _await_child(self) -> bool:
        while not self._stopping.is_set():
            self._replace_ended_child()
            if self._child.device:
                return True
            self._stopping.wait(0.05)
        return False

    def _replace_ended_child(self) -> None:
        if (status := self._child.status) is None:
            return
        self._killed_starts = 0 if self._child.device else self._killed_starts + 1
        if self._killed_starts and (status > 0 or self._killed_starts >= MOST_KILLED_STARTS):
            cause = "The lines above say why" if status > 0 else f"It ends by signal {-status}: check its memory"
            raise UnavailableError("cannot_start", f"The job process cannot start. {cause}.")
        self._child.kill()
        self._child = Child()
