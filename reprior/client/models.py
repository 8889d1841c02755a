"""Models, and the stable names that point at them. A name works wherever a model's id does."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from reprior.client.answers import ModelInfo, NameInfo, Predictions
from reprior.client.collection import Collection, Id, NamedCollection, id_of
from reprior.client.uploads import form
from reprior.core.keywords import takes_fields, without_nones
from reprior.core.options import PredictOptions
from reprior.core.read_options import ReadOptions


class Models(NamedCollection[ModelInfo]):
    @takes_fields(PredictOptions, ReadOptions, code="invalid_request")
    def predict(self, model: Id, rows: Any, *, metadata: Any = None, **fields: Any) -> Predictions:
        """Predict with a model on the service.

        Parameters
        ----------
        model : str, ModelInfo or NameInfo
        rows : list of instances, path, array or data frame
        metadata : path or data frame, optional
            A table about an archive's pictures.

        Returns
        -------
        Predictions
            `labels`, `probabilities` of shape (rows, classes), and for a label that is a number, `values`.

        Examples
        --------
        >>> client.models.predict(model_id, [[0, 0], [5, 5]]).labels
        ['well', 'sick']
        """
        with rows_body(rows, metadata, fields) as body:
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
        return nullcontext({"json": {"instances": rows, **without_nones(fields)}})
    return form(rows, metadata, fields)
