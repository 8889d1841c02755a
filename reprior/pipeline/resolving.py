"""Settle once what a job starts from, and refuse it if its parts do not fit together."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from reprior.artifact.model import Model
from reprior.assessment.segments import segment_rows
from reprior.audit.audit import check_same_target
from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.classifiers import ClassifierDescription
from reprior.core.errors import InvalidInputError
from reprior.core.options import JobOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.spelling import respelled
from reprior.pipeline.checks import check_audit, check_job, trains_on_rows
from reprior.wrapping.own import OwnClassifier

# The chance that one file is one population, where its labelled rows all stand at one end, and where they lie anywhere.
ONE_POPULATION = (0.5, 0.97)


@dataclass(frozen=True)
class AuditedRows:
    estimate: AuditEstimate
    rows: np.ndarray  # in the target
    labels: pl.Series


@dataclass(frozen=True)
class Job:
    """It has either a `source`, perhaps with a `classifier`, or a `model`."""

    source: Dataset | None
    target: Dataset | None
    options: JobOptions
    settings: Settings
    model: Model | None = None
    classifier: OwnClassifier | None = None
    target_labeled: Dataset | None = None
    audit: AuditedRows | None = None

    @property
    def described(self) -> ClassifierDescription | None:
        return self.classifier.description if self.classifier else None

    @property
    def is_one_file(self) -> bool:
        return self.source is not None and self.source.file_rows is not None

    @property
    def one_population(self) -> float:
        """Labelled rows that lie among the others were picked from them. A block of them may be older data."""
        if self.source is None or self.source.file_rows is None:
            return 0
        blocks = 1 + np.count_nonzero(np.diff(self.source.file_rows) > 1)
        return float(np.clip(1 - 1 / blocks, *ONE_POPULATION))

    @property
    def has_groups(self) -> bool:
        """Groups that the user named."""
        return self.target is not None and self.target.groups is not None


def resolve(job: Job, audit: AuditState | None) -> Job:
    classes = job.model.classes if job.model else (job.source and job.source.summary.class_counts) or ()
    job = replace(job, target=_respelled(job.target, classes), target_labeled=_respelled(job.target_labeled, classes))
    if audit is not None:
        job = _with_audit(job, audit)
    source, target, labeled = (
        None if rows is None else rows.summary for rows in (job.source, job.target, job.target_labeled)
    )
    manifest = job.model.manifest if job.model else None
    check_job(source, target, labeled, job.options, job.settings, manifest, job.described)
    if job.model:
        job = replace(job, options=_with_defaults_of(job.model, job))
    if job.target is not None and job.options.by:
        segment_rows(job.target, job.options.by)  # Too many are refused before the training, not after it.
    return job


def _respelled(rows: Dataset | None, classes: Collection[str]) -> Dataset | None:
    return None if rows is None else respelled(rows, classes)


def _with_audit(job: Job, audit: AuditState) -> Job:
    """The audited rows lose the target's own labels, and train the model if the job trains one."""
    estimate = check_audit(audit, job.target is not None, job.target_labeled is not None, job.options)
    target = job.target
    assert target is not None
    check_same_target(audit, target)
    has_numbers = job.model.manifest.number_scale if job.model else job.source and job.source.has_numbers
    if (audit.label_kind == "number") != bool(has_numbers):
        raise InvalidInputError("wrong_target", "The audit's labels are of another label_kind than this job's.")

    items = [item for item in audit.items if item.label is not None]
    rows = target.locate([item.row for item in items])
    labels = pl.Series([item.label for item in items]).cast(pl.Float64 if has_numbers else pl.String)
    left = None if target.labels is None else target.labels.clone().scatter(np.sort(rows), None)
    rest = replace(target, labels=left if left is not None and left.count() else None)
    rest.summary = target.summary

    trains = job.source is not None and trains_on_rows(job.source.kind, job.described) and job.options.method == "auto"
    to_learn = replace(target.take(rows), labels=labels) if trains else None
    return replace(job, target=rest, target_labeled=to_learn, audit=AuditedRows(estimate, rows, labels))


def _with_defaults_of(model: Model, job: Job) -> JobOptions:
    """The model's costs, coverage and segment column carry over, unless the job gives its own."""
    manifest = model.manifest
    options = job.options
    # An audit's one estimate replaces those of the segments.
    has_segments = (
        manifest.by and job.target is not None and not job.audit and job.target.segments(manifest.by) is not None
    )
    defaults = {
        "by": options.by or (manifest.by if has_segments else None),
        "costs": manifest.costs if options.costs is None else options.costs,
        "coverage": options.coverage or manifest.coverage,
    }
    return options.model_copy(update=defaults)
