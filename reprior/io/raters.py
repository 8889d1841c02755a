"""Several people's labels for one row, and the label that they come to together."""

from collections import Counter
from collections.abc import Collection
from statistics import fmean

import polars as pl

from reprior.core.ordered import LabelKind
from reprior.io.cells.tags import tags_in, tags_text
from reprior.numerics.bins import number_text


def classes_in(label: str, label_kind: LabelKind) -> list[str]:
    return tags_in(label) if label_kind == "tags" else [label]


def consensus(labels: Collection[str], label_kind: LabelKind) -> str | None:
    """The majority, or the mean of numbers. None without labels, and on a tie between classes."""
    if len(set(labels)) < 2:
        return next(iter(labels), None)
    if label_kind == "number":
        return number_text(fmean(map(float, labels)))
    winners = [name for name, share in class_shares(labels, label_kind).items() if share == 1]
    if label_kind == "tags":
        return tags_text(winners)
    return winners[0] if winners else None


def class_shares(labels: Collection[str], label_kind: LabelKind) -> dict[str, float]:
    """How much of a row each class gets. The majority takes it all, and a tie shares it."""
    counts = Counter(name for label in labels for name in classes_in(label, label_kind))
    if label_kind == "tags":
        half = len(labels) / 2
        return {name: 1 if count > half else 0.5 for name, count in counts.items() if count >= half}
    winners = [name for name, count in counts.items() if count == max(counts.values())]
    return dict.fromkeys(winners, 1 / len(winners))


def consensus_of_columns(ratings: list[pl.Series], label_kind: LabelKind) -> pl.Series:
    """Each row's label, from a column for each rater."""
    frame = pl.DataFrame({str(position): column for position, column in enumerate(ratings)})
    if label_kind == "number":
        return frame.mean_horizontal()
    ballots = frame.unique()
    labels = [consensus([label for label in row if label is not None], label_kind) for row in ballots.iter_rows()]
    decided = ballots.with_columns(label=pl.Series(labels, dtype=pl.String))
    return frame.join(decided, frame.columns, "left", nulls_equal=True, maintain_order="left")["label"]
