"""Draw target rows, label them, and read an estimate that holds under any shift."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reprior.client.answers import AuditInfo
from reprior.client.collection import Collection, Id, id_of
from reprior.client.uploads import form
from reprior.core.audits import AuditOptions
from reprior.core.keywords import picked


class Audits(Collection[AuditInfo]):
    def create(
        self,
        job: Id,
        rows: int | None = None,
        *,
        width: float | None = None,
        focus: Sequence[str] | None = None,
        seed: int | None = None,
        random_labels: bool | None = None,
    ) -> AuditInfo:
        """Start an audit of a job that has succeeded.

        Parameters
        ----------
        job : str or JobInfo
            The other parameters are those of `Adaptation.audit`.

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
        return self._ask("POST", self._route, json=picked(locals(), AuditOptions.model_fields) | {"job": id_of(job)})

    def label(
        self, audit: Id, labels: Mapping[int, Any] | str | os.PathLike[str], new_classes: Sequence[str] = ()
    ) -> AuditInfo:
        """Add or correct labels, by row or from a file, as `Audit.label` does."""
        if isinstance(labels, str | os.PathLike):
            with form(labels, None, {"new_classes": new_classes}) as body:
                return self._ask("POST", self._at(audit, "/labels"), **body)
        body = {"labels": [{"row": row, "label": label} for row, label in labels.items()], "new_classes": new_classes}
        return self._ask("POST", self._at(audit, "/labels"), json=body, repeatable=True)

    def extend(self, audit: Id, rows: int | None = None, *, width: float | None = None) -> AuditInfo:
        """Draw `rows` more, or enough for intervals no wider than `width`."""
        return self._ask("POST", self._at(audit, "/extend"), json={"rows": rows, "width": width})

    def write_items(self, audit: Id, path: str | os.PathLike[str]) -> None:
        """Write a CSV to fill in, or Label Studio's tasks if the name ends in `.json`."""
        params = {"format": "label-studio" if Path(path).suffix.lower() == ".json" else "csv"}
        Path(path).write_bytes(self._transport.send("GET", self._at(audit, "/items"), params=params).content)
