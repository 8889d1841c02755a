"""ALS as published."""

from dataclasses import replace

import numpy as np

from reprior.core.errors import Notice
from reprior.estimators import ESTIMATORS
from reprior.inference.posterior import Posterior
from reprior.methods.alignment import align_conditionals
from reprior.methods.baselines import estimate_and_retrain, train
from reprior.methods.outcome import Outcome
from reprior.methods.selection import quotas_for, select_by_quota
from reprior.methods.training_run import TrainingRun

# A second estimate that moves by less than one point is not worth a warning, however sure the first was.
NOTABLE_MOVE = 0.01


def als(run: TrainingRun) -> Outcome:
    """Algorithm 1: move the training set towards the target, then correct the shift that is left.

    Pseudo-labels agree with the model by construction, so they are no evidence of the proportions. Only under
    `label_shift` are those estimated again from them, as in the paper.

    With `ratio` 0 this is `reweight`. Both train one learner, which by default is `mlp` for tables, `cnn` for small
    pictures, and logistic regression on an encoder. Eq. 11 is kernel mean matching. It is solved exactly for classes of
    up to 100 rows, by OSQP if a weight reaches 0. Projected gradient descent solves the others, and past 3,000 rows
    the kernel is approximated.
    """
    estimates_again = run.options.chosen_assumption == "label_shift"
    run.expect_fits(cross_fits=2 if estimates_again else 1, single_fits=2)
    first = estimate_and_retrain(run)  # Eq. 5
    posterior = run.first_posterior
    quotas = quotas_for(run.row_prior(posterior.estimate), run.options.chosen_ratio, run.target_rows)
    selection = select_by_quota(first.classifier.target, quotas)  # Eq. 7
    pseudo = align_conditionals(run, run.source, selection)  # Eq. 11
    if not len(pseudo.weights):
        return replace(first, pseudo_labeled=pseudo)

    rows = run.source.extended(pseudo.as_rows(run))
    warnings = []
    if estimates_again:
        scores = run.cross_fit([run.plan.single], rows).scores(run.classes)
        second = ESTIMATORS[run.options.chosen_estimator](scores)
        warnings = _disagreement_warnings(posterior, second.prior)
        posterior = replace(posterior, published=second.prior)
    classifier = train(run, rows.reweighted(posterior.model_prior / pseudo.intermediate_prior(run)))  # Eq. 13
    return replace(first, classifier=classifier, posterior=posterior, pseudo_labeled=pseudo, warnings=warnings)


def _disagreement_warnings(first: Posterior, second: np.ndarray) -> list[Notice]:
    moved = np.abs(second - first.estimate)
    standard_errors = np.sqrt(first.shares.covariance.diagonal())
    if (moved <= np.maximum(standard_errors, NOTABLE_MOVE)).all():
        return []
    message = (
        f"Pseudo-labels moved the estimate by up to {moved.max():.3f}. They are the easy rows, which pulls the "
        "published method's second estimate towards the predicted shares. With `assume` at `auto` that is not done."
    )
    return [Notice(code="estimates_disagree", message=message)]
