"""Models of a handful of labelled target rows, each with its own help from the source, averaged by their errors."""

from dataclasses import dataclass, field, fields, replace
from functools import partial

import numpy as np

from reprior.artifact.graph import Graph
from reprior.learners.base import Params, TrainingSet
from reprior.learners.regression.base import ValueLearner
from reprior.learners.regression.thresholds import emit_thresholds, thresholds_about
from reprior.learners.transfer.expansion import Expansion, left_out_errors, shares_by_error
from reprior.learners.transfer.flow import Flow
from reprior.learners.transfer.mechanism import fit_mechanism, make_rows
from reprior.learners.transfer.process import fit_process
from reprior.numerics.ridge import fit_ridge

MODELS = ("domain-slopes", "source-model", "target-rows", "mechanism")
# Of the source label's standard deviation. Rows that are all predicted exactly must not leave the bins no spread.
LEAST_ERROR = 1e-4
# In rows. A few labels can agree by luck, so the error within the source's domains counts too.
SOURCE_SAY = 0.25


@dataclass(frozen=True)
class SourceKnowledge:
    rows: np.ndarray  # (n, d + 1), with the standardised label last
    domains: np.ndarray  # (n,)
    mean: float  # of the label, as is the next
    deviation: float
    regression: ValueLearner
    fits: list[Params]
    flows: list[Flow]

    def within_domains(self) -> tuple[np.ndarray, float, float]:
        """With each domain about its own mean: the label's slopes, their mean squared error, and the inputs' spread."""
        means = np.array([self.rows[self.domains == own].mean(axis=0) for own in range(self.domains.max() + 1)])
        centred = self.rows - means[self.domains]
        slopes, _ = fit_ridge(centred[:, :-1], centred[:, -1:], np.ones(len(centred)))
        error = float(np.mean((centred[:, -1:] - centred[:, :-1] @ slopes) ** 2))
        return slopes[:, 0], error, float(np.sqrt(centred[:, :-1].var(axis=0).sum())) or 1.0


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
        (slopes, usual_error, spread) = source.within_domains()
        pooled = np.mean([source.regression.values(params, examples.x) for params in source.fits], axis=0)
        left = {
            "domain-slopes": y - x @ slopes,
            "source-model": y - (pooled - source.mean) / source.deviation,
            "target-rows": y,
        }
        made = make_rows(source.flows, np.c_[x, y], source.rows) if "mechanism" in self.models else []

        def fit_model(name: str) -> tuple[Expansion, np.ndarray]:
            if name == "mechanism":
                return fit_mechanism(np.c_[x, y], made)
            whole = fit_process(x, left[name], spread)
            errors = left_out_errors(lambda kept: fit_process(x[kept], left[name][kept], spread), x, left[name])
            return replace(whole, slopes=whole.slopes + slopes * (name == "domain-slopes")), errors

        parts, errors = zip(*map(fit_model, self.models), strict=True)
        shares = shares_by_error(np.array(errors))
        sizes = source.deviation * np.sqrt(np.square(errors).mean(axis=1))
        squares = [shares @ sizes**2, max(usual_error, LEAST_ERROR**2) * source.deviation**2]
        error = float(np.sqrt(np.average(squares, weights=[len(x), SOURCE_SAY])))
        return (
            {f"expansion.{name}": np.asarray(value) for name, value in vars(Expansion.mean(parts, shares)).items()}
            | thresholds_about(np.array(self.edges) - self.origin, error)
            | {"shares": shares, "errors": sizes, "error": np.array(error)}
            | {"made_rows": np.array(sum(len(own.rows) for own in made))}
        )

    def emit(self, params: Params, graph: Graph, x: str) -> str:
        return graph.op(
            "Gather", emit_thresholds(params, graph, self.emit_values(params, graph, x)), self.ranks, axis=1
        )

    def emit_values(self, params: Params, graph: Graph, x: str) -> str:
        return graph.once(id(params), partial(self._emit_sum, params, graph, x))

    def _emit_sum(self, params: Params, graph: Graph, x: str) -> str:
        source = self.source
        share = dict(zip(self.models, params["shares"], strict=True)).get("source-model", 0.0)
        own = Expansion(*(params[f"expansion.{part.name}"] for part in fields(Expansion))).emit(graph, x)  # type: ignore[arg-type]
        pooled = [source.regression.emit_values(fit, graph, x) for fit in source.fits if share]
        terms = [graph.op("Mul", each, share / len(pooled)) for each in pooled]
        return graph.op(
            "Sum", graph.op("Mul", own, source.deviation), *terms, (1 - share) * (source.mean - self.origin)
        )
