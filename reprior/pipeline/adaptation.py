"""All that a job gives."""

from dataclasses import dataclass

import polars as pl

from reprior.artifact.model import Model
from reprior.core.options import JobOptions
from reprior.core.results import Result
from reprior.report import render_report


@dataclass(frozen=True)
class Adaptation:
    """All that a job gives.

    Attributes
    ----------
    result : Result
    model : Model
    predictions : polars.DataFrame or None
        The target's rows in order: `id`, `predicted_label`, `p_<class>`…, `pseudo_label`, `pseudo_weight`,
        `novelty`. None with no target.
    weights : polars.DataFrame or None
        The source's rows in order: `id`, `weight`. None for a job from a model.
    options : JobOptions

    Examples
    --------
    >>> adapted.predictions.height, adapted.weights.height
    (500, 600)
    """

    result: Result
    model: Model
    predictions: pl.DataFrame | None
    weights: pl.DataFrame | None
    options: JobOptions

    def report(self) -> str:
        """One self-contained HTML page."""
        return render_report(self.result, self.options)
