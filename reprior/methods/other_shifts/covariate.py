"""Covariate shift: the inputs are distributed differently, but a given input has the same class on both sides."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from reprior.core.errors import Notice
from reprior.methods.other_shifts.weighted import effective_share, weighted_outcome
from reprior.methods.outcome import Outcome
from reprior.methods.training_run import TrainingRun
from reprior.numerics.density_ratio import Ratio, discount_losses, fit_ratio
from reprior.numerics.projection import principal_columns
from reprior.numerics.ratio_losses import LeastSquares, Logistic, Loss, MeanMatching
from reprior.training.ensemble import Ensemble
from reprior.training.rows import Labeled

# The relative ratio is at most 1 / α, so this caps a row's weight at 10.
USUAL_ALPHA = 0.1
# Weights are flattened until their effective sample size is this share of the source's rows.
KEPT_SHARE = 0.25
# How often `one-step` turns from the model to the weights. Each turn costs a cross-fit.
ALTERNATIONS = 2
# A warning is given if more of the target than this lies outside the source's support.
MOST_UNCOVERED = 0.25


def covariate(run: TrainingRun) -> Outcome:
    """Estimate the density ratio, then train with it as each row's weight (Shimodaira, 2000).

    The ratio is the target's density over the source's. Its kernel models have at most 300 landmarks, so that memory
    does not grow with source rows times target rows, and their bandwidth and ridge are cross-validated. As with the
    other methods for other shifts, `target_prior` is the mean of the target's probabilities. For a number, the weights
    go into a squared loss, and the mean is that of the predicted values.
    """
    run.expect_fits(cross_fits=1, single_fits=1)
    options = run.options
    alpha = USUAL_ALPHA if options.alpha is None else options.alpha
    losses: dict[str | None, Loss] = {"kmm": MeanMatching(), "ulsif": LeastSquares(), "rulsif": LeastSquares(alpha)}
    ensemble = run.first_ensemble
    source, target = _inputs(run)
    ratio = fit_ratio(source, target, losses.get(options.estimator, Logistic()))
    weights = ratio(source)
    gamma = options.gamma
    if gamma is None:
        gamma = _flattening(weights) if options.estimator in (None, "auto") else 1
    return _train(run, ensemble, ratio, weights**gamma, gamma=gamma)


def one_step(run: TrainingRun) -> Outcome:
    """Minimise the risk's bound E[(w − q/p)²] + E[wℓ]², in w and in the model by turns (Zhang et al., 2020)."""
    run.expect_fits(cross_fits=ALTERNATIONS, single_fits=1)
    ensemble = run.first_ensemble
    source, target = _inputs(run)
    ratio = fit_ratio(source, target, LeastSquares())
    weights = discount_losses(ratio, source, target, _losses(ensemble))(source)
    for _ in range(ALTERNATIONS - 1):
        weighted = run.cross_fit([run.plan.single], _weighted(run, weights))
        weights = discount_losses(ratio, source, target, _losses(weighted))(source)
    return _train(run, ensemble, ratio, weights)


def _inputs(run: TrainingRun) -> tuple[np.ndarray, np.ndarray]:
    """The source's and the target's rows, as the density ratio sees them."""
    run.trainer.progress.show("weighting")
    x = principal_columns(run.trainer.views[run.plan.representation])
    return x[run.source.rows], x[run.trainer.target]


def _flattening(weights: np.ndarray) -> float:
    """The largest power that leaves enough effective rows. Past that, the variance costs more than the bias."""
    powers = [step / 20 for step in range(21)]
    return max(power for power in powers if effective_share(weights**power) >= KEPT_SHARE)


def _losses(ensemble: Ensemble) -> np.ndarray:
    """Each row's held-out log loss, capped at 1. A network's loss on its own training rows would be near 0."""
    of_label = softmax(ensemble.held_out, axis=1)[np.arange(len(ensemble.rows)), ensemble.rows.labels]
    return -np.log2(of_label.clip(0.5))


def _weighted(run: TrainingRun, weights: np.ndarray) -> Labeled:
    return replace(run.source, weights=run.source.weights * weights)


def _train(run: TrainingRun, ensemble: Ensemble, ratio: Ratio, weights: np.ndarray, **chosen: float) -> Outcome:
    adapted = run.trainer.fit("training", run.plan.single, _weighted(run, weights))
    warnings = []
    if ratio.uncovered > MOST_UNCOVERED:
        message = (
            f"About {ratio.uncovered:.0%} of the target lies where the source has next to no rows, and no weight can "
            "make up for that. Try the method `dann`, or label some of those rows."
        )
        warnings.append(Notice(code="poor_overlap", message=message))
    chosen |= {"bandwidth": ratio.basis.kernel.bandwidth, "ridge": ratio.ridge}
    return weighted_outcome(adapted, ensemble, weights, chosen, warnings)
