"""Who may ask. It is decided from the headers, before any of the body is read."""

import hashlib
import ipaddress
import re
from urllib.parse import urlsplit

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from reprior.core.errors import InvalidInputError
from reprior.core.settings import Settings
from reprior_service.problems import problem

DEFAULT_WORKSPACE = "default"
DOCS_ASSETS = "/docs/assets"
PROBES = frozenset({"/healthz", "/readyz", "/metrics", "/v2/health/live", "/v2/health/ready"})
PUBLIC_PATHS = PROBES | {"/", "/docs", "/openapi.json"}
PUBLIC_FOLDERS = (f"{DOCS_ASSETS}/", "/static/")
WORKSPACE_NAME = "[A-Za-z0-9_.-]{1,64}"
ENTRY = re.compile(rf"({WORKSPACE_NAME}):([!-~]+)")


def read_keys(settings: Settings) -> dict[bytes, str]:
    """The workspaces by the digests of their keys. With digests, the time of a look-up says nothing about a key."""
    if settings.api_keys is None:
        return {}
    workspaces: dict[bytes, str] = {}
    entries = settings.api_keys.get_secret_value().strip().rstrip(",").split(",")
    for number, entry in enumerate(entries, 1):
        match = ENTRY.fullmatch(entry.strip())
        if match is None:
            raise InvalidInputError(
                "bad_api_keys",
                f"Entry {number} of REPRIOR_API_KEYS must be workspace:key. A workspace is up to 64 letters, digits "
                "and _.-, and a key is ASCII with no space or comma.",
            )
        workspace, key = match.groups()
        if workspaces.setdefault(_digest(key), workspace) != workspace:
            raise InvalidInputError("bad_api_keys", f"Entry {number} of REPRIOR_API_KEYS has another workspace's key.")
    return workspaces


def check_exposure(host: str, settings: Settings) -> None:
    if not read_keys(settings) and not _is_loopback(host):
        raise InvalidInputError(
            "keys_required",
            f"Without keys the server listens on loopback only, not on {host!r}. Set REPRIOR_API_KEYS=workspace:key.",
        )


class AccessControl:
    """Gives each request its workspace, or turns it away. A path is closed unless it is listed as public."""

    def __init__(self, app: ASGIApp, workspaces: dict[bytes, str]) -> None:
        self.app = app
        self.workspaces = workspaces

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            refusal = self._admit_by_key(scope) if self.workspaces else self._admit_local(scope)
            if refusal is not None:
                return await refusal(scope, receive, send)
        await self.app(scope, receive, send)

    def _admit_by_key(self, scope: Scope) -> Response | None:
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        workspace = self.workspaces.get(_digest(key.strip()))
        if scheme.lower() == "bearer" and workspace:
            scope["state"]["workspace"] = workspace
        elif not (scope["path"] in PUBLIC_PATHS or scope["path"].startswith(PUBLIC_FOLDERS)):
            detail = "Send a key that the operator gave you, in the header `Authorization: Bearer KEY`."
            return problem(scope, 401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        return None

    def _admit_local(self, scope: Scope) -> Response | None:
        """A web page can reach loopback too: directly, which Origin shows, or by DNS rebinding, which Host shows."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        remedy = "Use localhost, or set REPRIOR_API_KEYS."
        if not _is_loopback(_host_name(host)):
            return problem(scope, 403, "foreign_host", f"Without keys, the Host header must name loopback. {remedy}")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return problem(
                scope, 403, "foreign_origin", f"Without keys, pages from elsewhere may not call the API. {remedy}"
            )
        scope["state"]["workspace"] = DEFAULT_WORKSPACE
        return None


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
