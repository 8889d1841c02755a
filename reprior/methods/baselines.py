"""The methods that ALS is built from, and compared with."""

from dataclasses import replace

import numpy as np

from reprior.methods.alignment import unaligned
from reprior.methods.outcome import Outcome
from reprior.methods.selection import select_by_quota
from reprior.methods.training_run import Job
from reprior.training.ensemble import Classifier
from reprior.training.rows import Labeled


def none(job: Job) -> Outcome:
    """Learn from the source, and change nothing."""
    job.expect(len(job.plan.pool), 1)
    pool = job.pool(job.plan.pool, job.source)
    is_plain = job.plan.pool == [job.plan.single]
    classifier = _train(job, job.source) if is_plain else pool.unadapted
    return Outcome(classifier, classifier, pool, None)


def posthoc(job: Job) -> Outcome:
    """Adjust calibrated scores to the estimated prior, with no retraining."""
    job.expect(len(job.plan.pool))
    pool = job.pool(job.plan.pool, job.source)
    estimate = job.estimate(pool.scores(job.classes))
    return Outcome(pool.adjusted(estimate.prior), pool.unadapted, pool, estimate)


def reweight(job: Job) -> Outcome:
    job.expect(1, 1)
    return estimate_and_retrain(job, job.source)


def estimate_and_retrain(job: Job, rows: Labeled) -> Outcome:
    """Eq. 5: estimate w against these rows, and retrain with w(y) on each."""
    pool = job.pool([job.plan.single], rows)
    scores = pool.scores(job.classes)
    estimate = job.estimate(scores)
    classifier = _train(job, rows.reweighted(estimate.prior / scores.source_prior))
    return Outcome(classifier, Classifier.of(pool.members[0]), pool, estimate)


def cbst(job: Job) -> Outcome:
    """Class-balanced self-training (Zou et al., 2018): the top share of each predicted class, with no prior."""
    job.expect(1, 2)
    pool, first = job.pool([job.plan.single], job.source), _train(job, job.source)
    predicted = np.bincount(first.target.argmax(axis=1), minlength=len(job.classes))
    picked = unaligned(select_by_quota(first.target, np.rint(job.options.chosen_ratio * predicted).astype(int)))
    outcome = Outcome(first, first, pool, None, picked)
    return replace(outcome, classifier=_train(job, job.source.extended(picked.as_rows(job))))


def _train(job: Job, rows: Labeled) -> Classifier:
    return Classifier.of(job.trainer.fit("training", job.plan.single, rows))
