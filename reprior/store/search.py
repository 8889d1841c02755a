"""The columns that lists are searched by. They hold plain text, since names and tags are themselves kept as JSON."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from reprior.core.naming import Heading

# An entry of a PostgreSQL index holds 2,700 bytes, and the tags' keys need some of them.
MOST_BYTES = 1600


def search_text(name: str | None) -> str:
    folded = unicodedata.normalize("NFKC", name or "").casefold()
    printable = "".join(letter if letter.isprintable() else "\ufffd" for letter in folded)
    return printable.encode()[:MOST_BYTES].decode(errors="ignore")


def tag_key(tag: str) -> str:
    """All keys start with a space and have one length, so a search cannot match parts of two."""
    digest = hashlib.sha256(tag.encode(errors="surrogatepass")).hexdigest()
    return f" {digest[:16]}"


def job_keywords(files: Mapping[str, str] | None, series: str | None, period: str | None) -> str:
    """The files come last, since a long text is cut."""
    return " ".join(filter(None, [series, period, Heading(files=dict(files or {})).title]))


def naming_columns(name: str | None, tags: Sequence[str], keywords: str | None = None) -> dict[str, Any]:
    """A search finds the object by its name and by its `keywords`."""
    return {
        "name": name,
        "tags": list(tags),
        "search": search_text(" ".join(filter(None, [name, keywords]))),
        "tag_keys": "".join(map(tag_key, tags)),
    }
