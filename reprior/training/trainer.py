"""Fit learners, fold by fold, and keep each finished fit for a later attempt."""

import itertools
from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import safetensors.numpy

from reprior.learners.base import Fold, Learner, Params, stacked
from reprior.learners.views.plain import View
from reprior.training.progress import ProgressMeter
from reprior.training.rows import Labeled


@dataclass(frozen=True)
class Member:
    """One learner, fitted once or once for each fold."""

    learner: Learner
    fits: list[Params]
    target: np.ndarray  # (fits, m, K)
    # (n, K): each labelled row's logits from the fit that left it out. Empty after a single fit.
    held_out: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))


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
    # A job's steps come in the same order in every attempt, so a step's number names it.
    _steps: Iterator[int] = field(default_factory=itertools.count)

    @property
    def classes(self) -> int:
        return len(self.codes)

    def fit(self, stage: str, learner: Learner, rows: Labeled) -> Member:
        fits = self._fits(stage, learner, [rows], None)
        x = self.views[learner.view][self.target]
        return Member(
            learner, fits, (self._logits(learner, fits[0], x) if x.shape[0] else np.empty((0, self.classes)))[None]
        )

    def cross_fit(
        self,
        stage: str,
        learner: Learner,
        rows: Labeled,
        folds: np.ndarray,
        training_sets: Sequence[Labeled] | None = None,
        start: Member | None = None,
    ) -> Member:
        """Fit j learns from the rows outside fold j, or from `training_sets[j]`, which must owe nothing to fold j."""
        x = self.views[learner.view]
        if not learner.trains:
            single = self.fit(stage, learner, rows)
            return Member(learner, single.fits, single.target, self._logits(learner, single.fits[0], x[rows.rows]))
        training_sets = training_sets or [rows.take(folds != fold) for fold in range(folds.max() + 1)]
        fits = self._fits(stage, learner, training_sets, start)
        held_out = np.empty((len(rows), self.classes), np.float32)
        target = np.empty((len(fits), self.target.stop - self.target.start, self.classes), np.float32)
        for fold, params in enumerate(fits):
            own = rows.rows[folds == fold]
            logits = self._logits(learner, params, stacked([x[own], x[self.target]]))
            held_out[folds == fold], target[fold] = logits[: len(own)], logits[len(own) :]
        return Member(learner, fits, target, held_out)

    def _logits(self, learner: Learner, params: Params, x: np.ndarray) -> np.ndarray:
        return learner.logits(params, x)[:, self.codes]

    def _fits(
        self, stage: str, learner: Learner, training_sets: Sequence[Labeled], start: Member | None
    ) -> list[Params]:
        key = f"{next(self._steps)}-{learner.name}"
        if (saved := self.checkpoints.get(key)) is not None:
            arrays = safetensors.numpy.load(saved)
            self.progress.advance(stage, len(training_sets))
            prefixes = [f"{fold}." for fold in range(len(training_sets))]
            return [{name.removeprefix(p): a for name, a in arrays.items() if name.startswith(p)} for p in prefixes]
        folds, fits = [], []
        for number, rows in enumerate(training_sets):
            weights, seed = (rows.weights / rows.weights.mean()).astype(np.float32), (self.seed * 101 + number) % 2**31
            folds.append(Fold(rows.rows, self.codes[rows.labels], weights, seed, start.fits[number] if start else None))
        self.progress.show(stage)
        for params in learner.fit_folds(self.views[learner.view], self.classes, folds):
            fits.append(params)
            self.progress.advance(stage)
        self.checkpoints[key] = safetensors.numpy.save(named_arrays(fits))
        return fits


def named_arrays(fits: list[Params], prefix: str = "") -> Params:
    # safetensors writes an array's memory as it lies, whatever its strides.
    return {
        f"{prefix}{fold}.{name}": np.require(array, requirements="C")
        for fold, params in enumerate(fits)
        for name, array in params.items()
    }
