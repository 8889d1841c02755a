"""Proportions, by class name."""

import numpy as np

from reprior.assessment.audit_size import advice_for
from reprior.assessment.summaries import by_class
from reprior.core.errors import Notice
from reprior.core.results import Advice, Priors
from reprior.inference.posterior import Posterior
from reprior.numerics.weighted import Z_95, draw_variance


def estimated_priors(posterior: Posterior, source_prior: np.ndarray, warnings: list[Notice]) -> Priors:
    bounds = posterior.shares.interval
    drawn = posterior.population.interval
    # The population's interval always holds the rows' own.
    population = np.c_[np.minimum(drawn, bounds)[:, 0], np.maximum(drawn, bounds)[:, 1]]
    scores = posterior.evidence.scores
    advice = advice_for(posterior.probabilities, bounds, scores.target_weights)
    total = scores.target_total
    return priors_by_name(scores.classes, total, source_prior, posterior.estimate, warnings, bounds, population, advice)


def priors_by_name(
    classes: list[str],
    total: float,
    source_prior: np.ndarray,
    prior: np.ndarray,
    warnings: list[Notice],
    bounds: np.ndarray | None = None,
    population_bounds: np.ndarray | None = None,
    advice: Advice | None = None,
) -> Priors:
    """`total` is what the target's counts add up to. Both bounds are (K, 2), or None for no intervals."""
    return Priors(
        classes=classes,
        source_prior=by_class(classes, source_prior),
        target_prior=by_class(classes, prior),
        target_prior_interval=None if bounds is None else by_class(classes, bounds),
        population_prior_interval=None if population_bounds is None else by_class(classes, population_bounds),
        target_counts=by_class(classes, prior * total) if total else None,
        target_counts_interval=None if bounds is None else by_class(classes, bounds * total),
        importance_weights=weights_by_class(classes, prior, source_prior),
        importance_weights_interval=None if bounds is None else weights_by_class(classes, bounds, source_prior),
        advice=advice,
        warnings=warnings,
    )


def weights_by_class(classes: list[str], shares: np.ndarray, source_prior: np.ndarray) -> dict:
    """The importance weights for these shares, or for their bounds. A class that the source lacks has none."""
    known = np.flatnonzero(source_prior)
    return by_class([classes[k] for k in known], (shares[known].T / source_prior[known]).T)


def with_sampling_error(prior: np.ndarray, bounds: np.ndarray, rows: float) -> np.ndarray:
    """Widen bounds for a target's own rows, so that they hold for the population that the rows were drawn from."""
    sampling_margin = Z_95 * np.sqrt(draw_variance(prior, rows))
    margins = np.hypot(bounds - prior[:, None], sampling_margin[:, None])
    return (prior[:, None] + margins * [-1, 1]).clip(0, 1)
