"""Audits of a service's datasets and jobs."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from reprior.audit import steps
from reprior.audit.contents import with_score_columns
from reprior.audit.frame import Frame
from reprior.audit.population import Population
from reprior.core.audits import AuditOptions, AuditState, Joining
from reprior.core.errors import ConflictError, NotFoundError
from reprior.core.ordered import Labels
from reprior.core.read_options import ReadOptions
from reprior.io.dataset import Dataset
from reprior.io.judges import with_likely_scores
from reprior.series.rows import digest_of
from reprior.store import JobRecord, Store
from reprior.store.datasets import opened, target_of
from reprior.store.periods import PeriodKey
from reprior.store.records import AuditRecord
from reprior.store.series import AuditPlace
from reprior_service.submitting import fill_in_digest

# The prepared rows of this many audits stay in memory, so that a label on a large dataset is answered at once.
OPEN_FRAMES = 4


class Subject(NamedTuple):
    """What an audit is of."""

    workspace: str
    dataset: str
    job: str | None
    # How the job's source was read. That names the columns of labels and scores, which raters must not see.
    # With no job, it keeps the labels that were named as classes, such as N/A.
    reading: ReadOptions
    by: str | None

    @classmethod
    def of(cls, audit: AuditRecord) -> "Subject":
        return cls(audit.workspace, audit.target, audit.job, audit.reading, audit.state.by)


class Auditing:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._frames = LRUCache[tuple, Frame](OPEN_FRAMES)
        self._lock = Lock()

    def start_for_dataset(
        self, workspace: str, dataset_id: str, options: AuditOptions, joining: Joining
    ) -> AuditRecord:
        subject = Subject(workspace, dataset_id, None, ReadOptions(keep_labels=options.classes), options.by)
        if joining.series is None or joining.period is None:
            return self._start(subject, options)
        with self._rows(subject) as rows:
            frame = self._cached(subject) or self._prepare(subject, rows)
            population = frame.population
            labels = Labels(list(dict.fromkeys([*population.classes, *options.classes])), population.label_kind)
            place = AuditPlace(joining.series, joining.period, joining.replace, digest_of(rows), labels)
            options = _with_classes_of(self._store.series.labels_of(workspace, place.series), options, labels)
            state = steps.start(frame, options, rows)
        fill_in_digest(self._store, PeriodKey(workspace, place.series, place.period))
        return self._store.audits.create(workspace, dataset_id, None, subject.reading, state, place)

    def start_for_job(self, workspace: str, job_id: str, options: AuditOptions) -> AuditRecord:
        job = self._store.jobs.get(workspace, job_id)
        if job.target_dataset is None:
            raise steps.no_target_to_audit()
        result = job.require_result("rows to audit")
        by = options.by or (result.by if result.segments else None)
        subject = Subject(workspace, job.target_dataset, job.id, self._reading_of(job), by)
        try:
            return self._start(subject, options)
        except NotFoundError as error:
            message = "The job's target has been deleted, so it has no rows to label."
            raise ConflictError("target_deleted", message) from error

    def change(self, audit: AuditRecord, step: Callable[[Frame, AuditState], AuditState]) -> AuditRecord:
        """The step gets the latest state, which may be newer than this record's."""
        frame = self.frame_of(audit)
        return self._store.audits.change(audit.workspace, audit.id, lambda state: step(frame, state))

    def frame_of(self, audit: AuditRecord) -> Frame:
        subject = Subject.of(audit)
        if frame := self._cached(subject):
            return frame
        with self._rows(subject) as rows:
            return self._prepare(subject, rows)

    def rows_of(self, audit: AuditRecord) -> AbstractContextManager[Dataset]:
        return self._rows(Subject.of(audit))

    def _start(self, subject: Subject, options: AuditOptions) -> AuditRecord:
        with self._rows(subject) as rows:
            state = steps.start(self._cached(subject) or self._prepare(subject, rows), options, rows)
        return self._store.audits.create(subject.workspace, subject.dataset, subject.job, subject.reading, state)

    @contextmanager
    def _rows(self, subject: Subject) -> Iterator[Dataset]:
        store = self._store
        record = store.datasets.get(subject.workspace, subject.dataset)
        if subject.job is None:
            kept = record.options.keep_labels + subject.reading.keep_labels
            record = record.model_copy(update={"options": record.options.model_copy(update={"keep_labels": kept})})
            with opened(store.blobs, record, None, store.settings) as rows:
                yield with_likely_scores(rows)
        else:
            job = store.jobs.get(subject.workspace, subject.job)
            with opened(store.blobs, record, subject.reading, store.settings) as rows:
                yield with_score_columns(target_of(job, rows), subject.reading.score_columns)

    def _cached(self, subject: Subject) -> Frame | None:
        with self._lock:
            return self._frames.get(_key(subject))

    def _prepare(self, subject: Subject, rows: Dataset) -> Frame:
        if subject.job is None:
            frame = Frame(Population.of(rows, subject.by))
        else:
            job = self._store.jobs.get(subject.workspace, subject.job)
            predictions = self._store.jobs.output(job, "predictions")
            frame = Frame(Population.of_job(job.require_result("rows to audit"), predictions, rows, subject.by))
        with self._lock:
            self._frames[_key(subject)] = frame
        return frame

    def _reading_of(self, job: JobRecord) -> ReadOptions:
        model_id = str(job.require_result("a model").model_id)
        try:
            manifest = self._store.models.get(job.workspace, model_id).manifest
        except NotFoundError as error:
            message = "The job's model has been deleted. Run the job again, and audit that."
            raise ConflictError("model_deleted", message) from error
        return manifest.read_options.model_copy(update={"score_columns": manifest.score_columns})


def _with_classes_of(series: Labels | None, options: AuditOptions, own: Labels) -> AuditOptions:
    """Raters choose from the classes of the series, so that each period's labels are spelled alike."""
    has_raters = not options.random_labels
    if series and has_raters and series.kind == own.kind != "number" and not options.classes:
        return options.model_copy(update={"classes": series.classes})
    return options


def _key(subject: Subject) -> tuple:
    """The rest of the reading follows from the job."""
    return subject.workspace, subject.dataset, subject.job, subject.by, tuple(subject.reading.keep_labels)
