"""Several datasets as one source, in which each is a domain."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import accumulate

import numpy as np
import polars as pl
from scipy import sparse

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.naming import several_names
from reprior.io.cells.categories import as_text
from reprior.io.cells.labels import respellings
from reprior.io.cells.numbers import read_numbers
from reprior.io.cells.ordered_labels import in_class_order, in_number_order
from reprior.io.cells.vectors import with_vector_parts
from reprior.io.columns import FEATURE_TYPES, UNINFORMATIVE, Column, with_parts
from reprior.io.dataset import Content, Dataset, Summary
from reprior.io.pictures import Pictures
from reprior.io.scores import minus_infinities
from reprior.io.spelling import respelled, respelled_counts
from reprior.io.table import Ranking, Table, name_key


def joined_summary(parts: Mapping[str, Summary]) -> Summary:
    """What joining will give, as far as a job's checks need it. Raises where the parts do not fit together."""
    if not parts:
        raise InvalidInputError("source_or_model", "`sources` is empty. Give it one dataset or more.")
    first_name, first = next(iter(parts.items()))
    counts: Counter[str] = Counter()
    width = [max(part.shape[0] for part in parts.values() if part.shape)] if first.has_open_width else first.shape
    for name, part in parts.items():
        if not part.class_counts:
            raise InvalidInputError("no_labels", f"The source {quoted([name])} has no labels. Name its label_column.")
        if part.kind != first.kind or (part.kind == "array" and part.shape != width and not part.has_open_width):
            raise InvalidInputError(
                "shape_mismatch", f"The sources {quoted([first_name, name])} hold different kinds or shapes of rows."
            )
        if part.label_kind != first.label_kind:
            raise InvalidInputError(
                "label_kind_mismatch",
                f"The sources {quoted([first_name, name])} differ in label_kind. Upload them alike.",
            )
        counts.update(respelled_counts(part, counts.keys() or part.class_counts))
    order = _joined_order(parts, counts) if first.label_kind == "ordinal" else None
    if first.label_kind == "number":
        # The job cuts its own bins, from all the parts' values.
        counts = Counter({"numbers": counts.total()})
    return Summary(
        kind=first.kind,
        rows=sum(part.rows for part in parts.values()),
        class_counts={name: counts[name] for name in in_class_order(counts, order)},
        label_kind=first.label_kind,
        class_order=order,
        columns=None if first.columns is None else _shared_features(parts),
        shape=width,
        has_open_width=first.has_open_width,
        domains=len(parts),
    )


def join_sources(parts: Mapping[str, Dataset]) -> Dataset:
    """No group spans two parts. A domain column within a part is not used."""
    summary = joined_summary({name: part.summary for name, part in parts.items()})
    columns = summary.columns or []
    datasets = list[Dataset]()
    first = next(iter(parts.values()))
    for part in parts.values():
        datasets.append(
            respelled(part, {name for earlier in datasets or [part] for name in earlier.class_counts or ()})
        )
    # The parts have been judged, so their columns' types are not guessed again.
    types = {column.name: column.type for column in columns if column.type != "score"}
    options = first.settled_options.model_copy(update={"column_types": types, "class_order": summary.class_order or []})
    return Dataset(
        first.kind,
        _joined_content(datasets, columns),
        options,
        labels=pl.concat([part.labels for part in datasets if part.labels is not None]),
        ids=pl.concat([part.row_ids for part in datasets]) if any(part.ids is not None for part in datasets) else None,
        groups=joined_groups(datasets),
        domains=pl.concat([pl.repeat(name, len(part), eager=True) for name, part in parts.items()]),
        first_index=first.first_index,
        name=several_names(list(parts)),
        roles={column.name: column for column in columns if column.type == "score"},
        warnings=[
            Notice(code=notice.code, message=f"In {quoted([name])}: {notice.message}")
            for name, part in zip(parts, datasets, strict=True)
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


def _joined_order(parts: Mapping[str, Summary], classes: Collection[str]) -> list[str]:
    """The longest of the parts' orders, if the others fit into it. Else grades that are numbers go by their size."""
    orders = [list(respelled_counts(part, classes)) for part in parts.values()]
    longest = max((part.class_order or [] for part in parts.values()), key=len)
    spellings = respellings(longest, classes)
    longest = [spellings.get(name) or name for name in longest]
    for order in (longest, in_number_order(classes)):
        if all(own == [name for name in order if name in own] for own in orders):
            return order
    raise InvalidInputError("bad_class_order", "The sources' grades have different orders. Give all one class_order.")


def _shared_features(parts: Mapping[str, Summary]) -> list[Column]:
    """A column that only varies from part to part, such as the site, is no feature of any, and stays out."""
    described = {
        name: {name_key(column.name): column for column in with_parts(part.columns or ()) if column.type != "vector"}
        for name, part in parts.items()
    }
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
        matrices = list(map(sparse.csr_array, contents))
        width = max(x.shape[1] for x in matrices)
        return sparse.vstack(
            [sparse.csr_array((x.data, x.indices, x.indptr), (x.shape[0], width)) for x in matrices], "csr"
        )
    if arrays := [content for content in contents if isinstance(content, np.ndarray)]:
        return np.concatenate(arrays)
    if archives := [content for content in contents if isinstance(content, Pictures)]:
        places = [(archive, row) for archive in archives for row in range(len(archive))]
        names = [archive.names[row] for archive, row in places]
        return Pictures(names, lambda row: places[row][0].read(places[row][1]), archives[0].settings)
    names = [column.name for column in columns]
    tables = [with_vector_parts(content, names) for content in contents if isinstance(content, Table)]
    are_numbers = {"number"} if datasets[0].options.score_type == "label" else {"number", "score"}

    def load(position: int) -> pl.Series:
        """Each part's numbers are read by its own decimal mark."""
        name = columns[position].name
        is_number = columns[position].type in are_numbers
        return pl.concat([_numbers(t, name) if is_number else as_text(t.column(name)) for t in tables])

    ranking = tables[0].ranking and Ranking(names, tables[0].ranking.are_logs)
    return Table(names, sum(table.rows for table in tables), load, ranking=ranking)


def _numbers(table: Table, name: str) -> pl.Series:
    """−inf is kept, for a log-probability."""
    return read_numbers(table, name).values.scatter(minus_infinities(table, name).arg_true(), -np.inf)
