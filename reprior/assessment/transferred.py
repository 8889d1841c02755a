"""Intervals for a job whose model was fitted to a few labelled target rows. They rest on those rows' errors."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, stdtrit

from reprior.assessment.assess import Assessment
from reprior.assessment.ordered import of_predictions
from reprior.assessment.priors import priors_by_name
from reprior.core.errors import Notice
from reprior.core.ordered import Transfer
from reprior.estimators.uncertainty import INFLATION, Z_95, draw_variance
from reprior.numerics.gram import at_most

# They are about a model that rests on weighted source rows.
OUTDATED = ("not_estimated", "beyond_source_range")
ATYPICAL = Notice(
    code="atypical_labeled_rows",
    message="The rows in target_labeled do not look like a random sample of the target, and the model follows them. "
    "Its values and the mean may be far off, so the intervals are widened. Label rows that are drawn at random.",
)


def with_transfer(assessment: Assessment, transfer: Transfer, unadapted: np.ndarray) -> Assessment:
    """`unadapted` are the target's values by the source alone."""
    result, values, labeled = assessment.result, assessment.values, transfer.labeled_rows
    assert values is not None and result.label_scale is not None
    reach = float(stdtrit(labeled - 1, 0.975) * transfer.error * np.sqrt(INFLATION * (1 / labeled + 1 / len(values))))
    if not transfer.is_typical:  # The source's own answer may then be the better one.
        reach += abs(float(values.mean() - unadapted.mean()))
    found, floor = of_predictions(values, transfer.error, result.label_scale), result.label_scale.floor
    found.mean_interval = max(found.mean - reach, floor), found.mean + reach
    found.quantile_intervals = {level: (max(q - reach, floor), q + reach) for level, q in found.quantiles.items()}

    gaps = result.label_scale.edges - at_most(values, 5000)[:, None]
    below = [
        expit((gaps + move) / transfer.error * np.pi / np.sqrt(3)).mean(axis=0)
        for move in np.linspace(-reach, reach, 9)
    ]
    shares, prior = np.diff(below, prepend=0, append=1), np.array([*result.target_prior.values()])
    moves = np.c_[prior - shares.min(axis=0), shares.max(axis=0) - prior].clip(0)
    bounds = prior[:, None] + np.hypot(moves, Z_95 * np.sqrt(draw_variance(prior, len(values)))[:, None]) * [-1, 1]
    warnings = [notice for notice in result.warnings if notice.code not in OUTDATED] + [ATYPICAL] * (
        not transfer.is_typical
    )
    source_prior = np.array([*result.source_prior.values()])
    priors = priors_by_name(result.classes, len(values), len(values), source_prior, prior, bounds.clip(0, 1), warnings)
    return replace(
        assessment, result=result.model_copy(update=dict(priors) | {"target_distribution": found, "transfer": transfer})
    )
