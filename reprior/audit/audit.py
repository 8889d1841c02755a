"""An audit in this process."""

import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from reprior.audit import sheets, steps
from reprior.audit.population import Population
from reprior.core.audits import AuditEstimate, AuditItem, AuditSize, AuditState, RowLabel
from reprior.core.errors import InvalidInputError, describe_validation
from reprior.core.keywords import options_from
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.table import cell_text


class Audit:
    """Target rows to label, and an estimate from their labels that holds under any shift.

    It comes from `Adaptation.audit`.

    Attributes
    ----------
    items : list of AuditItem
        Each has its `row` in the target, its `id`, its `chance` of being drawn, and its `label` so far.
    estimate : AuditEstimate or None
        `target_prior`, `target_counts` and `accuracy`, each with an interval, and for grades and numbers
        `target_distribution`. None until there are labels.

    Examples
    --------
    >>> audit = adapted.audit(rows=50)
    >>> estimate = audit.label({item.row: "sick" if item.row < 200 else "well" for item in audit.items})
    >>> round(estimate.target_prior["sick"], 1), estimate.agrees_with_job
    (0.4, True)
    """

    def __init__(self, population: Population, target: Dataset, state: AuditState) -> None:
        self._population = population
        self._target = target
        self.state = state

    @property
    def items(self) -> list[AuditItem]:
        return self.state.items

    @property
    def estimate(self) -> AuditEstimate | None:
        return self.state.estimate

    def label(
        self, labels: Mapping[int, Any] | str | os.PathLike[str], new_classes: Sequence[str] = ()
    ) -> AuditEstimate | None:
        """Add or correct labels, and return the estimate. A call that raises has changed nothing.

        Parameters
        ----------
        labels : dict of row to class or number, or path
            None takes a label back. A file is a table with the columns `row` and `label`, or Label Studio's JSON.
        new_classes : list of str
            Names that are very like a known class's, and yet no slip.
        """
        if isinstance(labels, str | os.PathLike):
            given = sheets.read_labels_file(Path(labels), Settings(), self.state.label_kind)
        else:
            given = [RowLabel(row=operator.index(row), label=cell_text(label)) for row, label in labels.items()]
        self.state = steps.label(self._population, self.state, given, new_classes, Settings())
        return self.estimate

    def extend(self, rows: int | None = None, *, width: float | None = None) -> list[AuditItem]:
        """Draw `rows` more, or enough for intervals no wider than `width`, and return the new items."""
        before = len(self.items)
        self.state = steps.extend(self._population, self.state, options_from(locals(), AuditSize))
        return self.items[before:]

    def to_frame(self) -> pl.DataFrame:
        """The items: `row`, `id`, the rows' own columns, and `label`."""
        return sheets.items_frame(self.items, self._target)

    def write_items(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV to fill in, or Label Studio's tasks if the name ends in `.json`."""
        with Path(path).open("wb") as file:
            sheets.write_items(
                self.items, self._target, file, Path(path).suffix.lower() == ".json", self.state.label_kind
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state as JSON, for `Adaptation.audit(resume=path)`. A crash leaves the earlier file whole."""
        draft = Path(f"{path}.partial")
        draft.write_text(self.state.model_dump_json(indent=1), encoding="utf-8")
        draft.replace(path)


def read_audit(path: str | os.PathLike[str]) -> AuditState:
    try:
        return AuditState.model_validate_json(Path(path).read_bytes())
    except ValidationError as error:
        raise InvalidInputError(
            "bad_audit", f"This is not a saved audit: {describe_validation(error.errors())}"
        ) from error


def check_same_target(state: AuditState, target: Dataset) -> None:
    rows = target.locate([item.row for item in state.items]).tolist()
    is_same = state.target_rows == len(target) and all(0 <= row < len(target) for row in rows)
    if not (is_same and target.row_ids.gather(rows).to_list() == [item.id for item in state.items]):
        raise InvalidInputError("wrong_target", "The audit was drawn from other rows. Give it its own job's target.")
