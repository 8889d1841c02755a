"""A user's classifier as learners of the pool.

Each learner takes the log of the classifier's probabilities plus a floor of its own, and the pool's calibration mixes
them. A forest's zeros need a high floor, and a network's tails a low one. No mix changes the order of a row's classes.
"""

import hashlib
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from reprior.artifact.graph import Graph
from reprior.artifact.wrapped import SCORES, Wrapped
from reprior.core.errors import InvalidInputError, quoted
from reprior.features.tensors import Tensors
from reprior.io.dataset import take_rows
from reprior.learners.base import Learner, Params, TrainingSet, run_emitted
from reprior.learners.views.plain import OnProgress, View
from reprior.wrapping.estimators import fitted_clone, label_values, scores_of
from reprior.wrapping.row_forms import RowForm

# The lowest floor is just above the rounding of a probability in single precision.
FLOORS = (1e-7, 1e-3, 3e-2, 1.0)
# Logits have no such rounding, so for them this takes the place of the lowest floor.
NO_FLOOR = 1e-30


@dataclass(eq=False)
class WrappedScores(View):
    """What a fitted classifier gives for the rows."""

    wrapped: Wrapped
    cost = 5

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        scores, _ = self.wrapped.scores(tensors.dataset, tensors.schema, [0])
        return scores[0]

    def emit(self, graph: Graph) -> str:
        return graph.input(f"{SCORES}0", np.float32, ["outputs"])


@dataclass(frozen=True, kw_only=True)
class Fitted(Learner):
    """A classifier that is used as it is. Fitting only finds out what form its scores have."""

    floor: float
    # For each class, its position among the classifier's `outputs`.
    columns: tuple[int, ...]
    outputs: int
    score_type: str | None = None
    # Whether the view holds the scores and nothing else. If not, they are its first columns.
    is_whole_view: bool = True

    name = "classifier"
    trains = False

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        scores = examples.x if self.is_whole_view else examples.x[:, : self.outputs]
        is_one_for_two = scores.shape[1] == 1 and self.outputs == 2
        if scores.shape[1] != self.outputs and not is_one_for_two:
            raise InvalidInputError(
                "output_mismatch",
                f"The classifier gives {scores.shape[1]} scores a row, but has {self.outputs} classes.",
            )
        return score_layout(scores, np.array(self.columns), self.score_type)

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        if not self.is_whole_view:
            x = graph.op("Gather", x, np.arange(self.outputs), axis=1)
        return emit_log_scores(params, graph, x, self.floor)


