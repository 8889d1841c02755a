"""Classifiers of your own, for jobs to adapt."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reprior.client.answers import ClassifierInfo
from reprior.client.collection import Collection
from reprior.client.uploads import form
from reprior.core.classifiers import ClassifierOptions
from reprior.core.errors import InvalidInputError
from reprior.core.keywords import takes_fields


class Classifiers(Collection[ClassifierInfo]):
    @takes_fields(ClassifierOptions, code="invalid_request")
    def upload(
        self,
        graph: str | os.PathLike[str],
        classes: Sequence[Any] | None = None,
        *,
        name: str | None = None,
        **fields: Any,
    ) -> ClassifierInfo:
        """Store an ONNX file. `classes` name its outputs in order."""
        with form(Path(graph), None, {"name": name, "classes": _as_names(classes), **fields}) as body:
            return self._ask("POST", self._route, **body)

    def from_hub(self, hub: str, classes: Sequence[Any] | None = None, *, name: str | None = None) -> ClassifierInfo:
        """Add one of the hub's models that the service allows. `classes` rename its outputs, or keep some of them."""
        return self._ask("POST", self._route, json={"hub": hub, "name": name, "classes": _as_names(classes)})

    def add(self, given: Any, classes: Sequence[Any] | None = None, **fields: Any) -> ClassifierInfo:
        """A file, an id, or a hub's name, as `adapt` takes them."""
        if isinstance(given, ClassifierInfo):
            return given
        if not isinstance(given, str | os.PathLike):
            message = "A service runs no Python objects. Export the classifier to ONNX, and give that file's path."
            raise InvalidInputError("bad_classifier", message)
        if Path(given).is_file() or Path(given).suffix == ".onnx":
            return self.upload(given, classes, **fields)
        is_id = re.fullmatch("[0-9a-f]{32}", str(given))
        return self.get(str(given)) if is_id else self.from_hub(str(given), classes)


def _as_names(classes: Sequence[Any] | None) -> list[str]:
    return [] if classes is None else [str(name) for name in classes]
