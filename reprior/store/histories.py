"""The series that were worked out last, so that a label and the read after it share one pass over the periods."""

import hashlib
from collections.abc import Mapping
from threading import Lock

from cachetools import LRUCache, cached

from reprior.core.series import Figures
from reprior.series.history import History

KEPT_HISTORIES = 4


def _digest(stored: Mapping[str, str]) -> bytes:
    digest = hashlib.sha256()
    for period in sorted(stored):
        digest.update(f"{period}\0{stored[period]}\0".encode())
    return digest.digest()


@cached(LRUCache(KEPT_HISTORIES), key=_digest, lock=Lock())
def history_of(stored: Mapping[str, str]) -> History:
    """From each period's figures as JSON. Others get the same object, so nothing in it may be changed."""
    return History({period: Figures.model_validate_json(text) for period, text in stored.items()})
