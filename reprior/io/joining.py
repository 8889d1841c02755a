"""Several datasets as one source, in which each is a domain."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl
from scipy import sparse

from reprior.core.errors import InvalidInputError, Notice, quoted
from reprior.core.naming import several_names
from reprior.io.cells.categories import as_text
from reprior.io.cells.numbers import read_numbers
from reprior.io.cells.ordered_labels import in_class_order, in_number_order, respelled_order
from reprior.io.cells.vectors import with_vector_parts
from reprior.io.columns import FEATURE_TYPES, UNINFORMATIVE, Column, with_vector_entries
from reprior.io.dataset import Content, Dataset, Summary
from reprior.io.number_text import is_minus_infinity
from reprior.io.pictures import Pictures
from reprior.io.roles import ROLES, Part, join_groups
from reprior.io.spelling import respelled, respelled_counts
from reprior.io.table import Ranking, Table, name_key


def joined_summary(parts: Mapping[str, Summary]) -> Summary:
    """What joining will give, as far as a job's checks need it. Raises where the parts do not fit together."""
    if not parts:
        raise InvalidInputError("source_or_model", "`sources` is empty. Give it one dataset or more.")
    first = next(iter(parts.values()))
    shape = first.shape
    if first.has_open_width:
        shape = [max(part.shape[0] for part in parts.values() if part.shape)]
    _check_alike(parts, shape)
    counts: Counter[str] = Counter()
    for part in parts.values():
        # A class is spelled as in the first part that has it.
        counts.update(respelled_counts(part, counts or part.class_counts or ()))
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
        shape=shape,
        has_open_width=first.has_open_width,
        domains=len(parts),
    )


def join_sources(parts: Mapping[str, Dataset]) -> Dataset:
    summary = joined_summary({name: part.summary for name, part in parts.items()})
    columns = summary.columns or []
    first = next(iter(parts.values()))
    parts = _spelled_alike(parts)
    # The parts have been judged, so their columns' types are not guessed again.
    types = {column.name: column.type for column in columns if column.type != "score"}
    joined = Dataset(
        first.kind,
        _joined_content(list(parts.values()), columns),
        first.settled_options.model_copy(update={"column_types": types, "class_order": summary.class_order or []}),
        labels=pl.concat([part.labels for part in parts.values() if part.labels is not None]),
        first_index=first.first_index,
        name=several_names(list(parts)),
        roles={column.name: column for column in columns if column.type == "score"},
    )
    for role in ROLES:
        role.assign(joined, role.join({name: Part(len(part), role.values(part)) for name, part in parts.items()}))
    for name, part in parts.items():
        for notice in part.summary.warnings:
            if notice.code != "constant_column":
                joined.warnings.append(Notice(code=notice.code, message=f"In {quoted([name])}: {notice.message}"))
    return joined


def joined_groups(datasets: list[Dataset]) -> np.ndarray | None:
    """A group's number for each row of the datasets in turn. No group spans two of them."""
    return join_groups([Part(len(dataset), dataset.groups) for dataset in datasets])


def _check_alike(parts: Mapping[str, Summary], shape: list[int] | None) -> None:
    first_name, first = next(iter(parts.items()))
    for name, part in parts.items():
        if not part.class_counts:
            raise InvalidInputError("no_labels", f"The source {quoted([name])} has no labels. Name its label_column.")
        both = f"The sources {quoted([first_name, name])}"
        has_other_shape = part.kind == "array" and part.shape != shape and not part.has_open_width
        if part.kind != first.kind or has_other_shape:
            raise InvalidInputError("shape_mismatch", f"{both} hold different kinds or shapes of rows.")
        if part.label_kind != first.label_kind:
            raise InvalidInputError("label_kind_mismatch", f"{both} differ in label_kind. Upload them alike.")


def _spelled_alike(parts: Mapping[str, Dataset]) -> dict[str, Dataset]:
    """A class is spelled as in the first part that has it."""
    alike = {}
    classes: set[str] = set()
    for name, part in parts.items():
        alike[name] = respelled(part, classes) if classes else part
        classes.update(alike[name].class_counts or ())
    return alike


