from pathlib import Path

from fastapi import APIRouter, Request, Response

from reprior.core.answers import Page
from reprior.core.keywords import options_from
from reprior.core.naming import MAX_NAME_LENGTH, Naming
from reprior.core.read_options import ReadOptions
from reprior.io.reading import read_dataset
from reprior.io.table import Table
from reprior.store.records import DatasetRecord
from reprior.store.store import Store
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.examples import DATASET, DatasetId, answers
from reprior_service.listing import RENAMING, Search, renamed
from reprior_service.uploads import read_upload
from reprior_service.views import Dataset

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


class DatasetForm(ReadOptions, Naming, frozen=True, extra="forbid"):
    pass


@router.post(
    "", status_code=201, responses=answers(DATASET, 201), openapi_extra=describe_body(form=DatasetForm, metadata=True)
)
async def create_dataset(request: Request, response: Response, context: Context, workspace: Workspace) -> Dataset:
    """Upload a table, an array, an archive of pictures or a model's scores. The answer says how it was read.

    `curl -F file=@march.csv -F label_column=pet http://localhost:8000/v1/datasets`
    """
    async with context.scratch_file() as path:
        beside = path.with_name("metadata")
        form, file_name = await read_upload(request, DatasetForm, path, "max_upload_bytes", metadata=beside)
        form = form.model_copy(update={"name": form.name or file_name[:MAX_NAME_LENGTH] or None})
        dataset = await context.compute(
            _read_and_store, context.store, workspace, path, beside if beside.exists() else None, form, client=request
        )
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return Dataset.of(dataset)


@router.post(
    "/{dataset_id}/reread",
    status_code=201,
    responses=answers(DATASET, 201),
    openapi_extra=describe_body(json=DatasetForm, example={"ignore_columns": ["city"]}),
)
async def reread_dataset(
    dataset_id: DatasetId, request: Request, response: Response, context: Context, workspace: Workspace
) -> Dataset:
    """A new dataset from the same file, with no second upload. The fields that are given replace its own."""
    store = context.store
    changes = await read_json(request, DatasetForm)

    def read_again() -> DatasetRecord:
        old = store.datasets.get(workspace, dataset_id)
        fields = old.options.model_dump(exclude_unset=True) | {"name": old.name, "tags": old.tags}
        form = options_from(fields | changes.model_dump(exclude_unset=True), DatasetForm)
        with store.datasets.local_files(old) as (path, metadata):
            return _read_and_store(store, workspace, path, metadata, form)

    dataset = await context.compute(read_again, client=request)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return Dataset.of(dataset)


@router.get("", responses=answers([DATASET]))
def list_datasets(context: Context, workspace: Workspace, search: Search) -> Page[Dataset]:
    """Newest first. In the brief view, `columns` is null."""
    page = search.of(context.store.datasets, workspace)
    left_out = {"columns": None} if search.is_brief else {}
    return Page(
        items=[Dataset.of(each).model_copy(update=left_out) for each in page.items], next_cursor=page.next_cursor
    )


@router.patch("/{dataset_id}", responses=answers(DATASET), openapi_extra=RENAMING)
async def rename_dataset(dataset_id: DatasetId, request: Request, context: Context, workspace: Workspace) -> Dataset:
    return Dataset.of(await renamed(context.store.datasets, workspace, dataset_id, request))


@router.get("/{dataset_id}", responses=answers(DATASET))
def get_dataset(dataset_id: DatasetId, context: Context, workspace: Workspace) -> Dataset:
    return Dataset.of(context.store.datasets.get(workspace, dataset_id))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: DatasetId, context: Context, workspace: Workspace) -> None:
    """A 409 while a queued or running job needs it."""
    context.store.datasets.delete(workspace, dataset_id)


def _read_and_store(
    store: Store, workspace: str, path: Path, metadata: Path | None, form: DatasetForm
) -> DatasetRecord:
    options = ReadOptions(**form.model_dump(exclude=set(Naming.model_fields), exclude_unset=True))
    rows = read_dataset(path, options, settings=store.settings, metadata=metadata)
    table = rows.content if isinstance(rows.content, Table) else None
    return store.datasets.create(workspace, path, options, rows.summary, form.name, metadata, table, form.tags)
