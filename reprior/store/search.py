"""The columns that lists are searched by. They hold plain text, since names and tags are themselves kept as JSON."""

import hashlib
import unicodedata
from collections.abc import Sequence
from typing import Any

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


def naming_columns(name: str | None, tags: Sequence[str], title: str | None = None) -> dict[str, Any]:
    """`title` is what the object is shown by while it has no name."""
    return {
        "name": name,
        "tags": list(tags),
        "search": search_text(name or title),
        "tag_keys": "".join(map(tag_key, tags)),
    }
