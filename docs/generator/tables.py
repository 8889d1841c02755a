"""Markdown tables, and JSON schemas as such tables."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

Schema = dict[str, Any]
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(one_line, cells)) + " |" for cells in lines)


def one_line(text: str) -> str:
    return " ".join(text.split())


def code(value: Any) -> str:
    """A value as one would type it in a request."""
    text = value if isinstance(value, str) else json.dumps(value)
    return f"`{text}`"


def fields_table(schema: Schema) -> str:
    """A row for each field of an object."""
    required = schema.get("required", [])
    rows = []
    for name, field in schema["properties"].items():
        default = "required" if name in required else default_of(field)
        rows.append([code(name), type_of(field), default, field.get("description", "")])
    return table(["field", "type", "default", "meaning"], rows)


def default_of(schema: Schema) -> str:
    default = schema.get("default")
    return "" if default in (None, "", [], {}) else code(default)


def schema_name(reference: str) -> str:
    return reference.rpartition("/")[2]


def type_of(schema: Schema) -> str:
    """A schema's type in words. A named one links to its fields."""
    if "$ref" in schema:
        name = schema_name(schema["$ref"])
        return f"[{name}](schemas.md#{name.lower()})"
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(type_of(each) for each in alternatives if each.get("type") != "null")
    if "const" in schema:
        return code(schema["const"])
    if "enum" in schema:
        return ", ".join(map(code, schema["enum"]))
    if "prefixItems" in schema:
        return "(" + ", ".join(map(type_of, schema["prefixItems"])) + ")"
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    if "properties" in schema:
        return "object with " + ", ".join(map(code, schema["properties"]))
    if isinstance(schema.get("additionalProperties"), dict):
        return f"object of {type_of(schema['additionalProperties'])}"
    bounds = [f"{sign} {schema[bound]:,.10g}" for bound, sign in BOUNDS.items() if bound in schema]
    return f"{schema.get('type', 'any')} {' and '.join(bounds)}".strip()
