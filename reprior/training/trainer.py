"""Fit learners, fold by fold, and keep each finished fit for a later attempt."""

import itertools
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import safetensors.numpy

from reprior.learners.base import Fold, Learner, Params
from reprior.learners.lanes import map_side_by_side, side_by_side
from reprior.learners.views.plain import View
from reprior.numerics.gram import at_most
from reprior.training.progress import ProgressMeter
from reprior.training.rows import Labeled

GLIMPSED_ROWS = 1000


@dataclass(frozen=True)
class Member:
    """One learner, fitted once or once for each fold."""

    learner: Learner
    fits: list[Params]
    score_target: Callable[[Params], np.ndarray]
    # (n, K): each labelled row's logits from the fit that left it out. Empty after a single fit.
    held_out: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    # The logits of a few target rows, each from one fit. They show whether members still agree on the target.
    glimpse: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    # Fits the learner to all the labelled rows. Serving that in place of every fold's is several times as fast.
    refit: Callable[[], "Member"] | None = None

    @property
    def served(self) -> "Member":
        return self.refit() if self.refit else self

    @cached_property
    def target(self) -> np.ndarray:
        """(fits, m, K). A member that gets no vote is never asked for it."""
        return np.stack([self.score_target(params) for params in self.fits])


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
    values: np.ndarray | None = None  # for a label that is a number: by row, like the views
    # A job's steps come in the same order in every attempt, so a step's number names it.
    _steps: Iterator[int] = field(default_factory=itertools.count)

    @property
    def classes(self) -> int:
        return len(self.codes)

    def fit(self, stage: str, learner: Learner, rows: Labeled) -> Member:
        (fits,) = self.fit_each(stage, [learner], [rows])
        return Member(learner, fits, partial(self.logits, learner, self.target))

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
            given = zip(learners, self.fit_each(stage, learners, [rows]), strict=True)
            return [self.member(learner, fits, rows, np.zeros_like(folds)) for learner, fits in given]
        training_sets = training_sets or [rows.take(folds != fold) for fold in range(folds.max() + 1)]
        fitted = zip(learners, self.fit_each(stage, learners, training_sets, starts), strict=True)
        each = map_side_by_side if all(learner.fits_beside_others for learner in learners) else map
        return list(each(lambda pair: self.member(pair[0], pair[1], rows, folds), fitted))

    def member(self, learner: Learner, fits: list[Params], rows: Labeled, folds: np.ndarray) -> Member:
        held_out = np.empty((len(rows), self.classes), np.float32)
        glimpses = []
        glimpsed = at_most(np.arange(self.target.start, self.target.stop), GLIMPSED_ROWS)
        for fold, params in enumerate(fits):
            own = rows.rows[folds == fold]
            logits = self.logits(learner, np.r_[own, glimpsed[fold :: len(fits)]], params)
            held_out[folds == fold] = logits[: len(own)]
            glimpses.append(logits[len(own) :])
        return Member(learner, fits, partial(self.logits, learner, self.target), held_out, np.concatenate(glimpses))

    def logits(self, learner: Learner, rows: np.ndarray | slice, params: Params) -> np.ndarray:
        x = self.views[learner.view][rows]
        logits = learner.logits(params, x)[:, self.codes] if x.shape[0] else np.empty((0, self.classes))
        return logits.astype(np.float32, copy=False)

    def fit_each(
        self,
        stage: str,
        learners: Sequence[Learner],
        training_sets: Sequence[Labeled],
        starts: Sequence[Member] | None = None,
        first_fold: int = 0,
    ) -> list[list[Params]]:
        """For each learner, a fit on each training set."""
        count = len(training_sets)
        folds = list(itertools.starmap(self._fold, enumerate(training_sets, first_fold)))
        keys = [f"{next(self._steps)}-{learner.name}-{count}" for learner in learners]
        fits = [dict(enumerate(saved_fits(self.checkpoints.get(key), count))) for key in keys]
        self.progress.advance(stage, sum(map(len, fits)))

        def fit_part(position: int, numbers: range) -> tuple[int, range, list[Params]]:
            learner = learners[position]
            own = [replace(folds[n], start=starts[position].fits[n] if starts else None) for n in numbers]
            return position, numbers, list(learner.fit_folds(self.views[learner.view], self.classes, own))

        parts = [
            (position, numbers)
            for position, learner in enumerate(learners)
            for numbers in ([range(count)] if learner.batches_folds else [range(n, n + 1) for n in range(count)])
            if not fits[position]
        ]
        # The longest go first, so that no core is left waiting for one at the end.
        parts.sort(key=lambda part: -len(part[1]))
        together = [partial(fit_part, *part) for part in parts if learners[part[0]].fits_beside_others]
        alone = (fit_part(*part) for part in parts if not learners[part[0]].fits_beside_others)
        for position, numbers, params in itertools.chain(side_by_side(together), alone):
            fits[position].update(zip(numbers, params, strict=True))
            self.progress.advance(stage, len(numbers))
            if len(fits[position]) == count:
                arrays = named_arrays([fits[position][number] for number in range(count)])
                self.checkpoints[keys[position]] = safetensors.numpy.save(arrays)
        return [[own[number] for number in range(count)] for own in fits]

    def _fold(self, number: int, rows: Labeled) -> Fold:
        weights = (rows.weights / rows.weights.mean()).astype(np.float32)
        seed = (self.seed * 101 + number) % 2**31
        values = None if self.values is None else self.values[rows.rows]
        return Fold(rows.rows, self.codes[rows.labels], weights, seed, None, values)


def named_arrays(fits: list[Params], prefix: str = "") -> Params:
    # safetensors writes an array's memory as it lies, whatever its strides.
    return {
        f"{prefix}{fold}.{name}": np.require(array, requirements="C")
        for fold, params in enumerate(fits)
        for name, array in params.items()
    }


def saved_fits(saved: bytes | None, count: int) -> list[Params]:
    if saved is None:
        return []
    arrays = safetensors.numpy.load(saved)
    prefixes = [f"{fold}." for fold in range(count)]
    return [{name.removeprefix(p): a for name, a in arrays.items() if name.startswith(p)} for p in prefixes]
