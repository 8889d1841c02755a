"""A multipart body: its files go straight to disk, and its other fields to a pydantic model."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import orjson
from anyio import to_thread
from fastapi import Request
from pydantic import ValidationError
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from reprior.core.errors import InvalidInputError, describe_validation, quoted
from reprior.core.naming import MAX_NAME_LENGTH
from reprior_service.bodies import Fields, limited_chunks, parse_json, read_body
from reprior_service.problems import invalid_request

MAX_FIELD_BYTES = 2**20
USE_MULTIPART = "A file must be sent as multipart/form-data, as from `curl -F file=@data.csv`."


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def is_arrow(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("application/vnd.apache.arrow.")


async def read_upload(
    request: Request, model: type[Fields], path: Path, limit: str, metadata: Path | None = None
) -> tuple[Fields, str | None]:
    """Write the part `file` to `path`. Return the other fields, and the name that the client had for the file.

    `limit` names the setting that bounds the body. With `metadata`, the form may hold a second file of that name, which
    is written there.
    """
    form = await _read_form(request, model, path, metadata, limit)
    if not path.exists():
        raise invalid_request("file: Field required.")
    return _validated(model, form.texts()), form.file_name


async def read_optional_upload(
    request: Request, model: type[Fields], path: Path, limit: str, metadata: Path | None = None
) -> tuple[Fields, str | None]:
    """As `read_upload`, but the file may be left out. The fields may then also come as JSON, or from `curl -d a=b`."""
    if is_multipart(request):
        form = await _read_form(request, model, path, metadata, limit)
        return _validated(model, form.texts()), form.file_name
    body = await read_body(request)
    if not body.lstrip().startswith(b"{"):
        body = orjson.dumps(dict(parse_qsl(body.decode(errors="replace"))))
    if b'"file":' in body:
        raise invalid_request(USE_MULTIPART)
    return parse_json(body, model), None


def read_url_fields(request: Request, model: type[Fields]) -> Fields:
    return _validated(model, dict(request.query_params))


async def read_bare_file(request: Request, model: type[Fields], path: Path, limit: str) -> Fields:
    """Write the whole body to `path`. The fields are in the URL's query."""
    fields = read_url_fields(request, model)
    with path.open("wb") as file:
        async for chunk in limited_chunks(request, limit):
            await to_thread.run_sync(file.write, chunk)
    return fields


async def _read_form(request: Request, model: type[Fields], path: Path, metadata: Path | None, limit: str) -> "_Form":
    paths = {"file": path, "metadata": metadata} if metadata else {"file": path}
    _, type_options = parse_options_header(request.headers.get("content-type"))
    boundary = type_options.get(b"boundary")
    if not is_multipart(request) or not boundary:
        raise invalid_request(USE_MULTIPART)
    with ExitStack() as files:
        form = _Form(paths, list(model.model_fields), files)
        try:
            parser = form.parser(boundary)
            async for chunk in limited_chunks(request, limit):
                await to_thread.run_sync(parser.write, chunk)
        except FormParserError as error:
            raise InvalidInputError("bad_multipart", f"The multipart body is malformed: {error}.") from error
    if not form.is_whole:
        raise InvalidInputError("bad_multipart", "The body ends before its closing boundary. Send it again.")
    return form


def _validated(model: type[Fields], texts: dict[str, str]) -> Fields:
    try:
        # A browser's form sends the fields that were left blank too.
        return model.model_validate({name: text for name, text in texts.items() if text})
    except ValidationError as error:
        raise invalid_request(describe_validation(error.errors())) from error


class _Form:
    """The parser's callbacks. Starlette's own form would spool to a nameless file, which would need a second copy."""

    def __init__(self, paths: dict[str, Path], text_names: list[str], files: ExitStack) -> None:
        self._values: dict[str, bytearray] = {}
        self.file_name: str | None = None
        self.is_whole = False
        self._paths = paths
        self._names = [*paths, *text_names]
        self._files = files
        self._write: Callable[[bytes], object] = self._add_text
        self._header = bytearray()
        self._header_value = bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._name = ""

    def parser(self, boundary: bytes) -> MultipartParser:
        callbacks: Any = {
            "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
            "on_header_value": lambda data, start, end: self._header_value.extend(data[start:end]),
            "on_header_end": self._end_header,
            "on_headers_finished": self._start_field,
            "on_part_data": lambda data, start, end: self._write(data[start:end]),
            "on_end": self._end,
        }
        return MultipartParser(boundary, callbacks)

    def texts(self) -> dict[str, str]:
        try:
            return {name: text.decode() for name, text in self._values.items()}
        except UnicodeDecodeError as error:
            raise invalid_request("The form's fields must be UTF-8 text.") from error

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._header_value))[1]
        self._header.clear()
        self._header_value.clear()

    def _start_field(self) -> None:
        disposition = self._disposition
        self._disposition = {}
        self._name = disposition.get(b"name", b"").decode(errors="replace")
        if self._name not in self._names:
            raise invalid_request(f"Unknown field {quoted([self._name])}. The fields are {', '.join(self._names)}.")
        if self._name in self._values:
            raise invalid_request(f"The field `{self._name}` is given twice. Give it once.")
        self._values[self._name] = bytearray()
        self._write = self._add_text
        file_name = disposition.get(b"filename")
        if self._name == "file" and file_name:
            self.file_name = file_name.decode(errors="replace")[:MAX_NAME_LENGTH]
        # A browser's form sends optional metadata that was not chosen as a part with an empty file name.
        is_left_out = file_name is None or (file_name == b"" and self._name != "file")
        if self._name in self._paths and not is_left_out:
            self._write = self._files.enter_context(self._paths[self._name].open("wb")).write

    def _add_text(self, data: bytes) -> None:
        name = self._name
        if name in self._paths and data:
            raise invalid_request(f"The field `{name}` holds text, not a file. With curl, write `-F {name}=@PATH`.")
        if len(self._values[name]) + len(data) > MAX_FIELD_BYTES:
            raise invalid_request(f"The field `{name}` is longer than {MAX_FIELD_BYTES:,} bytes.")
        self._values[name] += data

    def _end(self) -> None:
        self.is_whole = True
