"""Choose what a job's answer rests on, and hand that its evidence."""

import numpy as np

from reprior.assessment.assumed import for_given_prior, not_estimated
from reprior.assessment.audited import audited
from reprior.assessment.conclusion import Conclusion
from reprior.assessment.inferred import inferred
from reprior.assessment.ordered import as_classes
from reprior.assessment.segments import Segmentation, segment_rows
from reprior.assessment.transferred import transferred
from reprior.inference.evidence import TargetLabels
from reprior.io.dataset import Dataset
from reprior.pipeline.resolving import AuditedRows, Job
from reprior.pipeline.scoring import Scoring


def conclude(job: Job, scoring: Scoring) -> Conclusion:
    outputs = scoring.outputs
    options = job.options
    if job.target is None:
        return for_given_prior(outputs, options)
    if job.audit:
        return audited(outputs, job.audit.estimate, _audit_labels(job, job.audit, scoring), options.costs)
    if outputs.transfer:
        return transferred(outputs, outputs.transfer)
    if not options.estimates_prior:
        return not_estimated(outputs, options)
    segmentation = _segmentation(job, job.target, options.by, scoring.labelled_rows) if options.by else None
    return inferred(outputs, options.costs, segmentation, job.has_groups)


def _audit_labels(job: Job, audit: AuditedRows, scoring: Scoring) -> TargetLabels:
    """With scores from models that did not learn from these rows."""
    outputs = scoring.outputs
    scores = outputs.best_scores
    if job.source is not None and job.target_labeled is not None:
        learned = scoring.labelled_rows >= len(job.source)
        return TargetLabels(scores.source[learned], scores.labels[learned])
    names = as_classes(audit.labels, outputs.scale)
    assert names is not None
    labels = names.replace_strict(outputs.classes, range(len(outputs.classes)), default=-1).to_numpy()
    return TargetLabels(scores.target[:, audit.rows[labels >= 0]].mean(axis=0), labels[labels >= 0])


def _segmentation(job: Job, target: Dataset, column: str, labelled_rows: np.ndarray) -> Segmentation:
    rows = segment_rows(target, column)

    def places(dataset: Dataset | None, first_row: int) -> dict[str, np.ndarray]:
        """Of each segment's rows in this dataset, among the labelled ones."""
        values = None if dataset is None else dataset.segments(column)
        if values is None:
            return {}
        own = np.flatnonzero((first_row <= labelled_rows) & (labelled_rows < first_row + len(values)))
        table = values.gather(labelled_rows[own] - first_row).alias("value").to_frame().with_columns(place=own)
        return {name: np.array(found) for name, found in table.group_by("value").agg("place").iter_rows()}

    is_random = job.options.target_labeled_sampling == "random"
    in_source = places(job.source if job.is_one_file else None, 0)
    in_sample = places(job.target_labeled if is_random else None, len(job.source or ()))
    return Segmentation(column, rows, in_source, in_sample)
