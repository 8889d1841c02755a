"""The methods that ALS is built from, and compared with."""

from dataclasses import replace

import numpy as np

from reprior.methods.alignment import unaligned
from reprior.methods.outcome import Outcome
from reprior.methods.selection import select_by_quota
from reprior.methods.training_run import TrainingRun
from reprior.training.ensemble import Classifier
from reprior.training.rows import Labeled


def none(run: TrainingRun) -> Outcome:
    """Learn from the source, and change nothing."""
    run.expect(len(run.plan.pool), 1)
    ensemble = run.cross_fit(run.plan.pool, run.source)
    is_plain = run.plan.pool == [run.plan.single]
    classifier = _train(run, run.source) if is_plain else ensemble.unadapted
    return Outcome(classifier, classifier, ensemble, None)


def posthoc(run: TrainingRun) -> Outcome:
    """Adjust calibrated scores to the estimated prior, with no retraining."""
    run.expect(len(run.plan.pool))
    ensemble = run.cross_fit(run.plan.pool, run.source)
    estimate = run.estimate(ensemble.scores(run.classes))
    return Outcome(ensemble.adjusted(estimate.prior), ensemble.unadapted, ensemble, estimate)


def reweight(run: TrainingRun) -> Outcome:
    run.expect(1, 1)
    return estimate_and_retrain(run, run.source)


def estimate_and_retrain(run: TrainingRun, rows: Labeled) -> Outcome:
    """Eq. 5: estimate w against these rows, and retrain with w(y) on each."""
    ensemble = run.cross_fit([run.plan.single], rows)
    scores = ensemble.scores(run.classes)
    estimate = run.estimate(scores)
    classifier = _train(run, rows.reweighted(estimate.prior / scores.source_prior))
    return Outcome(classifier, Classifier.of(ensemble.members[0]), ensemble, estimate)


def cbst(run: TrainingRun) -> Outcome:
    """Class-balanced self-training (Zou et al., 2018): the top share of each predicted class, with no prior."""
    run.expect(1, 2)
    ensemble, first = run.cross_fit([run.plan.single], run.source), _train(run, run.source)
    predicted = np.bincount(first.target.argmax(axis=1), minlength=len(run.classes))
    picked = unaligned(select_by_quota(first.target, np.rint(run.options.chosen_ratio * predicted).astype(int)))
    outcome = Outcome(first, first, ensemble, None, picked)
    return replace(outcome, classifier=_train(run, run.source.extended(picked.as_rows(run))))


def _train(run: TrainingRun, rows: Labeled) -> Classifier:
    return Classifier.of(run.trainer.fit("training", run.plan.single, rows))
