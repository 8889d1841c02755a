"""`reprior predict`: an artifact on a file."""

import sys
from pathlib import Path
from typing import IO, Any

import orjson

from reprior.artifact.model import load
from reprior.cli.display import show_warnings
from reprior.cli.output import staging
from reprior.core.read_options import ReadOptions
from reprior.io.export import predictions_frame, write_csv


def predict(
    artifact: Path, rows: Path, metadata: Path | None, fields: dict[str, Any], out: Path | None, as_json: bool
) -> None:
    target_prior, costs, coverage = (fields.pop(name, None) for name in ("target_prior", "costs", "coverage"))
    reading = ReadOptions.model_validate(fields)

    def write(file: IO[bytes]) -> None:
        model = load(artifact)
        dataset = model.read(rows, reading, metadata)
        found = model.predict(dataset, target_prior, costs, coverage=coverage)
        show_warnings(found.warnings)
        if not as_json:
            write_csv(
                predictions_frame(
                    dataset.row_ids, found.labels, found.classes, found.probabilities, found.sets, found.values
                ),
                file,
            )
            return
        answer = {
            "classes": found.classes,
            "labels": found.labels,
            "probabilities": found.probabilities.tolist(),
            "ids": dataset.row_ids.to_list(),
            "warnings": list(map(dict, found.warnings)),
            "sets": found.sets,
            "values": None if found.values is None else found.values.tolist(),
        }
        file.write(orjson.dumps(answer, option=orjson.OPT_APPEND_NEWLINE))

    if out is None:
        write(sys.stdout.buffer)
        return
    inputs = filter(None, (artifact, rows, metadata))
    with staging(out.parent, [out.name], inputs) as folder, (folder / out.name).open("wb") as file:
        write(file)
