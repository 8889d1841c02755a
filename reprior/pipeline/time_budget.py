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
# Training may take this share of the budget. Estimating, diagnosing and packaging take the rest.
TRAINING_SHARE = 0.8
# Each trial has this many times the effort of the one before.
GROWTH = 3
# A trial times its scoring on this many rows.
SCORED_ROWS = 1000
# How many cross-fits' time a round of `auto` takes, and a method that trains again with weights.
ROUND_COST = 1.5
RETRAINING_COST = 3


def within_budget(run: TrainingRun, began: float) -> tuple[TrainingRun, TimeBudget | None, list[Notice]]:
    """`began` is the job's start on `time.monotonic`. A later attempt keeps the effort that the first one chose."""
    seconds = run.options.time_budget
    if seconds is None:
        return run, None, []
    saved = run.trainer.checkpoints.get(CHECKPOINT)
    if saved is None:
        saved = repr(_affordable_effort(run, began + TRAINING_SHARE * seconds)).encode()
        run.trainer.checkpoints[CHECKPOINT] = saved
    effort = float(saved)
    warnings = []
    if effort < LEAST_EFFORT:
        effort = LEAST_EFFORT
        message = (
            f"Even the least effort was not expected to end in {seconds:g} seconds, so the job used that. "
            "Raise time_budget, or name one learner or fewer folds."
        )
        warnings.append(Notice(code="over_budget", message=message))
    run = replace(run, plan=run.plan.with_effort(effort), options=run.options.model_copy(update={"effort": effort}))
    return run, TimeBudget(seconds=seconds, effort=effort), warnings


def _affordable_effort(run: TrainingRun, deadline: float) -> float:
    """The most effort, up to the job's own, that trials on one fold expect to end in time."""
    effort = LEAST_EFFORT
    most = run.options.effort
    while True:
        needed = max(expected_seconds(run, effort), 1e-3)
        affordable = effort * (deadline - time.monotonic()) / needed
        # Some learners' time grows faster than effort, so the further a trial is stretched, the more margin it needs.
        margin = max(most / effort, 1) ** 0.5
        if affordable >= most * margin:
            return most
        if affordable < GROWTH * effort or effort == most:
            return min(round(affordable, 2), most)
        effort = min(GROWTH * effort, most)


def expected_seconds(run: TrainingRun, effort: float) -> float:
    plan = run.plan.with_effort(effort)
    method = run.options.method
    if method not in ("auto", "posthoc", "none"):
        return RETRAINING_COST * _cross_fit_seconds(run, [plan.single])
    cross_fits = 2 if run.has_domains else 1
    seconds = cross_fits * _cross_fit_seconds(run, plan.pool)
    if method == "auto" and plan.students and run.target_rows and run.options.chosen_ratio:
        seconds += ROUND_COST * sum(planned.steps for planned in plan.rounds) * _cross_fit_seconds(run, plan.students)
    return seconds


def _cross_fit_seconds(run: TrainingRun, learners: list[Learner]) -> float:
    """Time one fold with a trainer of its own, so that the job's progress and checkpoints are left alone."""
    own = run.trainer
    trial = Trainer(own.views, own.target, own.codes, 0, ProgressMeter(None), {}, own.values)
    rows = run.source.take(run.folds(run.source) != 0)
    sample = np.resize(run.source.rows, SCORED_ROWS)
    start = time.monotonic()
    fits = trial.fit_each("", learners, [rows])
    fitted = time.monotonic()
    for learner, (params,) in zip(learners, fits, strict=True):
        trial.predict(learner, sample, params)
    rows_to_score = run.target_rows + len(run.source) / run.fold_count
    scoring_seconds = (time.monotonic() - fitted) * rows_to_score / SCORED_ROWS
    return run.fold_count * (fitted - start + scoring_seconds)
