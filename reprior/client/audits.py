"""Draw rows, label them, and read an estimate that holds however wrong a model or a judge is."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reprior.client.answers import AuditInfo, DatasetInfo
from reprior.client.collection import Collection, Id, id_of
from reprior.client.uploads import form
from reprior.core.audits import (
    AuditOptions,
    Joining,
    LabelOptions,
    NextItem,
    SegmentComparison,
    row_labels,
    sheet_format_of,
)
from reprior.core.keywords import takes_fields, without_nones


class Audits(Collection[AuditInfo]):
    @takes_fields(AuditOptions, Joining, code="invalid_request")
    def create(
        self, job: Id | None = None, rows: int | None = None, *, dataset: Id | None = None, **fields: Any
    ) -> AuditInfo:
        """Start an audit of a dataset, or of the target of a job that has succeeded.

        Parameters
        ----------
        job, dataset : str, JobInfo or DatasetInfo
            Give one of them.
        rows : int, optional
            How many rows to draw. The default is 100.

        Returns
        -------
        AuditInfo
            With the `items` to label.

        Examples
        --------
        >>> audit = client.audits.create(client.adapt(target=X_target, model=model_id, progress=False), rows=50)
        >>> labels = {item.row: "sick" if item.row < 200 else "well" for item in audit.items}
        >>> round(client.audits.label(audit, labels).estimate.target_prior["sick"], 1)
        0.4
        """
        subjects = {"dataset": job} if isinstance(job, DatasetInfo) else without_nones({"job": job, "dataset": dataset})
        body = {name: id_of(subject) for name, subject in subjects.items()} | without_nones({"rows": rows, **fields})
        return self._ask("POST", self._route, json=body)

    @takes_fields(LabelOptions, code="invalid_request")
    def label(self, audit: Id, labels: Any, new_classes: Sequence[str] = (), **fields: Any) -> AuditInfo:
        """Add or correct labels, by row or from a file or a frame, as `Audit.label` does."""
        fields = without_nones({**fields, "new_classes": new_classes})
        route = self._at(audit, "/labels")
        if isinstance(labels, Mapping):
            body = {"labels": [label.model_dump(exclude_unset=True) for label in row_labels(labels)], **fields}
            return self._ask("POST", route, json=body, repeatable=True)
        with form(labels, None, fields) as upload:
            return self._ask("POST", route, **upload)

    def next(self, audit: Id, rater: str, *, second_opinion: bool = False) -> NextItem | None:
        """A row for this rater to label, as `Audit.next` gives it. None if no row is free."""
        body = {"rater": rater, "second_opinion": second_opinion}
        answer = self._transport.send("POST", self._at(audit, "/next"), json=body, repeatable=True)
        return NextItem.model_validate_json(answer.content) if answer.content else None

    def extend(self, audit: Id, rows: int | None = None, *, width: float | None = None) -> AuditInfo:
        """Draw `rows` more, or enough for intervals no wider than `width`."""
        return self._ask("POST", self._at(audit, "/extend"), json={"rows": rows, "width": width})

    def compare(self, audit: Id, segment: Any, other: Any) -> SegmentComparison:
        """One value of `by` less another. Rows that share a value of `group_column` are paired."""
        params = {"segment": str(segment), "with": str(other)}
        return self._transport.ask(SegmentComparison, "GET", self._at(audit, "/compare"), params=params)

    def write_items(self, audit: Id, path: str | os.PathLike[str], rater: str | None = None) -> None:
        """Write a sheet to fill in, as `Audit.write_items` does."""
        params = without_nones({"format": sheet_format_of(path), "rater": rater})
        Path(path).write_bytes(self._transport.send("GET", self._at(audit, "/items"), params=params).content)
