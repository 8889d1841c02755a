"""Rows as a request carries them: objects by column name, nested lists, or {"b64": ...} pictures."""

import base64
from functools import cache
from typing import Any

from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.features.schema import ImageSchema, Schema, ScoresSchema, VectorSchema
from reprior.io.dataset import Dataset
from reprior.io.formats.arrays import as_array, dataset_from_array
from reprior.io.formats.records import as_record, table_from_instances
from reprior.io.pictures import Pictures
from reprior.io.rankings import with_listed_scores
from reprior.io.table import Table, cell_text, name_key


def read_instances(instances: list[Any] | Table, schema: Schema, settings: Settings) -> Dataset:
    """A table holds flat instances by column."""
    if isinstance(instances, Table):
        return Dataset("table", instances, ReadOptions())
    if not instances:
        raise InvalidInputError("no_rows", "There are no instances.")
    if isinstance(schema, ImageSchema) and isinstance(instances[0], dict):
        return _read_pictures(instances, settings)
    if isinstance(schema, ImageSchema | VectorSchema):
        return dataset_from_array(as_array(instances), ReadOptions(), settings)
    if isinstance(schema, ScoresSchema) or len(schema.columns) == 1:
        instances = [_as_record(instance, schema.columns) for instance in instances]
    elif list(schema.vectors.values()) == [len(schema.columns)]:
        # The model takes one vector and nothing else, so a bare list is that vector.
        instances = [dict.fromkeys(schema.vectors, row) if isinstance(row, list) else row for row in instances]
    table = table_from_instances(instances, settings)
    if isinstance(schema, ScoresSchema) and not all(map(table.find, schema.columns)):
        table = with_listed_scores(table, settings, is_scores=True)
    return Dataset("table", table, ReadOptions())


def row_numbers(rows: int) -> list[str | None]:
    return list(map(str, range(rows)))


def instance_ids(instances: Any, id_column: str | None) -> list[str | None]:
    """Each instance's value in the source's id column, or else its number."""
    if isinstance(instances, Table):
        values = instances.values_of(id_column) if id_column else None
        return list(map(cell_text, values)) if values else row_numbers(instances.rows)
    ids = row_numbers(len(instances))
    if not (id_column and isinstance(instances, list)):
        return ids
    wanted = name_key(id_column)
    key_of = cache(name_key)
    for row, instance in enumerate(instances):
        if not isinstance(instance, dict):
            continue
        for name, value in instance.items():
            if key_of(str(name)) == wanted:
                ids[row] = cell_text(value)
    return ids


def _read_pictures(instances: list[Any], settings: Settings) -> Dataset:
    names = [f"Instance {row}" for row in range(len(instances))]
    pictures = Pictures(names, lambda row: base64.b64decode(instances[row]["b64"]), settings)
    records = [_picture_metadata(instance) for instance in instances]
    metadata = table_from_instances(records, settings) if any(records) else None
    return Dataset("images", pictures, ReadOptions(), metadata=metadata)


def _picture_metadata(instance: Any) -> dict[str, Any]:
    """The keys beside b64, such as the picture's segment."""
    if not isinstance(instance, dict):
        return {}
    return {key: value for key, value in instance.items() if key != "b64"}


def _as_record(instance: Any, columns: list[str]) -> Any:
    """A bare value or list is only taken where the columns have an order that the user knows."""
    instance = as_record(instance)
    if isinstance(instance, dict):
        return instance
    values = instance if isinstance(instance, list) else [instance]
    if len(values) != len(columns):
        raise InvalidInputError("shape_mismatch", f"An instance needs one value for each of {quoted(columns)}.")
    # Columns that are named by their positions are an array's, whatever the order of the classes.
    positions = list(map(str, range(len(columns))))
    return dict(zip(positions if set(columns) == set(positions) else columns, values, strict=True))
