"""The part of a result that says how the model was trained."""

import numpy as np

from reprior.assessment.priors import weights_by_class
from reprior.assessment.summaries import by_class
from reprior.core.results import (
    ClassPseudoLabels,
    Intermediate,
    PseudoLabels,
    Round,
    Rounds,
    RowWeights,
    TimeBudget,
    Training,
)
from reprior.methods.alignment import PseudoLabeled
from reprior.methods.outcome import Outcome, RoundLog
from reprior.methods.training_run import TrainingRun


def summarise_training(
    run: TrainingRun, outcome: Outcome, budget: TimeBudget | None, columns_left_out: dict[str, str]
) -> Training:
    return Training(
        learners=outcome.classifier.learner_names,
        columns_left_out=columns_left_out or None,
        pseudo_labels=_pseudo_labels(run, outcome.pseudo_labeled),
        rounds=_rounds(run, outcome.round_log) if outcome.round_log else None,
        intermediate=_intermediate(run, outcome),
        row_weights=_row_weights(run, outcome),
        time_budget=budget,
    )


def source_row_weights(run: TrainingRun, outcome: Outcome) -> np.ndarray | None:
    """The method's weights for the source's own rows, with a mean of 1."""
    if outcome.row_weights is None:
        return None
    weights = outcome.row_weights[run.is_source].astype(float)
    return weights / weights.mean() if weights.any() else np.ones(len(weights))


def _row_weights(run: TrainingRun, outcome: Outcome) -> RowWeights | None:
    weights = source_row_weights(run, outcome)
    if weights is None:
        return None
    size = len(weights) / np.mean(weights**2)
    return RowWeights(effective_sample_size=size, largest=weights.max(), chosen=outcome.chosen)


def _intermediate(run: TrainingRun, outcome: Outcome) -> Intermediate | None:
    if outcome.pseudo_labeled is None or outcome.posterior is None:
        return None
    prior = outcome.pseudo_labeled.intermediate_prior(run)
    weights = weights_by_class(run.classes, outcome.posterior.estimate, prior)
    return Intermediate(prior=by_class(run.classes, prior), importance_weights=weights)


def _pseudo_labels(run: TrainingRun, pseudo: PseudoLabeled | None) -> PseudoLabels | None:
    if pseudo is None:
        return None
    per_class = {name: _class_pseudo_labels(pseudo, k) for k, name in enumerate(run.classes)}
    return PseudoLabels(selected=len(pseudo.selection.rows), per_class=per_class)


def _class_pseudo_labels(pseudo: PseudoLabeled, k: int) -> ClassPseudoLabels:
    selection = pseudo.selection
    in_class = selection.labels == k
    weights = pseudo.weights[in_class]
    match = pseudo.matches.get(k)
    return ClassPseudoLabels(
        quota=selection.quotas[k],
        selected=len(weights),
        threshold=selection.thresholds[k] if selection.quotas[k] else None,
        mean_confidence=selection.confidence[in_class].mean() if len(weights) else None,
        effective_sample_size=weights.sum() ** 2 / (weights @ weights) if len(weights) else 0,
        mmd_before=match.mmd_before if match else None,
        mmd_after=match.mmd_after if match else None,
    )


def _rounds(run: TrainingRun, round_log: RoundLog) -> Rounds:
    tried = [
        Round(
            number=number,
            ratio=trained.ratio,
            held_out_loss=trained.loss,
            pseudo_labels=_pseudo_labels(run, trained.pseudo_labeled),
            pool=trained.ensemble.contributions(),
        )
        for number, trained in enumerate(round_log.rounds)
    ]
    return Rounds(tried=tried, kept=round_log.kept, prior_from=round_log.prior_from, reason=round_log.reason)
