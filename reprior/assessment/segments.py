"""The parts of a result that `by` and `group_column` ask for."""

from dataclasses import dataclass, replace

import numpy as np

from reprior.assessment.priors import by_class, report_priors
from reprior.core.errors import InvalidInputError, Notice
from reprior.core.options import EstimatorName
from reprior.core.results import GroupCounts, Segment
from reprior.diagnosis.inputs import Inputs
from reprior.diagnosis.verdict import diagnose
from reprior.estimators.scores import Scores
from reprior.estimators.segments import estimate_groups, estimate_segments
from reprior.estimators.uncertainty import intervals
from reprior.io.cells.categories import in_reading_order
from reprior.io.dataset import Dataset

# Each segment has its own diagnosis, so this bounds a job's time and its result's size.
MOST_SEGMENTS = 2_000
OTHER_SHIFT = Notice(
    code="other_shift",
    message="The target differs from the source by more than its class proportions. The proportions, their intervals "
    "and the estimated accuracy assume that it does not, so they may be wrong. See `diagnosis`.",
)


@dataclass(frozen=True)
class Segmented:
    segments: dict[str, Segment]
    priors: np.ndarray  # (m, K): what the model assumes for each target row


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
    rows: dict[str, np.ndarray],
    scores: Scores,
    inputs: Inputs | None,
    source_prior: np.ndarray,
    estimator: EstimatorName,
) -> Segmented:
    parts = {name: scores.of_target_rows(chosen) for name, chosen in rows.items()}
    segments, priors = {}, np.empty(scores.target.shape[1:])
    for (name, part), (found, expected) in zip(
        parts.items(), estimate_segments([*parts.values()], estimator), strict=True
    ):
        diagnosis = diagnose(part, found, inputs and replace(inputs, target=inputs.target[rows[name]]))
        warnings = found.warnings + [OTHER_SHIFT] * (diagnosis.verdict == "other_shift")
        segments[name] = Segment(
            **dict(report_priors(part, source_prior, found.prior, found.standard_error, warnings)),
            rows=len(rows[name]),
            model_prior=by_class(scores.classes, expected),
            group_counts=count_groups(part, estimator),
            diagnosis=diagnosis,
        )
        priors[rows[name]] = expected
    return Segmented(segments, priors)


def count_groups(scores: Scores, estimator: EstimatorName) -> GroupCounts | None:
    if scores.target_groups is None:
        return None
    found, groups = estimate_groups(scores, estimator)
    return GroupCounts(
        groups=groups,
        counts=by_class(scores.classes, groups * found.prior),
        counts_interval=by_class(scores.classes, groups * intervals(found.prior, found.standard_error)),
    )
