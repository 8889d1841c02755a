"""The default: ALS in rounds over a pool of learners, with every choice made on held-out source rows."""

from dataclasses import replace

import numpy as np

from reprior.methods.alignment import Picked, align_conditionals
from reprior.methods.outcome import Attempt, History, Outcome
from reprior.methods.selection import quotas_for, select_by_quota
from reprior.methods.training_run import Job
from reprior.training.ensemble import Pool
from reprior.training.rows import Labeled

# Training weights go this far, in the exponent, from the source's proportions to equal classes.
BALANCE = 0.5


def auto(job: Job) -> Outcome:
    ratio = job.options.chosen_ratio if job.target_rows else 0
    ratios = [share * ratio for share in job.plan.rounds] if job.plan.students and ratio else []
    job.expect(len(job.plan.pool) + len(ratios) * len(job.plan.students))
    pool = job.pool(job.plan.pool, job.source.reweighted(job.source.class_totals(len(job.classes)) ** -BALANCE))
    first = job.estimate(pool.scores(job.classes))
    attempts, kept, prior_from = [Attempt(0, pool, first, pool.held_out_loss(first.prior))], 0, 0

    for number, share in enumerate(ratios, 1):
        attempts.append(_self_train(job, attempts[kept].pool, attempts[prior_from].estimate.prior, share, first.prior))
        if attempts[kept].loss - attempts[number].loss <= _chance_gain(pool, first.prior):
            break
        kept = number
        if attempts[number].estimate.deviation.sum() < attempts[prior_from].estimate.deviation.sum():
            prior_from = number

    best, estimate = attempts[kept].pool, attempts[prior_from].estimate
    classifier = best.adjusted(estimate.prior)
    if not job.target_rows:
        return Outcome(classifier, pool.unadapted, pool, estimate)
    picked = (
        attempts[max(kept, 1)].picked if ratios else _pick(job, job.source, classifier.target, estimate.prior, ratio)
    )
    history = History(attempts, kept, prior_from, _reason(attempts, kept))
    return Outcome(classifier, pool.unadapted, best, estimate, picked, history)


def _self_train(job: Job, teacher: Pool, prior: np.ndarray, ratio: float, judged_at: np.ndarray) -> Attempt:
    """Each fold teaches itself: a shared teacher would carry the held-out labels into the students.

    Fold j also leaves out part j of the target, so every target row has a score that its own pseudo-label did not feed.
    """
    folds, shift = job.folds(job.source), teacher.log_weights(prior)
    parts = job.target_folds()
    picks, lessons = [], []
    for fold, logits in enumerate(teacher.target_by_fold):
        real = job.source.take(folds != fold)
        picks.append(_pick(job, real, logits + shift, prior, ratio))
        pseudo = picks[fold].as_rows(job).take(parts[picks[fold].selection.rows] != fold)
        lessons.append(_mixed(real, pseudo, len(job.classes)))

    latest = {id(member.learner): member for member in teacher.members}
    students = [
        job.trainer.cross_fit("self-training", learner, job.source, folds, lessons, start=latest[id(learner)])
        for learner in job.plan.students
    ]
    pool = replace(teacher, members=teacher.members[: len(job.plan.pool)] + students)
    unseen = pool.target_by_fold[parts, np.arange(job.target_rows)]
    estimate = job.estimate(replace(pool.scores(job.classes), target=unseen[None]))
    return Attempt(ratio, pool, estimate, pool.held_out_loss(judged_at), picks[0])


def _pick(job: Job, real: Labeled, logits: np.ndarray, prior: np.ndarray, ratio: float) -> Picked:
    return align_conditionals(job, real, select_by_quota(logits, quotas_for(prior, ratio, job.target_rows)))


def _mixed(real: Labeled, pseudo: Labeled, classes: int) -> Labeled:
    """Pseudo-labels may outweigh a class's real rows, but not drown them. Classes then weigh the same, so that a
    student does not learn the prior that it is about to help estimate."""
    damping = np.sqrt(real.class_totals(classes).clip(1) / pseudo.class_totals(classes).clip(1)).clip(max=1)
    both = real.extended(pseudo.reweighted(damping))
    return both.reweighted(1 / both.class_totals(classes).clip(1e-6))


def _chance_gain(pool: Pool, prior: np.ndarray) -> float:
    """What one more fitted scale takes off a held-out loss by luck: one over the effective number of rows."""
    return float(np.sum(pool.shares(prior) ** 2))


def _reason(attempts: list[Attempt], kept: int) -> str:
    if len(attempts) == 1:
        return "No round was trained: the scores are given, or the ratio is 0."
    gain = f"Pseudo-labels took the held-out loss from {attempts[0].loss:.4f} to {attempts[kept].loss:.4f}."
    stop = f"Round {kept + 1} gave a held-out loss of {attempts[-1].loss:.4f}: no better than chance would explain."
    return " ".join([gain] * (kept > 0) + [stop] * (kept < len(attempts) - 1))
