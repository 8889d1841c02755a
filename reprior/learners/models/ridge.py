"""Ridge regression on one-hot labels: over a view as it is, or over random features of a spline kernel."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.learners.base import LinearModel, Params, TrainingSet, to_array
from reprior.learners.memory import in_batches
from reprior.numerics.gram import at_most
from reprior.numerics.thinning import subsample_by_class

# Regression outputs lie near 0 and 1. This brings them to the size of logits.
SHARPNESS = 8
# These bound the time and the memory: the rows to learn from, and the size of one block of the Gram matrix.
MOST_ROWS = 20_000
BLOCK_ROWS = 2048
BLOCK_COLUMNS = 256
# There is a random feature for every two rows, within these limits. Rows of many columns have more directions to cover.
NARROW = 32
NARROW_FEATURES = (768, 2048)
WIDE_FEATURES = (1024, 3072)
# Rows with more columns than this get no pilot fit, which learns which columns matter.
WIDEST_FOR_PILOT = 256
PILOT_FEATURES = 384
# Each feature's penalty grows with the columns. It was set by hand, since a search would multiply a job's time.
RIDGE_FOR_A_COLUMN = 1e-4
RIDGE_LIMITS = (0.0025, 0.03)
# A feature bends within this many standard deviations of the rows' mean.
KNOT_RANGE = 1.7
# The directions and the knots are fitted to this many rows.
SAMPLE_ROWS = 2000

# A map from rows to the features that the regression is linear in.
FeatureMap = Callable[[torch.Tensor], torch.Tensor]


class Ridge(LinearModel):
    name = "ridge"
    uses_torch = True
    is_thread_safe = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        examples = self._thinned(examples, seed)
        centre = examples.x.mean(axis=0)
        spread = float(np.sqrt(examples.x.var(axis=0).sum())) or 1.0
        centre_on_device = self.tensor(centre)
        weight, bias = self.solve(examples, lambda x: (x - centre_on_device) / spread, ridge=0.1)
        return {"weight": weight / spread, "bias": bias - centre @ weight / spread}

    def solve(self, examples: TrainingSet, expand: FeatureMap, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The weight and the bias of the features that `expand` gives."""
        x = self.tensor(examples.x)
        root_weights = self.tensor(np.sqrt(examples.weights))[:, None]
        y = functional.one_hot(self.tensor(examples.labels), examples.classes).float()
        mean = (root_weights.square() * y).mean(dim=0)
        y = (y - mean) * root_weights
        width = expand(x[:1]).shape[1]
        if len(x) <= width:  # The dual problem is the smaller one.
            features = expand(x) * root_weights
            gram = x.new_zeros(len(x), len(x))
            _add_inner_products(gram, features.T)
            weight = features.T @ _solve_with_ridge(gram, y, ridge)
        else:
            gram = x.new_zeros(width, width)
            moment = x.new_zeros(width, examples.classes)
            for start in range(0, len(x), BLOCK_ROWS):
                block = slice(start, start + BLOCK_ROWS)
                features = expand(x[block]) * root_weights[block]
                _add_inner_products(gram, features)
                moment.addmm_(features.T, y[block])
            weight = _solve_with_ridge(gram, moment, ridge)
        return to_array(SHARPNESS * weight), to_array(SHARPNESS * mean)

    def _thinned(self, examples: TrainingSet, seed: int) -> TrainingSet:
        most = self.scaled(MOST_ROWS)
        if len(examples.x) <= most:
            return examples
        return examples.take(*subsample_by_class(examples.labels, examples.weights, most, seed))