def _joined_order(parts: Mapping[str, Summary], classes: Collection[str]) -> list[str]:
    """The longest of the parts' orders, if the others fit into it. Otherwise, grades that are numbers go by size."""
    own_orders = [list(respelled_counts(part, classes)) for part in parts.values()]
    longest = max((part.class_order or [] for part in parts.values()), key=len)
    for order in (respelled_order(longest, classes), in_number_order(classes)):
        if all(own == [name for name in order if name in own] for own in own_orders):
            return order
    raise InvalidInputError("bad_class_order", "The sources' grades have different orders. Give all one class_order.")


def _shared_features(parts: Mapping[str, Summary]) -> list[Column]:
    """A column that only varies from part to part, such as the site, is no feature of any, and stays out."""
    columns_by_key: dict[str, dict[str, Column]] = {}
    for name, part in parts.items():
        for column in with_vector_entries(part.columns or ()):
            if column.type != "vector":
                columns_by_key.setdefault(name_key(column.name), {})[name] = column
    features = []
    for by_part in columns_by_key.values():
        used = [column for column in by_part.values() if column.type in FEATURE_TYPES]
        unused = [column for column in by_part.values() if column.type not in FEATURE_TYPES]
        if not used or any(column.reason not in UNINFORMATIVE for column in unused):
            continue
        if lacking := [name for name in parts if name not in by_part]:
            raise InvalidInputError(
                "missing_column",
                f"The sources {quoted(lacking)} lack the column {quoted([used[0].name])}. Add it, or upload the others "
                "with it in ignore_columns.",
            )
        features.append(_joined_column(used))
    return features


def _joined_column(columns: list[Column]) -> Column:
    """Where the parts disagree on its type, it gets one that any cell fits."""
    types = {column.type for column in columns}
    if len(types) == 1:
        return columns[0].model_copy(update=_joined_findings(columns))
    return Column(name=columns[0].name, type="text" if "text" in types else "category")


def _joined_findings(columns: list[Column]) -> dict[str, object]:
    """What a job's checks ask of a column's values. A column with many words in one part may have as many again."""
    shares = [column.word_share for column in columns if column.word_share is not None]
    values = sum((Counter(column.values) for column in columns), Counter[str]())
    return {
        "missing": sum(column.missing for column in columns),
        "word_share": max(shares, default=None),
        "values": dict(values) if all(column.values for column in columns) else None,
    }


def _joined_content(datasets: list[Dataset], columns: list[Column]) -> Content:
    contents = [dataset.content for dataset in datasets]
    if any(map(sparse.issparse, contents)):
        return _joined_matrices([sparse.csr_array(content) for content in contents])
    if arrays := [content for content in contents if isinstance(content, np.ndarray)]:
        return np.concatenate(arrays)
    if archives := [content for content in contents if isinstance(content, Pictures)]:
        return _joined_pictures(archives)
    tables = [content for content in contents if isinstance(content, Table)]
    return _joined_tables(tables, columns, scores_are_labels=datasets[0].options.score_type == "label")


def _joined_matrices(matrices: list[sparse.csr_array]) -> sparse.csr_array:
    width = max(x.shape[1] for x in matrices)
    widened = [sparse.csr_array((x.data, x.indices, x.indptr), (x.shape[0], width)) for x in matrices]
    return sparse.vstack(widened, "csr")


def _joined_pictures(archives: list[Pictures]) -> Pictures:
    places = [(archive, row) for archive in archives for row in range(len(archive))]

    def read(position: int) -> bytes:
        archive, row = places[position]
        return archive.read(row)

    return Pictures([archive.names[row] for archive, row in places], read, archives[0].settings)


def _joined_tables(tables: list[Table], columns: list[Column], scores_are_labels: bool) -> Table:
    names = [column.name for column in columns]
    tables = [with_vector_parts(table, names) for table in tables]

    def load(position: int) -> pl.Series:
        column = columns[position]
        if column.type == "number" or (column.type == "score" and not scores_are_labels and not column.values):
            return pl.concat([_numbers(table, column.name) for table in tables])
        return pl.concat([as_text(table.column(column.name)) for table in tables])

    ranking = Ranking(names, tables[0].ranking.are_logs, has_all_labels=False) if tables[0].ranking else None
    return Table(names, sum(table.rows for table in tables), load, ranking=ranking)


def _numbers(table: Table, name: str) -> pl.Series:
    """Each part is read by its own decimal mark. −inf is kept, since it may be a log-probability."""
    infinite_rows = is_minus_infinity(as_text(table.column(name))).arg_true()
    return read_numbers(table, name).values.scatter(infinite_rows, -np.inf)
