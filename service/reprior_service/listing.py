"""What the collections with names and tags have in common: searching their lists, and changing those."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import Depends, Query, Request

from reprior.core.naming import MAX_NAME_LENGTH, Naming
from reprior.store.collection import Collection
from reprior.store.records import Page, R
from reprior_service.bodies import describe_body, read_json
from reprior_service.views import Cursor, Limit

View = Annotated[Literal["full", "brief"], Query(description="`brief` leaves out what is large.")]


class Renaming(Naming, frozen=True, extra="forbid"):
    pass


RENAMING = describe_body(json=Renaming, example={"name": "March", "tags": ["fraud"]})


@dataclass
class _Search:
    limit: Limit = 100
    cursor: Cursor = None
    q: Annotated[
        str | None, Query(max_length=MAX_NAME_LENGTH, description="A part of the name, in any letter case.")
    ] = None
    tag: Annotated[list[str] | None, Query(max_length=20, description="Each must be among its tags.")] = None
    view: View = "full"

    @property
    def is_brief(self) -> bool:
        return self.view == "brief"

    def of(self, collection: Collection[R], workspace: str, **filters: Any) -> Page[R]:
        return collection.list(workspace, self.limit, self.cursor, q=self.q, tags=self.tag or (), **filters)


Search = Annotated[_Search, Depends()]


async def renamed(collection: Collection[R], workspace: str, object_id: str, request: Request) -> R:
    return await to_thread.run_sync(collection.rename, workspace, object_id, await read_json(request, Renaming))
