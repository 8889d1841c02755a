"""Settle once what a job starts from, and refuse it if its parts do not fit together."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from reprior.artifact.model import Model
from reprior.audit.audit import check_same_target
from reprior.core.audits import AuditEstimate, AuditState
from reprior.core.classifiers import ClassifierDescription
from reprior.core.errors import InvalidInputError
from reprior.core.options import JobOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.choices import without_roles_of
from reprior.io.dataset import Dataset, Summary
from reprior.io.segments import segment_rows
from reprior.io.spelling import respelled
from reprior.io.target_scores import require_same_order
from reprior.pipeline.validation import check_audit, check_job, trains_on_rows
from reprior.pipeline.weighting import check_same_weighting, check_weighted_method, with_named_weights
from reprior.wrapping.own import OwnClassifier

# The chance that a file with labelled and unlabelled rows is one population. It is least where the labelled rows stand
# in one block, and most where they lie anywhere.
LEAST_ONE_POPULATION = 0.5
MOST_ONE_POPULATION = 0.97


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
    def classifier_description(self) -> ClassifierDescription | None:
        return self.classifier.description if self.classifier else None

    @property
    def is_one_file(self) -> bool:
        """Whether the source and the target are the labelled and the unlabelled rows of one dataset."""
        return self.source is not None and self.source.file_rows is not None

    @property
    def one_population(self) -> float:
        """Labelled rows that lie among the others were picked from them. A block of them may be older data."""
        if self.source is None or self.source.file_rows is None:
            return 0
        blocks = 1 + np.count_nonzero(np.diff(self.source.file_rows) > 1)
        return float(np.clip(1 - 1 / blocks, LEAST_ONE_POPULATION, MOST_ONE_POPULATION))

    @property
    def is_weighted(self) -> bool:
        datasets = (self.source, self.target, self.target_labeled)
        return any(dataset is not None and dataset.weights is not None for dataset in datasets)

    @property
    def source_options(self) -> ReadOptions:
        """How the source was read, by this job or by its model's."""
        if self.model:
            return self.model.manifest.read_options
        return ReadOptions() if self.source is None else self.source.options

    @property
    def target_has_groups(self) -> bool:
        """Only groups that the user named count here, and not copies of a row."""
        return self.target is not None and self.target.groups is not None


def resolve(job: Job, audit: AuditState | None) -> Job:
    job = _with_settled_roles(_with_source_spelling(job))
    if audit is not None:
        job = _with_audit(job, audit)
    check_job(
        _summary(job.source),
        _summary(job.target),
        _summary(job.target_labeled),
        job.options,
        job.settings,
        job.model.manifest if job.model else None,
        job.classifier_description,
    )
    if job.target is not None:
        require_same_order(job.source_options, job.target.options, _classes_of(job))
    if job.is_weighted:
        check_weighted_method(job.options)
    if job.target is not None and job.target_labeled is not None and not job.audit:
        check_same_weighting(job.target, job.target_labeled, job.options)
    if job.model:
        job = replace(job, options=_with_defaults_of(job.model, job))
    if job.target is not None and job.options.by:
        segment_rows(job.target, job.options.by)  # Too many are refused before the training, not after it.
    return job


def _summary(rows: Dataset | None) -> Summary | None:
    return None if rows is None else rows.summary


def _classes_of(job: Job) -> Collection[str]:
    if job.model:
        return job.model.classes
    return () if job.source is None else job.source.summary.class_counts or ()


def _with_source_spelling(job: Job) -> Job:
    """Spell the classes of the job's other datasets as its source or its model does."""
    classes = _classes_of(job)
    target = None if job.target is None else respelled(job.target, classes)
    target_labeled = None if job.target_labeled is None else respelled(job.target_labeled, classes)
    return replace(job, target=target, target_labeled=target_labeled)


def _with_settled_roles(job: Job) -> Job:
    """The target has the weights that its source names, and the source learns from no column with a role there."""
    if job.target is None:
        return job
    target = with_named_weights(job.target, job.source_options.weight_column)
    source = None if job.source is None else without_roles_of(target, job.source)
    return replace(job, source=source, target=target)


def _with_audit(job: Job, audit: AuditState) -> Job:
    """The audited rows lose the target's own labels, and train the model if the job trains one."""
    estimate = check_audit(audit, job.target is not None, job.target_labeled is not None, job.options)
    target = job.target
    assert target is not None
    check_same_target(audit, target)
    if job.model:
        has_numbers = job.model.manifest.number_scale is not None
    else:
        has_numbers = job.source is not None and job.source.has_numbers
    if audit.label_kind == "tags" or (audit.label_kind == "number") != has_numbers:
        raise InvalidInputError("wrong_target", "The audit's labels are of another label_kind than this job's.")

    items = [item for item in audit.items if item.label is not None]
    rows = target.locate([item.row for item in items])
    labels = pl.Series([item.label for item in items]).cast(pl.Float64 if has_numbers else pl.String)
    trains = job.source is not None and trains_on_rows(job.source.kind, job.classifier_description)
    to_learn = replace(target.take(rows), labels=labels) if trains and job.options.method == "auto" else None
    audited = AuditedRows(estimate, rows, labels)
    return replace(job, target=_without_labels(target, rows), target_labeled=to_learn, audit=audited)


def _without_labels(target: Dataset, rows: np.ndarray) -> Dataset:
    """The target without the labels of these rows, which must not score a model that has learned from them."""
    labels = None if target.labels is None else target.labels.clone().scatter(np.sort(rows), None)
    rest = replace(target, labels=labels if labels is not None and labels.count() else None)
    rest.summary = target.summary  # Computing it again would go through every column or picture.
    return rest


def _with_defaults_of(model: Model, job: Job) -> JobOptions:
    """The model's costs, coverage and segment column carry over, unless the job gives its own."""
    manifest = model.manifest
    options = job.options
    has_column = manifest.by and job.target is not None and job.target.segments(manifest.by) is not None
    # An audit's one estimate replaces those of the segments.
    by = manifest.by if has_column and not job.audit else None
    defaults = {
        "by": options.by or by,
        "costs": manifest.costs if options.costs is None else options.costs,
        "coverage": options.coverage or manifest.coverage,
    }
    return options.model_copy(update=defaults)
