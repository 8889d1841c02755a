"""Which column each entry of a model's representation came from."""

from reprior.features.schema import ArraySchema, Schema, TableSchema


def feature_names(schema: Schema, width: int) -> list[str] | None:
    """None for pictures. The embeddings of text columns come first, and are all of one length."""
    if isinstance(schema, ArraySchema):
        return [str(position) for position in (*range(len(schema.center)), *schema.flag_missing)]
    if not isinstance(schema, TableSchema):
        return None
    names = [feature.name for feature in schema.features for _ in range(feature.width)]
    return [name for name in schema.texts for _ in range((width - len(names)) // len(schema.texts))] + names
