"""The web page. It holds no data: it calls the API as any client does, and so needs no key to load."""

import base64
import hashlib
import re
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from reprior.report.page import STYLE_HASH

router = APIRouter(include_in_schema=False)
FOLDER = Path(__file__).parents[1] / "static"
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
FILES = {path.relative_to(FOLDER).as_posix(): path for path in FOLDER.rglob("*") if path.suffix in MEDIA_TYPES}
# The page asks for its files in a folder that is named by their contents. So a browser may keep them for good, and
# never mixes those of two releases.
VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(FILES.values()))).hexdigest()[:12]
PAGE = FILES["index.html"].read_text(encoding="utf-8").replace("static/", f"static/{VERSION}/")


def _import_map_hash() -> str:
    """Browsers take an import map only inline, so the policy admits that one script by its hash."""
    (import_map,) = re.findall(r'<script type="importmap">(.*?)</script>', PAGE, re.DOTALL)
    return f"'sha256-{base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()}'"


HEADERS = {
    # A report is shown in a frame, which inherits this policy.
    "Content-Security-Policy": f"default-src 'none'; script-src 'self' {_import_map_hash()}; "
    f"style-src 'self' {STYLE_HASH}; connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    # Firefox keeps any other page alive for Back, and with it a key that has been forgotten since.
    "Cache-Control": "no-store",
}
KEPT_FOR_GOOD = {"Cache-Control": "max-age=31536000, immutable"}


@router.get("/")
async def show_page() -> Response:
    return Response(PAGE, headers=HEADERS, media_type="text/html")


@router.get("/static/{path:path}")
async def get_page_file(path: str) -> Response:
    name = path.removeprefix(f"{VERSION}/")
    if name not in FILES:
        raise HTTPException(404)
    headers = HEADERS if name == path else HEADERS | KEPT_FOR_GOOD
    return Response(FILES[name].read_bytes(), headers=headers, media_type=MEDIA_TYPES[FILES[name].suffix])
