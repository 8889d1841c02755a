"""Models, and the stable names that point at them. A name works wherever a model's id does."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Literal

from reprior.client.answers import ModelInfo, NameInfo, Predictions
from reprior.client.collection import Collection, Id, NamedCollection, id_of
from reprior.client.uploads import form
from reprior.core.keywords import picked, refusing_unknown
from reprior.core.ordered import LabelKind
from reprior.core.read_options import ColumnType, Kind, ReadOptions, ScoreType

PREDICT_FIELDS = ("target_prior", "costs", "coverage", *ReadOptions.model_fields)


class Models(NamedCollection[ModelInfo]):
    @refusing_unknown("invalid_request")
    def predict(
        self,
        model: Id,
        rows: Any,
        *,
        metadata: Any = None,
        target_prior: Mapping[str, float] | None = None,
        costs: Mapping[str, Mapping[str, float]] | None = None,
        coverage: float | None = None,
        kind: Kind | None = None,
        label_column: str | None = None,
        label_type: Literal["auto", "string"] | None = None,
        label_kind: LabelKind | None = None,
        class_order: Sequence[Any] | None = None,
        id_column: str | None = None,
        group_column: str | None = None,
        domain_column: str | None = None,
        ignore_columns: Sequence[str] | None = None,
        column_types: Mapping[str, ColumnType] | None = None,
        decimal: Literal[".", ","] | None = None,
        delimiter: str | None = None,
        header_row: int | None = None,
        sheet: str | None = None,
        score_type: ScoreType | None = None,
        score_columns: Sequence[str] | None = None,
        positive_class: str | int | None = None,
        confidence_column: str | None = None,
        missing_labels: Sequence[Any] | str | int | None = None,
        first_index: int | None = None,
    ) -> Predictions:
        """Predict with a model on the service.

        Parameters
        ----------
        model : str, ModelInfo or NameInfo
        rows : list of instances, path, array or data frame
        target_prior, costs, coverage : optional
            They replace the model's own for this call. The other parameters say how to read a file, as for
            `reprior.adapt`.

        Returns
        -------
        Predictions
            `labels`, `probabilities` of shape (rows, classes), and for a label that is a number, `values`.

        Examples
        --------
        >>> client.models.predict(model_id, [[0, 0], [5, 5]]).labels
        ['well', 'sick']
        """
        with rows_body(rows, metadata, picked(locals(), PREDICT_FIELDS)) as body:
            return self._transport.ask(Predictions, "POST", self._at(model, "/predict"), repeatable=True, **body)

    def download(self, model: Id, path: str | os.PathLike[str]) -> None:
        """Save the artifact, which `reprior.load` opens."""
        Path(path).write_bytes(self._transport.send("GET", self._at(model, "/artifact")).content)

    def upload(self, path: str | os.PathLike[str], name: str | None = None) -> ModelInfo:
        """Serve an artifact from elsewhere."""
        with form(Path(path), None, {"name": name}) as body:
            return self._ask("POST", self._route, **body)


class Names(Collection[NameInfo]):
    def set(self, name: str, model: Id, force: bool = False) -> NameInfo:
        """Point a name at a model. `force` allows one with other classes or inputs than the one before."""
        return self._ask("PUT", self._at(name), json={"model": id_of(model), "force": force})


def rows_body(rows: Any, metadata: Any, fields: dict[str, Any]) -> AbstractContextManager[dict[str, Any]]:
    if isinstance(rows, list) and metadata is None:
        return nullcontext({"json": {"instances": rows, **fields}})
    return form(rows, metadata, fields)
