"""Names for the domains of a job with several sources."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reprior.core.errors import InvalidInputError


def domain_names(names: list[str | None], fallbacks: list[str]) -> list[str]:
    """The datasets' own names, if each has a different one."""
    own = [name for name in names if name]
    return own if len(set(own)) == len(names) else fallbacks


def named_sources(sources: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """A list's files go by their names, and other data by its position."""
    if isinstance(sources, Mapping):
        return {str(name): rows for name, rows in sources.items()}
    if not isinstance(sources, list | tuple):
        raise InvalidInputError("invalid_options", "`sources` must be a list or a dictionary of datasets.")
    files = [Path(rows).name if isinstance(rows, str | os.PathLike) else None for rows in sources]
    return dict(zip(domain_names(files, [str(position) for position in range(len(sources))]), sources, strict=True))
