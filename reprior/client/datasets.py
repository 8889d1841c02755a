"""Upload rows."""

from typing import Any

from reprior.client.answers import DatasetInfo
from reprior.client.collection import Id, NamedCollection
from reprior.client.uploads import form
from reprior.core.addresses import is_uri
from reprior.core.keywords import takes_fields
from reprior.core.naming import Naming
from reprior.core.read_options import ReadOptions


class Datasets(NamedCollection[DatasetInfo]):
    @takes_fields(Naming, ReadOptions, code="invalid_request")
    def upload(self, data: Any = None, *, uri: str | None = None, metadata: Any = None, **fields: Any) -> DatasetInfo:
        """Store rows on the service.

        Parameters
        ----------
        data : path, array, data frame, list of records, or (rows, labels[, groups]) tuple
            Or any other data that `reprior.adapt` takes. An `s3://` or `file://` address is sent as `uri`.
        uri : str, optional
            In place of `data`: a file, a folder or a glob that the service fetches itself. It must lie under one of
            the workspace's REPRIOR_IMPORT_PREFIXES.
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
        if uri is None and is_uri(data):
            return self.upload(uri=data, metadata=metadata, **fields)
        with form(data, metadata, {"uri": uri, **fields}) as body:
            return self._ask("POST", self._route, **body)

    @takes_fields(Naming, ReadOptions, code="invalid_request")
    def reread(self, dataset: Id, **fields: Any) -> DatasetInfo:
        """A new dataset from the same file, with these upload fields in place of its own."""
        return self._ask("POST", self._at(dataset, "/reread"), json=fields)
