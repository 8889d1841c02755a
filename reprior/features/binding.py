"""Match a user's own classifier to a source: its classes to the labels, and its inputs to the columns."""

import math
import re

from reprior.core.classifiers import ClassifierDescription, GraphInput, Signature
from reprior.core.errors import InvalidInputError, quoted
from reprior.features.choices import is_pictures
from reprior.features.schema import ImageSchema
from reprior.io.cells.categories import canonical
from reprior.io.columns import FEATURE_TYPES, UNINFORMATIVE, Column, with_parts
from reprior.io.dataset import Summary
from reprior.io.roles import IGNORED_BY_USER
from reprior.io.table import name_key


def match_classes(own: list[str], labels: list[str]) -> list[int]:
    """Each label's position among the classifier's classes, whatever its letter case."""
    loose, exact = ({spell(name): k for k, name in enumerate(own)} for spell in (_class_key, str))
    positions = [exact.get(name, loose.get(_class_key(name), -1)) for name in labels]
    sides = f"The classifier's classes are {quoted(own, 20)}, and the source's labels are {quoted(labels, 20)}."
    if -1 in positions or len(set(positions)) < len(positions):
        raise InvalidInputError("class_mismatch", f"{sides} Name its outputs as the labels are, in `classes`.")
    if absent := [name for k, name in enumerate(own) if k not in positions]:
        raise InvalidInputError(
            "class_without_rows", f"{sides} Nothing shows how it scores {quoted(absent)}: add labelled rows of each."
        )
    return positions


def bind_columns(classifier: ClassifierDescription, source: Summary, by: str | None) -> list[str] | None:
    """The columns that the classifier gets, in its own order. None where the source is no table."""
    if source.columns is None:
        _check_arrays(classifier, source)
        return None
    free = [c for c in with_parts(source.columns) if c.type in (*FEATURE_TYPES, "ignored")]
    free = [column for column in free if column.type != "vector" and column.reason != IGNORED_BY_USER]
    free = [column for column in free if name_key(column.name) != name_key(by or "")]
    if classifier.hub:
        return [_text_column(classifier, free, source).name]
    if classifier.signature:
        return [column.name for column in _graph_columns(classifier, classifier.signature, free, source)]
    if classifier.columns is None:
        return [column.name for column in free]
    return [column.name for column in _by_name(classifier, classifier.columns, source)]


def picture_schema(tensor: GraphInput, shape: list[int]) -> ImageSchema | None:
    """The pictures that fill this input, or None. A length that it leaves open is the source's own."""
    height = shape[0]
    width = shape[1]
    channels = 1 if shape[2] == 1 else 3
    match tensor.shape:
        case [first, second, third] if has_channels_first(tensor):
            sizes = second or height, third or width, first or channels
        case [first, second, third]:
            sizes = first or height, second or width, third or channels
        case [first, second]:
            sizes = first or height, second or width, 1
        case [length] if length in (None, height * width * channels):
            sizes = height, width, channels
        case _:
            return None
    if tensor.type == "string" or sizes[2] not in (1, 3) or max(sizes) > 2048:
        return None
    return ImageSchema.model_validate(dict(zip(("height", "width", "channels"), sizes, strict=True)))


def has_channels_first(tensor: GraphInput) -> bool:
    return len(tensor.shape) == 3 and tensor.shape[2] not in (1, 3)


def _check_arrays(classifier: ClassifierDescription, source: Summary) -> None:
    assert source.shape is not None
    inputs = classifier.signature.inputs if classifier.signature else []
    if classifier.hub:
        fits = classifier.takes == "pictures" and is_pictures(source.shape)
    elif not inputs:
        fits = source.kind == "array"
    elif is_pictures(source.shape):
        fits = len(inputs) == 1 and picture_schema(inputs[0], source.shape) is not None
    else:
        fits = len(inputs) == 1 and inputs[0].type != "string" and _width(inputs[0]) in (None, source.shape[0])
    if not fits:
        raise _mismatch(classifier, source, "")


def _text_column(classifier: ClassifierDescription, free: list[Column], source: Summary) -> Column:
    """A few short texts can pass for categories, or for identifiers."""
    for kinds in ("text",), ("category",), ("ignored",):
        if found := [column for column in free if column.type in kinds]:
            break
    if len(found) != 1 or classifier.takes == "pictures":
        raise _mismatch(classifier, source, "Leave it one column of text, with the others in ignore_columns.")
    return found[0]


def _graph_columns(
    classifier: ClassifierDescription, signature: Signature, free: list[Column], source: Summary
) -> list[Column]:
    first = signature.inputs[0]
    inputs = signature.inputs
    is_named = _width(first) == 1 and column_key(first.name) in [column_key(column.name) for column in free]
    if len(inputs) > 1 or is_named:
        if any(_width(tensor) not in (None, 1) for tensor in inputs):
            raise _mismatch(classifier, source, "Each of several inputs must take one column.")
        columns = _by_name(classifier, [tensor.name for tensor in inputs], source)
    elif first.type == "string" and _width(first) == 1:
        columns = [_text_column(classifier, free, source)]
    else:
        # A column that happens to be constant in these rows was an input all the same, and an id most likely was not.
        usual = [column for column in free if column.type != "ignored" or column.reason in UNINFORMATIVE]
        columns = free if _width(first) == len(free) else usual
        if _width(first) not in (None, len(columns)):
            advice = f"Its {len(usual)} feature columns go in, in the file's order. Put others in ignore_columns."
            raise _mismatch(classifier, source, advice)
    for tensor, column in zip(inputs * (len(columns) // len(inputs)), columns, strict=True):
        if tensor.type not in ("string", "bool") and column.type in ("category", "text"):
            advice = f"The column {column.name!r} does not hold numbers. If it does, say so in column_types."
            raise _mismatch(classifier, source, advice)
    return columns


def _by_name(classifier: ClassifierDescription, names: list[str], source: Summary) -> list[Column]:
    columns = [column for column in source.columns or () if column.type != "label"]
    loose, exact = ({spell(column.name): column for column in columns} for spell in (column_key, str))
    found = [exact.get(name) or loose.get(column_key(name)) for name in names]
    if missing := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise _mismatch(classifier, source, f"Add the columns {quoted(missing)}.")
    return [column for column in found if column]


def _width(tensor: GraphInput) -> int | None:
    return None if None in tensor.shape else math.prod(size or 1 for size in tensor.shape)


def _class_key(name: str) -> str:
    return canonical(name_key(name))


def column_key(name: str) -> str:
    """skl2onnx writes `capital-gain` as `capital_gain`, and `2nd` as `_2nd`."""
    return re.sub(r"\W", "_", name_key(name)).lstrip("_")


def _mismatch(classifier: ClassifierDescription, source: Summary, advice: str) -> InvalidInputError:
    if classifier.signature:
        inputs = classifier.signature.inputs
        takes = ", ".join(map(str, inputs[:20])) + f" and {len(inputs) - 20} more" * (len(inputs) > 20)
    else:
        takes = classifier.takes or (quoted(classifier.columns, 20) if classifier.columns else "a table or an array")
    if source.columns is not None:
        holds = f"the columns {quoted((column.name for column in source.columns if column.type != 'label'), 20)}"
    else:
        holds = f"{'pictures' if is_pictures(source.shape) else 'rows'} of shape {source.shape}"
    return InvalidInputError(
        "input_mismatch", f"The classifier takes {takes}. The source has {holds}. {advice}".strip()
    )
