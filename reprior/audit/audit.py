"""An audit in this process."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from reprior.audit import handouts, sheets, steps
from reprior.audit.comparison import compare_segments
from reprior.audit.frame import Frame
from reprior.core.audits import (
    AuditEstimate,
    AuditItem,
    AuditSize,
    AuditState,
    LabelOptions,
    NextItem,
    NextRequest,
    SegmentComparison,
    row_labels,
    sheet_format_of,
)
from reprior.core.errors import InvalidInputError, describe_validation
from reprior.core.files import write_whole
from reprior.core.keywords import options_from, takes_fields
from reprior.core.results import Result
from reprior.core.settings import Settings
from reprior.core.viewable import Viewable
from reprior.io.dataset import Dataset


class Audit(Viewable):
    """Rows to label, and an estimate from their labels that holds however wrong a model or a judge is.

    It comes from `reprior.measure` or from `Adaptation.audit`.

    Attributes
    ----------
    items : list of AuditItem
        Each has its `row` in the dataset, its `id`, its `chance` of being drawn, and its `label` so far.
    estimate : AuditEstimate or None
        `target_prior` and `target_counts` with their intervals. Where they apply, it also has `segments`, `accuracy`,
        `performance`, `agreement` and `target_distribution`. None until there are labels.

    Examples
    --------
    >>> audit = adapted.audit(rows=50)
    >>> estimate = audit.label({item.row: "sick" if item.row < 200 else "well" for item in audit.items})
    >>> round(estimate.target_prior["sick"], 1), estimate.agrees_with_job
    (0.4, True)
    """

    def __init__(self, frame: Frame, dataset: Dataset, state: AuditState, settings: Settings | None = None) -> None:
        self._frame = frame
        self.dataset = dataset
        self._settings = settings or Settings()
        self.state = state

    @property
    def items(self) -> list[AuditItem]:
        return self.state.items

    @property
    def estimate(self) -> AuditEstimate | None:
        return self.state.estimate

    @property
    def job(self) -> Result | None:
        """The result of the job that it was drawn from. None for an audit of a dataset."""
        scores = self._frame.population.job
        return scores.result if scores else None

    @takes_fields(LabelOptions)
    def label(self, labels: Any, new_classes: Sequence[str] = (), **fields: Any) -> AuditEstimate | None:
        """Add or correct labels, and return the estimate. A call that raises has changed nothing.

        Parameters
        ----------
        labels : dict of row to label, path, or data frame
            A label is a class, a number, or a list of tags, and None takes one back. A file or a frame has the columns
            `row` and `label`, and perhaps `rater`. A file may also be Label Studio's export.
        new_classes : list of str
            Names that are meant as classes, though they look like a slip or like a word for skipping.
        """
        options = options_from({**fields, "new_classes": list(new_classes)}, LabelOptions)
        if isinstance(labels, Mapping):
            given = row_labels(labels)
        else:
            given = sheets.read_labels(labels, self.state, self.dataset, self._settings, options.rater)
        self.state = steps.label(self._frame, self.state, given, options, self._settings)
        return self.estimate

    def next(self, rater: str, *, second_opinion: bool = False) -> NextItem | None:
        """A row for this rater to label, which no other gets for ten minutes. None if no row is free.

        With `second_opinion` it is a row that only others have labelled.
        """
        request = options_from({"rater": rater, "second_opinion": second_opinion}, NextRequest)
        self.state = handouts.hand_out(self.state, request)
        return handouts.held_item(self.state, request.rater, self.dataset)

    def extend(self, rows: int | None = None, *, width: float | None = None) -> list[AuditItem]:
        """Draw `rows` more, or enough for intervals no wider than `width`, and return the new items."""
        before = len(self.items)
        self.state = steps.extend(self._frame, self.state, options_from({"rows": rows, "width": width}, AuditSize))
        return self.items[before:]

    def compare(self, segment: Any, other: Any) -> SegmentComparison:
        """One value of `by` less another. Rows that share a value of `group_column` are paired."""
        return compare_segments(self._frame, self.state, str(segment), str(other))

    def to_frame(self) -> pl.DataFrame:
        """The items: `row`, `id`, the rows' own columns, and `label`."""
        return sheets.items_frame(self.state, self.dataset)

    def write_items(self, path: str | os.PathLike[str], rater: str | None = None) -> None:
        """Write a CSV to fill in. A name in `.json` gives Label Studio's tasks, and one in `.zip` adds the pictures.

        A sheet for one `rater` shows only that rater's labels, and brings new ones back under their name.
        """
        with Path(path).open("wb") as file:
            sheets.write_items(self.state, self.dataset, file, sheet_format_of(path), rater)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state as JSON, to go on from with `resume`. A crash leaves the earlier file whole."""
        write_whole(path, self.state.model_dump_json(indent=1).encode())

    def _viewed(self) -> AuditState:
        return self.state


def read_audit(saved: str | os.PathLike[str] | AuditState) -> AuditState:
    if isinstance(saved, AuditState):
        return saved
    try:
        return AuditState.model_validate_json(Path(saved).read_bytes())
    except ValidationError as error:
        raise InvalidInputError(
            "bad_audit", f"This is not a saved audit: {describe_validation(error.errors())}"
        ) from error


def check_same_target(state: AuditState, target: Dataset) -> None:
    rows = target.locate([item.row for item in state.items]).tolist()
    is_same = state.target_rows == len(target) and all(0 <= row < len(target) for row in rows)
    # An audit that knows its rows only by their numbers fits a file whatever its ids are.
    if is_same and any(item.id != str(item.row) for item in state.items):
        is_same = target.row_ids.gather(rows).to_list() == [item.id for item in state.items]
    if not is_same:
        raise InvalidInputError("wrong_target", "The audit was drawn from other rows. Give it its own job's target.")
