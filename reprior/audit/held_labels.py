"""The labels that a dataset already holds, as an audit's items. The user vouches that they are a random sample."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import chdtrc

from reprior.audit.plan import held_chances_of, new_items
from reprior.audit.population import Population
from reprior.audit.votes import with_votes
from reprior.core.audits import UNNAMED, AuditItem
from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.io.cells.labels import respellings
from reprior.io.cells.tags import NO_TAGS
from reprior.io.dataset import Dataset
from reprior.io.labels.markers import skip_words
from reprior.numerics.bins import number_text

# With at least this many labels for each segment, they may well have been picked segment by segment.
LABELS_PER_STRATUM = 5
# With fewer, their counts must show it.
UNEVEN_P_VALUE = 0.01


class HeldLabels(NamedTuple):
    items: list[AuditItem]
    chances: list[float]
    are_whole_groups: bool
    warnings: list[Notice]


def held_labels(population: Population, dataset: Dataset, classes: list[str]) -> HeldLabels:
    columns = dataset.ratings or ({} if dataset.labels is None else {UNNAMED: dataset.labels})
    warnings: list[Notice] = []
    if not population.is_number:
        columns, warnings = _as_classes(population, columns, classes)
    if not any(column.count() for column in columns.values()):
        raise InvalidInputError("no_labels", "The rows hold no labels. Leave `random_labels` out, to draw some.")
    rows = np.flatnonzero(np.any([column.is_not_null() for column in columns.values()], axis=0))
    ballots = zip(*(column.gather(rows) for column in columns.values()), strict=True)
    as_text = number_text if population.is_number else str
    chances = _chances(population, rows)
    unlabelled_items = new_items(population, rows, held_chances_of(population, chances, rows)[:, None])
    items = []
    for item, labels in zip(unlabelled_items, ballots, strict=True):
        votes = {rater: as_text(label) for rater, label in zip(columns, labels, strict=True) if label is not None}
        items.append(with_votes(item, votes, population.label_kind))
    return HeldLabels(items, chances, _are_whole_groups(population, rows), warnings)


def _as_classes(
    population: Population, columns: dict[str, pl.Series], classes: list[str]
) -> tuple[dict[str, pl.Series], list[Notice]]:
    """In the known classes' spelling, and without words such as N/A."""
    names = {name for column in columns.values() for name in column.drop_nulls().unique()}
    if population.label_kind == "tags":
        names.discard(NO_TAGS)
    changes = respellings(names, classes) if population.job else {}
    words = skip_words(names, kept=classes)
    changes |= dict.fromkeys(words)
    message = f"The labels {quoted(words)} count as no label. If they are classes, name them in `classes`."
    warnings = [Notice(code="words_not_labels", message=message)] if words else []
    return {rater: column.replace(changes) for rater, column in columns.items()}, warnings


def _chances(population: Population, rows: np.ndarray) -> list[float]:
    """One for all rows, or one for each segment where the labels may have been picked segment by segment."""
    overall = len(rows) / len(population)
    if population.segments is None:
        return [overall]
    sizes = np.bincount(population.segments.codes)
    counts = np.bincount(population.segments.codes[rows], minlength=len(sizes))
    misfit = np.sum((counts - overall * sizes) ** 2 / (overall * sizes))
    is_uneven = len(sizes) > 1 and chdtrc(len(sizes) - 1, misfit) < UNEVEN_P_VALUE
    return (counts / sizes).tolist() if is_uneven or len(rows) >= LABELS_PER_STRATUM * len(sizes) else [overall]


def _are_whole_groups(population: Population, rows: np.ndarray) -> bool:
    """Whether far more of the other rows in the labelled rows' groups have labels than a draw of single rows gives."""
    if population.groups is None:
        return False
    groups = population.groups[rows]
    labelled_others = (np.bincount(groups)[groups] - 1).sum()
    others = (np.bincount(population.groups)[groups] - 1).sum()
    by_chance = len(rows) / len(population)
    return bool(labelled_others > others * min(2 * by_chance, (1 + by_chance) / 2))
