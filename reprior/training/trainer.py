"""Fit learners, fold by fold, and keep each finished fit for a later attempt."""

import itertools
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from reprior.learners.base import Fold, Learner, Params
from reprior.learners.parallel import in_parallel, parallel_map
from reprior.learners.regression.base import ValueLearner
from reprior.learners.views.plain import View
from reprior.numerics.gram import at_most
from reprior.training.checkpoints import FORMAT, load_fits, save_fits
from reprior.training.progress import ProgressMeter
from reprior.training.rows import Labeled

TARGET_SAMPLE_ROWS = 1000


class Predicted(NamedTuple):
    logits: np.ndarray
    # The labels that a regression predicts. For a classifier they are NaN.
    values: np.ndarray


@dataclass(frozen=True)
class Member:
    """One learner, fitted once or once for each fold."""

    learner: Learner
    fits: list[Params]
    predict_target: Callable[[Params], Predicted]
    # (n, K): each labelled row's logits from the fit that left it out. Empty after a single fit.
    held_out: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    # The logits of a few target rows, each from one fit. They show whether members still agree on the target.
    target_sample: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    # (n,): the values that go with `held_out`.
    held_out_values: np.ndarray = field(default_factory=lambda: np.empty(0))
    # Fits the learner to all the labelled rows. Serving that in place of every fold's is several times as fast.
    refit: Callable[[], "Member"] | None = None

    @property
    def served(self) -> "Member":
        return self.refit() if self.refit else self

    @cached_property
    def target(self) -> Predicted:
        """Logits of shape (fits, m, K) and values of shape (fits, m). A member with no vote never computes them."""
        by_fit = [self.predict_target(params) for params in self.fits]
        return Predicted(np.stack([own.logits for own in by_fit]), np.stack([own.values for own in by_fit]))


class _Task(NamedTuple):
    """Folds that one learner fits in one go, by their positions in the arguments of `fit_each`."""

    learner: int
    folds: range


