"""Ridge regression on one-hot labels: over a view as it is, or over random features of a Matérn kernel."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from reprior.artifact.graph import Graph
from reprior.learners.base import Learner, Params, TrainingSet, to_array
from reprior.learners.memory import in_batches
from reprior.numerics.gram import median_distance
from reprior.numerics.thinning import thin_out

# Regression outputs lie near 0 and 1. This brings them to the size of logits.
SHARPNESS = 8
# They bound time and memory: the rows learned from, and the rows and columns of one block of the Gram matrix.
MOST_ROWS = 20_000
BLOCK_ROWS = 2048
STRIP = 256
# Random features of the model, and of the quick first fit that learns which columns matter.
FEATURES = 4096
PILOT_FEATURES = 1024
# Rows of so few columns have few directions to cover, and get half as many features.
NARROW = 32
# The bandwidth is in median distances. Both were set by hand: a search would multiply a job's time.
RIDGE = 0.02
BANDWIDTH = 1.3

Expand = Callable[[torch.Tensor], torch.Tensor]


class Ridge(Learner):
    name = "ridge"
    uses_torch = is_thread_safe = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        examples = _thinned(examples, self.scaled(MOST_ROWS), seed)
        centre = examples.x.mean(axis=0)
        spread = float(np.sqrt(examples.x.var(axis=0).sum())) or 1.0
        shift = self.tensor(centre)
        weight, bias = self.solve(examples, lambda x: (x - shift) / spread, ridge=0.1)
        return {"weight": weight / spread, "bias": bias - centre @ weight / spread}

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        return x @ params["weight"] + params["bias"]

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.op("Gemm", x, params["weight"], params["bias"])

    def solve(self, examples: TrainingSet, expand: Expand, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        x = self.tensor(examples.x)
        roots = self.tensor(np.sqrt(examples.weights))[:, None]
        targets = functional.one_hot(self.tensor(examples.labels), examples.classes).float()
        mean = (roots.square() * targets).mean(dim=0)
        targets = (targets - mean) * roots
        if len(x) <= (width := expand(x[:1]).shape[1]):
            features = expand(x) * roots
            gram = _add_lower_half(x.new_zeros(len(x), len(x)), features.T)
            weight = features.T @ _solve(gram, targets, ridge)
        else:
            gram = x.new_zeros(width, width)
            moment = x.new_zeros(width, examples.classes)
            for rows, scale, wanted in zip(*(part.split(BLOCK_ROWS) for part in (x, roots, targets)), strict=True):
                features = expand(rows) * scale
                _add_lower_half(gram, features)
                moment.addmm_(features.T, wanted)
            weight = _solve(gram, moment, ridge)
        return to_array(SHARPNESS * weight), to_array(SHARPNESS * mean)


class KernelRidge(Ridge):
    """Random features keep the source's rows out of the artifact, and the cost linear in the rows."""

    name = "kernel"
    is_costly = True

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        rng = np.random.default_rng(seed)
        width = examples.x.shape[1]
        examples = _thinned(examples, self.scaled(MOST_ROWS), seed)
        metric = None
        if width <= 256:
            metric = self._learned_metric(self._fit(examples, None, PILOT_FEATURES, rng), examples.x[:2000])
        # The frequencies are stored, so wide rows get fewer.
        count = int(np.clip(self.scaled(FEATURES // 2 if width <= NARROW else FEATURES), 256, max(2**20 // width, 512)))
        return self._fit(examples, metric, count, rng)

    def _fit(self, examples: TrainingSet, metric: np.ndarray | None, count: int, rng: np.random.Generator) -> Params:
        # Student-t frequencies with 3 degrees of freedom give the Matérn 3/2 kernel.
        frequencies = rng.standard_normal((examples.x.shape[1], count)) / np.sqrt(rng.chisquare(3, count) / 3)
        frequencies /= BANDWIDTH * median_distance(examples.x if metric is None else examples.x @ metric)
        params = {
            "frequencies": (frequencies if metric is None else metric @ frequencies).astype(np.float32),
            "phases": rng.uniform(0, 2 * np.pi, count).astype(np.float32),
        }
        # Each feature's mean square is 1/2, so this ridge is RIDGE beside a kernel whose diagonal is 1.
        weight, bias = self.solve(examples, self._waves(params), RIDGE * count / 2)
        return params | {"weight": weight, "bias": bias}

    def _learned_metric(self, pilot: Params, x: np.ndarray) -> np.ndarray:
        """Stretch the directions along which a first fit changes, as in a recursive feature machine
        (Radhakrishnan et al., 2024). Columns that say nothing then stop blurring the distances."""
        frequencies, phases, weight = (self.tensor(pilot[name]) for name in ("frequencies", "phases", "weight"))
        slopes = torch.addmm(phases, self.tensor(x), frequencies).sin_()
        outer = frequencies @ ((slopes.T @ slopes) * (weight @ weight.T)) @ frequencies.T
        values, vectors = np.linalg.eigh(to_array(outer).astype(float))
        return (vectors * (values / max(values.max(), 1e-300)).clip(1e-8) ** 0.35) @ vectors.T

    def _waves(self, params: Params) -> Expand:
        frequencies = self.tensor(params["frequencies"])
        phases = self.tensor(params["phases"])
        return lambda x: torch.addmm(phases, x, frequencies).cos_()

    def logits(self, params: Params, x: np.ndarray) -> np.ndarray:
        waves = self._waves(params)
        weight = self.tensor(params["weight"])
        return to_array(in_batches(lambda rows: waves(self.tensor(x[rows])) @ weight, len(x), 256)) + params["bias"]

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return super().emit(
            params, graph, graph.op("Cos", graph.op("Gemm", x, params["frequencies"], params["phases"]))
        )


def _add_lower_half(gram: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
    """Of the columns' inner products. Cholesky's method reads no more."""
    for end in range(STRIP, len(gram) + STRIP, STRIP):
        gram[end - STRIP : end, :end].addmm_(columns[:, end - STRIP : end].T, columns[:, :end])
    return gram


def _solve(gram: torch.Tensor, right: torch.Tensor, ridge: float) -> torch.Tensor:
    # The second term is above float32's rounding of the Gram matrix, which could otherwise make it indefinite.
    gram.diagonal().add_(ridge + 1e-6 * gram.trace())
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))


def _thinned(examples: TrainingSet, most: int, seed: int) -> TrainingSet:
    if len(examples.x) <= most:
        return examples
    return examples.take(*thin_out(examples.labels, examples.weights, most, seed))
