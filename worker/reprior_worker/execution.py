"""One attempt, as the child sees it: read the datasets, run the method, store the files."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from io import BytesIO
from typing import get_args

import polars as pl
import torch

from reprior.artifact.limits import confined
from reprior.artifact.model import Model, load
from reprior.core.errors import Notice, RepriorError
from reprior.core.logs import log_context
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.joining import join_sources
from reprior.io.splitting import split_by_label
from reprior.pipeline.adaptation import Adaptation
from reprior.pipeline.running import run_job
from reprior.store import keys
from reprior.store.blobs import Blobs
from reprior.store.datasets import by_domain, opened
from reprior.store.folders import FULL, disk_full
from reprior.store.records import ClassifierRecord, Output, model_id_of
from reprior.wrapping.hub import require_allowed_hub
from reprior.wrapping.own import OwnClassifier
from reprior_worker.messages import Assignment, Checkpointed, Failed, Finished, Progressed, Report
from reprior_worker.splits import OpenSplits
from reprior_worker.stored_mappings import Cache, Checkpoints

log = logging.getLogger(__name__)
SendReport = Callable[[Report], None]
# Within one stage, progress is reported no more often than this.
REPORT_SECONDS = 0.1
# Another attempt, perhaps on another worker, may not meet the errors that have these codes.
TRANSIENT_CODES = ("storage_unavailable", "folder_moved", "out_of_device_memory")


def warm_up() -> None:
    """torch imports for seconds when its first optimiser is made, and no job should wait for that."""
    torch.optim.SGD([torch.zeros(1, requires_grad=True)])


def execute(
    assignment: Assignment, blobs: Blobs, settings: Settings, send: SendReport, splits: OpenSplits | None = None
) -> Finished | Failed:
    """Run the job, and return how it ended. Its progress and its checkpoints are reported through `send`."""
    with log_context(job_id=assignment.job.id, attempt=assignment.job.attempt):
        try:
            with ExitStack() as stack:
                splits = splits or stack.enter_context(closing(OpenSplits(blobs, settings)))
                return Attempt(assignment, blobs, settings, send, splits, stack).run()
        except (Exception, pl.exceptions.PanicException) as error:
            failed = _failure_of(error)
            if not isinstance(error, RepriorError):
                log.exception("The job raised an error.")
            if failed.failure.code == "storage_unavailable":
                time.sleep(settings.lease_seconds)  # Otherwise a short outage would use up every attempt.
            return failed
        finally:
            torch.cuda.empty_cache()


def _failure_of(error: BaseException) -> Failed:
    """What the user is told about an error, and whether the job is tried again."""
    if isinstance(error, OSError) and error.errno in FULL:
        error = disk_full()
    if isinstance(error, RepriorError):
        failure = Notice(code=error.code, message=error.message)
        return Failed(failure=failure, is_transient=error.code in TRANSIENT_CODES)
    # On the CPU, torch reports a failed allocation as a plain RuntimeError.
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        message = "The job ran out of memory. Give the worker more, or send fewer rows."
        return Failed(failure=Notice(code="out_of_memory", message=message), is_transient=True)
    message = f"The job met a fault in Reprior ({type(error).__name__}). The worker's log has it, under the job's id."
    # After a CUDA error the process can run nothing more, and a retry replaces it.
    return Failed(failure=Notice(code="internal_error", message=message), is_transient="CUDA" in str(error))


class StageTimer:
    """A progress callback that reports to the parent, and adds up the seconds spent in each stage."""

    def __init__(self, send: SendReport) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._send = send
        self._stage = ""
        self._called_at = time.monotonic()
        self._reported_at = self._called_at

    def __call__(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        self.seconds[self._stage or stage] += now - self._called_at
        if stage != self._stage or now > self._reported_at + REPORT_SECONDS:
            # Only a job that is published is wholly done.
            self._send(Progressed(stage=stage, fraction=min(fraction, 0.99)))
            self._reported_at = now
        self._stage = stage
        self._called_at = now


class Attempt:
    """The files that it opens, and the limits that it sets, last until `stack` is closed."""

    def __init__(
        self,
        assignment: Assignment,
        blobs: Blobs,
        settings: Settings,
        send: SendReport,
        splits: OpenSplits,
        stack: ExitStack,
    ) -> None:
        self._assignment = assignment
        self._job = assignment.job
        self._blobs = blobs
        self._settings = settings
        self._send = send
        self._splits = splits
        self._stack = stack
        self._progress = StageTimer(send)

    def run(self) -> Finished:
        self._progress("reading", 0)
        if self._assignment.is_untrusted:
            self._stack.enter_context(confined(self._settings))
        return self._save(self._adapt())

    def _adapt(self) -> Adaptation:
        job = self._job
        model = self._load_model(job.model) if job.model else None
        source, target = self._read_source()
        # The target is read in the same way as the rows that the model learns from.
        like = None
        if model:
            like = model.manifest.read_options
        elif source:
            like = source.settled_options
        if job.target and job.date_column:
            target = self._splits.target_of(job, self._assignment.datasets[job.target], like)
        elif job.target:
            target = self._read(job.target, like)
        classifier = self._assignment.classifier
        return run_job(
            source,
            target,
            job.options,
            self._settings,
            model=model,
            classifier=_own_classifier(classifier, self._blobs, self._settings) if classifier else None,
            target_labeled=self._read(job.target_labeled, like) if job.target_labeled else None,
            audit=self._assignment.audit,
            progress=self._progress,
            checkpoints=Checkpoints(self._blobs, job, self._assignment.checkpoints, self._report_checkpoint),
        )

    def _load_model(self, model_id: str) -> Model:
        path = self._stack.enter_context(self._blobs.local_copy(keys.artifact(model_id)))
        return load(path, self._settings)

    def _read_source(self) -> tuple[Dataset | None, Dataset | None]:
        """Return the source, and the target too if one dataset holds both."""
        job = self._job
        if job.sources:
            domains = by_domain([self._assignment.datasets[dataset_id] for dataset_id in job.sources])
            return join_sources({name: self._read(record.id) for name, record in domains.items()}), None
        if job.dataset:
            return split_by_label(self._read(job.dataset))
        if job.source:
            return self._read(job.source), None
        return None, None

    def _read(self, dataset_id: str, like: ReadOptions | None = None) -> Dataset:
        job = self._job
        record = self._assignment.datasets[dataset_id]
        dataset = self._stack.enter_context(opened(self._blobs, record, like, self._settings))
        origin = job.source or job.dataset or job.model or job.id
        dataset.cache = Cache(self._blobs, keys.dataset_cache(dataset_id, origin))
        return dataset

    def _report_checkpoint(self, name: str) -> None:
        self._send(Checkpointed(name=name))

    def _save(self, adaptation: Adaptation) -> Finished:
        """Store the outputs and the model under this attempt's own paths."""
        job = self._job
        self._progress("saving", 1)
        for name in get_args(Output):
            frame = getattr(adaptation, name)
            if frame is not None:
                self._blobs.write_bytes(keys.output(job.id, job.attempt, name), _parquet(frame))
        model_id = model_id_of(job.id, job.attempt)
        model_bytes = self._blobs.write(keys.artifact(model_id), adaptation.model.save)
        self._progress("saving", 1)  # A stage's seconds are counted at the next call, so this one counts the saving.
        finished = Finished(
            result=adaptation.result.model_copy(update={"model_id": model_id}),
            manifest=adaptation.model.manifest,
            model_bytes=model_bytes,
            stage_seconds=self._progress.seconds,
        )
        # JSON turns a NaN into null. A result that cannot be read back must fail here, and not when it is asked for.
        return Finished.model_validate_json(finished.model_dump_json())


def _own_classifier(record: ClassifierRecord, blobs: Blobs, settings: Settings) -> OwnClassifier:
    if record.description.hub:
        # The operator may have taken it off the list since it was added.
        require_allowed_hub(record.description.hub, settings)
        return OwnClassifier(record.description, None)
    return OwnClassifier(record.description, blobs.read_bytes(keys.classifier_graph(record.id)))


def _parquet(frame: pl.DataFrame) -> bytes:
    """The file is written to memory first, because polars hides the errno of a write that fails."""
    buffer = BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()
