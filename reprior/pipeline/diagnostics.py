"""How far a job's answer can be trusted: the diagnosis, the confusion matrix and the evaluation."""

from typing import NamedTuple

import numpy as np

from reprior.assessment.answers.base import Conclusion
from reprior.assessment.diagnosis import label_shift_estimate, other_shift_warnings
from reprior.assessment.evaluation import evaluate
from reprior.core.errors import Notice
from reprior.core.results import Checks
from reprior.diagnosis.conditioning import conditioning
from reprior.diagnosis.verdict import diagnose_with_novelty
from reprior.estimators.scores import Scores
from reprior.pipeline.resolving import Job
from reprior.pipeline.scoring import Scoring

# With more classes, the confusion matrix would be most of the result's JSON.
MOST_CONFUSION_CLASSES = 200
UNGROUPED_TARGET = Notice(
    code="ungrouped_target",
    message="The source has groups and the target has none. If its rows come in groups too, the intervals are too "
    "narrow: give it the group column.",
)


class Diagnostics(NamedTuple):
    checks: Checks
    warnings: list[Notice]
    novelty: np.ndarray | None = None  # (m,): how unlike the source each target row is


def run_diagnostics(job: Job, scoring: Scoring, conclusion: Conclusion) -> Diagnostics:
    outputs = scoring.outputs
    confusion = _confusion_matrix(outputs.scores)
    if job.target is None or outputs.posterior is None or conclusion.decisions is None:
        return Diagnostics(Checks(backtest=scoring.backtest, confusion_matrix=confusion), [])

    estimate = label_shift_estimate(outputs.scores, outputs.posterior)
    diagnosis, novel_rows = diagnose_with_novelty(outputs.scores, estimate, outputs.inputs)
    if intermediate := scoring.training.intermediate:
        shares = np.array(list(intermediate.prior.values()))
        diagnosis.intermediate = conditioning(outputs.best_scores, shares, outputs.posterior.estimate)
    evaluation, warnings = evaluate(job.target.labels, conclusion.answer, conclusion.decisions, outputs)
    # An answer that rests on the target's labels does not depend on what these warnings put in doubt.
    if not (job.audit or outputs.transfer):
        if job.options.assumes_label_shift:
            warnings += other_shift_warnings(diagnosis, job.options.chosen_assumption)
        if _source_has_groups(job) and not job.target_has_groups:
            warnings.append(UNGROUPED_TARGET)
    checks = Checks(
        diagnosis=diagnosis,
        novelty=novel_rows.novelty,
        backtest=scoring.backtest,
        confusion_matrix=confusion,
        evaluation=evaluation,
    )
    return Diagnostics(checks, warnings, novel_rows.scores)


def _source_has_groups(job: Job) -> bool:
    """Whether the user named groups, and some of them have more than one row."""
    if job.model:
        return job.model.reference.groups is not None and job.model.manifest.has_named_groups
    assert job.source is not None
    groups = job.source.summary.groups
    return groups is not None and groups < len(job.source)


def _confusion_matrix(scores: Scores) -> list[list[float]] | None:
    if len(scores.classes) > MOST_CONFUSION_CLASSES:
        return None
    counts = np.zeros((len(scores.classes), len(scores.classes)))
    np.add.at(counts, (scores.labels, scores.source.argmax(axis=1)), scores.weights)
    return counts.tolist()
