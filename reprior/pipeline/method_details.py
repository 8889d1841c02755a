"""What a method did, by class name."""

from typing import Any

import numpy as np

from reprior.assessment.priors import by_class, weights_by_class
from reprior.core.results import ClassPseudoLabels, Intermediate, PseudoLabels, Round, Rounds, RowWeights, Training
from reprior.methods.alignment import Picked
from reprior.methods.outcome import Outcome, RoundLog
from reprior.methods.training_run import TrainingRun
from reprior.numerics.simplex import normalised


def training_of(run: TrainingRun, outcome: Outcome, **fields: Any) -> Training:
    intermediate = None
    if (shares := intermediate_prior(run, outcome)) is not None and outcome.posterior:
        weights = weights_by_class(run.classes, outcome.posterior.estimate, shares)
        intermediate = Intermediate(prior=by_class(run.classes, shares), importance_weights=weights)
    return Training(
        pseudo_labels=_pseudo_labels(run, outcome.picked),
        rounds=_rounds(run, outcome.round_log) if outcome.round_log else None,
        intermediate=intermediate,
        row_weights=_row_weights(source_row_weights(run, outcome), outcome),
        **fields,
    )


def intermediate_prior(run: TrainingRun, outcome: Outcome) -> np.ndarray | None:
    """Of the source and the pseudo-labelled rows together."""
    if outcome.picked is None:
        return None
    picked = np.bincount(outcome.picked.selection.labels, outcome.picked.weights, len(run.classes))
    return normalised(run.source_counts + picked)


def _row_weights(weights: np.ndarray | None, outcome: Outcome) -> RowWeights | None:
    if weights is None:
        return None
    size = len(weights) / np.mean(weights**2)
    return RowWeights(effective_sample_size=size, largest=weights.max(), chosen=outcome.chosen)


def source_row_weights(run: TrainingRun, outcome: Outcome) -> np.ndarray | None:
    """With a mean of 1, and without those of `target_labeled`."""
    if outcome.row_weights is None:
        return None
    weights = outcome.row_weights[run.source.rows < run.source_rows].astype(float)
    return weights / weights.mean() if weights.any() else weights + 1


def _pseudo_labels(run: TrainingRun, picked: Picked | None) -> PseudoLabels | None:
    if picked is None:
        return None
    selection = picked.selection

    def of_class(k: int) -> ClassPseudoLabels:
        members = selection.labels == k
        match = picked.matches.get(k)
        weights = picked.weights[members]
        return ClassPseudoLabels(
            quota=selection.quotas[k],
            selected=len(weights),
            threshold=selection.thresholds[k] if selection.quotas[k] else None,
            mean_confidence=selection.confidence[members].mean() if len(weights) else None,
            effective_sample_size=weights.sum() ** 2 / (weights @ weights) if len(weights) else 0,
            mmd_before=match.mmd_before if match else None,
            mmd_after=match.mmd_after if match else None,
        )

    return PseudoLabels(
        selected=len(selection.rows), per_class={name: of_class(k) for k, name in enumerate(run.classes)}
    )


def _rounds(run: TrainingRun, round_log: RoundLog) -> Rounds:
    tried = [
        Round(
            number=number,
            ratio=trained.ratio,
            held_out_loss=trained.loss,
            pseudo_labels=_pseudo_labels(run, trained.picked),
            pool=trained.ensemble.contributions(),
        )
        for number, trained in enumerate(round_log.rounds)
    ]
    return Rounds(tried=tried, kept=round_log.kept, prior_from=round_log.prior_from, reason=round_log.reason)
