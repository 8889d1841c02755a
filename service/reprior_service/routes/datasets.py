from collections.abc import Sequence
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Request, Response
from pydantic import Field

from reprior.core.keywords import options_from
from reprior.core.naming import MAX_NAME_LENGTH, Naming
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Summary
from reprior.io.long_tables import sampled_summary
from reprior.io.reading import read_content, read_dataset
from reprior.io.table import Table
from reprior.store import DatasetRecord, Store
from reprior_service.bodies import describe_body, read_json
from reprior_service.context import Context, Workspace
from reprior_service.examples import DATASET, DatasetId, example_response
from reprior_service.problems import invalid_request
from reprior_service.resources import Resource, add_resource_routes
from reprior_service.uploads import read_optional_upload
from reprior_service.views import Dataset

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


class DatasetForm(ReadOptions, Naming, frozen=True, extra="forbid"):
    pass


class NewDatasetForm(DatasetForm, frozen=True, extra="forbid"):
    uri: str | None = Field(
        None,
        max_length=2048,
        description="In place of `file`: a file, a folder of part files or a glob, such as "
        "`s3://bucket/events/month=2026-03/`. It must lie under one of the workspace's `REPRIOR_IMPORT_PREFIXES`. The "
        "dataset is a copy, which later changes there do not reach.",
    )


@router.post(
    "",
    status_code=201,
    responses=example_response(DATASET, 201),
    openapi_extra=describe_body(form=NewDatasetForm, metadata=True),
)
async def create_dataset(request: Request, response: Response, context: Context, workspace: Workspace) -> Dataset:
    """Upload a table, an array, an archive of pictures or a model's scores, or name its `uri`.

    The answer says how the file was read, and the other fields override that. The name defaults to the file's.

    `curl -F file=@march.csv -F label_column=pet http://localhost:8000/v1/datasets`
    """
    async with context.scratch_file() as path:
        metadata_path = path.with_name("metadata")
        form, file_name = await read_optional_upload(request, NewDatasetForm, path, "max_upload_bytes", metadata_path)
        # A browser's form sends a file that was not chosen as an empty one with no name.
        has_file = path.exists() and bool(file_name or path.stat().st_size)
        if has_file == bool(form.uri):
            raise invalid_request("Give either `file`, as with `curl -F file=@data.csv`, or `uri`.")
        if form.uri:
            await context.compute(context.imports.fetch, workspace, form.uri, path, client=request)
            file_name = Path(form.uri).name[:MAX_NAME_LENGTH]
        form = form.model_copy(update={"name": form.name or file_name})
        metadata = metadata_path if metadata_path.exists() else None
        read = partial(_read_and_store, context.store, workspace, path, metadata, form, may_sample=bool(form.uri))
        dataset = await context.compute(read, client=request)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return Dataset.of(dataset)


def _view(store: Store, records: Sequence[DatasetRecord], is_brief: bool) -> list[Dataset]:
    left_out = {"columns": None} if is_brief else {}
    return [Dataset.of(record).model_copy(update=left_out) for record in records]


add_resource_routes(
    router,
    Resource(
        noun="dataset",
        collection=lambda store: store.datasets,
        example=DATASET,
        view=_view,
        list_note="In the brief view, `columns` is null.",
        get_note="The answer says how its file was read.",
        delete_note="The answer is a 409 while a queued or running job, or an audit, needs it.",
    ),
)


@router.post(
    "/{dataset_id}/reread",
    status_code=201,
    responses=example_response(DATASET, 201),
    openapi_extra=describe_body(json=DatasetForm, example={"ignore_columns": ["city"]}),
)
async def reread_dataset(
    dataset_id: DatasetId, request: Request, response: Response, context: Context, workspace: Workspace
) -> Dataset:
    """Make a new dataset from the same file, with no second upload.

    The upload fields in the JSON body replace those of the first dataset, and the others are kept.
    """
    changes = await read_json(request, DatasetForm)
    dataset = await context.compute(_read_again, context.store, workspace, dataset_id, changes, client=request)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return Dataset.of(dataset)


def _read_again(store: Store, workspace: str, dataset_id: str, changes: DatasetForm) -> DatasetRecord:
    original = store.datasets.get(workspace, dataset_id)
    fields = original.options.model_dump(exclude_unset=True) | {"name": original.name, "tags": original.tags}
    form = options_from(fields | changes.model_dump(exclude_unset=True), DatasetForm)
    with store.datasets.local_files(original) as (path, metadata):
        return _read_and_store(store, workspace, path, metadata, form, may_sample=bool(original.summary.sampled_rows))


def _read_and_store(
    store: Store, workspace: str, path: Path, metadata: Path | None, form: DatasetForm, may_sample: bool
) -> DatasetRecord:
    options = ReadOptions(**form.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True))
    summary, table = _read(path, metadata, options, store.settings, may_sample)
    return store.datasets.create(workspace, path, options, summary, form.name, metadata, table, form.tags)


def _read(
    path: Path, metadata: Path | None, options: ReadOptions, settings: Settings, may_sample: bool
) -> tuple[Summary, Table | None]:
    """The summary, and the cells that are worth keeping."""
    data: Path | Table = path
    if may_sample and metadata is None and isinstance(content := read_content(path, options, settings), Table):
        data = content
        if summary := sampled_summary(content, options, settings):
            return summary, content if summary.kind == "table" else None
    rows = read_dataset(data, options, settings=settings, metadata=metadata)
    return rows.summary, rows.content if isinstance(rows.content, Table) else None
