"""Refuse a target whose columns or shape do not match those that the job reads."""

from collections.abc import Mapping
from typing import NamedTuple

from reprior.artifact.manifest import Manifest
from reprior.core.errors import InvalidInputError, quoted
from reprior.features.choices import is_pictures
from reprior.features.schema import ImageSchema, VectorSchema
from reprior.io.columns import with_vector_entries
from reprior.io.dataset import Summary
from reprior.io.table import name_key
from reprior.pipeline.value_validation import ExpectedValues, check_values, values_of_model, values_of_source


class ExpectedInput(NamedTuple):
    """What a job reads of each row: named columns, or an array of some shape."""

    columns: list[str] | None
    shape: list[int] | None
    # What the columns held in the source, by their names.
    values: Mapping[str, ExpectedValues] = {}

    @classmethod
    def of_source(cls, source: Summary, columns: list[str] | None) -> "ExpectedInput":
        return cls(columns, source.shape, values_of_source(source))

    @classmethod
    def of_model(cls, model: Manifest) -> "ExpectedInput":
        schema = model.input
        if isinstance(schema, ImageSchema):
            return cls(None, [schema.height, schema.width, schema.channels])
        if isinstance(schema, VectorSchema):
            return cls(None, [schema.width])
        return cls(schema.columns, None, values_of_model(schema))

    def reads(self, column: str) -> bool:
        return name_key(column) in map(name_key, self.columns or ())


def check_input(expected: ExpectedInput, other: Summary, role: str) -> None:
    """`role` names the `other` dataset in a message."""
    if not _adapts_itself(expected, other):
        if expected.columns is not None and other.columns is not None:
            _check_columns(
                expected.columns, {name_key(column.name) for column in with_vector_entries(other.columns)}, role
            )
        else:
            _check_shape(expected.shape, other.shape, role)
    values = {name_key(name): expected.values.get(name) for name in expected.columns or ()}
    for column in other.columns or ():
        if own := values.get(name_key(column.name)):
            check_values(own, column, other.rows, role)


def _adapts_itself(expected: ExpectedInput, other: Summary) -> bool:
    """Whether the `other` dataset will take the expected form once it is read as its source was."""
    # A libsvm file does not say how wide it is.
    if other.has_open_width and len(expected.shape or ()) == len(other.shape or ()) == 1:
        return True
    # A ranking need not list every class.
    if other.is_ranking and expected.columns:
        return True
    # An array of scores has its columns named by position.
    columns = expected.columns or []
    positions = set(map(str, range(len(columns)))) if len(columns) > 1 else {"score"}
    return other.columns is None and other.shape == [len(columns)] and set(columns) <= positions


def _check_columns(columns: list[str], present: set[str], role: str) -> None:
    if missing := [name for name in columns if name_key(name) not in present]:
        raise InvalidInputError(
            "missing_column",
            f"The {role} lacks the source's columns {quoted(missing)}. "
            "Add them, or upload the source with them in ignore_columns.",
        )


def _check_shape(shape: list[int] | None, other: list[int] | None, role: str) -> None:
    if is_pictures(shape) and is_pictures(other):  # Pictures are resized.
        return
    if shape is None or shape != other:
        raise InvalidInputError(
            "shape_mismatch",
            f"The source holds {_in_words(shape)}, but the {role} holds {_in_words(other)}. They must match.",
        )


def _in_words(shape: list[int] | None) -> str:
    if shape is None:
        return "named columns"
    return "pictures" if is_pictures(shape) else f"rows of {shape[0]} numbers"
