"""The default: ALS in rounds over a pool of learners, with every choice made on held-out source rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reprior.estimators import ESTIMATORS
from reprior.inference.posterior import Posterior
from reprior.learners.base import Learner
from reprior.learners.parallel import parallel_map
from reprior.learners.planning import PlannedRound
from reprior.methods.alignment import PseudoLabeled, align_conditionals
from reprior.methods.baselines import posthoc
from reprior.methods.outcome import Outcome, RoundLog, TrainedRound
from reprior.methods.selection import quotas_for, select_by_quota
from reprior.methods.training_run import TrainingRun
from reprior.training.ensemble import Ensemble
from reprior.training.rows import Labeled
from reprior.training.trainer import Member

# A trial round is not expected to take more than this share off the held-out loss. On tables, the most seen is 6%.
MOST_TRIAL_GAIN = 0.1
TOO_MUCH_DRIFT = "No round was trained: the target has drifted too far for pseudo-labels to show a gain."


def auto(run: TrainingRun) -> Outcome:
    """Pool several learners, correct their scores, and self-train for up to two rounds while that helps.

    Trees and kernel ridge are slow to score with, so each joins the pool only if the loss would rise without it, by
    more than chance and by more than 0.2%. Where a fold has 2,000 rows, the first fold settles that. The model averages
    the folds of networks and of kernel ridge, and fits the other learners once more to all rows.

    Each fold makes its own pseudo-labels, because a shared teacher would carry held-out labels into its students. Each
    also leaves out a part of the target, so that no row is counted by a score that its own pseudo-label fed. A round's
    estimate is taken only if its error is smaller. Except for small pictures, the first round has 30% of the steps, so
    that little is spent where pseudo-labels do not pay, and it is skipped where drift would hide any likely gain.

    A row weighs one over the square root of its class's size, so that small classes are learned too. The rows of
    `target_labeled` together weigh up to a third of the source.
    """
    if not run.target_rows:
        return posthoc(run)
    ratio = run.options.chosen_ratio
    planned = run.plan.rounds if run.plan.students and ratio else ()
    run.expect_fits(cross_fits=len(run.plan.pool) + len(planned) * len(run.plan.students))
    log = _train_rounds(run, planned)

    kept = log.rounds[log.kept]
    posterior = kept.posterior
    if log.prior_from != log.kept:
        posterior = run.later_posterior(posterior.evidence.scores, log.rounds[log.prior_from].posterior.evidence.fit)
    classifier = kept.ensemble.adjusted(posterior.model_prior)
    if len(log.rounds) > 1:
        # Round 0 has no pseudo-labels. If it is kept, the result shows those that round 1 tried.
        pseudo = log.rounds[max(log.kept, 1)].pseudo_labeled
    else:
        pseudo = _pseudo_label(run, run.source, classifier.target, posterior.estimate, ratio)
    return Outcome(classifier, run.first_ensemble.unadapted, kept.ensemble, posterior, pseudo, log)


def _train_rounds(run: TrainingRun, planned: Sequence[PlannedRound]) -> RoundLog:
    """Self-train while that helps. A round is kept if it lowers the held-out loss by more than chance would."""
    ensemble = run.first_ensemble
    first = run.first_posterior
    rounds = [TrainedRound(0, ensemble, first, ensemble.held_out_loss(first.model_prior))]
    if planned and planned[0].is_trial and _drift(first) ** 2 > MOST_TRIAL_GAIN * rounds[0].loss:
        return RoundLog(rounds, 0, 0, TOO_MUCH_DRIFT)
    kept = 0
    prior_from = 0
    for number, plan in enumerate(planned, 1):
        latest = _self_train(run, rounds[-1].ensemble, rounds[prior_from].posterior, plan)
        rounds.append(latest)
        gain = rounds[kept].loss - latest.loss
        if gain <= _chance_gain(ensemble, first):
            if plan.is_trial or gain <= 0:
                break
            continue
        kept = number
        if _interval_width(latest.posterior) < _interval_width(rounds[prior_from].posterior):
            prior_from = number
    return RoundLog(rounds, kept, prior_from, _reason(rounds, kept))


def _self_train(run: TrainingRun, teacher: Ensemble, posterior: Posterior, plan: PlannedRound) -> TrainedRound:
    """Each fold teaches itself: a shared teacher would carry the held-out labels into the students.

    Fold j also leaves out part j of the target, so every target row has a score that its own pseudo-label did not feed.
    """
    folds = run.folds(run.source)
    target_folds = run.target_folds()
    ratio = plan.ratio * run.options.chosen_ratio
    logits = teacher.target_by_fold + teacher.log_weights(posterior.model_prior).astype(np.float32)

    def prepare_fold(fold: int) -> tuple[PseudoLabeled, Labeled]:
        real = run.source.take(folds != fold)
        pseudo = _pseudo_label(run, real, logits[fold], posterior.estimate, ratio)
        outside_fold = pseudo.as_rows(run).take(target_folds[pseudo.selection.rows] != fold)
        return pseudo, _training_set(real, outside_fold, len(run.classes))

    pseudo_by_fold, training_sets = zip(*parallel_map(prepare_fold, range(len(logits))), strict=True)

    pool = _members_of(teacher.members, run.plan.pool)
    # The students go on from the last round's students, and in the first round from their own fits in the pool.
    starts = teacher.members[len(pool) :] or _members_of(pool, run.plan.students)
    learners = [replace(learner, effort=plan.steps * learner.effort) for learner in run.plan.students]
    students = run.trainer.cross_fit("self-training", learners, run.source, folds, training_sets, starts)
    ensemble = replace(teacher, members=pool + students)

    held_out_target = ensemble.target_by_fold[target_folds, np.arange(run.target_rows)]
    scores = replace(ensemble.calibrated_scores(run.classes), target=held_out_target[None])
    later = run.later_posterior(scores, ESTIMATORS[run.options.chosen_estimator](scores))
    loss = ensemble.held_out_loss(run.first_posterior.model_prior)
    return TrainedRound(ratio, ensemble, later, loss, pseudo_by_fold[0])


def _members_of(members: list[Member], learners: list[Learner]) -> list[Member]:
    """The members fitted by these very learners. A student is a copy that may be equal to its original."""
    return [member for member in members if any(member.learner is learner for learner in learners)]


def _interval_width(posterior: Posterior) -> float:
    return float(np.ptp(posterior.shares.interval, axis=1).sum())


def _pseudo_label(
    run: TrainingRun, real: Labeled, logits: np.ndarray, prior: np.ndarray, ratio: float
) -> PseudoLabeled:
    quotas = quotas_for(run.row_prior(prior), ratio, run.target_rows)
    return align_conditionals(run, real, select_by_quota(logits, quotas))


def _training_set(real: Labeled, pseudo: Labeled, classes: int) -> Labeled:
    """Pseudo-labels may outweigh a class's real rows, but not drown them. Classes then weigh the same, so that a
    student does not learn the prior that it is about to help estimate."""
    damping = np.sqrt(real.class_totals(classes).clip(1) / pseudo.class_totals(classes).clip(1)).clip(max=1)
    both = real.extended(pseudo.reweighted(damping))
    return both.reweighted(1 / both.class_totals(classes).clip(1e-6))


def _chance_gain(ensemble: Ensemble, posterior: Posterior) -> float:
    """What one more fitted scale takes off a held-out loss by luck: one over the effective number of rows.

    Under a drift of σ, the source can show no more of what helps on the target than 1 / σ² rows would.
    """
    return float(np.sum(ensemble.row_shares(posterior.model_prior) ** 2)) + _drift(posterior) ** 2


def _drift(posterior: Posterior) -> float:
    return float(posterior.chances @ posterior.mixture.hypotheses.drift)


def _reason(rounds: list[TrainedRound], kept: int) -> str:
    last = len(rounds) - 1
    if last == 0:
        return "No round was trained: the scores are given, or the ratio is 0."
    sentences = []
    if kept > 0:
        sentences.append(f"Pseudo-labels took the held-out loss from {rounds[0].loss:.4f} to {rounds[kept].loss:.4f}.")
    if kept < last:
        sentences.append(
            f"Round {last} gave a held-out loss of {rounds[last].loss:.4f}: "
            "no better than chance and drift would explain."
        )
    return " ".join(sentences)
