"""Choose the evidence that a job's answer rests on."""

import numpy as np

from reprior.assessment.answers.base import Conclusion
from reprior.assessment.answers.from_audit import answer_from_audit
from reprior.assessment.answers.from_posterior import answer_from_posterior
from reprior.assessment.answers.from_transfer import answer_from_transfer
from reprior.assessment.answers.without_estimate import answer_for_given_prior, answer_without_estimate
from reprior.assessment.ordered import as_classes
from reprior.assessment.segments import Segmentation
from reprior.inference.evidence import TargetLabels
from reprior.io.dataset import Dataset
from reprior.io.segments import rows_by_value, segment_rows
from reprior.pipeline.resolving import AuditedRows, Job
from reprior.pipeline.scoring import Scoring


def conclude(job: Job, scoring: Scoring) -> Conclusion:
    outputs = scoring.outputs
    options = job.options
    if job.target is None:
        return answer_for_given_prior(outputs, options)
    if job.audit:
        return answer_from_audit(outputs, job.audit.estimate, _audit_labels(job, job.audit, scoring), options.costs)
    if outputs.transfer:
        return answer_from_transfer(outputs, outputs.transfer)
    if not options.estimates_prior:
        return answer_without_estimate(outputs, options)
    segmentation = _segmentation(job, job.target, options.by, scoring.labelled_rows) if options.by else None
    return answer_from_posterior(outputs, options.costs, segmentation, job.target_has_groups)


def _audit_labels(job: Job, audit: AuditedRows, scoring: Scoring) -> TargetLabels:
    """The audit's labels, with scores from models that did not learn from these rows."""
    outputs = scoring.outputs
    scores = outputs.best_scores
    if job.source is not None and job.target_labeled is not None:  # They were cross-fitted with the source.
        is_audited = scoring.labelled_rows >= len(job.source)
        return TargetLabels(scores.source[is_audited], scores.labels[is_audited])
    names = as_classes(audit.labels, outputs.scale)
    assert names is not None
    labels = names.replace_strict(outputs.classes, range(len(outputs.classes)), default=-1).to_numpy()
    is_known = labels >= 0
    return TargetLabels(scores.target[:, audit.rows[is_known]].mean(axis=0), labels[is_known])


def _segmentation(job: Job, target: Dataset, column: str, labelled_rows: np.ndarray) -> Segmentation:
    in_source = {}
    in_sample = {}
    if job.source is not None and job.is_one_file:
        in_source = _positions_by_segment(job.source, column, labelled_rows)
    if job.source is not None and job.target_labeled is not None and job.options.target_labeled_sampling == "random":
        in_sample = _positions_by_segment(job.target_labeled, column, labelled_rows - len(job.source))
    return Segmentation(column, segment_rows(target, column), in_source, in_sample)


def _positions_by_segment(dataset: Dataset, column: str, rows: np.ndarray) -> dict[str, np.ndarray]:
    """For each segment, the positions in `rows` of the dataset's rows. Those that lie outside it are passed over."""
    values = dataset.segments(column)
    if values is None:
        return {}
    positions = np.flatnonzero((rows >= 0) & (rows < len(values)))
    return {name: positions[own] for name, own in rows_by_value(values.gather(rows[positions])).items()}
