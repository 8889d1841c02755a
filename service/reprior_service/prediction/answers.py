"""A prediction as JSON, or as CSV."""

from typing import Any

import numpy as np
import orjson
from fastapi import Response

from reprior.io.export import predictions_frame
from reprior.store import ModelRecord
from reprior_service.downloads import download_csv
from reprior_service.prediction.queries import Answer


def respond(model: ModelRecord, answer: Answer, **more: Any) -> Response:
    """`Predictions`, written straight from the array."""
    fields = {
        "model_id": model.id,
        "classes": model.manifest.classes,
        "labels": answer.labels,
        "probabilities": np.ascontiguousarray(answer.probabilities),
        "ids": answer.ids,
        "warnings": [dict(warning) for warning in answer.warnings],
        "sets": answer.sets,
    }
    return Response(orjson.dumps(fields | more, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def respond_as_csv(model: ModelRecord, answer: Answer) -> Response:
    frame = predictions_frame(answer.ids, answer.labels, model.manifest.classes, answer.probabilities, answer.sets)
    return download_csv(frame, f"predictions-{model.id}")
