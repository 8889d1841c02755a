"""What a source's labels show about its score columns: a wrong order, or a class that has no labelled row."""

import numpy as np

from reprior.core.errors import Notice, quoted
from reprior.io.cells.categories import in_reading_order, numbers_of
from reprior.io.cells.numbers import read_numbers
from reprior.io.dataset import Dataset
from reprior.io.score_names import class_prefix
from reprior.io.score_order import better_order, fits_better
from reprior.io.scores import ScoreLayout, sums_to_one
from reprior.io.table import Table


def labelled_rows(source: Dataset, layout: ScoreLayout, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores of the rows that have a label, and each label's position among the layout's classes."""
    assert source.labels is not None
    codes = source.labels.replace_strict(layout.outputs, range(len(layout.outputs)), default=-1).to_numpy()
    return scores[codes >= 0], codes[codes >= 0]


def settle_order(source: Dataset, table: Table, layout: ScoreLayout, logits: np.ndarray) -> list[Notice]:
    """Changes the classes that the layout's columns speak for, if an order that has a known cause fits the labels.

    Any other order that fits them is only named, and a job refuses the source.
    """
    logits, codes = labelled_rows(source, layout, logits)
    for column_of, notices in _explained_orders(source, table, layout):
        order = np.array([layout.columns.index(column_of[name]) for name in layout.outputs])
        if fits_better(order, logits, codes) and better_order(logits[:, order], codes) is None:
            class_of = {column: name for name, column in column_of.items()}
            layout.outputs = [class_of[column] for column in layout.columns]
            return notices
    best = better_order(logits, codes)
    return [] if best is None else [_reversed_notice(layout, best)]


def _explained_orders(source: Dataset, table: Table, layout: ScoreLayout) -> list[tuple[dict[str, str], list[Notice]]]:
    """Each class's column in the order that the user listed, or in which a tool may have sorted numbered classes."""
    if len(layout.columns) != len(layout.outputs):
        return []
    classes = in_reading_order(layout.outputs)
    listed = [table.require(name, "in score_columns") for name in source.options.score_columns]
    orders: list[tuple[dict[str, str], list[Notice]]] = []
    if sorted(listed) == sorted(layout.columns):
        orders.append((dict(zip(classes, listed, strict=True)), []))
    if numbers_of(classes) and classes != sorted(classes):
        in_file_order = sorted(layout.columns, key=table.position)
        for held, columns in (sorted(classes), layout.columns), (classes, in_file_order):
            message = (
                f"The labels show that the columns {quoted(columns, 4)} hold the scores of the classes "
                f"{quoted(held, 4)}, as when numbers are sorted as text. They are read in that way."
            )
            orders.append((dict(zip(held, columns, strict=True)), [Notice(code="scores_reordered", message=message)]))
    return orders


def _reversed_notice(layout: ScoreLayout, order: np.ndarray) -> Notice:
    classes = layout.outputs
    misfits = [name for position, name in enumerate(classes) if order[position] != position]
    if len(layout.columns) == 1:
        advice = f"If a high {layout.columns[0]!r} stands for {classes[0]!r}, send positive_class={classes[0]}."
    else:
        listed = in_reading_order(classes)
        fitting = ",".join(layout.columns[order[classes.index(name)]] for name in listed)
        advice = f"For the order that fits the classes {quoted(listed, 30)}, send score_columns={fitting}."
    message = f"The scores for {quoted(misfits)} fit those classes' rows worse than others. {advice}"
    return Notice(code="scores_reversed", message=message)


def unlabelled_class_warnings(table: Table, layout: ScoreLayout, values: np.ndarray, others: list[str]) -> list[Notice]:
    """`others` are further columns of fractions. Those that belong with the scores speak for a class without labels."""
    prefixes = set(map(class_prefix, layout.columns))
    alike = [name for name in others if class_prefix(name) in prefixes]
    if not alike or len(layout.columns) == 1:
        return []
    if layout.score_type == "logit":
        lacking = alike if "" not in prefixes else _completing(table, values, alike, are_logs=True)
    else:
        lacking = _completing(table, values, alike, are_logs=False)
    message = (
        f"The columns {quoted(lacking)} hold scores for classes that no row has as its label, so nothing shows how the "
        "model scores such rows. A source needs labelled rows of every class."
    )
    return [Notice(code="class_without_rows", message=message)] if lacking else []


def _completing(table: Table, values: np.ndarray, names: list[str], are_logs: bool) -> list[str]:
    """The columns that bring each row's probabilities up to 1."""

    def probabilities(scores: np.ndarray) -> np.ndarray:
        return np.exp(scores.clip(max=1)) if are_logs else scores

    total = probabilities(values)
    if sums_to_one(total).all():
        return []
    added = []
    for name in names:
        wider = np.c_[total, probabilities(read_numbers(table, name).values.to_numpy())]
        if ((wider.sum(axis=1) < 1) | sums_to_one(wider)).all():
            total = wider
            added.append(name)
    return added if sums_to_one(total).all() else []
