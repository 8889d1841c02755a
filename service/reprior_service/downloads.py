"""Files as answers."""

import io
import os
from collections.abc import Iterator
from typing import IO, Any

import polars as pl
from fastapi.responses import HTMLResponse, StreamingResponse

from reprior.io.export import write_csv
from reprior.report import CONTENT_SECURITY_POLICY

MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "arrows": "application/vnd.apache.arrow.stream",
    "json": "application/json",
    "zip": "application/zip",
    "events": "text/event-stream",
}


def download(file: IO[bytes], stem: str, extension: str) -> StreamingResponse:
    """Send `file` and close it. `stem` goes into a header, so it is made of ids and never of users' text."""

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(2**20):
                yield chunk

    headers = {
        "Content-Disposition": f'attachment; filename="{stem}.{extension}"',
        "Content-Length": str(file.seek(0, os.SEEK_END)),
    }
    return StreamingResponse(chunks(), headers=headers, media_type=MEDIA_TYPES[extension])


def download_csv(frame: pl.DataFrame, stem: str) -> StreamingResponse:
    file = io.BytesIO()
    write_csv(frame, file)
    return download(file, stem, "csv")


def report_page(page: str) -> HTMLResponse:
    policy = f"{CONTENT_SECURITY_POLICY}; frame-ancestors 'self'; sandbox"
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


def describe_download(*kinds: str, example: str) -> dict[str, Any]:
    """The arguments for a route that answers with a file. The example is of the first kind."""
    content: dict[str, Any] = {MEDIA_TYPES[kind]: {} for kind in kinds} | {MEDIA_TYPES[kinds[0]]: {"example": example}}
    return {"response_class": StreamingResponse, "responses": {200: {"content": content}}}
