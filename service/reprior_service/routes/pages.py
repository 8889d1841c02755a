"""The web page. It holds no data: it calls the API as any client does, and so needs no key to load."""

from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

from reprior.report.page import STYLE_HASH

router = APIRouter(include_in_schema=False)
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
FILES = {path.name: path for path in (Path(__file__).parents[1] / "static").iterdir() if path.suffix in MEDIA_TYPES}
HEADERS = {
    # A report is shown in a frame, which inherits this policy.
    "Content-Security-Policy": f"default-src 'none'; script-src 'self'; style-src 'self' {STYLE_HASH}; "
    "connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def show_page() -> FileResponse:
    return await get_page_file("index.html")


@router.get("/static/{name}")
async def get_page_file(name: str) -> FileResponse:
    if name not in FILES:
        raise HTTPException(404)
    return FileResponse(FILES[name], headers=HEADERS, media_type=MEDIA_TYPES[FILES[name].suffix])
