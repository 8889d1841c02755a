"""The default: ALS in rounds over a pool of learners, with every choice made on held-out source rows."""

from dataclasses import replace

import numpy as np

from reprior.learners.lanes import map_side_by_side
from reprior.learners.planning import PlannedRound
from reprior.methods.alignment import Picked, align_conditionals
from reprior.methods.outcome import Outcome, RoundLog, TrainedRound
from reprior.methods.selection import quotas_for, select_by_quota
from reprior.methods.training_run import TrainingRun
from reprior.training.ensemble import Ensemble
from reprior.training.rows import Labeled

# Training weights go this far, in the exponent, from the source's proportions to equal classes.
BALANCE = 0.5


def auto(run: TrainingRun) -> Outcome:
    ratio = run.options.chosen_ratio if run.target_rows else 0
    planned = run.plan.rounds if run.plan.students and ratio else ()
    run.expect(len(run.plan.pool) + len(planned) * len(run.plan.students))
    ensemble = run.cross_fit(run.plan.pool, run.source.balanced(BALANCE))
    first = run.estimate(ensemble.scores(run.classes))
    rounds, kept, prior_from = [TrainedRound(0, ensemble, first, ensemble.held_out_loss(first.prior))], 0, 0

    for number, shares in enumerate(planned, 1):
        rounds.append(_self_train(run, rounds[-1].ensemble, rounds[prior_from].estimate.prior, shares, first.prior))
        if (gain := rounds[kept].loss - rounds[number].loss) <= _chance_gain(ensemble, first.prior):
            if shares.is_trial or gain <= 0:
                break
            continue
        kept = number
        if rounds[number].estimate.standard_error.sum() < rounds[prior_from].estimate.standard_error.sum():
            prior_from = number

    best, estimate = rounds[kept].ensemble, rounds[prior_from].estimate
    classifier = best.adjusted(estimate.prior)
    if not run.target_rows:
        return Outcome(classifier, ensemble.unadapted, ensemble, estimate)
    picked = (
        rounds[max(kept, 1)].picked if planned else _pick(run, run.source, classifier.target, estimate.prior, ratio)
    )
    round_log = RoundLog(rounds, kept, prior_from, _reason(rounds, kept))
    return Outcome(classifier, ensemble.unadapted, best, estimate, picked, round_log)


def _self_train(
    run: TrainingRun, teacher: Ensemble, prior: np.ndarray, shares: PlannedRound, loss_prior: np.ndarray
) -> TrainedRound:
    """Each fold teaches itself: a shared teacher would carry the held-out labels into the students.

    Fold j also leaves out part j of the target, so every target row has a score that its own pseudo-label did not feed.
    """
    folds, shift = run.folds(run.source), teacher.log_weights(prior)
    parts, ratio = run.target_folds(), shares.ratio * run.options.chosen_ratio
    logits = teacher.target_by_fold

    def taught(fold: int) -> tuple[Picked, Labeled]:
        real = run.source.take(folds != fold)
        picked = _pick(run, real, logits[fold] + shift, prior, ratio)
        return picked, _mixed(real, picked.as_rows(run).take(parts[picked.selection.rows] != fold), len(run.classes))

    picks, training_sets = zip(*map_side_by_side(taught, range(len(logits))), strict=True)

    pool = [member for member in teacher.members if any(member.learner is own for own in run.plan.pool)]
    starts = teacher.members[len(pool) :] or [m for m in pool if any(m.learner is own for own in run.plan.students)]
    learners = [replace(learner, effort=shares.steps * learner.effort) for learner in run.plan.students]
    students = run.trainer.cross_fit("self-training", learners, run.source, folds, training_sets, starts)
    ensemble = replace(teacher, members=pool + students)
    unseen = ensemble.target_by_fold[parts, np.arange(run.target_rows)]
    estimate = run.estimate(replace(ensemble.scores(run.classes), target=unseen[None]))
    return TrainedRound(ratio, ensemble, estimate, ensemble.held_out_loss(loss_prior), picks[0])


def _pick(run: TrainingRun, real: Labeled, logits: np.ndarray, prior: np.ndarray, ratio: float) -> Picked:
    return align_conditionals(run, real, select_by_quota(logits, quotas_for(prior, ratio, run.target_rows)))


def _mixed(real: Labeled, pseudo: Labeled, classes: int) -> Labeled:
    """Pseudo-labels may outweigh a class's real rows, but not drown them. Classes then weigh the same, so that a
    student does not learn the prior that it is about to help estimate."""
    damping = np.sqrt(real.class_totals(classes).clip(1) / pseudo.class_totals(classes).clip(1)).clip(max=1)
    both = real.extended(pseudo.reweighted(damping))
    return both.reweighted(1 / both.class_totals(classes).clip(1e-6))


def _chance_gain(ensemble: Ensemble, prior: np.ndarray) -> float:
    """What one more fitted scale takes off a held-out loss by luck: one over the effective number of rows."""
    return float(np.sum(ensemble.shares(prior) ** 2))


def _reason(rounds: list[TrainedRound], kept: int) -> str:
    if len(rounds) == 1:
        return "No round was trained: the scores are given, or the ratio is 0."
    gain = f"Pseudo-labels took the held-out loss from {rounds[0].loss:.4f} to {rounds[kept].loss:.4f}."
    stop = (
        f"Round {len(rounds) - 1} gave a held-out loss of {rounds[-1].loss:.4f}: no better than chance would explain."
    )
    return " ".join([gain] * (kept > 0) + [stop] * (kept < len(rounds) - 1))
