"""Find the columns of a target that do not match their source's, and leave them out of a model."""

from collections.abc import Collection

from reprior.core.errors import quoted
from reprior.features.columns import UNUSED_SCALE, CategoryFeature, Feature, NumberFeature, beyond_flag
from reprior.features.schema import ArraySchema, Schema, TableSchema
from reprior.io.cells.matching import FEWEST_ROWS, FLAG, MANY_UNREADABLE, are_many, mismatch
from reprior.io.cells.measurements import word_share
from reprior.io.cells.numbers import MISSING_WORDS, read_number_columns, read_numbers
from reprior.io.dataset import Dataset
from reprior.io.table import Table

AS_WRITTEN = "Your classifier gets each cell as it is written, so write them as the source does."


def columns_with_new_values(schema: Schema, target: Dataset) -> dict[str, str]:
    """The categories and flags in which many rows have values that the source lacks, each with the reason."""
    if not isinstance(schema, TableSchema):
        return {}
    reasons = {}
    categories = [feature for feature in schema.features if isinstance(feature, CategoryFeature)]
    flags = [feature.name for feature in schema.features if isinstance(feature, NumberFeature) and feature.is_flag]
    if not (categories or flags):
        return {}
    table = schema.table_of(target)
    for feature in categories:
        if feature.has_many_new(found := feature.read(table)):
            reasons[feature.name] = f"In the target, {found.unseen_finding}"
    still_flags = {column.name for column in target.summary.columns or () if sorted(column.values or ()) == FLAG}
    for name in flags:
        if name not in still_flags and (finding := beyond_flag(read_numbers(table, name).values.to_numpy())):
            reasons[name] = finding
    return reasons


def without_columns(schema: Schema, reasons: dict[str, str]) -> Schema:
    """The model still takes these columns, but they count for nothing."""
    if isinstance(schema, ArraySchema):
        scales = [UNUSED_SCALE if str(position) in reasons else scale for position, scale in enumerate(schema.scale)]
        schema = schema.model_copy(update={"scale": scales})
        has_others = min(scales) < UNUSED_SCALE
    else:
        assert isinstance(schema, TableSchema)
        features = [_unused(feature) if feature.name in reasons else feature for feature in schema.features]
        has_others = bool(schema.texts) or any(feature.type == "words" or feature.is_used for feature in features)
        schema = schema.model_copy(update={"features": features})
    if not has_others:
        name, reason = next(iter(reasons.items()))
        raise mismatch(name, reason, "No other column is left to learn from, so write its values as the source does.")
    return schema


def _unused(feature: Feature) -> Feature:
    """A program that prepares rows by the manifest gets zeros for it too."""
    if isinstance(feature, NumberFeature):
        return feature.model_copy(update={"scale": UNUSED_SCALE})
    return CategoryFeature(name=feature.name, categories=["(left out)"] * feature.width, is_used=False)


def for_own_classifier(schema: Schema) -> Schema:
    """A user's classifier may know categories that the source lacks, so those are only warned of."""
    if not isinstance(schema, TableSchema):
        return schema
    features = [
        feature.model_copy(update={"common": []}) if feature.type == "category" else feature
        for feature in schema.features
    ]
    return schema.model_copy(update={"features": features})


def refuse_other_spellings(schema: Schema, dataset: Dataset) -> None:
    """Our own features read `t` as true and >13 as 13. A user's classifier would take them for unseen or missing."""
    if not isinstance(schema, TableSchema) or len(dataset) < FEWEST_ROWS:
        return
    table = schema.table_of(dataset)
    for feature in schema.features:
        if isinstance(feature, CategoryFeature):
            _refuse_respelled_categories(feature, table)
    numbers = [feature for feature in schema.features if isinstance(feature, NumberFeature)]
    _refuse_words(table, {each.name: each for each in numbers if each.word_share is not None})


def _refuse_respelled_categories(feature: CategoryFeature, table: Table) -> None:
    found = feature.read(table)
    counts = {old: count for old, count in found.respelled.items() if not _reach_alike(old, found.readings[old])}
    if are_many(sum(counts.values()), table.rows, 0, MANY_UNREADABLE):
        spellings = quoted(found.readings[old] for old in counts)
        raise mismatch(feature.name, f"It has {quoted(counts)} for {spellings}.", AS_WRITTEN)


def _refuse_words(table: Table, features: dict[str, NumberFeature]) -> None:
    if not features:
        return
    for name, numbers in read_number_columns(table, list(features))[1].items():
        feature = features[name]
        cells = table.column(name)
        words = cells.filter(numbers.stray).cast(str)
        if feature.is_flag and _are_booleans(words.unique().to_list()):
            continue
        if are_many(word_share(cells, numbers) * table.rows, table.rows, feature.word_share or 0, MANY_UNREADABLE):
            raise mismatch(name, f"{len(words)} of its values, such as {quoted(words[:1])}, are words.", AS_WRITTEN)


def _reach_alike(one: str, other: str) -> bool:
    """Whether a classifier gets the same for both."""
    return _are_booleans([one, other]) or {one.lower(), other.lower()} <= set(MISSING_WORDS)


def _are_booleans(values: Collection[str]) -> bool:
    """A classifier's input of truth values takes each of these."""
    return all(value.lower() in ("true", "false", "1", "0") for value in values)