@dataclass(eq=False)
class Clones(View):
    """The job's rows as the user gave them, and the clones fitted to them. As a view, it is the rows' positions."""

    estimator: Any
    form: RowForm
    classes: list[str]
    resample: bool
    fits: list[Any] = field(default_factory=list)
    rows: Any = None
    # The learners share each fit and its scores, which are kept under a hash of what they came from.
    _layouts: dict[bytes, Params] = field(default_factory=dict)
    _scores: dict[bytes, np.ndarray] = field(default_factory=dict)

    def compute(self, tensors: Tensors, on_progress: OnProgress) -> np.ndarray:
        start = 0 if self.rows is None else self.rows.shape[0]
        new_rows = self.form.rows(tensors.dataset)
        self.rows = self.form.stacked([self.rows, new_rows] if start else [new_rows])
        return np.arange(start, self.rows.shape[0])[:, None]

    def emit(self, graph: Graph) -> str:
        return ""  # Each fit has an input of its own.

    def fit(self, examples: TrainingSet, seed: int) -> Params:
        key = _digest(examples.x, examples.labels, examples.weights, np.array(seed))
        if key not in self._layouts:
            self._layouts[key] = self._fit_clone(examples, seed)
        return dict(self._layouts[key])

    def scores(self, fit: int, positions: np.ndarray) -> np.ndarray:
        key = _digest(np.array(fit), positions)
        if key not in self._scores:
            self._scores[key] = scores_of(self.fits[fit], take_rows(self.rows, positions))
        return self._scores[key]

    def _fit_clone(self, examples: TrainingSet, seed: int) -> Params:
        positions = examples.x[:, 0]
        values, has_output = self._label_values(examples)
        rows = take_rows(self.rows, positions)
        fitted = fitted_clone(self.estimator, rows, values[examples.labels], examples.weights, seed, self.resample)
        outputs = np.asarray(getattr(fitted, "classes_", np.unique(values[has_output]))).tolist()
        columns = np.full(examples.classes, -1)
        columns[has_output] = [outputs.index(value) for value in values[has_output].tolist()]
        scores = scores_of(fitted, take_rows(self.rows, positions[:200]))
        if max(scores.shape[1], 2) != len(outputs):
            message = f"The classifier gives {scores.shape[1]} scores a row, for the classes {quoted(self.classes)}."
            raise InvalidInputError("output_mismatch", message)
        layout = score_layout(scores, columns, None) | {"fit": np.array(len(self.fits))}
        self.fits.append(fitted)
        return layout

    def _label_values(self, examples: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
        """For each class: the label that a clone is given for it, and whether the clone will have an output for it."""
        numbers = np.arange(examples.classes)
        is_network = hasattr(self.estimator, "to_onnx")
        if is_network:
            return numbers, np.ones(examples.classes, bool)
        has_rows = np.isin(numbers, examples.labels)  # A class with one row is missing from one fold.
        values = label_values(self.classes, self.estimator)
        if values is None:  # The classes that have rows are numbered with no gaps.
            values = has_rows.cumsum() - 1
        return values, has_rows


@dataclass(frozen=True, kw_only=True)
class CrossFitted(Learner):
    """A classifier that is cloned and fitted again for each fold."""

    view: Clones
    floor: float

    name = "classifier"
    reflects_single_rows = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        return self.view.fit(examples, seed)

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        scores = self.view.scores(int(params["fit"]), x[:, 0])
        return run_emitted(partial(emit_log_scores, params, floor=self.floor), scores)

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        scores = graph.input(f"{SCORES}{params['fit']}", np.float32, ["outputs"])
        return emit_log_scores(params, graph, scores, self.floor)


def score_layout(scores: np.ndarray, columns: np.ndarray, score_type: str | None) -> Params:
    """Parameters that say how to read such scores. `columns` is −1 for a class that the classifier does not know."""
    is_bounded = scores.min() >= -1e-6 and scores.max() <= 1 + 1e-6
    if score_type == "probability" and not is_bounded:
        raise InvalidInputError(
            "not_probabilities",
            f"The classifier's scores run from {scores.min():.3g} to {scores.max():.3g}. Use score_type=logit.",
        )
    are_probabilities = is_bounded and score_type != "logit"
    return {
        "columns": columns,
        "are_probabilities": np.array(are_probabilities),
        "is_single": np.array(scores.shape[1] == 1),
    }


def emit_log_scores(params: Params, graph: Graph, x: str, floor: float) -> str:
    """Add the nodes that turn the scores `x` into the log of each class's probability plus the floor."""
    if params["is_single"]:
        # A single score is the second class's. An export may add a column before it, so the last column is taken.
        x = graph.op("Gather", x, [-1], axis=1)
        first = graph.op("Sub", 1.0, x) if params["are_probabilities"] else graph.op("Mul", x, 0.0)
        x = graph.op("Concat", first, x, axis=1)
    if not params["are_probabilities"]:
        x = graph.op("Softmax", x, axis=1)
        floor = NO_FLOOR if floor == FLOORS[0] else floor
    # A last column of zeros stands for any class that the classifier does not know.
    with_unknown = graph.op("Pad", graph.op("Relu", x), [0, 0, 0, 1])
    probabilities = graph.op("Gather", with_unknown, params["columns"], axis=1)
    return graph.op("Log", graph.op("Add", probabilities, floor))


def _digest(*arrays: np.ndarray) -> bytes:
    return hashlib.sha256(b"|".join(array.tobytes() for array in arrays)).digest()
