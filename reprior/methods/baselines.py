"""The methods that ALS is built from, and compared with."""

import numpy as np

from reprior.methods.alignment import unaligned
from reprior.methods.outcome import Outcome
from reprior.methods.selection import select_by_quota
from reprior.methods.training_run import TrainingRun
from reprior.training.ensemble import Classifier
from reprior.training.rows import Labeled


def none(run: TrainingRun) -> Outcome:
    """Learn from the source, and change nothing."""
    run.expect_fits(cross_fits=len(run.plan.pool), single_fits=1)
    ensemble = run.first_ensemble
    has_one_learner = run.plan.pool == [run.plan.single]
    classifier = train(run, run.source) if has_one_learner else ensemble.unadapted
    return Outcome(classifier, classifier, ensemble, None)


def posthoc(run: TrainingRun) -> Outcome:
    """Adjust calibrated scores to the estimated prior, or to the given one, with no retraining."""
    run.expect_fits(cross_fits=len(run.plan.pool))
    ensemble = run.first_ensemble
    if run.given_prior is not None:
        return Outcome(ensemble.adjusted(run.given_prior), ensemble.unadapted, ensemble, None)
    posterior = run.first_posterior
    return Outcome(ensemble.adjusted(posterior.model_prior), ensemble.unadapted, ensemble, posterior)


def reweight(run: TrainingRun) -> Outcome:
    """Estimate the importance weights, and train again with them."""
    run.expect_fits(cross_fits=1, single_fits=1)
    return estimate_and_retrain(run)


def estimate_and_retrain(run: TrainingRun) -> Outcome:
    """Eq. 5 of the ALS paper: estimate the importance weights, and train again with its class's on each row."""
    ensemble = run.first_ensemble
    posterior = run.first_posterior
    classifier = train(run, run.source.reweighted(posterior.model_prior / run.first_scores.source_prior))
    return Outcome(classifier, Classifier.of(ensemble.members[0]), ensemble, posterior)


def cbst(run: TrainingRun) -> Outcome:
    """Class-balanced self-training (Zou et al., 2018): the top share of each predicted class, with no prior."""
    run.expect_fits(cross_fits=1, single_fits=2)
    ensemble = run.first_ensemble
    first = train(run, run.source)
    predicted = np.bincount(first.target.argmax(axis=1), minlength=len(run.classes))
    quotas = np.rint(run.options.chosen_ratio * predicted).astype(int)
    pseudo = unaligned(select_by_quota(first.target, quotas))
    second = train(run, run.source.extended(pseudo.as_rows(run)))
    return Outcome(second, first, ensemble, None, pseudo)


def train(run: TrainingRun, rows: Labeled) -> Classifier:
    return Classifier.of(run.trainer.fit("training", run.plan.single, rows))