@dataclass
class Trainer:
    views: dict[View, np.ndarray]  # the labelled rows, then the target's
    target: slice
    # (K,): each class's number inside a learner. These go by first appearance in the source, because a learner's random
    # start depends on them, and renaming the classes must not change a result.
    codes: np.ndarray
    seed: int
    progress: ProgressMeter
    checkpoints: MutableMapping[str, bytes]
    values: np.ndarray | None = None  # each labelled row's label, if that is a number
    # A job's steps come in the same order in every attempt, so a step's number names its checkpoint.
    _steps: Iterator[int] = field(default_factory=itertools.count)

    @property
    def classes(self) -> int:
        return len(self.codes)

    def fit(self, stage: str, learner: Learner, rows: Labeled) -> Member:
        (fits,) = self.fit_each(stage, [learner], [rows])
        return Member(learner, fits, partial(self.predict, learner, self.target))

    def cross_fit(
        self,
        stage: str,
        learners: Sequence[Learner],
        rows: Labeled,
        folds: np.ndarray,
        training_sets: Sequence[Labeled] | None = None,
        starts: Sequence[Member] | None = None,
    ) -> list[Member]:
        """Fit j learns from the rows outside fold j, or from `training_sets[j]`, which must owe nothing to fold j."""
        if not all(learner.trains for learner in learners):
            # A model that the user gave never saw the source, so one fit may score all of it.
            fits = self.fit_each(stage, learners, [rows])
            one_fold = np.zeros_like(folds)
            return [self.member(learner, own, rows, one_fold) for learner, own in zip(learners, fits, strict=True)]
        fits = self.fit_each(stage, learners, training_sets or rows.training_sets(folds), starts)
        each = parallel_map if all(learner.fits_in_parallel for learner in learners) else map
        return list(each(lambda i: self.member(learners[i], fits[i], rows, folds), range(len(learners))))

    def member(self, learner: Learner, fits: list[Params], rows: Labeled, folds: np.ndarray) -> Member:
        """Let each fit predict the fold that it left out, and its part of a sample of the target."""
        held_out = np.empty((len(rows), self.classes), np.float32)
        held_out_values = np.empty(len(rows))
        sample = at_most(np.arange(self.target.start, self.target.stop), TARGET_SAMPLE_ROWS)
        sample_logits = []
        for fold, params in enumerate(fits):
            own = rows.rows[folds == fold]
            logits, values = self.predict(learner, np.r_[own, sample[fold :: len(fits)]], params)
            held_out[folds == fold] = logits[: len(own)]
            held_out_values[folds == fold] = values[: len(own)]
            sample_logits.append(logits[len(own) :])
        predict_target = partial(self.predict, learner, self.target)
        return Member(learner, fits, predict_target, held_out, np.concatenate(sample_logits), held_out_values)

    def predict(self, learner: Learner, rows: np.ndarray | slice, params: Params) -> Predicted:
        x = self.views[learner.view][rows]
        values = np.full(x.shape[0], np.nan)
        if not x.shape[0]:
            return Predicted(np.empty((0, self.classes), np.float32), values)
        if isinstance(learner, ValueLearner):
            logits, values = learner.logits_and_values(params, x)
        else:
            logits = learner.logits(params, x)
        return Predicted(logits[:, self.codes].astype(np.float32, copy=False), values)

    def fit_each(
        self,
        stage: str,
        learners: Sequence[Learner],
        training_sets: Sequence[Labeled],
        starts: Sequence[Member] | None = None,
        first_fold: int = 0,
    ) -> list[list[Params]]:
        """For each learner, a fit on each training set. Learner i goes on from the fits of `starts[i]`, if given."""
        count = len(training_sets)
        folds = [self._fold(number, rows) for number, rows in enumerate(training_sets, first_fold)]
        keys = [f"{next(self._steps)}-{learner.name}-{count}-v{FORMAT}" for learner in learners]
        fits = [self._restored(key, count) for key in keys]
        self.progress.advance(stage, sum(map(len, fits)))

        def run(task: _Task) -> tuple[_Task, list[Params]]:
            learner = learners[task.learner]
            own = [replace(folds[n], start=starts[task.learner].fits[n] if starts else None) for n in task.folds]
            return task, list(learner.fit_folds(self.views[learner.view], self.classes, own))

        tasks = [task for task in _tasks(learners, count) if not fits[task.learner]]
        calls = [partial(run, task) for task in tasks if learners[task.learner].fits_in_parallel]
        in_turn = (run(task) for task in tasks if not learners[task.learner].fits_in_parallel)
        for task, params in itertools.chain(in_parallel(calls), in_turn):
            finished = fits[task.learner]
            finished.update(zip(task.folds, params, strict=True))
            self.progress.advance(stage, len(task.folds))
            if len(finished) == count:
                self.checkpoints[keys[task.learner]] = save_fits([finished[n] for n in range(count)])
        return [[finished[n] for n in range(count)] for finished in fits]

    def _restored(self, key: str, count: int) -> dict[int, Params]:
        """The fits of a checkpoint by fold, or none if no earlier attempt got that far."""
        saved = self.checkpoints.get(key)
        return {} if saved is None else dict(enumerate(load_fits(saved, count)))

    def _fold(self, number: int, rows: Labeled) -> Fold:
        weights = (rows.weights / rows.weights.mean()).astype(np.float32)
        seed = (self.seed * 101 + number) % 2**31
        values = None if self.values is None else self.values[rows.rows]
        return Fold(rows.rows, self.codes[rows.labels], weights, seed, None, values)


def _tasks(learners: Sequence[Learner], folds: int) -> list[_Task]:
    """The longest come first, so that no core is left waiting for one at the end."""
    tasks = []
    for position, learner in enumerate(learners):
        if learner.batches_folds:
            tasks.append(_Task(position, range(folds)))
        else:
            tasks += [_Task(position, range(fold, fold + 1)) for fold in range(folds)]
    return sorted(tasks, key=lambda task: -len(task.folds))
