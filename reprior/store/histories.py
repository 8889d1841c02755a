"""The series that were worked out last, so that a label or a job costs only the periods from its own on."""

from collections.abc import Mapping
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from reprior.core.series import Figures
from reprior.series.history import History

KEPT_SERIES = 8


class _Version(NamedTuple):
    figures_by_text: dict[str, Figures]
    history: History


_versions = LRUCache[tuple[str, str], _Version](KEPT_SERIES)
_lock = Lock()


def history_of(workspace: str, name: str, stored: Mapping[str, str]) -> History:
    """From each period's figures as JSON. Its parts are shared with other requests, so none may be changed."""
    with _lock:
        known, earlier = _versions.get((workspace, name)) or ({}, None)
    by_text = {text: known.get(text) or Figures.model_validate_json(text) for text in stored.values()}
    history = History({period: by_text[text] for period, text in stored.items()}, earlier)
    with _lock:
        _versions[workspace, name] = _Version(by_text, history)
    return history
