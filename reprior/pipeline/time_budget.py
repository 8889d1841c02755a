"""Turn a job's `time_budget` into an `effort` before it trains. No clock then touches the result."""

import time
from dataclasses import replace

import numpy as np

from reprior.core.errors import Notice
from reprior.core.options import LEAST_EFFORT
from reprior.core.results import TimeBudget
from reprior.learners.base import Learner
from reprior.methods.training_run import TrainingRun
from reprior.training.progress import ProgressMeter
from reprior.training.trainer import Trainer

CHECKPOINT = "effort"
# Of the budget. Estimating, diagnosing and packaging take the rest.
TRAINING_SHARE = 0.8
# Each trial has this many times the effort of the one before.
GROWTH = 3
SCORED_ROWS = 1000
# In cross-fits of the same learners: a round's larger training set, and a method that trains again with weights.
ROUND_COST = 1.5
RETRAINING_COST = 3


def within_budget(run: TrainingRun, began: float) -> tuple[TrainingRun, TimeBudget | None, list[Notice]]:
    """`began` is the job's start on `time.monotonic`. A later attempt keeps the effort that the first one chose."""
    if (seconds := run.options.time_budget) is None:
        return run, None, []
    if (saved := run.trainer.checkpoints.get(CHECKPOINT)) is None:
        saved = run.trainer.checkpoints[CHECKPOINT] = repr(_affordable(run, began + TRAINING_SHARE * seconds)).encode()
    effort = max(float(saved), LEAST_EFFORT)
    message = (
        f"Even the least effort was not expected to end in {seconds:g} seconds, so the job used that. "
        "Raise time_budget, or name one learner or fewer folds."
    )
    run = replace(run, plan=run.plan.with_effort(effort), options=run.options.model_copy(update={"effort": effort}))
    warnings = [Notice(code="over_budget", message=message)] if float(saved) < LEAST_EFFORT else []
    return run, TimeBudget(seconds=seconds, effort=effort), warnings


def _affordable(run: TrainingRun, deadline: float) -> float:
    """The most effort, up to the job's own, that trials on one fold expect to end in time."""
    effort = LEAST_EFFORT
    most = run.options.effort
    while True:
        needed = max(expected_seconds(run, effort), 1e-3)
        reach = effort * (deadline - time.monotonic()) / needed
        # A trial vouches for less the further it is stretched, since some learners' time grows faster than effort.
        if reach >= most * max(most / effort, 1) ** 0.5:
            return most
        if reach < GROWTH * effort or effort == most:
            return min(round(reach, 2), most)
        effort = min(GROWTH * effort, most)


def expected_seconds(run: TrainingRun, effort: float) -> float:
    plan = run.plan.with_effort(effort)
    method = run.options.method
    if method not in ("auto", "posthoc", "none"):
        return RETRAINING_COST * _cross_fit_seconds(run, [plan.single])
    seconds = (1 + run.has_domains) * _cross_fit_seconds(run, plan.pool)
    if method == "auto" and plan.students and run.target_rows and run.options.chosen_ratio:
        seconds += ROUND_COST * sum(shares.steps for shares in plan.rounds) * _cross_fit_seconds(run, plan.students)
    return seconds


def _cross_fit_seconds(run: TrainingRun, learners: list[Learner]) -> float:
    own = run.trainer
    trial = Trainer(own.views, own.target, own.codes, 0, ProgressMeter(None), {}, own.values)
    rows = run.source.take(run.folds(run.source) != 0)
    sample = np.resize(run.source.rows, SCORED_ROWS)
    start = time.monotonic()
    fits = trial.fit_each("", learners, [rows])
    fitted = time.monotonic()
    for learner, (params,) in zip(learners, fits, strict=True):
        trial.logits(learner, sample, params)
    to_score = run.target_rows + len(run.source) / run.fold_count
    return run.fold_count * (fitted - start + (time.monotonic() - fitted) * to_score / SCORED_ROWS)
