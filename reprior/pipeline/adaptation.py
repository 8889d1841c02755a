"""What `reprior.adapt` returns."""

import os
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from reprior.artifact.model import Model
from reprior.audit import steps
from reprior.audit.audit import Audit, check_same_target, read_audit
from reprior.audit.contents import with_score_columns
from reprior.audit.frame import Frame
from reprior.audit.population import Population
from reprior.core.audits import AuditOptions, AuditState
from reprior.core.keywords import options_from, takes_fields
from reprior.core.naming import Heading
from reprior.core.options import JobOptions
from reprior.core.results import Result
from reprior.core.viewable import Viewable
from reprior.io.dataset import Dataset
from reprior.report import render_report


@dataclass(frozen=True, repr=False)
class Adaptation(Viewable):
    """All that a job gives.

    Attributes
    ----------
    result : Result
    model : Model
    predictions : polars.DataFrame or None
        The target's rows in order: `id`, `predicted_label`, `p_<class>`…, `pseudo_label`, `pseudo_weight`,
        `novelty`, with `coverage` a JSON list in `prediction_set`, and for a number `predicted_value`. None with no
        target.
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
    # The target as it was read, for an audit to draw from.
    target: Dataset | None = field(default=None, repr=False, compare=False)
    heading: Heading | None = field(default=None, repr=False, compare=False)

    @takes_fields(AuditOptions)
    def audit(
        self, rows: int | None = None, *, resume: str | os.PathLike[str] | AuditState | None = None, **fields: Any
    ) -> Audit:
        """Draw target rows to label, for an estimate that holds under any shift.

        Parameters
        ----------
        rows : int, optional
            How many rows to draw. The default is 100.
        resume : path or AuditState, optional
            A file that `Audit.save` wrote for this job, or an audit's `state`, to go on with.

        Returns
        -------
        Audit

        Examples
        --------
        >>> len(adapted.audit(rows=50).items)
        50
        """
        options = options_from({"rows": rows, **fields}, AuditOptions)
        if self.predictions is None or self.target is None:
            raise steps.no_target_to_audit()
        target = with_score_columns(self.target, self.model.manifest.score_columns)
        state = None if resume is None else read_audit(resume)
        if state:
            check_same_target(state, target)
        frame = Frame(Population.of_job(self.result, self.predictions, target, state.by if state else options.by))
        return Audit(frame, target, state or steps.start(frame, options, target))

    def report(self, audit: Audit | None = None) -> str:
        """One self-contained HTML page, with an audit's estimate if one is given."""
        return render_report(self.result, self.options, audit.estimate if audit else None, self.heading)

    def __getstate__(self) -> dict[str, Any]:
        """The target may be an open file, so a pickle leaves it out."""
        return vars(self) | {"target": None}

    def _viewed(self) -> Result:
        return self.result
