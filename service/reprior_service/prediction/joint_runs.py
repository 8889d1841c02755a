"""Run several requests' rows through the graph at once. Each gets the features and warnings it would get alone."""

from itertools import chain
from typing import Any

import numpy as np

from reprior.artifact.manifest import Manifest
from reprior.artifact.model import Model
from reprior.features.columns import FAR
from reprior.features.schema import ImageSchema, TableSchema
from reprior.io.cells.numbers import sent_numbers
from reprior.io.table import Table
from reprior_service.prediction.columns import FEW_ROWS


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


def read_as_one_table(model: Model, requests: list[list[Any]]) -> np.ndarray | None:
    """Return the features, or None unless it is certain that no request's rows change how another's are read."""
    schema = model.manifest.input
    if not isinstance(schema, TableSchema) or not all(0 < len(rows) <= FEW_ROWS for rows in requests):
        return None
    dataset = model.read(list(chain.from_iterable(requests)))
    table = dataset.content
    # Other rows could supply a column that a request lacks, or settle the decimal mark of a number sent as text.
    if not isinstance(table, Table) or sent_numbers(table, schema.number_names) is None:
        return None
    features, warnings = schema.prepare(dataset)
    # A warning belongs to one of the requests. Far values bring one only where they are most of a request's values, so
    # the other rows could hide it.
    if dataset.warnings or warnings or np.abs(features).max() >= FAR:
        return None
    return features
