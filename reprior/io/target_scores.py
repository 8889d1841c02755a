"""A target whose upload says that its scores are written otherwise than its source's."""

from collections.abc import Collection

import numpy as np

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.read_options import ReadOptions
from reprior.io.cells.labels import respellings
from reprior.io.score_names import columns_named_for
from reprior.io.scores import ScoreLayout, could_be_probabilities
from reprior.io.table import Table

# With fewer rows, single logits may all lie between 0 and 1 by chance.
FEWEST_ROWS = 30


def read_as_uploaded(layout: ScoreLayout, table: Table, options: ReadOptions) -> tuple[np.ndarray, list[Notice]]:
    """As `layout.read`, but by the file's own `positive_class`, `score_type` and `score_columns` where it has them."""
    score_type = options.score_type or layout.score_type
    if (score_type == "label") != (layout.score_type == "label"):
        raise InvalidInputError(
            "score_type",
            f"The source has score_type={layout.score_type}, and these rows have score_type={score_type}. Send both "
            "in one form.",
        )
    own = layout.model_copy(update={"score_type": score_type, "columns": _columns(layout, table, options)})
    if layout.is_unlike_probabilities and options.score_type is None and table.rows >= FEWEST_ROWS:
        _refuse_probabilities(own, table)
    features, warnings = own.read(table)
    return features[:, ::-1] if _is_for_other_class(layout, options) else features, warnings


def require_same_order(source: ReadOptions, target: ReadOptions, classes: Collection[str]) -> None:
    """Columns that are not named by class go by their order, which cannot be both the source's and the target's."""
    listed = target.score_columns
    is_reordered = listed != source.score_columns and sorted(listed) == sorted(source.score_columns)
    if is_reordered and not all(columns_named_for(list(classes), listed)):
        raise InvalidInputError(
            "score_columns",
            f"The source lists its score_columns as {quoted(source.score_columns)}, and the target in another order. "
            "Name the columns alike in both files, or by class.",
        )


def _refuse_probabilities(layout: ScoreLayout, table: Table) -> None:
    """Any numbers can be read as logits, so nothing else would show that these are none."""
    if not table.ranking and could_be_probabilities(layout.numbers(table)).all():
        raise InvalidInputError(
            "score_type",
            f"The source's scores are logits, but all of {quoted(layout.columns)} here look like probabilities. Send "
            "both in one form, or upload these rows with score_type=probability.",
        )


def _columns(layout: ScoreLayout, table: Table, options: ReadOptions) -> list[str]:
    """The file's own are in the sorted order of the classes, as the source's are, unless they are named by class."""
    listed = options.score_columns
    are_others = len(listed) == len(layout.columns) and set(map(table.find, listed)) != set(
        map(table.find, layout.columns)
    )
    if layout.score_type == "label" or table.ranking or not are_others:
        return layout.columns
    named = columns_named_for(layout.outputs, listed)
    if len(listed) > 1 and all(named):
        return [name for name in named if name]
    return listed


def _is_for_other_class(layout: ScoreLayout, options: ReadOptions) -> bool:
    """The source's single column speaks for the last of its two classes."""
    if layout.score_type == "label" or len(layout.columns) > 1:
        return False
    classes = layout.outputs
    named = zip(classes, columns_named_for(classes, options.score_columns), strict=True)
    positive = options.positive_class or next((name for name, column in named if column), classes[-1])
    positive = respellings([positive], classes).get(positive) or positive
    if positive not in classes:
        raise InvalidInputError(
            "positive_class", f"positive_class is {quoted([positive])}, but the classes are {quoted(classes)}."
        )
    return positive != classes[-1]
