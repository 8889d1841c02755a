from fastapi import APIRouter, Request, Response

from reprior.core.answers import Page
from reprior.core.read_options import ReadOptions
from reprior.io.reading import read_dataset
from reprior.io.table import Table
from reprior.store.records import DatasetRecord
from reprior_service.bodies import describe_body
from reprior_service.context import Context, Workspace
from reprior_service.examples import DATASET, DatasetId, answers
from reprior_service.uploads import read_upload
from reprior_service.views import MAX_NAME_LENGTH, Cursor, Dataset, Limit, Name

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


class DatasetForm(ReadOptions, frozen=True):
    name: Name = None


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
        metadata = beside if beside.exists() else None
        options = ReadOptions(**form.model_dump(exclude={"name"}, exclude_unset=True))
        name = form.name or file_name[:MAX_NAME_LENGTH] or None

        def read_and_store() -> DatasetRecord:
            rows = read_dataset(path, options, settings=context.settings, metadata=metadata)
            table = rows.content if isinstance(rows.content, Table) else None
            return context.store.datasets.create(workspace, path, options, rows.summary, name, metadata, table)

        dataset = await context.compute(read_and_store)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return Dataset.of(dataset)


@router.get("", responses=answers([DATASET]))
def list_datasets(context: Context, workspace: Workspace, limit: Limit = 100, cursor: Cursor = None) -> Page[Dataset]:
    """Newest first."""
    page = context.store.datasets.list(workspace, limit, cursor)
    return Page(items=[Dataset.of(dataset) for dataset in page.items], next_cursor=page.next_cursor)


@router.get("/{dataset_id}", responses=answers(DATASET))
def get_dataset(dataset_id: DatasetId, context: Context, workspace: Workspace) -> Dataset:
    return Dataset.of(context.store.datasets.get(workspace, dataset_id))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: DatasetId, context: Context, workspace: Workspace) -> None:
    """A 409 while a queued or running job needs it."""
    context.store.datasets.delete(workspace, dataset_id)
