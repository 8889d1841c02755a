"""Several datasets as one source, in which each is a domain."""

from collections import Counter
from collections.abc import Mapping
from itertools import accumulate

import numpy as np
import polars as pl
from scipy import sparse

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.naming import several_names
from reprior.io.cells.categories import as_text, in_reading_order
from reprior.io.cells.numbers import read_numbers
from reprior.io.columns import FEATURE_TYPES, UNINFORMATIVE, Column
from reprior.io.dataset import Content, Dataset, Summary
from reprior.io.pictures import Pictures
from reprior.io.table import Table, name_key


def joined_summary(parts: Mapping[str, Summary]) -> Summary:
    """What joining will give, as far as a job's checks need it. Raises where the parts do not fit together."""
    if not parts:
        raise InvalidInputError("source_or_model", "`sources` is empty. Give it one dataset or more.")
    first_name, first = next(iter(parts.items()))
    counts: Counter[str] = Counter()
    for name, part in parts.items():
        if not part.class_counts:
            raise InvalidInputError("no_labels", f"The source {quoted([name])} has no labels. Name its label_column.")
        if part.kind != first.kind or (part.kind == "array" and part.shape != first.shape):
            raise InvalidInputError(
                "shape_mismatch", f"The sources {quoted([first_name, name])} hold different kinds or shapes of rows."
            )
        counts.update(part.class_counts)
    return Summary(
        kind=first.kind,
        rows=sum(part.rows for part in parts.values()),
        class_counts={name: counts[name] for name in in_reading_order(counts)},
        columns=None if first.columns is None else _shared_features(parts),
        shape=first.shape,
        domains=len(parts),
    )


def join_sources(parts: Mapping[str, Dataset]) -> Dataset:
    """No group spans two parts. A domain column within a part is not used."""
    columns = joined_summary({name: part.summary for name, part in parts.items()}).columns or []
    datasets, first = list(parts.values()), next(iter(parts.values()))
    # The parts have been judged, so their columns' types are not guessed again.
    types = {column.name: column.type for column in columns if column.type != "score"}
    options = first.settled_options.model_copy(update={"column_types": types})
    return Dataset(
        first.kind,
        _joined_content(datasets, columns),
        options,
        labels=pl.concat([part.labels for part in datasets if part.labels is not None]),
        ids=pl.concat([part.row_ids for part in datasets]) if any(part.ids is not None for part in datasets) else None,
        groups=joined_groups(datasets),
        domains=pl.concat([pl.repeat(name, len(part), eager=True) for name, part in parts.items()]),
        name=several_names(list(parts)),
        roles={column.name: column for column in columns if column.type == "score"},
        warnings=[
            Notice(code=notice.code, message=f"In {quoted([name])}: {notice.message}")
            for name, part in parts.items()
            for notice in part.summary.warnings
            if notice.code != "constant_column"
        ],
    )


def joined_groups(datasets: list[Dataset]) -> np.ndarray | None:
    """A number for each row of the datasets in turn. No group spans two of them."""
    if all(dataset.groups is None for dataset in datasets):
        return None
    own = [np.arange(len(dataset)) if dataset.groups is None else dataset.groups for dataset in datasets]
    starts = accumulate((groups.max() + 1 for groups in own), initial=0)
    return np.concatenate([groups + start for groups, start in zip(own, starts, strict=False)])


def _shared_features(parts: Mapping[str, Summary]) -> list[Column]:
    """A column that only varies from part to part, such as the site, is no feature of any, and stays out."""
    described = {name: {name_key(column.name): column for column in part.columns or ()} for name, part in parts.items()}
    features = []
    for key in dict.fromkeys(key for columns in described.values() for key in columns):
        found = [columns[key] for columns in described.values() if key in columns]
        used = [column for column in found if column.type in FEATURE_TYPES]
        if not used or any(column.type not in FEATURE_TYPES and column.reason not in UNINFORMATIVE for column in found):
            continue
        if lacking := [name for name, columns in described.items() if key not in columns]:
            raise InvalidInputError(
                "missing_column",
                f"The sources {quoted(lacking)} lack the column {quoted([used[0].name])}. Add it, or upload the others "
                "with it in ignore_columns.",
            )
        types = {column.type for column in used}
        kind = types.pop() if len(types) == 1 else "text" if "text" in types else "category"
        features.append(Column(name=used[0].name, type=kind))
    return features


def _joined_content(datasets: list[Dataset], columns: list[Column]) -> Content:
    contents = [dataset.content for dataset in datasets]
    if any(map(sparse.issparse, contents)):
        return sparse.vstack(list(map(sparse.csr_array, contents)), format="csr")
    if arrays := [content for content in contents if isinstance(content, np.ndarray)]:
        return np.concatenate(arrays)
    if archives := [content for content in contents if isinstance(content, Pictures)]:
        places = [(archive, row) for archive in archives for row in range(len(archive))]
        names = [archive.names[row] for archive, row in places]
        return Pictures(names, lambda row: places[row][0].read(places[row][1]), archives[0].settings)
    tables = [content for content in contents if isinstance(content, Table)]
    are_numbers = {"number"} if datasets[0].options.score_type == "label" else {"number", "score"}

    def load(position: int) -> pl.Series:
        """Each part's numbers are read by its own decimal mark."""
        name, is_number = columns[position].name, columns[position].type in are_numbers
        return pl.concat([read_numbers(t, name).values if is_number else as_text(t.column(name)) for t in tables])

    return Table([column.name for column in columns], sum(table.rows for table in tables), load)
