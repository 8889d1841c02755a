"""Upload rows."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from reprior.client.answers import DatasetInfo
from reprior.client.collection import Id, NamedCollection
from reprior.client.uploads import form
from reprior.core.keywords import picked, refusing_unknown
from reprior.core.ordered import LabelKind
from reprior.core.read_options import ColumnType, Kind, ReadOptions, ScoreType


class Datasets(NamedCollection[DatasetInfo]):
    @refusing_unknown("invalid_request")
    def upload(
        self,
        data: Any,
        *,
        metadata: Any = None,
        name: str | None = None,
        tags: Sequence[str] | None = None,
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
    ) -> DatasetInfo:
        """Store rows on the service.

        Parameters
        ----------
        data : path, array, data frame, list of records, or (rows, labels[, groups]) tuple
        metadata : path or data frame, optional
            A table about an archive's pictures.
        name, tags : optional
            For people. The other parameters say how to read the rows, as for `reprior.adapt`.

        Returns
        -------
        DatasetInfo
            How the rows were read, with any warnings.

        Examples
        --------
        >>> client.datasets.upload(X_target, name="March").rows
        500
        """
        with form(data, metadata, picked(locals(), ["name", "tags", *ReadOptions.model_fields])) as body:
            return self._ask("POST", self._route, **body)

    def reread(self, dataset: Id, **fields: Any) -> DatasetInfo:
        """A new dataset from the same file, with these upload fields in place of its own."""
        return self._ask("POST", self._at(dataset, "/reread"), json=fields)
