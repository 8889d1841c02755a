"""Ridge regression on one-hot labels: over a view as it is, or over random features of a Matérn kernel."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.learners.base import LinearModel, Params, TrainingSet, to_array
from reprior.learners.memory import in_batches
from reprior.numerics.gram import median_distance
from reprior.numerics.thinning import subsample_by_class

# Regression outputs lie near 0 and 1. This brings them to the size of logits.
SHARPNESS = 8
# These bound the time and the memory: the rows to learn from, and the size of one block of the Gram matrix.
MOST_ROWS = 20_000
BLOCK_ROWS = 2048
BLOCK_COLUMNS = 256
# The number of random features of the model, and of the pilot fit that learns which columns matter.
FEATURES = 4096
PILOT_FEATURES = 1024
# Rows with more columns than this get no pilot fit.
WIDEST_FOR_PILOT = 256
# Rows with at most this many columns have few directions to cover, and get half as many features.
NARROW = 32
# The bandwidth is in median distances. Both were set by hand, since a search would multiply a job's time.
RIDGE = 0.02
BANDWIDTH = 1.3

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
    """Random Fourier features keep the source's rows out of the artifact, and the cost linear in the rows."""

    name = "kernel"
    is_costly = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        rng = np.random.default_rng(seed)
        width = examples.x.shape[1]
        examples = self._thinned(examples, seed)
        metric = None
        if width <= WIDEST_FOR_PILOT:
            pilot = self._fit_features(examples, None, PILOT_FEATURES, rng)
            metric = self._learned_metric(pilot, examples.x[:2000])
        count = self.scaled(FEATURES // 2 if width <= NARROW else FEATURES)
        # The artifact stores a frequency for each column and feature, so wide rows get fewer features.
        most = max(2**20 // width, 512)
        return self._fit_features(examples, metric, int(np.clip(count, 256, most)), rng)

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        expand = self._fourier_features(params)
        weight = self.tensor(params["weight"])
        return to_array(in_batches(lambda rows: expand(self.tensor(x[rows])) @ weight, len(x), 256)) + params["bias"]

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        features = graph.op("Cos", graph.op("Gemm", x, params["frequencies"], params["phases"]))
        return super().emit(params, graph, features)

    def _fit_features(
        self, examples: TrainingSet, metric: np.ndarray | None, count: int, rng: np.random.Generator
    ) -> Params:
        # Student-t frequencies with 3 degrees of freedom give the Matérn 3/2 kernel.
        frequencies = rng.standard_normal((examples.x.shape[1], count)) / np.sqrt(rng.chisquare(3, count) / 3)
        frequencies /= BANDWIDTH * median_distance(examples.x if metric is None else examples.x @ metric)
        if metric is not None:
            frequencies = metric @ frequencies
        phases = rng.uniform(0, 2 * np.pi, count)
        params = {"frequencies": frequencies.astype(np.float32), "phases": phases.astype(np.float32)}
        # Each feature's mean square is 1/2, so this ridge amounts to RIDGE for a kernel whose diagonal is 1.
        weight, bias = self.solve(examples, self._fourier_features(params), RIDGE * count / 2)
        return params | {"weight": weight, "bias": bias}

    def _learned_metric(self, pilot: Params, x: np.ndarray) -> np.ndarray:
        """Stretch the directions along which the pilot fit changes, so that useless columns stop blurring distances.

        As in a recursive feature machine (Radhakrishnan et al., 2024), this is a power of the gradients' outer product.
        """
        frequencies = self.tensor(pilot["frequencies"])
        weight = self.tensor(pilot["weight"])
        sines = torch.addmm(self.tensor(pilot["phases"]), self.tensor(x), frequencies).sin_()
        outer_product = frequencies @ ((sines.T @ sines) * (weight @ weight.T)) @ frequencies.T
        eigenvalues, eigenvectors = np.linalg.eigh(to_array(outer_product).astype(float))
        stretches = (eigenvalues / max(eigenvalues.max(), 1e-300)).clip(1e-8) ** 0.35
        return (eigenvectors * stretches) @ eigenvectors.T

    def _fourier_features(self, params: Params) -> FeatureMap:
        frequencies = self.tensor(params["frequencies"])
        phases = self.tensor(params["phases"])
        return lambda x: torch.addmm(phases, x, frequencies).cos_()


def _add_inner_products(gram: torch.Tensor, columns: torch.Tensor) -> None:
    """Add the columns' inner products to the lower half of `gram`, which is all that Cholesky's method reads."""
    for start in range(0, len(gram), BLOCK_COLUMNS):
        end = start + BLOCK_COLUMNS
        gram[start:end, :end].addmm_(columns[:, start:end].T, columns[:, :end])


def _solve_with_ridge(gram: torch.Tensor, right: torch.Tensor, ridge: float) -> torch.Tensor:
    # The second term exceeds float32's rounding of the Gram matrix, which could otherwise make it indefinite.
    gram.diagonal().add_(ridge + 1e-6 * gram.trace())
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))
