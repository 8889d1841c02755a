"""ALS as published."""

from dataclasses import replace

import numpy as np

from reprior.core.errors import Notice
from reprior.estimators.scores import Estimate
from reprior.estimators.uncertainty import Z_95
from reprior.methods.alignment import align_conditionals
from reprior.methods.baselines import estimate_and_retrain
from reprior.methods.outcome import Outcome
from reprior.methods.selection import quotas_for, select_by_quota
from reprior.methods.training_run import TrainingRun

# A second estimate that moves by less than one point is not worth a warning, however sure the first was.
NOTABLE_MOVE = 0.01


def als(run: TrainingRun) -> Outcome:
    """Algorithm 1: move the training set towards the target, then correct the shift that is left."""
    run.expect(2, 2)
    first = estimate_and_retrain(run, run.source)  # Eq. 5
    assert first.estimate is not None
    quotas = quotas_for(first.estimate.prior, run.options.chosen_ratio, run.target_rows)
    picked = align_conditionals(run, run.source, select_by_quota(first.classifier.target, quotas))  # Eqs. 7 and 11
    if not len(picked.weights):
        return replace(first, picked=picked)
    second = estimate_and_retrain(run, run.source.extended(picked.as_rows(run)))  # Eq. 13
    assert second.estimate is not None
    estimate = _with_honest_error(second.estimate, first.estimate)
    return replace(first, classifier=second.classifier, estimate=estimate, picked=picked)


def _with_honest_error(second: Estimate, first: Estimate) -> Estimate:
    """Pseudo-labels agree with the model by construction, so the second estimate's own error bar is far too small.
    Its interval is made to hold the first one's, which rests on real labels."""
    moved = np.abs(second.prior - first.prior)
    warnings = list(dict.fromkeys(first.warnings + second.warnings))
    if (moved > np.maximum(first.standard_error, NOTABLE_MOVE)).any():
        message = (
            f"Pseudo-labels moved the estimate by up to {moved.max():.3f}. They are the easy rows, which pulls the "
            "published method's second estimate towards the predicted shares. The method `auto` does not do that."
        )
        warnings.append(Notice(code="estimates_disagree", message=message))
    move = (second.prior - first.prior) / Z_95
    covariance = None if first.covariance is None else 2 * (first.covariance + np.outer(move, move))
    return Estimate(second.prior, first.standard_error + moved / Z_95, warnings, covariance=covariance)
