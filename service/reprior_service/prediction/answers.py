"""A prediction as JSON, CSV or Arrow."""

import io
from typing import Any

import numpy as np
import orjson
import polars as pl
from fastapi import Response

from reprior.io.export import predictions_frame
from reprior.store import ModelRecord
from reprior_service.downloads import MEDIA_TYPES, download_csv
from reprior_service.prediction.queries import Answer

TABLE_TYPES = (MEDIA_TYPES["csv"], MEDIA_TYPES["arrows"])


def respond(model: ModelRecord, answer: Answer, **more: Any) -> Response:
    """The JSON of `Predictions`, with any `more` fields. orjson writes the array directly, which is quick."""
    fields = {
        "model_id": model.id,
        "classes": model.manifest.classes,
        "labels": answer.labels,
        "probabilities": np.ascontiguousarray(answer.probabilities),
        "ids": answer.ids,
        "warnings": [dict(warning) for warning in answer.warnings],
        "sets": answer.sets,
        "values": answer.values,
    }
    return Response(orjson.dumps(fields | more, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def respond_as_table(model: ModelRecord, answer: Answer, media_type: str) -> Response:
    """`media_type` is one of `TABLE_TYPES`."""
    frame = predictions_frame(
        answer.ids, answer.labels, model.manifest.classes, answer.probabilities, answer.sets, answer.values
    )
    if media_type == MEDIA_TYPES["csv"]:
        return download_csv(frame, f"predictions-{model.id}")
    file = io.BytesIO()
    frame.write_ipc_stream(file, compat_level=pl.CompatLevel.oldest())
    return Response(file.getvalue(), media_type=media_type)
