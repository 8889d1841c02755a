"""An estimate, by class name."""

import numpy as np

from reprior.core.errors import Notice
from reprior.core.results import Priors
from reprior.estimators.scores import Scores
from reprior.estimators.uncertainty import draw_variance, intervals


def by_class(classes: list[str], values: np.ndarray) -> dict:
    return dict(zip(classes, values.tolist(), strict=True))


def report_priors(
    scores: Scores, source_prior: np.ndarray, prior: np.ndarray, bounds: np.ndarray | None, warnings: list[Notice]
) -> Priors:
    return priors_by_name(scores.classes, scores.target.shape[1], scores.draws, source_prior, prior, bounds, warnings)


def priors_by_name(
    classes: list[str],
    rows: int,
    draws: float,
    source_prior: np.ndarray,
    prior: np.ndarray,
    bounds: np.ndarray | None,
    warnings: list[Notice],
) -> Priors:
    """The target's `rows` are worth `draws` independent ones. `bounds` is (K, 2), or None for no intervals."""
    population = None if bounds is None else by_class(classes, _population(prior, bounds, draws))
    return Priors(
        classes=classes,
        source_prior=by_class(classes, source_prior),
        target_prior=by_class(classes, prior),
        target_prior_interval=None if bounds is None else by_class(classes, bounds),
        population_prior_interval=population,
        target_counts=by_class(classes, prior * rows) if rows else None,
        target_counts_interval=None if bounds is None else by_class(classes, bounds * rows),
        importance_weights=weights_by_class(classes, prior, source_prior),
        importance_weights_interval=None if bounds is None else weights_by_class(classes, bounds, source_prior),
        warnings=warnings,
    )


def weights_by_class(classes: list[str], shares: np.ndarray, source_prior: np.ndarray) -> dict:
    """A class that the source lacks has no weight."""
    known = np.flatnonzero(source_prior)
    return by_class([classes[k] for k in known], (shares[known].T / source_prior[known]).T)


def _population(prior: np.ndarray, bounds: np.ndarray, rows: float) -> np.ndarray:
    """Add the chance of the draw on each side."""
    draw = intervals((prior * rows + 2) / (rows + 4), np.sqrt(draw_variance(prior, rows)))
    reach = np.hypot(bounds - prior[:, None], draw - prior[:, None])
    return (prior[:, None] + reach * [-1, 1]).clip(0, 1)
