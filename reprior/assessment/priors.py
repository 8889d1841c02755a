"""An estimate, by class name."""

import numpy as np

from reprior.core.errors import Notice
from reprior.core.results import Priors
from reprior.estimators.scores import Scores
from reprior.estimators.uncertainty import intervals


def by_class(classes: list[str], values: np.ndarray) -> dict:
    return dict(zip(classes, values.tolist(), strict=True))


def report_priors(
    scores: Scores,
    source_prior: np.ndarray,
    prior: np.ndarray,
    standard_error: np.ndarray | None,
    warnings: list[Notice],
) -> Priors:
    """Without a `standard_error` there are no intervals, and without target rows no counts."""
    classes, rows = scores.classes, scores.target.shape[1]
    bounds = None if standard_error is None else intervals(prior, standard_error)

    def scaled(factor: np.ndarray | float) -> dict | None:
        return None if bounds is None else by_class(classes, bounds * np.reshape(factor, (-1, 1)))

    population = None if bounds is None else by_class(classes, _population(prior, bounds, scores.draws))
    return Priors(
        classes=classes,
        source_prior=by_class(classes, source_prior),
        target_prior=by_class(classes, prior),
        target_prior_interval=scaled(1),
        population_prior_interval=population,
        target_counts=by_class(classes, prior * rows) if rows else None,
        target_counts_interval=scaled(rows),
        importance_weights=by_class(classes, prior / source_prior),
        importance_weights_interval=scaled(1 / source_prior),
        warnings=warnings,
    )


def _population(prior: np.ndarray, bounds: np.ndarray, rows: float) -> np.ndarray:
    """Add the chance of the draw on each side. Agresti and Coull's two extra rows keep that sensible near 0."""
    padded = (prior * rows + 2) / (rows + 4)
    draw = intervals(padded, np.sqrt(padded * (1 - padded) / (rows + 4)))
    reach = np.hypot(bounds - prior[:, None], draw - prior[:, None])
    return (prior[:, None] + reach * [-1, 1]).clip(0, 1)
