"""One attempt, as the child sees it: read the datasets, run the method, store the files."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from io import BytesIO
from typing import get_args

import polars as pl
import torch

from reprior.artifact.limits import confined
from reprior.artifact.model import load
from reprior.core.errors import Notice, RepriorError
from reprior.core.logs import log_context
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.joining import join_sources
from reprior.io.splitting import split_by_label
from reprior.pipeline.running import run_job
from reprior.store import keys
from reprior.store.blobs import Blobs
from reprior.store.datasets import by_domain, opened, target_of
from reprior.store.folders import FULL, disk_full
from reprior.store.records import ClassifierRecord, DatasetRecord, Output, model_id_of
from reprior.wrapping.hub import require_allowed_hub
from reprior.wrapping.own import OwnClassifier
from reprior_worker.messages import Assignment, Checkpointed, Failed, Finished, Message, Progressed
from reprior_worker.saved import Cache, Checkpoints

log = logging.getLogger(__name__)
Tell = Callable[[Message], None]
REPORT_SECONDS = 0.1
# Another attempt, perhaps on another worker, may not meet these.
PASSING = ("storage_unavailable", "folder_moved", "out_of_device_memory")


class Stages:
    """Passes progress on, and times each stage."""

    def __init__(self, tell: Tell) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._tell = tell
        self._stage = ""
        self._seen_at = self._told_at = time.monotonic()

    def __call__(self, stage: str, fraction: float) -> None:
        now = time.monotonic()
        self.seconds[self._stage or stage] += now - self._seen_at
        if stage != self._stage or now > self._told_at + REPORT_SECONDS:
            self._tell(Progressed(stage=stage, fraction=min(fraction, 0.99)))
            self._told_at = now
        self._stage = stage
        self._seen_at = now


def warm_up() -> None:
    """torch imports for seconds when its first optimiser is made, and no job should wait for that."""
    torch.optim.SGD([torch.zeros(1, requires_grad=True)])


def execute(assignment: Assignment, blobs: Blobs, settings: Settings, tell: Tell) -> Finished | Failed:
    with log_context(job_id=assignment.job.id, attempt=assignment.job.attempt):
        try:
            with ExitStack() as files:
                return _run(assignment, blobs, settings, tell, files)
        except (Exception, pl.exceptions.PanicException) as error:
            failed = explain(error)
            if not isinstance(error, RepriorError):
                log.exception("The job raised an error.")
            if failed.failure.code == "storage_unavailable":
                time.sleep(settings.lease_seconds)  # Else a short outage would use up every attempt.
            return failed
        finally:
            torch.cuda.empty_cache()


def explain(error: BaseException) -> Failed:
    if isinstance(error, OSError) and error.errno in FULL:
        error = disk_full()
    if isinstance(error, RepriorError):
        failure = Notice(code=error.code, message=error.message)
        return Failed(failure=failure, may_pass=error.code in PASSING)
    # On the CPU, torch reports a failed allocation as a plain RuntimeError.
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        message = "The job ran out of memory. Give the worker more, or send fewer rows."
        return Failed(failure=Notice(code="out_of_memory", message=message), may_pass=True)
    message = f"The job met a fault in Reprior ({type(error).__name__}). The worker's log has it, under the job's id."
    # After a CUDA error the process can run nothing more, and a retry replaces it.
    return Failed(failure=Notice(code="internal_error", message=message), may_pass="CUDA" in str(error))


def _run(assignment: Assignment, blobs: Blobs, settings: Settings, tell: Tell, files: ExitStack) -> Finished:
    job = assignment.job
    stages = Stages(tell)

    def read(dataset_id: str | None, like: ReadOptions | None) -> Dataset | None:
        return None if dataset_id is None else read_record(assignment.datasets[dataset_id], like)

    def read_record(record: DatasetRecord, like: ReadOptions | None) -> Dataset:
        dataset = files.enter_context(opened(blobs, record, like, settings))
        dataset.cache = Cache(blobs, keys.dataset_cache(record.id, job.source or job.dataset or job.model or job.id))
        return dataset

    stages("reading", 0)
    if assignment.is_untrusted:
        files.enter_context(confined(settings))
    model = load(files.enter_context(blobs.local_copy(keys.artifact(job.model))), settings) if job.model else None
    source = read(job.source, None)
    target = None
    if job.dataset:
        source, target = split_by_label(read_record(assignment.datasets[job.dataset], None))
    if job.sources:
        parts = by_domain([assignment.datasets[name] for name in job.sources])
        source = join_sources({name: read_record(record, None) for name, record in parts.items()})
    like = model.manifest.read_options if model else source.settled_options if source else None
    if job.target:
        target = target_of(job, read_record(assignment.datasets[job.target], like))
    adaptation = run_job(
        source,
        target,
        job.options,
        settings,
        model=model,
        classifier=_own_classifier(assignment.classifier, blobs, settings) if assignment.classifier else None,
        target_labeled=read(job.target_labeled, like),
        audit=assignment.audit,
        progress=stages,
        checkpoints=Checkpoints(blobs, job, assignment.checkpoints, lambda name: tell(Checkpointed(name=name))),
    )
    stages("saving", 1)
    model_id = model_id_of(job.id, job.attempt)
    for name in get_args(Output):
        if (frame := getattr(adaptation, name)) is not None:
            blobs.write_bytes(keys.output(job.id, job.attempt, name), _parquet(frame))
    model_bytes = blobs.write(keys.artifact(model_id), adaptation.model.save)
    stages("saving", 1)
    finished = Finished(
        result=adaptation.result.model_copy(update={"model_id": model_id}),
        manifest=adaptation.model.manifest,
        model_bytes=model_bytes,
        stage_seconds=stages.seconds,
    )
    # JSON turns a NaN into null. A result that cannot be read back must fail here, and not when it is asked for.
    return Finished.model_validate_json(finished.model_dump_json())


def _own_classifier(record: ClassifierRecord, blobs: Blobs, settings: Settings) -> OwnClassifier:
    if hub := record.description.hub:
        require_allowed_hub(hub, settings)  # The operator may have taken it off the list since.
    return OwnClassifier(record.description, None if hub else blobs.read_bytes(keys.classifier_graph(record.id)))


def _parquet(frame: pl.DataFrame) -> bytes:
    """Through memory, because polars hides the errno of a write that fails."""
    buffer = BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()
