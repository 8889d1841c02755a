"""Which addresses a workspace may give as a dataset's `uri`."""

import os
import re
from functools import partial
from pathlib import Path

from reprior.core.addresses import FILE, S3
from reprior.core.errors import ForbiddenError, InvalidInputError, quoted
from reprior.core.settings import Settings
from reprior.io.locations import fetch
from reprior_service.access import DEFAULT_WORKSPACE, WORKSPACE_NAME

_ENTRY = re.compile(rf"(?:({WORKSPACE_NAME})\s*=\s*)?(.*)", re.DOTALL)
# A server or a library on the way may resolve these: `.`, `..` and `//`, also in Windows' or a URL's spelling, and
# s3fs's mark for a version, at which it cuts a key short.
_INDIRECT = re.compile(r"(?i)(^|[/\\]|%2f|%5c)(\.|%2e){1,2}($|[/\\]|%2f|%5c)|//|[\x00-\x1f]|\?versionId=")


class Imports:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # The workspaces of each prefix. A prefix ends in a slash, so `events/` does not hold `events-old/`.
        self._owners: dict[str, set[str]] = {}
        for number, entry in enumerate(settings.import_prefixes, 1):
            workspace, prefix = _parse(entry, number, has_keys=settings.api_keys is not None)
            self._owners.setdefault(prefix, set()).add(workspace)
        # The data folder holds the database, so a prefix around it does not open it. A folder inside may be a prefix.
        self._owners[_as_prefix(str(settings.data_dir))] = set()
        storage = settings.storage_url or str(settings.data_dir / "files")
        self._stored = [_as_prefix(storage), _as_prefix(str(settings.data_dir / "scratch"))]

    def fetch(self, workspace: str, uri: str, copy: Path) -> None:
        """Every folder and file on the way is checked, with its links resolved."""
        if not _is_direct(uri) or not self._is_allowed(workspace, _as_prefix(uri)):
            raise self._refusal(workspace, "The `uri`")
        fetch(uri, copy, self._settings, "max_upload_bytes", partial(self._permit, workspace))

    def _permit(self, workspace: str, address: str) -> None:
        if not _is_direct(address) or not self._is_allowed(workspace, address.rstrip("/") + "/"):
            raise self._refusal(workspace, "A file, a folder or a link below the `uri`")

    def _is_allowed(self, workspace: str, place: str) -> bool:
        """The longest prefix decides, so one workspace's folder may lie in another's and stay its own."""

        def lies_under(prefix: str) -> bool:
            return place.casefold().startswith(prefix.casefold())  # Some disks ignore the case of letters.

        own = [prefix for prefix in self._prefixes(workspace) if place.startswith(prefix)]
        if not own or any(map(lies_under, self._stored)):
            return False
        longest = max(map(len, own))
        return not any(len(prefix) > longest and lies_under(prefix) for prefix in self._owners)

    def _prefixes(self, workspace: str) -> list[str]:
        return [prefix for prefix, owners in self._owners.items() if workspace in owners]

    def _refusal(self, workspace: str, what: str) -> ForbiddenError:
        """It is the same whether or not anything lies there."""
        if prefixes := self._prefixes(workspace):
            message = (
                f"{what} is outside what this workspace may read: {', '.join(prefixes)}. That leaves out `..`, other "
                "workspaces' prefixes and the service's own files."
            )
        else:
            message = "This workspace may give no `uri`. Upload the file, or get a prefix in REPRIOR_IMPORT_PREFIXES."
        return ForbiddenError("uri_not_allowed", message)


def _parse(entry: str, number: int, has_keys: bool) -> tuple[str, str]:
    match = _ENTRY.fullmatch(entry)
    assert match is not None
    workspace, prefix = match.groups()
    if not _is_direct(prefix) or "*" in prefix or (has_keys and workspace is None):
        raise InvalidInputError(
            "bad_setting",
            f"Entry {number} of REPRIOR_IMPORT_PREFIXES must be workspace=prefix, and may be a bare prefix only "
            f"without keys. A prefix is s3://bucket/folder/ or an absolute path, and not {quoted([prefix])}.",
        )
    return workspace or DEFAULT_WORKSPACE, _as_prefix(prefix)


def _is_direct(address: str) -> bool:
    """Whether it is an S3 address or an absolute path that leads nowhere else than it seems to."""
    if address.startswith(S3):
        path = "/" + address.removeprefix(S3)
        return path != "/" and not _INDIRECT.search(path)
    path = address.removeprefix(FILE)
    return path.startswith("/") and not _INDIRECT.search(path)


def _as_prefix(address: str) -> str:
    real = address if address.startswith(S3) else os.path.realpath(address.removeprefix(FILE))
    return real.rstrip("/") + "/"
