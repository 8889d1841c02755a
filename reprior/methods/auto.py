"""The default: ALS in rounds over a pool of learners, with every choice made on held-out source rows."""

from dataclasses import replace

import numpy as np

from reprior.estimators import ESTIMATORS
from reprior.inference.posterior import Posterior
from reprior.learners.lanes import map_side_by_side
from reprior.learners.planning import PlannedRound
from reprior.methods.alignment import Picked, align_conditionals
from reprior.methods.baselines import posthoc
from reprior.methods.outcome import Outcome, RoundLog, TrainedRound
from reprior.methods.selection import quotas_for, select_by_quota
from reprior.methods.training_run import TrainingRun
from reprior.training.ensemble import Ensemble
from reprior.training.rows import Labeled


def auto(run: TrainingRun) -> Outcome:
    if not run.target_rows:
        return posthoc(run)
    ratio = run.options.chosen_ratio
    planned = run.plan.rounds if run.plan.students and ratio else ()
    run.expect(len(run.plan.pool) + len(planned) * len(run.plan.students))
    ensemble = run.first_ensemble
    first = run.first_posterior
    rounds = [TrainedRound(0, ensemble, first, ensemble.held_out_loss(first.model_prior))]
    kept = prior_from = 0

    for number, shares in enumerate(planned, 1):
        rounds.append(_self_train(run, rounds[-1].ensemble, rounds[prior_from].posterior, shares))
        if (gain := rounds[kept].loss - rounds[number].loss) <= _chance_gain(ensemble, first):
            if shares.is_trial or gain <= 0:
                break
            continue
        kept = number
        if _width(rounds[number].posterior) < _width(rounds[prior_from].posterior):
            prior_from = number

    posterior = rounds[kept].posterior
    if prior_from != kept:
        posterior = run.later_posterior(posterior.evidence.scores, rounds[prior_from].posterior.evidence.fit)
    best = rounds[kept].ensemble
    classifier = best.adjusted(posterior.model_prior)
    picked = (
        rounds[max(kept, 1)].picked if planned else _pick(run, run.source, classifier.target, posterior.estimate, ratio)
    )
    round_log = RoundLog(rounds, kept, prior_from, _reason(rounds, kept))
    return Outcome(classifier, ensemble.unadapted, best, posterior, picked, round_log)


def _self_train(run: TrainingRun, teacher: Ensemble, posterior: Posterior, shares: PlannedRound) -> TrainedRound:
    """Each fold teaches itself: a shared teacher would carry the held-out labels into the students.

    Fold j also leaves out part j of the target, so every target row has a score that its own pseudo-label did not feed.
    """
    folds = run.folds(run.source)
    parts = run.target_folds()
    ratio = shares.ratio * run.options.chosen_ratio
    logits = teacher.target_by_fold + teacher.log_weights(posterior.model_prior).astype(np.float32)

    def taught(fold: int) -> tuple[Picked, Labeled]:
        real = run.source.take(folds != fold)
        picked = _pick(run, real, logits[fold], posterior.estimate, ratio)
        return picked, _mixed(real, picked.as_rows(run).take(parts[picked.selection.rows] != fold), len(run.classes))

    picks, training_sets = zip(*map_side_by_side(taught, range(len(logits))), strict=True)

    pool = [member for member in teacher.members if any(member.learner is own for own in run.plan.pool)]
    starts = teacher.members[len(pool) :] or [m for m in pool if any(m.learner is own for own in run.plan.students)]
    learners = [replace(learner, effort=shares.steps * learner.effort) for learner in run.plan.students]
    students = run.trainer.cross_fit("self-training", learners, run.source, folds, training_sets, starts)
    ensemble = replace(teacher, members=pool + students)
    unseen = ensemble.target_by_fold[parts, np.arange(run.target_rows)]
    scores = replace(run.calibrated(ensemble), target=unseen[None])
    later = run.later_posterior(scores, ESTIMATORS[run.options.chosen_estimator](scores))
    return TrainedRound(ratio, ensemble, later, ensemble.held_out_loss(run.first_posterior.model_prior), picks[0])


def _width(posterior: Posterior) -> float:
    return float(np.ptp(posterior.shares.interval, axis=1).sum())


def _pick(run: TrainingRun, real: Labeled, logits: np.ndarray, prior: np.ndarray, ratio: float) -> Picked:
    return align_conditionals(run, real, select_by_quota(logits, quotas_for(prior, ratio, run.target_rows)))


def _mixed(real: Labeled, pseudo: Labeled, classes: int) -> Labeled:
    """Pseudo-labels may outweigh a class's real rows, but not drown them. Classes then weigh the same, so that a
    student does not learn the prior that it is about to help estimate."""
    damping = np.sqrt(real.class_totals(classes).clip(1) / pseudo.class_totals(classes).clip(1)).clip(max=1)
    both = real.extended(pseudo.reweighted(damping))
    return both.reweighted(1 / both.class_totals(classes).clip(1e-6))


def _chance_gain(ensemble: Ensemble, posterior: Posterior) -> float:
    """What one more fitted scale takes off a held-out loss by luck: one over the effective number of rows.

    A drift of σ leaves the source the worth of 1 / σ² rows in saying what helps on the target.
    """
    drift = posterior.chances @ posterior.mixture.hypotheses.drift
    return float(np.sum(ensemble.shares(posterior.model_prior) ** 2) + drift**2)


def _reason(rounds: list[TrainedRound], kept: int) -> str:
    if len(rounds) == 1:
        return "No round was trained: the scores are given, or the ratio is 0."
    gain = f"Pseudo-labels took the held-out loss from {rounds[0].loss:.4f} to {rounds[kept].loss:.4f}."
    last = f"Round {len(rounds) - 1} gave a held-out loss of {rounds[-1].loss:.4f}"
    stop = f"{last}: no better than chance and drift would explain."
    return " ".join([gain] * (kept > 0) + [stop] * (kept < len(rounds) - 1))
