"""The pages of routes and of what they answer, from the service's OpenAPI document."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from generator.tables import Schema, code, default_of, fields_table, table, type_of
from reprior.core.settings import Settings
from reprior_service.app import create_app


@cache
def openapi() -> Schema:
    # Celery's SQLite transport sets off a deprecation warning of SQLAlchemy's, which MkDocs would print.
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # Making the application migrates its database, so the settings must not come from the environment.
        app = create_app(Settings.model_construct(data_dir=Path(folder)))
        app.state.installation.store.close()
        return app.openapi()


def routes_page() -> Iterator[str]:
    yield "# Routes"
    yield openapi()["info"]["description"]
    by_tag: dict[str, list[str]] = defaultdict(list)
    for path, operations in openapi()["paths"].items():
        for method, operation in operations.items():
            by_tag[operation["tags"][0]].extend(_route(method, path, operation))
    for tag, blocks in sorted(by_tag.items(), key=lambda pair: pair[0].lower()):
        yield f"## {tag[0].upper()}{tag[1:]}"
        yield from blocks


def _route(method: str, path: str, operation: Schema) -> Iterator[str]:
    yield f"### `{method.upper()} {path}`"
    yield operation.get("description", "")
    parameters = [each for each in operation.get("parameters", []) if each["in"] != "path"]
    if parameters:
        yield table(["parameter", "in", "type", "default", "meaning"], map(_parameter_row, parameters))
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        yield f"It takes a body of the type `{media_type}`."
        if "properties" in body.get("schema", {}):
            yield fields_table(body["schema"])
    for status, response in operation["responses"].items():
        if status.startswith("2"):
            forms = [_answer(media_type, body) for media_type, body in response.get("content", {}).items()]
            yield f"It answers {status} with {' or '.join(forms) or 'no body'}."


def _parameter_row(parameter: Schema) -> list[str]:
    schema = parameter["schema"]
    meaning = parameter.get("description", "")
    return [code(parameter["name"]), parameter["in"], type_of(schema), default_of(schema), meaning]


def _answer(media_type: str, body: Schema) -> str:
    if media_type == "application/json" and body.get("schema"):
        return type_of(body["schema"])
    return code(media_type)


def result_page() -> Iterator[str]:
    yield "# A job's result"
    yield (
        "This is a job's `result`, the command's `result.json`, and `reprior.Result`. A value for each class is an "
        "object that is keyed by class. A part that a method does not have is null."
    )
    yield fields_table(openapi()["components"]["schemas"]["Result"])


def schemas_page() -> Iterator[str]:
    yield "# Schemas"
    yield "These are the objects that the routes answer with, the parts of a result, and an artifact's `Manifest`."
    for name, schema in openapi()["components"]["schemas"].items():
        yield f"## {name}"
        # What follows a class's introduction is for Python, and stands on that page.
        yield schema.get("description", "").partition("\n\nAttributes\n")[0]
        yield fields_table(schema) if "properties" in schema else type_of(schema)
