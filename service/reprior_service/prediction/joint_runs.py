"""Run several requests' rows through the graph at once. Each gets the features and warnings it would get alone."""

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

# For a request of up to this many rows, reading a table costs more for its columns than for its cells. Reading several
# such requests as one table therefore saves time.
FEW_ROWS = 16


def can_run_jointly(manifest: Manifest, has_prior: bool, has_coverage: bool) -> bool:
    """Whether a request to this model may share a run of the graph with others."""
    schema = manifest.input
    # One picture or text keeps the cores busy by itself, so nothing would be gained.
    if isinstance(schema, ImageSchema) or (isinstance(schema, TableSchema) and schema.texts):
        return False
    # These need more of the rows than a dense array of features.
    if manifest.classifier or manifest.coverage or has_coverage or schema.kind == "sparse":
        return False
    # A joint run has one prior, and a model with segments has one for each, unless the request replaces them.
    return manifest.by is None or has_prior


def prepare_jointly(model: Model, requests: list[Any]) -> tuple[np.ndarray, list[list[Notice]]]:
    """Return the features of all the rows, and each request's warnings."""
    features = _read_as_one_table(model, requests)
    if features is not None:
        return features, [[] for _ in requests]
    blocks = []
    warnings = []
    for rows in requests:
        dataset = model.read(rows)
        block, feature_warnings = model.manifest.input.prepare(dataset)
        blocks.append(block)
        warnings.append([*dataset.warnings, *feature_warnings])
    return np.concatenate(blocks, dtype=np.float32), warnings


def _read_as_one_table(model: Model, requests: list[Any]) -> np.ndarray | None:
    """Return the features, or None unless it is certain that no request's rows change how another's are read."""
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
    # A warning belongs to one of the requests. Far values bring one only where they are most of a request's values, so
    # the other rows could hide it.
    if dataset.warnings or warnings or np.abs(features).max() >= FAR:
        return None
    return features
