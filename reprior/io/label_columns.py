"""Find a table's labels: in one column, or in a column for each rater."""

import polars as pl

from reprior.core.errors import Notice
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text
from reprior.io.cells.labels import distinct_labels, label_counts, read_labels
from reprior.io.cells.ordered_labels import read_number_labels
from reprior.io.cells.tags import NO_TAGS
from reprior.io.columns import Column
from reprior.io.dataset import Dataset
from reprior.io.labels.classes import Classes
from reprior.io.labels.markers import skip_words
from reprior.io.raters import consensus_of_columns
from reprior.io.table import Table, is_nested


def label_column(options: ReadOptions, source: ReadOptions | None) -> str:
    """The name that the labels are looked for under."""
    inherited = source.label_column if source else None
    return options.label_column or inherited or "label"


def label_options(options: ReadOptions, source: ReadOptions | None) -> ReadOptions:
    """A target's labels are read as its source's are."""
    if source is None:
        return options
    changes = {
        "label_type": "string" if source.label_type == "string" else options.label_type,
        "label_kind": source.label_kind,
        "missing_labels": options.missing_labels + source.missing_labels,
        "keep_labels": options.keep_labels + source.keep_labels,
    }
    return options.model_copy(update=changes)


def with_list_joined(table: Table, name: str, options: ReadOptions) -> tuple[Table, list[str]]:
    """A list in JSON has become the columns `name.0`, `name.1` and so on. Gives them joined, and their names."""
    # Label Studio's JSON-MIN has several answers under `choices`.
    stem = f"{name}.choices" if table.find(f"{name}.choices.0") else name
    parts: list[str] = []
    while part := table.find(f"{stem}.{len(parts)}"):
        parts.append(part)
    if not parts:
        return table, []
    tags = pl.select(pl.concat_list([as_text(table.column(part)) for part in parts])).to_series().list.join(";")
    if options.label_kind == "tags":
        tags = tags.replace("", NO_TAGS)
    # Rows that hold text or null in place of a list are under the name itself.
    plain = table.find(name)
    others = as_text(table.column(plain)) if plain else pl.Series([None], dtype=pl.String)
    tags = tags.zip_with(table.cells(parts[0]).is_not_null() & others.is_null(), others)
    # The new table is no file's cells any more, so it is not stored in their place.
    return (table.without([plain]) if plain else table).extended([name], lambda _: tags), parts


def label_cells(table: Table, name: str, options: ReadOptions) -> pl.Series:
    """A list of tags becomes one label, such as `a;b`."""
    cells = table.cells(name)
    if not isinstance(cells.dtype, pl.List) or is_nested(cells.head(0).explode().dtype):
        return table.column(name)
    joined = cells.cast(pl.List(pl.String)).list.join(";")
    return joined.replace("", NO_TAGS) if options.label_kind == "tags" else joined


def read_label_column(dataset: Dataset, table: Table, source: ReadOptions | None) -> None:
    options = label_options(dataset.options, source)
    wanted = label_column(options, source)
    if not options.label_column and (not table.find(wanted) or table.find(wanted) in dataset.roles):
        return
    name = table.require(wanted, "the label_column")
    labels, warnings = read_labels(label_cells(table, name, options), options)
    dataset.set_labels(labels, warnings)
    dataset.roles[name] = Column(name=name, type="label", missing=labels.null_count())


def read_rater_columns(dataset: Dataset, table: Table, names: list[str], source: ReadOptions | None) -> None:
    """The raters' columns are read as one, so that a class has one spelling in all of them."""
    options = label_options(dataset.options, source)
    cells = pl.concat([label_cells(table, name, options).cast(pl.String) for name in names])
    labels, warnings = read_labels(cells, options)
    if options.label_type != "string":
        kept = [*options.keep_labels, *options.class_order, *([NO_TAGS] if options.label_kind == "tags" else [])]
        labels = labels.replace(dict.fromkeys(skip_words(distinct_labels(labels), kept)))
        if options.label_kind in ("class", "ordinal"):
            classes = Classes.of(label_counts(labels), kept)
            labels = labels.replace(classes.of_label)
            warnings += classes.warnings
    ratings = {name: labels.slice(place * table.rows, table.rows) for place, name in enumerate(names)}
    if options.label_kind == "number":
        ratings = {name: read_number_labels(table, name, ratings[name], source is None)[0] for name in names}

    dataset.ratings = ratings
    decided = consensus_of_columns(list(ratings.values()), options.label_kind)
    dataset.set_labels(decided, warnings + _tie_warnings(ratings, decided))
    for name, column in ratings.items():
        dataset.roles[name] = Column(name=name, type="rater", missing=column.null_count())
    unused = table.find("label")
    if unused and unused not in dataset.roles:
        dataset.roles[unused] = Column(name=unused, type="label", reason="it is not used: rater_columns stand for it")


def _tie_warnings(ratings: dict[str, pl.Series], decided: pl.Series) -> list[Notice]:
    is_rated = pl.select(pl.any_horizontal(column.is_not_null() for column in ratings.values())).to_series()
    ties = (is_rated & decided.is_null()).sum()
    message = (
        f"The raters tie on {ties} rows. An audit shares each among their classes, and a job takes it as unlabelled."
    )
    return [Notice(code="raters_tie", message=message)] if ties else []
