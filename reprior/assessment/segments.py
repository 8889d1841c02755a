"""The parts of a result that `by` and `group_column` ask for."""

from dataclasses import dataclass, replace

import numpy as np

from reprior.assessment.correction import correction_of, other_shift_warnings
from reprior.assessment.distribution import OrderedLabel
from reprior.assessment.examination import label_shift_estimate
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.priors import by_class, estimated_priors
from reprior.core.errors import InvalidInputError
from reprior.core.results import GroupCounts, Segment
from reprior.diagnosis.verdict import diagnose
from reprior.inference.evidence import Evidence, TargetLabels
from reprior.inference.parts import infer_groups, infer_segments
from reprior.inference.posterior import Posterior
from reprior.io.cells.categories import in_reading_order
from reprior.io.dataset import Dataset

# Each segment has its own posterior and diagnosis, so this bounds a job's time and its result's size.
MOST_SEGMENTS = 2_000


@dataclass(frozen=True)
class Segmentation:
    """By each value of the column: its rows in the target, and its rows among the labelled ones of the scores."""

    column: str
    rows: dict[str, np.ndarray]
    # Labelled rows of the target's own file. They show how a segment differs from the whole, whatever that has done.
    in_source: dict[str, np.ndarray]
    # Labelled rows of the target's population.
    in_sample: dict[str, np.ndarray]


@dataclass(frozen=True)
class Segmented:
    segments: dict[str, Segment]
    # (m, K) each: what the model assumes for each target row, and the probability of each being its true class.
    priors: np.ndarray
    probabilities: np.ndarray


def segment_rows(target: Dataset, by: str) -> dict[str, np.ndarray]:
    values = target.segments(by)
    assert values is not None
    parts = dict(values.alias("value").to_frame().with_row_index().group_by("value").agg("index").iter_rows())
    if len(parts) > MOST_SEGMENTS:
        raise InvalidInputError(
            "too_many_segments",
            f"The column {by!r} has {len(parts):,} values, and `by` takes {MOST_SEGMENTS:,}. Choose a coarser column.",
        )
    return {name: np.array(parts[name]) for name in in_reading_order(parts)}


def report_segments(
    segmentation: Segmentation, whole: Posterior, outputs: ClassifierOutputs, has_groups: bool
) -> Segmented:
    parts = [_evidence_of(name, segmentation, whole) for name in segmentation.rows]
    segments = {}
    priors = np.empty(whole.probabilities.shape)
    probabilities = np.empty(whole.probabilities.shape)
    for (name, rows), posterior in zip(segmentation.rows.items(), infer_segments(whole, parts), strict=True):
        own_scores = posterior.evidence.scores
        first_scores = own_scores if outputs.scores is whole.evidence.scores else outputs.scores.of_target_rows(rows)
        inputs = outputs.inputs and replace(outputs.inputs, target=outputs.inputs.target[rows])
        diagnosis = diagnose(first_scores, label_shift_estimate(first_scores, posterior), inputs, len(parts))
        warnings = posterior.evidence.fit.warnings + other_shift_warnings(diagnosis, posterior.assumption)
        numbers = outputs.numbers and outputs.numbers.of_target_rows(rows)
        correction = correction_of(posterior)
        if correction.basis == "backtest" and not whole.evidence.lessons:
            correction.basis = "diagnosis"
        segments[name] = Segment(
            **dict(estimated_priors(posterior, outputs.source_prior, warnings)),
            rows=len(rows),
            model_prior=by_class(outputs.classes, posterior.expected),
            group_counts=count_groups(posterior) if has_groups else None,
            target_distribution=outputs.scale and OrderedLabel(outputs.scale, own_scores, numbers).estimated(posterior),
            correction=correction,
            diagnosis=diagnosis,
        )
        priors[rows] = posterior.expected
        probabilities[rows] = posterior.probabilities
    return Segmented(segments, priors, probabilities)


def _evidence_of(name: str, segmentation: Segmentation, whole: Posterior) -> Evidence:
    scores = whole.evidence.scores
    in_source = segmentation.in_source.get(name, np.empty(0, int))
    labels = TargetLabels.among(scores, np.r_[in_source, segmentation.in_sample.get(name, np.empty(0, int))])
    if labels:
        # The model will move these scores by the whole target's shift, which the source's rows have not had.
        labels.logits[: len(in_source)] -= whole.recalibration[:-1]
    return replace(whole.evidence.of_target_rows(segmentation.rows[name]), labels=labels)


def count_groups(by_row: Posterior) -> GroupCounts | None:
    scores = by_row.evidence.scores
    if scores.target_groups is None:
        return None
    shares = infer_groups(by_row).shares
    groups = len(np.unique(scores.target_groups))
    return GroupCounts(
        groups=groups,
        counts=by_class(scores.classes, groups * shares.estimate),
        counts_interval=by_class(scores.classes, groups * shares.interval),
    )
