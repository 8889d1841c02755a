"""All that a job gives."""

from dataclasses import dataclass

import polars as pl

from reprior.artifact.model import Model
from reprior.core.options import JobOptions
from reprior.core.results import Result
from reprior.report import render_report


@dataclass(frozen=True)
class Adaptation:
    result: Result
    model: Model
    # The target's rows in order: id, predicted_label, p_<class>…, pseudo_label, pseudo_weight. None with no target.
    predictions: pl.DataFrame | None
    # The source's rows in order: id, weight. None for a job from a model.
    weights: pl.DataFrame | None
    options: JobOptions

    def report(self) -> str:
        """One self-contained HTML page."""
        return render_report(self.result, self.options)
