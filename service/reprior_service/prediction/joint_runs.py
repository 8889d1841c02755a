"""Several requests' rows in one run of the graph. Each gets the features and warnings that it would get alone."""

from itertools import chain
from typing import Any

import numpy as np

from reprior.artifact.manifest import Manifest
from reprior.artifact.model import Model
from reprior.core.errors import Notice
from reprior.features.columns import FAR
from reprior.features.schema import ImageSchema, TableSchema
from reprior.io.cells.numbers import json_numbers
from reprior.io.table import Table

# Up to this many rows a request, reading a table costs more for its columns than for its cells.
FEW_ROWS = 16


def can_run_jointly(manifest: Manifest, has_prior: bool, has_coverage: bool) -> bool:
    """One picture or text keeps the cores busy by itself, and a segment's prior is not the whole run's."""
    schema = manifest.input
    is_heavy = isinstance(schema, ImageSchema) or (isinstance(schema, TableSchema) and bool(schema.texts))
    needs_more_than_features = manifest.classifier or manifest.coverage or has_coverage or schema.kind == "sparse"
    return not (is_heavy or needs_more_than_features) and (manifest.by is None or has_prior)


def prepare_jointly(model: Model, requests: list[Any]) -> tuple[np.ndarray, list[list[Notice]]]:
    """The features of all the rows, and each request's warnings."""
    if (features := _read_as_one(model, requests)) is not None:
        return features, [[] for _ in requests]
    datasets = list(map(model.read, requests))
    blocks, warnings = zip(*map(model.manifest.input.prepare, datasets), strict=True)
    all_warnings = [[*dataset.warnings, *own] for dataset, own in zip(datasets, warnings, strict=True)]
    return np.concatenate(blocks, dtype=np.float32), all_warnings


def _read_as_one(model: Model, requests: list[Any]) -> np.ndarray | None:
    """None unless it is certain that no request's rows could change how another's are read."""
    schema = model.manifest.input
    if not isinstance(schema, TableSchema) or not all(0 < len(rows) <= FEW_ROWS for rows in requests):
        return None
    dataset = model.read(list(chain.from_iterable(requests)))
    numbers = [feature.name for feature in schema.features if feature.type == "number"]
    table = dataset.content
    # Other rows could supply a column that a request lacks, or settle the decimal mark of a number sent as text.
    if not isinstance(table, Table) or table.values is None or json_numbers(table, numbers) is None:
        return None
    features, warnings = schema.prepare(dataset)
    # Far values bring a warning only where they are most of a request's, so other rows could hide it.
    return None if dataset.warnings or warnings or np.abs(features).max() >= FAR else features
