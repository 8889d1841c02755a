"""Whether a target has the form of its source, from how the two were read."""

from reprior.artifact.manifest import Manifest
from reprior.core.errors import InvalidInputError, quoted
from reprior.features.choices import is_pictures
from reprior.features.schema import ImageSchema, TableSchema, VectorSchema
from reprior.io.columns import DATES, with_parts
from reprior.io.dataset import Summary
from reprior.io.table import name_key


def check_same_form(columns: list[str] | None, shape: list[int] | None, other: Summary, role: str) -> None:
    present = None if other.columns is None else {name_key(column.name) for column in with_parts(other.columns)}
    # A libsvm file does not say how wide it is, and a ranking need not list every class.
    is_any_width = other.has_open_width and len(shape or ()) == len(other.shape or ()) == 1
    if is_any_width or (other.is_ranking and columns):
        return
    # An array of scores has its columns named by position, once it is read as its source was.
    if present is None and other.shape == [len(columns or ())] and set(columns or ()) <= _positions(other.shape[0]):
        return
    if columns is not None and present is not None:
        if missing := [name for name in columns if name_key(name) not in present]:
            raise InvalidInputError(
                "missing_column",
                f"The {role} lacks the source's columns {quoted(missing)}. "
                "Add them, or upload the source with them in ignore_columns.",
            )
    elif not (is_pictures(shape) and is_pictures(other.shape)) and (shape is None or shape != other.shape):
        raise InvalidInputError(
            "shape_mismatch",
            f"The source holds {_form(shape)}, but the {role} holds {_form(other.shape)}. They must match.",
        )


def _positions(count: int) -> set[str]:
    return set(map(str, range(count))) if count > 1 else {"score"}


def form_of_model(model: Manifest) -> tuple[list[str] | None, list[int] | None]:
    """Its columns, or its shape."""
    if isinstance(schema := model.input, ImageSchema):
        return None, [schema.height, schema.width, schema.channels]
    return (None, [schema.width]) if isinstance(schema, VectorSchema) else (schema.columns, None)


def _form(shape: list[int] | None) -> str:
    if shape is None:
        return "named columns"
    return "pictures" if is_pictures(shape) else f"rows of {shape[0]} numbers"


def number_columns(source: Summary | None, model: Manifest | None) -> list[str]:
    if model is None:
        return [column.name for column in (source and source.columns) or () if column.type == "number"]
    features = model.input.features if isinstance(model.input, TableSchema) else []
    return [feature.name for feature in features if feature.type == "number"]


def check_numbers(numbers: list[str], columns: list[str] | None, other: Summary, role: str) -> None:
    """Of the `columns` that the job reads, those with `numbers` in the source must have numbers here too."""
    wanted = set(map(name_key, numbers)) & set(map(name_key, columns or ()))
    for column in other.columns or ():
        if column.first_word and name_key(column.name) in wanted:
            holds, advice = (
                ("dates", "The source's may be a spreadsheet's serial numbers: upload it with the type `date`")
                if column.reason == DATES
                else ("words", "Write them alike, or upload the source with the type `category`")
            )
            raise InvalidInputError(
                "not_a_number",
                f"Column {column.name!r} holds numbers in the source, but {holds} in the {role}, such as "
                f"{column.first_word!r}. {advice} in column_types, or with the column in ignore_columns.",
            )
