"""Match a user's own classifier to a source: its classes to the labels, and its inputs to the columns."""

import math
import re
from itertools import cycle

from reprior.core.classifiers import ClassifierDescription, GraphInput, Signature
from reprior.core.errors import InvalidInputError, quoted
from reprior.features.choices import is_pictures
from reprior.features.schema import LONGEST_SIDE, ImageSchema
from reprior.io.cells.labels import class_key
from reprior.io.columns import FEATURE_TYPES, IGNORED_BY_USER, UNINFORMATIVE, Column, with_vector_entries
from reprior.io.dataset import Summary
from reprior.io.labels.copies import LABEL_COPY
from reprior.io.labels.spellings import TRUTH_VALUES
from reprior.io.table import name_key


def match_classes(own: list[str], labels: list[str]) -> list[int]:
    """Each label's position among the classifier's classes, whatever its letter case."""
    exact = {name: position for position, name in enumerate(own)}
    loose = {class_key(name): position for position, name in enumerate(own)}
    positions = [exact.get(name, loose.get(class_key(name), -1)) for name in labels]
    both_lists = f"The classifier's classes are {quoted(own, 20)}, and the source's labels are {quoted(labels, 20)}."
    if -1 in positions or len(set(positions)) < len(positions):
        raise InvalidInputError("class_mismatch", f"{both_lists} Name its outputs as the labels are, in `classes`.")
    if absent := [name for position, name in enumerate(own) if position not in positions]:
        raise InvalidInputError(
            "class_without_rows",
            f"{both_lists} Nothing shows how it scores {quoted(absent)}: add labelled rows of each.",
        )
    return positions


def bind_columns(classifier: ClassifierDescription, source: Summary, by: str | None) -> list[str] | None:
    """The columns that the classifier gets, in its own order. None where the source is no table."""
    if source.columns is None:
        _check_arrays(classifier, source)
        return None
    free = [column for column in with_vector_entries(source.columns) if _may_be_input(column, by)]
    if not classifier.is_fitted:
        free = [column for column in free if column.reason != LABEL_COPY]
    if classifier.hub:
        return [_text_column(classifier, free, source).name]
    if classifier.signature:
        return [column.name for column in _graph_columns(classifier, classifier.signature, free, source)]
    if classifier.columns is None:
        return [column.name for column in free]
    return [column.name for column in _by_name(classifier, classifier.columns, source)]


def _may_be_input(column: Column, by: str | None) -> bool:
    """A column that was only guessed to be useless may be an input all the same. A vector goes in by its entries."""
    if column.type == "vector" or column.reason == IGNORED_BY_USER or name_key(column.name) == name_key(by or ""):
        return False
    return column.type in (*FEATURE_TYPES, "ignored")


def picture_schema(tensor: GraphInput, shape: list[int]) -> ImageSchema | None:
    """The pictures that fill this input, or None. A length that it leaves open is the source's own."""
    source_height, source_width = shape[:2]
    source_channels = 1 if shape[2] == 1 else 3
    match tensor.shape:
        case [channels, height, width] if has_channels_first(tensor):
            pass
        case [height, width, channels]:
            pass
        case [height, width]:
            channels = 1
        case [length] if length in (None, source_height * source_width * source_channels):
            height = width = channels = None
        case _:
            return None
    sizes = {"height": height or source_height, "width": width or source_width, "channels": channels or source_channels}
    if tensor.type == "string" or sizes["channels"] not in (1, 3) or max(sizes.values()) > LONGEST_SIDE:
        return None
    return ImageSchema.model_validate(sizes)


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
    for kind in ("text", "category", "ignored"):
        candidates = [column for column in free if column.type == kind]
        if candidates:
            break
    if len(candidates) != 1 or classifier.takes == "pictures":
        raise _mismatch(classifier, source, "Leave it one column of text, with the others in ignore_columns.")
    return candidates[0]


def _graph_columns(
    classifier: ClassifierDescription, signature: Signature, free: list[Column], source: Summary
) -> list[Column]:
    inputs = signature.inputs
    first = inputs[0]
    is_named = _width(first) == 1 and column_key(first.name) in [column_key(column.name) for column in free]
    if len(inputs) > 1 or is_named:
        if any(_width(tensor) not in (None, 1) for tensor in inputs):
            raise _mismatch(classifier, source, "Each of several inputs must take one column.")
        columns = _by_name(classifier, [tensor.name for tensor in inputs], source)
    elif first.type == "string" and _width(first) == 1:
        columns = [_text_column(classifier, free, source)]
    else:
        columns = _in_file_order(classifier, _width(first), free, source)
    # Either each column has an input of its own, or all share one.
    for tensor, column in zip(cycle(inputs), columns):
        # Codes such as 01 have no word among them, and truth values go in as 0 and 1.
        has_words = column.first_word is not None and column.first_word.lower() not in TRUTH_VALUES
        if tensor.type != "string" and column.type in ("category", "text") and has_words:
            advice = f"The column {column.name!r} does not hold numbers. If it does, say so in column_types."
            raise _mismatch(classifier, source, advice)
    return columns


def _in_file_order(
    classifier: ClassifierDescription, width: int | None, free: list[Column], source: Summary
) -> list[Column]:
    if width == len(free):
        return free
    # A column that happens to be constant in these rows was an input all the same, and an id most likely was not.
    likely = [column for column in free if column.type != "ignored" or column.reason in UNINFORMATIVE]
    if width not in (None, len(likely)):
        advice = f"Its {len(likely)} feature columns go in, in the file's order. Put others in ignore_columns."
        raise _mismatch(classifier, source, advice)
    return likely


def _by_name(classifier: ClassifierDescription, names: list[str], source: Summary) -> list[Column]:
    columns = [column for column in source.columns or () if column.type != "label"]
    exact = {column.name: column for column in columns}
    loose = {column_key(column.name): column for column in columns}
    if missing := [name for name in names if column_key(name) not in loose]:
        raise _mismatch(classifier, source, f"Add the columns {quoted(missing)}.")
    return [exact.get(name) or loose[column_key(name)] for name in names]


def _width(tensor: GraphInput) -> int | None:
    return None if None in tensor.shape else math.prod(size or 1 for size in tensor.shape)


def column_key(name: str) -> str:
    """skl2onnx writes `capital-gain` as `capital_gain`, and `2nd` as `_2nd`."""
    return re.sub(r"\W", "_", name_key(name)).lstrip("_")


def _mismatch(classifier: ClassifierDescription, source: Summary, advice: str) -> InvalidInputError:
    message = f"The classifier takes {_describe_inputs(classifier)}. The source has {_describe_rows(source)}. {advice}"
    return InvalidInputError("input_mismatch", message.strip())


def _describe_inputs(classifier: ClassifierDescription) -> str:
    if classifier.signature:
        inputs = classifier.signature.inputs
        shown = ", ".join(map(str, inputs[:20]))
        return f"{shown} and {len(inputs) - 20} more" if len(inputs) > 20 else shown
    if classifier.takes:
        return classifier.takes
    return quoted(classifier.columns, 20) if classifier.columns else "a table or an array"


def _describe_rows(source: Summary) -> str:
    if source.columns is not None:
        names = [column.name for column in source.columns if column.type != "label"]
        return f"the columns {quoted(names, 20)}"
    rows = "pictures" if is_pictures(source.shape) else "rows"
    return f"{rows} of shape {source.shape}"
