"""Models of a handful of labelled target rows, each with its own help from the source, averaged by their errors."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np

from reprior.artifact.graph import Graph
from reprior.learners.base import Params, TrainingSet
from reprior.learners.regression.base import ValueLearner
from reprior.learners.regression.thresholds import emit_thresholds, thresholds_about
from reprior.learners.transfer.expansion import Expansion, left_out_errors, shares_by_error
from reprior.learners.transfer.flow import Flow
from reprior.learners.transfer.gaussian_process import fit_gaussian_process
from reprior.learners.transfer.mechanism import fit_mechanism, make_rows
from reprior.numerics.ridge import fit_ridge

# The first three fit a Gaussian process to the label, less what the source predicts: by its slopes within domains, by
# its whole model, or nothing. The last one is mechanism transfer.
MODELS = ("domain-slopes", "source-model", "target-rows", "mechanism")
# In standard deviations of the source's label. It gives the bins some spread even if all rows are predicted exactly.
LEAST_ERROR = 1e-4
# A few labels can agree by luck, so the error within the source's domains counts as this many rows more.
SOURCE_ERROR_ROWS = 0.25


@dataclass(frozen=True)
class SourceKnowledge:
    rows: np.ndarray  # (n, d + 1), with the standardised label last
    domains: np.ndarray  # (n,)
    mean: float  # of the label
    deviation: float  # of the label
    regression: ValueLearner
    fits: list[Params]
    flows: list[Flow]

    def within_domains(self) -> tuple[np.ndarray, float, float]:
        """The slopes of a regression with each domain centred, its mean squared error, and the inputs' spread."""
        means = np.array([self.rows[self.domains == domain].mean(axis=0) for domain in range(self.domains.max() + 1)])
        x, y = np.split(self.rows - means[self.domains], [-1], axis=1)
        slopes, _ = fit_ridge(x, y, np.ones(len(x)))
        mean_square = float(np.mean((y - x @ slopes) ** 2))
        spread = float(np.sqrt(x.var(axis=0).sum())) or 1.0
        return slopes[:, 0], mean_square, spread

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The standardised label, by the source's own model."""
        values = np.mean([self.regression.values(params, x) for params in self.fits], axis=0)
        return (values - self.mean) / self.deviation


@dataclass(frozen=True, kw_only=True)
class FewRows(ValueLearner):
    source: SourceKnowledge = field(compare=False)
    models: tuple[str, ...]
    edges: tuple[float, ...]

    name = "transfer"

    def fit(self, examples: TrainingSet, seed: int, start: Params | None = None) -> Params:
        assert examples.values is not None
        source = self.source
        x = examples.x.astype(float)
        y = (examples.values - source.mean) / source.deviation
        slopes, source_mean_square, spread = source.within_domains()
        made = make_rows(source.flows, np.c_[x, y], source.rows) if "mechanism" in self.models else []

        def fit_residuals(residuals: np.ndarray) -> tuple[Expansion, np.ndarray]:
            errors = left_out_errors(lambda kept: fit_gaussian_process(x[kept], residuals[kept], spread), x, residuals)
            return fit_gaussian_process(x, residuals, spread), errors

        def fit_model(name: str) -> tuple[Expansion, np.ndarray]:
            """The model, and its leave-one-out residuals."""
            if name == "domain-slopes":
                model, errors = fit_residuals(y - x @ slopes)
                return replace(model, slopes=model.slopes + slopes), errors
            if name == "source-model":  # `_emit_average` adds the source's model back.
                return fit_residuals(y - source.predict(examples.x))
            if name == "target-rows":
                return fit_residuals(y)
            return fit_mechanism(np.c_[x, y], made)

        models, residuals = zip(*map(fit_model, self.models), strict=True)
        shares = shares_by_error(np.array(residuals))
        # These are root-mean-square errors in the label's own unit: each model's, and then the average's.
        errors = source.deviation * np.sqrt(np.square(residuals).mean(axis=1))
        mean_squares = [shares @ errors**2, max(source_mean_square, LEAST_ERROR**2) * source.deviation**2]
        error = float(np.sqrt(np.average(mean_squares, weights=[len(x), SOURCE_ERROR_ROWS])))

        average = Expansion.mean(models, shares)
        params = {f"expansion.{name}": np.asarray(value) for name, value in vars(average).items()}
        params |= thresholds_about(np.array(self.edges) - self.origin, error)
        made_rows = sum(len(part.rows) for part in made)
        return params | {"shares": shares, "errors": errors, "error": np.array(error), "made_rows": np.array(made_rows)}

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        logits_by_rank = emit_thresholds(params, graph, self.emit_values(params, graph, x))
        return graph.op("Gather", logits_by_rank, self.ranks, axis=1)

    def emit_values(self, params: Params, graph: Graph, x: str) -> str:
        return graph.once(id(params), partial(self._emit_average, params, graph, x))

    def _emit_average(self, params: Params, graph: Graph, x: str) -> str:
        source = self.source
        stored: dict[str, Any] = {part.name: params[f"expansion.{part.name}"] for part in fields(Expansion)}
        standardised = Expansion(**stored).emit(graph, x)
        source_share = dict(zip(self.models, params["shares"], strict=True)).get("source-model", 0.0)
        source_terms = []
        if source_share:
            predictions = [source.regression.emit_values(fit, graph, x) for fit in source.fits]
            source_terms = [graph.op("Mul", values, source_share / len(predictions)) for values in predictions]
        # The source's model already holds its share of the mean.
        offset = (1 - source_share) * (source.mean - self.origin)
        return graph.op("Sum", graph.op("Mul", standardised, source.deviation), *source_terms, offset)
