"""The pages of options and of settings, from their pydantic models."""

from collections.abc import Iterator

from pydantic import BaseModel

from generator.tables import code, default_of, fields_table, table, type_of
from reprior.core.audits import AuditOptions, LabelOptions
from reprior.core.classifiers import ClassifierOptions
from reprior.core.options import JobOptions, PredictOptions
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.core.stream_options import StreamOptions

OPTIONS: dict[str, type[BaseModel]] = {
    "Job options": JobOptions,
    "Upload fields": ReadOptions,
    "Classifier fields": ClassifierOptions,
    "Prediction options": PredictOptions,
    "Stream options": StreamOptions,
    "Audit options": AuditOptions,
    "Options for labels": LabelOptions,
}


def options_page() -> Iterator[str]:
    yield "# Options"
    yield (
        "Each has the same name in a request and as a keyword in Python, and the [commands](commands.md) have a flag "
        "for it or take it with `--set`. The [routes](routes.md) also take ids, names and tags."
    )
    for title, model in OPTIONS.items():
        yield f"## {title}"
        schema = model.model_json_schema()
        yield schema.get("description", "")
        yield fields_table(schema)


def settings_page() -> Iterator[str]:
    yield "# Settings"
    schema = Settings.model_json_schema()
    yield schema["description"]
    rows = []
    for name, field in schema["properties"].items():
        if isinstance(field.get("default"), list):
            field["default"] = ",".join(field["default"])
        rows.append([code(f"REPRIOR_{name.upper()}"), type_of(field), default_of(field), field.get("description", "")])
    yield table(["variable", "type", "default", "meaning"], rows)
