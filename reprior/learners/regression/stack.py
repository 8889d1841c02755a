"""Regressors, weighed on the rows that they left out, with a probability for each bin or grade on top."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri
from scipy.stats import rankdata

from reprior.artifact.graph import Graph
from reprior.learners.base import Fold, Learner, Params, TrainingSet
from reprior.learners.lanes import map_side_by_side
from reprior.learners.regression.base import ValueLearner
from reprior.learners.regression.regressors import REGRESSORS
from reprior.learners.regression.thresholds import emit_thresholds, fit_thresholds
from reprior.learners.views.plain import emit_squashed, squashed
from reprior.numerics.gram import at_most

# A single fit has no rows left out, so it first cross-fits in this many folds.
INNER_FOLDS = 3
WEIGHING_ROWS = 20_000
# A regressor with less of the say is not worth its time in the served model.
LEAST_SHARE = 0.03


@dataclass(frozen=True)
class Regression(ValueLearner):
    """It predicts the label and its normal score. For a skewed label, the second places a row among the bins better."""

    regressors: tuple[str, ...] = tuple(REGRESSORS)

    name = "regression"
    batches_folds = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        whole = Fold(np.arange(len(examples.x)), examples.labels, examples.weights, seed, None, examples.values)
        return next(self.fit_folds(examples.x, examples.classes, [whole]))

    def fit_folds(self, x: np.ndarray, classes: int, folds: Sequence[Fold]) -> Iterator[Params]:
        rows, firsts = np.unique(np.concatenate([fold.rows for fold in folds]), return_index=True)
        labels, weights, values = (
            np.concatenate(parts)[firsts] for parts in zip(*map(self._columns, folds), strict=True)
        )
        spread = float(values.std()) or 1.0
        wanted = np.c_[(values - values.mean()) / spread, ndtri((rankdata(values) - 0.5) / len(values))]
        examples = TrainingSet(x[rows], labels, weights, wanted.shape[1], wanted.astype(np.float32))

        trained_on = [np.isin(rows, fold.rows) for fold in folds]
        if len(folds) == 1 and len(rows) >= INNER_FOLDS:
            inner = np.random.default_rng(folds[0].seed).permutation(len(rows)) % INNER_FOLDS
            trained_on += [inner != number for number in range(INNER_FOLDS)]
        fits = self._fit_regressors(examples, trained_on, folds[0].seed)
        weighing = self._weigh(examples, trained_on, fits)
        shared = weighing | {"unit": np.array([spread, values.mean() - self.origin])}
        kept = [name for name, shares in zip(self.regressors, weighing["shares"], strict=True) if shares.any()]
        for own in fits[: len(folds)]:
            yield shared | {f"{name}.{key}": value for name in kept for key, value in own[name].items()}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.op(
            "Gather", emit_thresholds(params, graph, self._emit_stack(params, graph, x)), self.ranks, axis=1
        )

    def emit_values(self, params: Params, graph: Graph, x: str) -> str:
        scaled = graph.op("Gather", self._emit_stack(params, graph, x), [0], axis=1)
        return graph.op("Add", graph.op("Mul", scaled, params["unit"][0]), params["unit"][1])

    @cached_property
    def _parts(self) -> dict[str, Learner]:
        return {name: REGRESSORS[name](self.view, self.device, self.effort) for name in self.regressors}

    def _columns(self, fold: Fold) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return fold.labels, fold.weights, np.array(self.positions)[fold.labels] if fold.values is None else fold.values

    def _fit_regressors(
        self, examples: TrainingSet, trained_on: list[np.ndarray], seed: int
    ) -> list[dict[str, Params]]:
        def fit(task: tuple[int, str]) -> Params:
            number, name = task
            own = examples.take(trained_on[number])
            return self._parts[name].fit(replace(own, x=_seen_by(name, own.x)), (seed + number) % 2**31)

        each = map_side_by_side if self.device.type == "cpu" else map
        fits = iter(each(fit, product(range(len(trained_on)), self.regressors)))
        return [{name: next(fits) for name in self.regressors} for _ in trained_on]

    def _weigh(self, examples: TrainingSet, trained_on: list[np.ndarray], fits: list[dict[str, Params]]) -> Params:
        """Each regressor's share in each output, and the thresholds. With too few rows to leave out, by those seen."""
        left_out = [np.flatnonzero(~seen) for seen in trained_on] if len(fits) > 1 else [np.flatnonzero(trained_on[0])]
        left_out = [at_most(rows, WEIGHING_ROWS // len(fits)) for rows in left_out]
        predictions = np.concatenate(
            [
                np.stack(
                    [part.logits(own[name], _seen_by(name, examples.x[rows])) for name, part in self._parts.items()], 1
                )
                for rows, own in zip(left_out, fits, strict=True)
                if len(rows)
            ]
        ).astype(float)
        held_out = examples.take(np.concatenate(left_out))
        assert held_out.values is not None
        shares = np.ones(predictions.shape[1:])
        bias = np.zeros(predictions.shape[2])
        for output in range(len(bias)) if len(self.regressors) > 1 else ():
            shares[:, output], bias[output] = _mix(
                predictions[:, :, output], held_out.values[:, output], held_out.weights
            )
        stacked = (predictions * shares).sum(axis=1) + bias
        thresholds = fit_thresholds(stacked, self.ranks[held_out.labels], held_out.weights, len(self.positions))
        return thresholds | {"shares": shares, "bias": bias}

    def _emit_stack(self, params: Params, graph: Graph, x: str) -> str:
        def emit() -> str:
            terms = []
            for (name, part), shares in zip(self._parts.items(), params["shares"], strict=True):
                if own := {key.partition(".")[2]: value for key, value in params.items() if key.startswith(f"{name}.")}:
                    seen = x if name == "linear" else graph.once(("squashed", x), partial(emit_squashed, graph, x))
                    terms.append(graph.op("Mul", part.emit(own, graph, seen), shares))
            return graph.op("Sum", *terms, params["bias"])

        return graph.once(id(params), emit)


def _seen_by(name: str, x: np.ndarray) -> np.ndarray:
    """A line is to stay a line, however far it goes."""
    return x if name == "linear" else squashed(x)


def _mix(predictions: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Shares that are not negative, and an intercept. One regressor always stays, to give the result its shape."""
    means = np.average(predictions, 0, weights)
    mean = np.average(wanted, 0, weights)
    roots = np.sqrt(weights)
    centred = (predictions - means) * roots[:, None]
    target = (wanted - mean) * roots
    shares = nnls(centred, target)[0]
    shares = nnls(centred * (shares >= LEAST_SHARE * shares.sum()), target)[0]
    shares[0] += 1e-9 * (not shares.any())
    return shares, float(mean - means @ shares)
