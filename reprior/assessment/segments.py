"""The parts of a result that `by` and `group_column` ask for."""

from dataclasses import dataclass, replace

import numpy as np

from reprior.assessment.correction import Corrected, correct, other_shift_warnings
from reprior.assessment.distribution import OrderedLabel
from reprior.assessment.outputs import ClassifierOutputs
from reprior.assessment.priors import by_class, report_priors
from reprior.core.errors import InvalidInputError
from reprior.core.options import EstimatorName, JobOptions
from reprior.core.results import GroupCounts, Segment
from reprior.diagnosis.verdict import diagnose
from reprior.estimators.scores import Estimate, Scores
from reprior.estimators.segments import estimate_groups, estimate_segments
from reprior.estimators.uncertainty import intervals
from reprior.io.cells.categories import in_reading_order
from reprior.io.dataset import Dataset
from reprior.numerics.simplex import normalised

# Each segment has its own diagnosis, so this bounds a job's time and its result's size.
MOST_SEGMENTS = 2_000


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


def report_segments(rows: dict[str, np.ndarray], outputs: ClassifierOutputs, options: JobOptions) -> Segmented:
    scores, inputs, estimator = outputs.scores, outputs.inputs, options.chosen_estimator
    parts = {name: scores.of_target_rows(chosen) for name, chosen in rows.items()}
    segments, priors = {}, np.empty(scores.target.shape[1:])
    for (name, part), (found, expected) in zip(
        parts.items(), estimate_segments([*parts.values()], estimator), strict=True
    ):
        own_inputs = inputs and replace(inputs, target=inputs.target[rows[name]])
        diagnosis, best = diagnose(part, found, own_inputs), outputs.best_scores.of_target_rows(rows[name])
        corrected = correct(best, found, own_inputs, diagnosis, options.chosen_assumption, outputs.learned_rule)
        model_prior = expected if corrected.summary.strength == 1 else corrected.model_prior
        numbers = outputs.numbers and outputs.numbers.of_target_rows(rows[name])
        warnings = found.warnings + other_shift_warnings(diagnosis, corrected)
        segments[name] = Segment(
            **dict(report_priors(part, outputs.source_prior, corrected.prior, corrected.bounds, warnings)),
            rows=len(rows[name]),
            model_prior=by_class(scores.classes, model_prior),
            group_counts=count_groups(part, estimator, found, corrected),
            target_distribution=outputs.scale
            and OrderedLabel(outputs.scale, best, numbers).estimated(found, corrected),
            correction=corrected.summary,
            diagnosis=diagnosis,
        )
        priors[rows[name]] = model_prior
    return Segmented(segments, priors)


def count_groups(
    scores: Scores, estimator: EstimatorName, by_row: Estimate, corrected: Corrected
) -> GroupCounts | None:
    """A weakened correction moves and widens the estimate by groups as it does the one by rows."""
    if scores.target_groups is None:
        return None
    found, groups = estimate_groups(scores, estimator)
    prior = normalised(np.maximum(found.prior + corrected.prior - by_row.prior, found.prior / 10))
    bounds = intervals(prior, found.standard_error)
    if corrected.rule:
        moved = (corrected.bounds + (prior - corrected.prior)[:, None]).clip(0, 1)
        bounds = np.c_[np.minimum(bounds, moved)[:, 0], np.maximum(bounds, moved)[:, 1]]
    return GroupCounts(
        groups=groups,
        counts=by_class(scores.classes, groups * prior),
        counts_interval=by_class(scores.classes, groups * bounds),
    )
