"""Request bodies: limited in size, and parsed into a model."""

from collections.abc import AsyncIterator
from typing import Any, TypeVar

import orjson
from fastapi import Request
from pydantic import BaseModel, ValidationError

from reprior.core.errors import describe_validation
from reprior_service.problems import invalid_request

Fields = TypeVar("Fields", bound=BaseModel)
# Listing more validation errors than this would take seconds, and gigabytes of memory.
MOST_ERRORS = 10_000
MAX_IDEMPOTENCY_KEY_LENGTH = 255
METADATA_HELP = "A table of labels or groups, with a row for each path of an archive or each row of an array."


async def limited_chunks(request: Request, limit: str) -> AsyncIterator[bytes]:
    """The body, up to the size in the setting named `limit`. One that declares a greater length is refused unread."""
    settings = request.app.state.settings
    received = 0
    settings.enforce(limit, int(request.headers.get("content-length", 0)), "Bytes in the request")
    async for chunk in request.stream():
        received += len(chunk)
        settings.enforce(limit, received, "Bytes in the request")
        yield chunk


async def read_json(request: Request, model: type[Fields]) -> Fields:
    """The Content-Type is not looked at, since `curl -d` gives a wrong one."""
    return parse_json(await read_body(request), model)


async def read_body(request: Request) -> bytes:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise invalid_request("The body must not be compressed. Send it without Content-Encoding.")
    return b"".join([chunk async for chunk in limited_chunks(request, "max_json_bytes")])


def parse_json(body: bytes, model: type[Fields]) -> Fields:
    """A thread would not help here, since a parser holds the interpreter's lock until it is done."""
    try:
        return _validate_json(body, model)
    except ValidationError as error:
        if error.error_count() > MOST_ERRORS:
            raise invalid_request(
                f"{error.error_count():,} values do not fit. Try the request with a few of them."
            ) from error
        raise invalid_request(describe_validation(error.errors())) from error


def _validate_json(body: bytes, model: type[Fields]) -> Fields:
    try:
        return model.model_validate(orjson.loads(body))
    except orjson.JSONDecodeError:
        # pydantic's parser takes twice as long, but it reads the NaN that Python's clients write.
        return model.model_validate_json(body)


def describe_body(
    *,
    json: type[BaseModel] | None = None,
    example: Any = None,
    form: type[BaseModel] | None = None,
    metadata: bool = False,
) -> dict[str, Any]:
    """The OpenAPI entry of a body that its route reads by itself."""
    content: dict[str, Any] = {}
    if json:
        content["application/json"] = {"schema": _inlined_schema(json), "example": example}
    if form:
        schema = _inlined_schema(form)
        file = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
        files = {"file": file}
        if metadata:
            files["metadata"] = file | {"description": METADATA_HELP}
        texts = {name: _as_form_field(field) for name, field in schema["properties"].items()}
        required = [] if "uri" in texts else ["file"]
        content["multipart/form-data"] = {"schema": schema | {"properties": files | texts, "required": required}}
    return {"requestBody": {"required": True, "content": content}}


def _as_form_field(field: dict[str, Any]) -> dict[str, Any]:
    """In a form, a list or an object is one text, and nothing is null."""
    value = field.get("anyOf", [field])[0]
    if value.get("type") in ("array", "object"):
        value = {"type": "string"}
    # The empty default keeps /docs from filling the field with the word "string".
    return {"default": ""} | value | {"description": field.get("description", "")}


def _inlined_schema(model: type[BaseModel]) -> dict[str, Any]:
    """The model's schema with its references written out, since it is not among the document's components."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        referred = definitions[node["$ref"].rsplit("/", 1)[1]] if "$ref" in node else {}
        return {key: inline(value) for key, value in (referred | node).items() if key != "$ref"}

    return inline(schema)
