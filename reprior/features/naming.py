"""Which column each entry of a model's representation came from."""

from reprior.features.schema import ArraySchema, Schema, TableSchema


def feature_names(schema: Schema, width: int) -> list[str] | None:
    """A name for each of `width` entries, or None where the rows have no columns, as with pictures."""
    if isinstance(schema, ArraySchema):
        return [str(position) for position in (*range(len(schema.center)), *schema.flag_missing)]
    if not isinstance(schema, TableSchema):
        return None
    names = [feature.name for feature in schema.features for _ in range(feature.width)]
    if not schema.texts:
        return names
    # The embeddings of the text columns come first, and are all of one length.
    embedding_length = (width - len(names)) // len(schema.texts)
    return [name for name in schema.texts for _ in range(embedding_length)] + names
