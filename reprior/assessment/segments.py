"""The parts of a result that `by` and `group_column` ask for."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reprior.assessment.correction import correction_of
from reprior.assessment.diagnosis import label_shift_estimate, other_shift_warnings
from reprior.assessment.distribution import OrderedLabel
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.priors import estimated_priors
from reprior.assessment.summaries import by_class
from reprior.core.findings import Diagnosis
from reprior.core.ordered import TargetDistribution
from reprior.core.results import GroupCounts, Segment
from reprior.diagnosis.verdict import diagnose
from reprior.inference.evidence import Evidence, TargetLabels
from reprior.inference.parts import infer_groups, infer_segments
from reprior.inference.posterior import Posterior


@dataclass(frozen=True)
class Segmentation:
    """For each value of the column: its rows in the target, and its positions among the scores' labelled rows."""

    column: str
    rows: dict[str, np.ndarray]
    # Labelled rows of the target's own file. They show how a segment differs from the whole, whatever that has done.
    in_source: dict[str, np.ndarray]
    # Labelled rows of the target's population.
    in_sample: dict[str, np.ndarray]


class SegmentEstimates(NamedTuple):
    segments: dict[str, Segment]
    priors: np.ndarray  # (m, K): what the model assumes for each target row
    probabilities: np.ndarray  # (m, K): each target row's chances of truly being of each class


def estimate_segments(
    segmentation: Segmentation, whole: Posterior, outputs: ClassifierOutputs, has_groups: bool
) -> SegmentEstimates:
    parts = [_evidence_of(name, segmentation, whole) for name in segmentation.rows]
    segments = {}
    priors = np.empty(whole.probabilities.shape)
    probabilities = np.empty(whole.probabilities.shape)
    for (name, rows), posterior in zip(segmentation.rows.items(), infer_segments(whole, parts), strict=True):
        diagnosis = _diagnose(rows, posterior, whole, outputs, len(parts))
        warnings = posterior.evidence.fit.warnings + other_shift_warnings(diagnosis, posterior.assumption)
        correction = correction_of(posterior)
        # A segment may have lessons from the other segments, where the source had no backtest.
        if correction.basis == "backtest" and not whole.evidence.lessons:
            correction.basis = "diagnosis"
        segments[name] = Segment(
            **dict(estimated_priors(posterior, outputs.source_prior, warnings)),
            rows=len(rows),
            model_prior=by_class(outputs.classes, posterior.expected),
            group_counts=count_groups(posterior) if has_groups else None,
            target_distribution=_distribution(rows, posterior, outputs),
            correction=correction,
            diagnosis=diagnosis,
        )
        priors[rows] = posterior.expected
        probabilities[rows] = posterior.probabilities
    return SegmentEstimates(segments, priors, probabilities)


def _evidence_of(name: str, segmentation: Segmentation, whole: Posterior) -> Evidence:
    no_rows = np.empty(0, int)
    in_source = segmentation.in_source.get(name, no_rows)
    in_sample = segmentation.in_sample.get(name, no_rows)
    labels = TargetLabels.among(whole.evidence.scores, np.r_[in_source, in_sample])
    if labels:
        # The model will move these scores by the whole target's shift, which the source's rows have not had.
        labels.logits[: len(in_source)] -= whole.recalibration[:-1]
    return replace(whole.evidence.of_target_rows(segmentation.rows[name]), labels=labels)


def _diagnose(rows: np.ndarray, own: Posterior, whole: Posterior, outputs: ClassifierOutputs, count: int) -> Diagnosis:
    """Diagnose one of `count` segments, on scores that owe nothing to the target. Its posterior may hold those."""
    scores = own.evidence.scores if outputs.scores is whole.evidence.scores else outputs.scores.of_target_rows(rows)
    inputs = replace(outputs.inputs, target=outputs.inputs.target[rows]) if outputs.inputs else None
    return diagnose(scores, label_shift_estimate(scores, own), inputs, count)


def _distribution(rows: np.ndarray, own: Posterior, outputs: ClassifierOutputs) -> TargetDistribution | None:
    if outputs.scale is None:
        return None
    numbers = outputs.numbers.of_target_rows(rows) if outputs.numbers else None
    return OrderedLabel(outputs.scale, own.evidence.scores, numbers).estimated(own)


def count_groups(by_row: Posterior) -> GroupCounts | None:
    """How many of the target's groups are of each class, whatever their sizes. Weighted rows have no such count."""
    scores = by_row.evidence.scores
    if scores.target_groups is None or scores.target_weights is not None:
        return None
    shares = infer_groups(by_row).shares
    groups = len(np.unique(scores.target_groups))
    return GroupCounts(
        groups=groups,
        counts=by_class(scores.classes, groups * shares.estimate),
        counts_interval=by_class(scores.classes, groups * shares.interval),
    )
