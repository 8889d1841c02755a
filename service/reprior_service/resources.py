"""The routes that every stored resource has: list, get, dependents and delete, and with names and tags, patch."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import BaseModel

from reprior.core.answers import Page
from reprior.core.dependents import Dependents
from reprior.core.naming import MAX_NAME_LENGTH, Naming
from reprior.store import Store
from reprior.store.dependents import dependents_of
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Installation, Workspace
from reprior_service.examples import example_response

Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
View = Annotated[Literal["full", "brief"], Query(description="`brief` leaves out the large fields of each item.")]
NamePart = Annotated[
    str | None,
    Query(max_length=MAX_NAME_LENGTH, description="List only those whose name holds each word, in any case."),
]
WantedTags = Annotated[
    list[str] | None, Query(max_length=20, description="List only those with this tag. Give it once for each tag.")
]


class Renaming(Naming, frozen=True, extra="forbid"):
    pass


@dataclass
class ListQuery:
    limit: int
    cursor: str | None
    is_brief: bool = False
    filters: dict[str, Any] = field(default_factory=dict)  # Keyword arguments for the collection's `list`.


async def page_query(limit: Limit = 100, cursor: Cursor = None) -> ListQuery:
    return ListQuery(limit, cursor)


async def search_query(
    limit: Limit = 100, cursor: Cursor = None, q: NamePart = None, tag: WantedTags = None, view: View = "full"
) -> ListQuery:
    return ListQuery(limit, cursor, is_brief=view == "brief", filters={"q": q, "tags": tag or ()})


Search = Annotated[ListQuery, Depends(search_query)]


async def _no_query() -> dict[str, Any]:
    return {}


def _as_stored(store: Store, records: Sequence[Any], is_brief: bool) -> Sequence[BaseModel]:
    return records


@dataclass(frozen=True, kw_only=True)
class Resource:
    noun: str
    collection: Callable[[Store], Any]
    # The example of one answer in /docs. Its class is the answers' model, and if that has tags, so has the resource.
    example: BaseModel
    # It turns records into answers, a page at a time, and is told whether the view is brief.
    view: Callable[[Store, Sequence[Any], bool], Sequence[BaseModel]] = _as_stored
    # A dependency that reads the list's query parameters. The default is `search_query`, or without tags `page_query`.
    list_query: Callable[..., ListQuery | Awaitable[ListQuery]] | None = None
    # The same for a get. It gives keyword arguments for the collection's `get`.
    get_query: Callable[..., Awaitable[dict[str, Any]]] = _no_query
    # These two are for a resource whose lists, or brief lists, hold items of another model.
    list_example: BaseModel | None = None
    brief_model: type[BaseModel] | None = None
    # It is called in the event loop, with the id of the object that has been deleted.
    after_delete: Callable[[Installation, str], None] | None = None

    # For the routes' descriptions. Each note follows a sentence that all resources share.
    order: str = "newest first"
    id_help: str | None = None
    list_note: str = ""
    get_note: str = ""
    rename_note: str = ""
    delete_note: str = ""

    @property
    def has_tags(self) -> bool:
        return "tags" in type(self.example).model_fields

    @property
    def key(self) -> str:
        """The field that identifies an object. Stable names and series have no id."""
        return "id" if "id" in type(self.example).model_fields else "name"

    @property
    def path_parameter(self) -> str:
        return f"{self.noun}_id" if self.key == "id" else "name"

    def describe_path(self) -> Any:
        return Path(alias=self.path_parameter, examples=[getattr(self.example, self.key)], description=self.id_help)

    def answer(self, store: Store, record: Any) -> BaseModel:
        return self.view(store, [record], False)[0]


def add_resource_routes(router: APIRouter, resource: Resource) -> None:
    """The router's prefix ends in the resource's plural, as in /v1/datasets."""
    _add_list(router, resource)
    _add_get(router, resource)
    if resource.has_tags:
        _add_patch(router, resource)
    _add_dependents(router, resource)
    _add_delete(router, resource)


def _add_list(router: APIRouter, resource: Resource) -> None:
    plural = router.prefix.rpartition("/")[2]
    example = resource.list_example or resource.example
    read_query = resource.list_query or (search_query if resource.has_tags else page_query)
    full_page = _page_model(type(example))
    brief_page = _page_model(resource.brief_model or type(example))

    @router.get(
        "",
        name=f"list_{plural}",
        description=f"List the workspace's {plural}, {resource.order}. {resource.list_note}".strip(),
        response_model=full_page | brief_page,
        responses=example_response([example]),
    )
    def list_objects(context: Context, workspace: Workspace, query: Annotated[ListQuery, Depends(read_query)]) -> Any:
        page = resource.collection(context.store).list(workspace, query.limit, query.cursor, **query.filters)
        page_model = brief_page if query.is_brief else full_page
        return page_model(items=resource.view(context.store, page.items, query.is_brief), next_cursor=page.next_cursor)


def _add_get(router: APIRouter, resource: Resource) -> None:
    @router.get(
        f"/{{{resource.path_parameter}}}",
        name=f"get_{resource.noun}",
        description=f"Get one {resource.noun}. {resource.get_note}".strip(),
        response_model=type(resource.example),
        responses=example_response(resource.example),
    )
    def get_object(
        key: Annotated[str, resource.describe_path()],
        context: Context,
        workspace: Workspace,
        query: Annotated[dict[str, Any], Depends(resource.get_query)],
    ) -> Any:
        return resource.answer(context.store, resource.collection(context.store).get(workspace, key, **query))


def _add_patch(router: APIRouter, resource: Resource) -> None:
    summary = f"Change the {resource.noun}'s name, its tags or both. A field that is left out keeps its value."

    @router.patch(
        f"/{{{resource.path_parameter}}}",
        name=f"rename_{resource.noun}",
        description=f"{summary} {resource.rename_note}".strip(),
        response_model=type(resource.example),
        responses=example_response(resource.example),
        openapi_extra=describe_body(json=Renaming, example={"name": "March", "tags": ["fraud"]}),
    )
    async def rename_object(
        key: Annotated[str, resource.describe_path()], request: Request, context: Context, workspace: Workspace
    ) -> Any:
        naming = await read_json(request, Renaming)
        record = await to_thread.run_sync(resource.collection(context.store).rename, workspace, key, naming)
        return await to_thread.run_sync(resource.answer, context.store, record)


def _add_dependents(router: APIRouter, resource: Resource) -> None:
    @router.get(
        f"/{{{resource.path_parameter}}}/dependents",
        name=f"get_{resource.noun}_dependents",
        description=f"Get what stands in the way of deleting the {resource.noun}, and what would be deleted with it.",
        responses=example_response(Dependents(needed_by=[], deleted_with={})),
    )
    def get_dependents(
        key: Annotated[str, resource.describe_path()], context: Context, workspace: Workspace
    ) -> Dependents:
        record = resource.collection(context.store).get(workspace, key)
        return dependents_of(context.store, workspace, record)


def _add_delete(router: APIRouter, resource: Resource) -> None:
    @router.delete(
        f"/{{{resource.path_parameter}}}",
        name=f"delete_{resource.noun}",
        description=f"Delete the {resource.noun}. {resource.delete_note}".strip(),
        status_code=204,
    )
    async def delete_object(
        key: Annotated[str, resource.describe_path()], context: Context, workspace: Workspace
    ) -> None:
        deleted_id = await to_thread.run_sync(resource.collection(context.store).delete, workspace, key)
        if resource.after_delete:
            resource.after_delete(context, deleted_id)


def _page_model(item_model: Any) -> Any:
    return Page[item_model]
