"""Scores in a data frame, for the faces that take them as arrays."""

from typing import Any


def in_class_order(values: Any, classes: Any) -> Any:
    """A frame whose columns name the classes is read by name, as an upload of scores is."""
    columns = {str(name): name for name in getattr(values, "columns", ())}
    for prefix in ("", "p_"):
        if columns and all(f"{prefix}{name}" in columns for name in classes):
            return values[[columns[f"{prefix}{name}"] for name in classes]]
    return values
