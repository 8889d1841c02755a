"""A prediction as JSON."""

from typing import Any

import numpy as np
import orjson
from fastapi import Response
from pydantic import BaseModel, Field

from reprior.core.errors import Notice
from reprior.store import ModelRecord
from reprior_service.prediction.queries import Answer


class Predictions(BaseModel):
    model_id: str = Field(description="The model that answered, also when it was asked for by name.")
    classes: list[str]
    labels: list[str]
    probabilities: list[list[float]] = Field(description="A row an instance, in the order of `classes`.")
    ids: list[str | None] = Field(description="A row's `id_column`, else its path in the archive, else its number.")
    warnings: list[Notice]


def respond(model: ModelRecord, answer: Answer, **more: Any) -> Response:
    """`Predictions`, written straight from the array."""
    fields = {
        "model_id": model.id,
        "classes": model.manifest.classes,
        "labels": answer.labels,
        "probabilities": np.ascontiguousarray(answer.probabilities),
        "ids": answer.ids,
        "warnings": [dict(warning) for warning in answer.warnings],
    }
    return Response(orjson.dumps(fields | more, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")
