"""`reprior predict`: an artifact on a file."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson
import polars as pl

from reprior.artifact.model import Prediction, load
from reprior.cli.display import show_warnings
from reprior.cli.output import staging
from reprior.core.addresses import Location
from reprior.core.keywords import picked
from reprior.core.options import PredictOptions
from reprior.core.read_options import ReadOptions
from reprior.io.export import predictions_frame, write_csv


def predict(
    artifact: Path, rows: str, metadata: str | None, fields: dict[str, Any], out: Path | None, as_json: bool
) -> None:
    options = PredictOptions(**picked(fields, PredictOptions.model_fields))
    reading = ReadOptions(**picked(fields, fields.keys() - PredictOptions.model_fields.keys()))
    with _opened(out, filter(None, (artifact, rows, metadata))) as file:
        model = load(artifact)
        dataset = model.read(rows, reading, metadata)
        prediction = model.predict(dataset, **dict(options))
        show_warnings(prediction.warnings)
        write = _write_json if as_json else _write_csv
        write(prediction, dataset.row_ids, file)


@contextmanager
def _opened(out: Path | None, inputs: Iterable[Location]) -> Iterator[IO[bytes]]:
    if out is None:
        yield sys.stdout.buffer
        return
    with staging(out.parent, [out.name], inputs) as folder, (folder / out.name).open("wb") as file:
        yield file


def _write_csv(prediction: Prediction, ids: pl.Series, file: IO[bytes]) -> None:
    frame = predictions_frame(
        ids, prediction.labels, prediction.classes, prediction.probabilities, prediction.sets, prediction.values
    )
    write_csv(frame, file)


def _write_json(prediction: Prediction, ids: pl.Series, file: IO[bytes]) -> None:
    answer = {
        "classes": prediction.classes,
        "labels": prediction.labels,
        "probabilities": prediction.probabilities.tolist(),
        "ids": ids.to_list(),
        "warnings": [dict(warning) for warning in prediction.warnings],
        "sets": prediction.sets,
        "values": None if prediction.values is None else prediction.values.tolist(),
    }
    file.write(orjson.dumps(answer, option=orjson.OPT_APPEND_NEWLINE))
