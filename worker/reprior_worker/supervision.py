"""One attempt, as the parent sees it: keep the lease, end the child when it must end, and record how it went."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from reprior.core.errors import NotFoundError, Notice, UnavailableError
from reprior.core.settings import Settings
from reprior.store import Store, keys
from reprior.store.attempts import Claim
from reprior.store.records import model_id_of
from reprior_worker.child import Child
from reprior_worker.messages import Assignment, Checkpointed, Failed, Finished, Progressed

log = logging.getLogger(__name__)
T = TypeVar("T")
# How often the lease is renewed, which is also how soon a cancel is seen.
BEAT_SECONDS = 0.25


class Supervision:
    def __init__(self, store: Store, claim: Claim, child: Child, stopping: threading.Event) -> None:
        self._store = store
        self._child = child
        self._stopping = stopping
        self._job = claim.job
        self._checkpoints = dict(claim.checkpoints)
        self._stage = claim.job.stage
        self._fraction = claim.job.fraction

    def run(self) -> None:
        log.info("The attempt has started.", extra={"finished_stages": len(self._checkpoints)})
        try:
            outcome = self._watch()
        except BaseException:
            self._child.kill()  # Its reports must not be taken for the next job's.
            raise
        if isinstance(outcome, Finished) and self._publish(outcome):
            log.info("The job has succeeded.", extra={"model_id": outcome.result.model_id})
        else:
            self._abandon(outcome)
        if self._store.attempts.is_over(self._job):
            self._store.blobs.discard(keys.checkpoint_folder(self._job.id))

    def _watch(self) -> Finished | Failed | None:
        """None means that the attempt was interrupted."""
        try:
            self._child.assign(self._patiently(self._assignment))
        except NotFoundError:  # The job has been cancelled, and then an input deleted.
            return None
        limit = self._store.settings.max_job_seconds
        deadline = time.monotonic() + limit
        next_beat = 0.0
        while not self._stopping.is_set():
            try:
                report = self._child.receive(BEAT_SECONDS)
            except EOFError:
                self._child.kill(after_seconds=5)  # Its own status tells why it ended.
                return _death(self._child.status or 0, self._store.settings)
            if isinstance(report, Finished | Failed):
                return report
            if isinstance(report, Progressed):
                self._stage, self._fraction = report.stage, max(self._fraction, report.fraction)
            if isinstance(report, Checkpointed):
                self._checkpoints[report.name] = self._job.attempt
            if time.monotonic() > deadline:
                self._child.kill()
                message = f"The job ran past {limit:g} seconds. Lower `effort`, or raise REPRIOR_MAX_JOB_SECONDS."
                return Failed(failure=Notice(code="time_limit", message=message))
            if time.monotonic() > next_beat:
                if not self._renew():
                    break
                next_beat = time.monotonic() + BEAT_SECONDS
        self._child.kill()
        return None

    def _assignment(self) -> Assignment:
        job = self._job
        store = self._store
        return Assignment(
            job=job,
            audit=store.audits.get(job.workspace, job.audit).state if job.audit else None,
            datasets={name: store.datasets.get(job.workspace, name) for name in job.dataset_ids},
            model=store.models.get(job.workspace, job.model) if job.model else None,
            classifier=store.classifiers.get(job.workspace, job.classifier) if job.classifier else None,
            checkpoints=self._checkpoints,
        )

    def _renew(self) -> bool:
        """The work goes on while the database is away. If the job is taken meanwhile, the next renewal says so."""
        with suppress(UnavailableError):
            return self._store.attempts.renew(self._job, self._stage, self._fraction, self._checkpoints)
        return True

    def _publish(self, done: Finished) -> bool:
        self._renew()
        publish = self._store.attempts.publish
        return self._patiently(
            lambda: publish(self._job, done.result, done.manifest, done.model_bytes, done.stage_seconds)
        )

    def _abandon(self, outcome: Finished | Failed | None) -> None:
        job = self._job
        attempts = self._store.attempts
        # Files go first: on a full disk, that may be the room that the database needs.
        self._store.blobs.discard(keys.attempt_folder(job.id, job.attempt))
        self._store.blobs.discard(keys.model_folder(model_id_of(job.id, job.attempt)))
        self._renew()
        if isinstance(outcome, Failed) and not outcome.may_pass:
            log.warning("The job has failed: %s", outcome.failure.message, extra={"code": outcome.failure.code})
            self._patiently(lambda: attempts.fail(job, outcome.failure))
        elif isinstance(outcome, Failed) and not self._stopping.is_set():
            log.warning("The attempt is lost: %s", outcome.failure.message, extra={"code": outcome.failure.code})
            self._child.kill()  # The next attempt starts with all its memory.
            self._patiently(lambda: attempts.lose(job, outcome.failure))
        elif self._patiently(lambda: attempts.hand_back(job)):
            log.info("The job is handed back.")
        else:
            log.info("The attempt has ended, because the job is cancelled, deleted or with another worker.")

    def _patiently(self, call: Callable[[], T]) -> T:
        """Wait for the database. A worker that must stop gives up, and the lease then runs out."""
        while True:
            try:
                return call()
            except UnavailableError:
                if self._stopping.wait(1):
                    raise


def _death(status: int, settings: Settings) -> Failed:
    if sys.platform != "win32" and status == -signal.SIGALRM:
        message = (
            f"The uploaded graph took more than {settings.max_predict_seconds:g} seconds on one batch of rows. "
            "Use a lighter one, or raise REPRIOR_MAX_PREDICT_SECONDS."
        )
        return Failed(failure=Notice(code="model_timeout", message=message))
    if sys.platform != "win32" and status == -signal.SIGKILL:
        message = (
            "The job's process was killed, most likely because it ran out of memory. "
            "Give the worker more memory, or send fewer rows."
        )
        return Failed(failure=Notice(code="out_of_memory", message=message), may_pass=True)
    message = f"The job's process ended with status {status}. See the worker's log."
    return Failed(failure=Notice(code="process_died", message=message), may_pass=True)