class KernelRidge(Ridge):
    """Each feature is a ReLU of a random direction, so that together they stand for a cubic spline's kernel.

    Random features keep the source's rows out of the artifact, and the cost linear in the rows. Alone they do a
    little worse than three times as many Fourier features, but the pool does as well, in a fifth of their time.
    """

    name = "kernel"
    is_costly = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        rng = np.random.default_rng(seed)
        examples = self._thinned(examples, seed)
        rows, width = examples.x.shape
        limits = NARROW_FEATURES if width <= NARROW else WIDE_FEATURES
        count = self.scaled(np.clip(rows / 2, *limits))
        # The artifact stores a number for each column and feature, so very wide rows get fewer features.
        most = max(2**20 // width, 512)
        directions = rng.standard_normal((width, int(np.clip(count, 256, most))))
        if width <= WIDEST_FOR_PILOT:
            pilot = self._fit_features(examples, rng.standard_normal((width, PILOT_FEATURES)), rng)
            directions = self._learned_metric(pilot, at_most(examples.x, SAMPLE_ROWS)) @ directions
        return self._fit_features(examples, directions, rng)

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        expand = self._random_features(params)
        weight = self.tensor(params["weight"])
        return to_array(in_batches(lambda rows: expand(self.tensor(x[rows])) @ weight, len(x), 256)) + params["bias"]

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        features = graph.op("Relu", graph.op("Gemm", x, params["directions"], params["offsets"]))
        return super().emit(params, graph, features)

    def _fit_features(self, examples: TrainingSet, directions: np.ndarray, rng: np.random.Generator) -> Params:
        width, count = directions.shape
        projections = self.tensor(at_most(examples.x, SAMPLE_ROWS)) @ self.tensor(directions)
        means = to_array(projections.mean(dim=0))
        deviations = to_array((projections - self.tensor(means)).square_().mean(dim=0).sqrt())
        knots = means + deviations * rng.uniform(-KNOT_RANGE, KNOT_RANGE, count)
        # Rows that are all alike deviate by rounding alone, which must not be scaled up.
        scale = float(max(deviations.mean(), 1e-3 * np.abs(means).mean())) or 1.0
        params = {"directions": (directions / scale).astype(np.float32), "offsets": (-knots / scale).astype(np.float32)}
        ridge = count * float(np.clip(RIDGE_FOR_A_COLUMN * width, *RIDGE_LIMITS))
        weight, bias = self.solve(examples, self._random_features(params), ridge)
        return params | {"weight": weight, "bias": bias}

    def _learned_metric(self, pilot: Params, x: np.ndarray) -> np.ndarray:
        """Stretch the directions along which the pilot fit changes, so that useless columns stop blurring distances.

        As in a recursive feature machine (Radhakrishnan et al., 2024), this is a power of the gradients' outer product.
        """
        directions = self.tensor(pilot["directions"])
        weight = self.tensor(pilot["weight"])
        slopes = self._random_features(pilot)(self.tensor(x)).sign_()
        outer_product = directions @ ((slopes.T @ slopes) * (weight @ weight.T)) @ directions.T
        eigenvalues, eigenvectors = np.linalg.eigh(to_array(outer_product).astype(float))
        stretches = (eigenvalues / max(eigenvalues.max(), 1e-300)).clip(1e-8) ** 0.35
        return (eigenvectors * stretches) @ eigenvectors.T

    def _random_features(self, params: Params) -> FeatureMap:
        directions = self.tensor(params["directions"])
        offsets = self.tensor(params["offsets"])
        return lambda x: torch.addmm(offsets, x, directions).relu_()


def _add_inner_products(gram: torch.Tensor, columns: torch.Tensor) -> None:
    """Add the columns' inner products to the lower half of `gram`, which is all that Cholesky's method reads."""
    for start in range(0, len(gram), BLOCK_COLUMNS):
        end = start + BLOCK_COLUMNS
        gram[start:end, :end].addmm_(columns[:, start:end].T, columns[:, :end])


def _solve_with_ridge(gram: torch.Tensor, right: torch.Tensor, ridge: float) -> torch.Tensor:
    # The second term exceeds float32's rounding of the Gram matrix, which could otherwise make it indefinite.
    gram.diagonal().add_(ridge + 1e-6 * gram.trace())
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))
