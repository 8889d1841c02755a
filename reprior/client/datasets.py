"""Upload rows."""

from typing import Any

from reprior.client.answers import DatasetInfo
from reprior.client.collection import Id, NamedCollection
from reprior.client.uploads import form
from reprior.core.keywords import takes_fields
from reprior.core.naming import Naming
from reprior.core.read_options import ReadOptions


class Datasets(NamedCollection[DatasetInfo]):
    @takes_fields(Naming, ReadOptions, code="invalid_request")
    def upload(self, data: Any, *, metadata: Any = None, **fields: Any) -> DatasetInfo:
        """Store rows on the service.

        Parameters
        ----------
        data : path, array, data frame, list of records, or (rows, labels[, groups]) tuple
        metadata : path or data frame, optional
            A table about an archive's pictures.

        Returns
        -------
        DatasetInfo
            How the rows were read, with any warnings.

        Examples
        --------
        >>> client.datasets.upload(X_target, name="March").rows
        500
        """
        with form(data, metadata, fields) as body:
            return self._ask("POST", self._route, **body)

    @takes_fields(Naming, ReadOptions, code="invalid_request")
    def reread(self, dataset: Id, **fields: Any) -> DatasetInfo:
        """A new dataset from the same file, with these upload fields in place of its own."""
        return self._ask("POST", self._at(dataset, "/reread"), json=fields)
