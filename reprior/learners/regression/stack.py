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
from reprior.learners.parallel import parallel_map
from reprior.learners.regression.base import ValueLearner
from reprior.learners.regression.regressors import REGRESSORS
from reprior.learners.regression.thresholds import emit_thresholds, fit_thresholds
from reprior.learners.views.plain import emit_squashed, squashed
from reprior.numerics.gram import at_most

# A single fit has no rows left out, so it first cross-fits in this many folds.
INNER_FOLDS = 3
WEIGHING_ROWS = 20_000
# A regressor with a smaller share of the stack is not worth its time in the served model.
LEAST_SHARE = 0.03

# One fit of each regressor, by its name.
Fits = dict[str, Params]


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
        """Each fold has its own regressors. All folds share the regressors' weights and the thresholds."""
        rows, firsts = np.unique(np.concatenate([fold.rows for fold in folds]), return_index=True)
        labels = np.concatenate([fold.labels for fold in folds])[firsts]
        weights = np.concatenate([fold.weights for fold in folds])[firsts]
        values = np.concatenate([self._values_of(fold) for fold in folds])[firsts]
        spread = float(values.std()) or 1.0
        normal_scores = ndtri((rankdata(values) - 0.5) / len(values))
        outputs = np.c_[(values - values.mean()) / spread, normal_scores].astype(np.float32)
        examples = TrainingSet(x[rows], labels, weights, outputs.shape[1], outputs)

        trained_on = [np.isin(rows, fold.rows) for fold in folds]
        if len(folds) == 1 and len(rows) >= INNER_FOLDS:
            inner = np.random.default_rng(folds[0].seed).permutation(len(rows)) % INNER_FOLDS
            trained_on += [inner != number for number in range(INNER_FOLDS)]
        fits = self._fit_regressors(examples, trained_on, folds[0].seed)
        shared = self._fit_stack(examples, trained_on, fits)
        shared["unit"] = np.array([spread, values.mean() - self.origin])
        kept = [name for name, shares in zip(self.regressors, shared["shares"], strict=True) if shares.any()]
        for own in fits[: len(folds)]:
            yield shared | {f"{name}.{key}": value for name in kept for key, value in own[name].items()}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        by_rank = emit_thresholds(params, graph, self._emit_stack(params, graph, x))
        return graph.op("Gather", by_rank, self.ranks, axis=1)

    def emit_values(self, params: Params, graph: Graph, x: str) -> str:
        spread, mean = params["unit"]
        standardised = graph.op("Gather", self._emit_stack(params, graph, x), [0], axis=1)
        return graph.op("Add", graph.op("Mul", standardised, spread), mean)

    @cached_property
    def _learners(self) -> dict[str, Learner]:
        return {name: REGRESSORS[name](self.view, self.device, self.effort) for name in self.regressors}

    def _values_of(self, fold: Fold) -> np.ndarray:
        """Grades have no values of their own, so their positions stand in."""
        return np.array(self.positions)[fold.labels] if fold.values is None else fold.values

    def _fit_regressors(self, examples: TrainingSet, trained_on: list[np.ndarray], seed: int) -> list[Fits]:
        def fit(task: tuple[int, str]) -> Params:
            number, name = task
            own = examples.take(trained_on[number])
            return self._learners[name].fit(replace(own, x=_input_of(name, own.x)), (seed + number) % 2**31)

        each = parallel_map if self.device.type == "cpu" else map
        fits = iter(each(fit, product(range(len(trained_on)), self.regressors)))
        return [{name: next(fits) for name in self.regressors} for _ in trained_on]

    def _predict_each(self, fits: Fits, x: np.ndarray) -> np.ndarray:
        """(rows, regressors, outputs)."""
        return np.stack([learner.logits(fits[name], _input_of(name, x)) for name, learner in self._learners.items()], 1)

    def _fit_stack(self, examples: TrainingSet, trained_on: list[np.ndarray], fits: list[Fits]) -> Params:
        """Each regressor's share in each output, and the thresholds, from the rows that the fits left out."""
        # A lone fit had too few rows to leave any out, so those that it saw must do.
        masks = [~seen for seen in trained_on] if len(fits) > 1 else trained_on
        left_out = [at_most(np.flatnonzero(mask), WEIGHING_ROWS // len(fits)) for mask in masks]
        by_fit = [self._predict_each(fits[i], examples.x[rows]) for i, rows in enumerate(left_out) if len(rows)]
        predictions = np.concatenate(by_fit).astype(float)
        held_out = examples.take(np.concatenate(left_out))
        assert held_out.values is not None
        shares = np.ones(predictions.shape[1:])
        bias = np.zeros(predictions.shape[2])
        if len(self.regressors) > 1:
            for output, actual in enumerate(held_out.values.T):
                shares[:, output], bias[output] = _fit_shares(predictions[:, :, output], actual, held_out.weights)
        stacked = (predictions * shares).sum(axis=1) + bias
        thresholds = fit_thresholds(stacked, self.ranks[held_out.labels], held_out.weights, len(self.positions))
        return thresholds | {"shares": shares, "bias": bias}

    def _emit_stack(self, params: Params, graph: Graph, x: str) -> str:
        def emit() -> str:
            terms = []
            for (name, learner), shares in zip(self._learners.items(), params["shares"], strict=True):
                own = {key.partition(".")[2]: value for key, value in params.items() if key.startswith(f"{name}.")}
                if own:
                    given = x if name == "linear" else graph.once(("squashed", x), partial(emit_squashed, graph, x))
                    terms.append(graph.op("Mul", learner.emit(own, graph, given), shares))
            return graph.op("Sum", *terms, params["bias"])

        return graph.once(id(params), emit)


def _input_of(regressor: str, x: np.ndarray) -> np.ndarray:
    """The linear regressor's features are not squashed, so that its line goes on beyond the source's range."""
    return x if regressor == "linear" else squashed(x)


def _fit_shares(predictions: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The regressors' shares, which are not negative, and an intercept."""
    means = np.average(predictions, 0, weights)
    mean = np.average(actual, 0, weights)
    roots = np.sqrt(weights)
    centred = (predictions - means) * roots[:, None]
    target = (actual - mean) * roots
    shares = nnls(centred, target)[0]
    is_kept = shares >= LEAST_SHARE * shares.sum()
    shares = nnls(centred * is_kept, target)[0]
    if not shares.any():
        shares[0] = 1e-9  # One regressor always stays, to give the graph's output its shape.
    return shares, float(mean - means @ shares)
