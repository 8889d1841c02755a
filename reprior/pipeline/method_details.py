"""What a method did, by class name."""

import numpy as np

from reprior.assessment.priors import by_class
from reprior.core.results import ClassPseudoLabels, Intermediate, PseudoLabels, Result, Round, Rounds, RowWeights
from reprior.diagnosis.conditioning import conditioning
from reprior.methods.alignment import Picked
from reprior.methods.outcome import History, Outcome
from reprior.methods.training_run import Job


def with_method_details(result: Result, job: Job, outcome: Outcome, counts: np.ndarray) -> Result:
    """`counts` are the source's rows in each class."""
    result = result.model_copy(deep=False)
    result.pseudo_labels = _pseudo_labels(job, outcome.picked)
    result.rounds = _rounds(job, outcome.history) if outcome.history else None
    if outcome.picked and outcome.estimate and result.diagnosis:
        totals = counts + np.bincount(outcome.picked.selection.labels, outcome.picked.weights, len(counts))
        shares, prior = totals / totals.sum(), outcome.estimate.prior
        result.intermediate = Intermediate(
            prior=by_class(job.classes, shares), importance_weights=by_class(job.classes, prior / shares)
        )
        quantities = conditioning(job.calibrated(outcome.judge), shares, prior)
        result.diagnosis = result.diagnosis.model_copy(update={"intermediate": quantities})
    if (weights := source_row_weights(job, outcome)) is not None:
        size = len(weights) / np.mean(weights**2)
        result.row_weights = RowWeights(effective_sample_size=size, largest=weights.max(), chosen=outcome.chosen)
    return result


def source_row_weights(job: Job, outcome: Outcome) -> np.ndarray | None:
    """With a mean of 1, and without those of `target_labeled`."""
    if outcome.row_weights is None:
        return None
    weights = outcome.row_weights[job.source.rows < job.source_rows].astype(float)
    return weights / weights.mean() if weights.any() else weights + 1


def _pseudo_labels(job: Job, picked: Picked | None) -> PseudoLabels | None:
    if picked is None:
        return None
    selection = picked.selection

    def of_class(k: int) -> ClassPseudoLabels:
        members, match = selection.labels == k, picked.matches.get(k)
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

    positions = by_class(job.classes, np.arange(len(job.classes)))
    return PseudoLabels(selected=len(selection.rows), per_class={name: of_class(k) for name, k in positions.items()})


def _rounds(job: Job, history: History) -> Rounds:
    tried = [
        Round(
            number=number,
            ratio=attempt.ratio,
            held_out_loss=attempt.loss,
            pseudo_labels=_pseudo_labels(job, attempt.picked),
            pool=attempt.pool.contributions(),
        )
        for number, attempt in enumerate(history.attempts)
    ]
    return Rounds(tried=tried, kept=history.kept, prior_from=history.prior_from, reason=history.reason)
