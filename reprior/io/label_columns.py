"""Find a table's labels: in one column, or in a column for each rater."""

import polars as pl

from reprior.core.errors import Notice
from reprior.core.read_options import ReadOptions
from reprior.io.cells.categories import as_text
from reprior.io.cells.labels import is_skip_word, missing_label_warnings, read_labels, with_commonest_spellings
from reprior.io.cells.ordered_labels import read_number_labels
from reprior.io.cells.tags import NO_TAGS
from reprior.io.columns import Column
from reprior.io.dataset import Dataset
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
    }
    return options.model_copy(update=changes)


def with_list_joined(table: Table, name: str, options: ReadOptions) -> tuple[Table, list[str]]:
    """A list in JSON has become the columns `name.0`, `name.1` and so on. Gives them joined, and their names."""
    parts: list[str] = []
    while part := table.find(f"{name}.{len(parts)}"):
        parts.append(part)
    # Rows that hold text or null in place of a list are under the name itself.
    plain = table.find(name)
    if not parts or (plain and options.label_kind != "tags"):
        return table, []
    tags = pl.select(pl.concat_list([as_text(table.column(part)) for part in parts])).to_series().list.join(";")
    if options.label_kind == "tags":
        has_list = table.cells(parts[0]).is_not_null()
        others = as_text(table.column(plain)) if plain else pl.Series([None], dtype=pl.String)
        tags = tags.replace("", NO_TAGS).zip_with(has_list, others)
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
    if options.label_kind == "number":
        labels, warnings = read_number_labels(table, name, labels, is_source=source is None)
    dataset.set_labels(labels, warnings)
    dataset.roles[name] = Column(name=name, type="label", missing=labels.null_count())


def read_rater_columns(dataset: Dataset, table: Table, names: list[str], source: ReadOptions | None) -> None:
    """The raters' columns are read as one, so that a class has one spelling in all of them."""
    options = label_options(dataset.options, source)
    cells = pl.concat([label_cells(table, name, options).cast(pl.String) for name in names])
    if options.label_type != "string":
        known = [*options.class_order, *([NO_TAGS] if options.label_kind == "tags" else [])]
        skips = [text for text in cells.drop_nulls().unique() if is_skip_word(text) and text not in known]
        cells = cells.set(cells.is_in(skips).fill_null(False), None)
        if options.label_kind != "number":
            cells = with_commonest_spellings(as_text(cells))
    labels, warnings = read_labels(cells, options)
    ratings = {name: labels.slice(place * table.rows, table.rows) for place, name in enumerate(names)}
    if options.label_kind == "number":
        ratings = {name: read_number_labels(table, name, ratings[name], source is None)[0] for name in names}

    dataset.ratings = ratings
    decided = consensus_of_columns(list(ratings.values()), options.label_kind)
    warnings = [notice for notice in warnings if notice.code != "missing_labels"]
    dataset.set_labels(decided, warnings + missing_label_warnings(decided) + _tie_warnings(ratings, decided))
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
