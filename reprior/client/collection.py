"""What every kind of object on the service has in common."""

from collections.abc import Iterator, Sequence
from typing import Any, Generic
from urllib.parse import quote

from reprior.client.answers import NameInfo, SeriesInfo
from reprior.client.transport import Transport
from reprior.core.answers import Item, Page, Stored
from reprior.core.dependents import Dependents
from reprior.core.errors import InvalidInputError
from reprior.core.keywords import picked

Id = str | Stored | NameInfo | SeriesInfo


def id_of(item: Id) -> str:
    """What stands for an object in a request. Any other value is returned as it is."""
    if isinstance(item, Stored):
        return item.id
    if isinstance(item, NameInfo | SeriesInfo):
        return item.name
    return item


class Collection(Generic[Item]):
    def __init__(self, transport: Transport, route: str, kind: type[Item]) -> None:
        self._transport = transport
        self._route = route
        self._kind = kind

    def get(self, item: Id) -> Item:
        """Get one object. It may be given by its id, or as an earlier answer."""
        return self._ask("GET", self._at(item))

    def list(self, **filters: str) -> Iterator[Item]:
        """Go through the objects on every page. Filters are such as `q`, `tag`, `view="brief"` and a job's `state`."""
        page_type: Any = Page.__class_getitem__(self._kind)
        while True:
            page = self._transport.ask(page_type, "GET", self._route, params=filters)
            yield from page.items
            if page.next_cursor is None:
                return
            filters["cursor"] = page.next_cursor

    def dependents(self, item: Id) -> Dependents:
        """Get what stands in the way of deleting an object, and what would be deleted with it."""
        return self._transport.ask(Dependents, "GET", self._at(item, "/dependents"))

    def delete(self, item: Id) -> None:
        """Delete one object for good."""
        self._transport.send("DELETE", self._at(item))

    def _ask(self, method: str, route: str, **arguments: Any) -> Item:
        return self._transport.ask(self._kind, method, route, **arguments)

    def _at(self, item: Id, action: str = "") -> str:
        name = id_of(item)
        # In a URL, an empty id or one of dots would name the collection itself, or what is above it.
        if not isinstance(name, str) or not name.strip("."):
            raise InvalidInputError("bad_id", f"{name!r} is not an id.")
        return f"{self._route}/{quote(name, safe='')}{action}"


class NamedCollection(Collection[Item]):
    def update(self, item: Id, name: str | None = None, tags: Sequence[str] | None = None) -> Item:
        """Change an object's name, its tags or both."""
        changes = picked({"name": name, "tags": tags}, ("name", "tags"))
        return self._ask("PATCH", self._at(item), json=changes, repeatable=True)
