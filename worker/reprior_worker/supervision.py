"""One attempt, as the parent sees it: keep the lease, end the child when it must end, and record how it went."""

import logging
import signal
import sys
import threading
import time

from tenacity import Retrying, retry_if_exception_type, sleep_using_event, stop_when_event_set, wait_fixed

from reprior.core.errors import NotFoundError, Notice, UnavailableError
from reprior.core.settings import Settings
from reprior.store import Store, keys
from reprior.store.attempts import Claim
from reprior.store.records import model_id_of
from reprior_worker.child import JobChild
from reprior_worker.messages import Assignment, Checkpointed, Failed, Finished, Progressed

log = logging.getLogger(__name__)
# How often the lease is renewed, which is also how soon a cancel is seen.
RENEWAL_SECONDS = 0.25


class Supervision:
    def __init__(self, store: Store, claim: Claim, child: JobChild, stopping: threading.Event) -> None:
        self._store = store
        self._child = child
        self._stopping = stopping
        self._job = claim.job
        self._checkpoints = dict(claim.checkpoints)
        self._stage = claim.job.stage
        self._fraction = claim.job.fraction
        # A call through this waits for a database that is away. A worker that must stop gives up, and its lease then
        # runs out.
        self._retrying = Retrying(
            retry=retry_if_exception_type(UnavailableError),
            wait=wait_fixed(1),
            sleep=sleep_using_event(stopping),
            stop=stop_when_event_set(stopping),
            reraise=True,
        )

    def run(self) -> None:
        log.info("The attempt has started.", extra={"finished_stages": len(self._checkpoints)})
        try:
            outcome = self._run_in_child()
        except BaseException:
            self._child.kill()  # Otherwise its later reports would be taken for the next job's.
            raise
        if isinstance(outcome, Finished) and self._publish(outcome):
            log.info("The job has succeeded.", extra={"model_id": outcome.result.model_id})
        else:
            self._abandon(outcome)
        if self._store.attempts.is_over(self._job):
            self._store.blobs.discard(keys.checkpoint_folder(self._job.id))

    def _run_in_child(self) -> Finished | Failed | None:
        """Return None if the attempt is interrupted, because the worker must stop or no longer holds the job."""
        try:
            assignment = self._retrying(self._assignment)
        except NotFoundError:  # The job has been cancelled, and then one of its inputs deleted.
            return None
        self._child.assign(assignment)
        try:
            return self._follow_reports()
        except EOFError:
            return _ended_with(self._child.exit_status, self._store.settings)

    def _follow_reports(self) -> Finished | Failed | None:
        limit = self._store.settings.max_job_seconds
        deadline = time.monotonic() + limit
        next_renewal = 0.0
        while not self._stopping.is_set():
            report = self._child.next_report(RENEWAL_SECONDS)
            if isinstance(report, Finished | Failed):
                return report
            if isinstance(report, Progressed):
                self._stage = report.stage
                self._fraction = max(self._fraction, report.fraction)
            if isinstance(report, Checkpointed):
                self._checkpoints[report.name] = self._job.attempt
            if time.monotonic() > deadline:
                self._child.kill()
                message = f"The job ran past {limit:g} seconds. Lower `effort`, or raise REPRIOR_MAX_JOB_SECONDS."
                return Failed(failure=Notice(code="time_limit", message=message))
            if time.monotonic() > next_renewal:
                if not self._renew_lease():
                    break
                next_renewal = time.monotonic() + RENEWAL_SECONDS
        self._child.kill()
        return None

    def _assignment(self) -> Assignment:
        """The job with every record that it needs, since the child never opens the database."""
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

    def _renew_lease(self) -> bool:
        """Record the progress too. Return False if this attempt no longer holds the job."""
        try:
            return self._store.attempts.renew(self._job, self._stage, self._fraction, self._checkpoints)
        except UnavailableError:
            # The work goes on while the database is away. If the job is taken meanwhile, the next renewal says so.
            return True

    def _publish(self, done: Finished) -> bool:
        self._renew_lease()
        publish = self._store.attempts.publish
        return self._retrying(publish, self._job, done.result, done.manifest, done.model_bytes, done.stage_seconds)

    def _abandon(self, outcome: Finished | Failed | None) -> None:
        """Remove the attempt's files, and then fail the job, count a lost attempt or hand the job back."""
        job = self._job
        attempts = self._store.attempts
        # The files go first, because on a full disk that may make the room that the database needs.
        self._store.blobs.discard(keys.attempt_folder(job.id, job.attempt))
        self._store.blobs.discard(keys.model_folder(model_id_of(job.id, job.attempt)))
        self._renew_lease()
        if isinstance(outcome, Failed) and not outcome.is_transient:
            log.warning("The job has failed: %s", outcome.failure.message, extra={"code": outcome.failure.code})
            self._retrying(attempts.fail, job, outcome.failure)
        elif isinstance(outcome, Failed) and not self._stopping.is_set():
            log.warning("The attempt is lost: %s", outcome.failure.message, extra={"code": outcome.failure.code})
            self._child.kill()  # The next attempt gets a new child, which has all its memory free.
            self._retrying(attempts.lose, job, outcome.failure)
        elif self._retrying(attempts.hand_back, job):
            log.info("The job is handed back.")
        else:
            log.info("The attempt has ended, because the job is cancelled, deleted or with another worker.")


def _ended_with(status: int | None, settings: Settings) -> Failed:
    """What it means for the job that its process has ended with this exit status."""
    # The alarm is the one that `reprior.artifact.limits` sets around each call to an untrusted graph.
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
        return Failed(failure=Notice(code="out_of_memory", message=message), is_transient=True)
    message = f"The job's process ended with status {status}. See the worker's log."
    return Failed(failure=Notice(code="process_died", message=message), is_transient=True)
