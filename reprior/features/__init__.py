"""Typed columns in, tensors out: the schema that a source fixes for its model."""
