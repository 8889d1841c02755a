"""Paths, arrays and data frames as a multipart form."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from reprior.client.transport import to_json
from reprior.core.addresses import is_location
from reprior.core.keywords import without_nones
from reprior.io.locations import as_local_file


@contextmanager
def form(rows: Any, metadata: Any, fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The arguments for httpx. The files stay open as long as the block."""
    fields = without_nones(fields)
    with ExitStack() as stack:
        parts = without_nones({"file": rows, "metadata": metadata})
        files = {part: stack.enter_context(_as_file(data, fields)) for part, data in parts.items()}
        # As parts with no file name, the fields make a multipart body even where there is no file.
        texts = {name: (None, _form_value(value)) for name, value in fields.items()}
        yield {"files": texts | files}


@contextmanager
def _as_file(data: Any, fields: dict[str, Any]) -> Iterator[tuple[str, IO[bytes]]]:
    if is_location(data):
        with as_local_file(data) as path, path.open("rb") as file:
            yield Path(data).absolute().name, file
    else:
        from reprior.client.writing import write_rows  # It loads NumPy and polars, which a path does not need.

        with TemporaryFile() as scratch:
            name, added = write_rows(data, fields, scratch)
            fields |= added
            yield name, scratch


def _form_value(value: Any) -> str:
    if isinstance(value, list | tuple) and not value:
        return ""
    return value if isinstance(value, str) else to_json(value).decode()
