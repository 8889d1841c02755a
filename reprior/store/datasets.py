"""Uploads: the original file, and how it was read."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from reprior.core.domains import domain_names
from reprior.core.errors import InvalidInputError
from reprior.core.orders import Order
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset, Summary
from reprior.io.reading import read_dataset
from reprior.io.splitting import period_part, period_rows, require_period, split_by_label
from reprior.io.stored_cells import read_cells, write_cells
from reprior.io.table import Table
from reprior.store import keys, tables
from reprior.store.blobs import Blobs
from reprior.store.checksums import DamagedError, damaged
from reprior.store.collection import NamedCollection
from reprior.store.records import DatasetRecord, new_id


class Datasets(NamedCollection[DatasetRecord]):
    table = tables.datasets
    record = DatasetRecord
    file_folders = ("datasets",)
    last_use_column = "used_at"

    def create(
        self,
        workspace: str,
        file: Path,
        options: ReadOptions,
        summary: Summary,
        name: str | None = None,
        metadata: Path | None = None,
        table: Table | None = None,
        tags: Sequence[str] = (),
    ) -> DatasetRecord:
        """Keep copies of `file` and `metadata`, and the cells that were parsed into `table`.

        The record is written last, so that it never names a file that is incomplete.
        """
        dataset_id = new_id()
        size = self._blobs.put(keys.upload(dataset_id), file)
        if metadata:
            size += self._blobs.put(keys.metadata(dataset_id), metadata)
        # For a table with more columns than rows, parsing the upload again is faster than reading stored cells.
        if table is not None and table.is_parsed and table.rows >= len(table.names):
            self._blobs.write(keys.cells(dataset_id), partial(write_cells, table))
        return self._create(
            workspace,
            id=dataset_id,
            name=name,
            tags=list(tags),
            used_at=self._database.now,
            size_bytes=size,
            has_metadata=metadata is not None,
            options=options.model_dump(mode="json", exclude_unset=True),
            summary=summary.model_dump(mode="json"),
        )

    def local_files(self, record: DatasetRecord) -> AbstractContextManager[tuple[Path, Path | None]]:
        return uploaded_files(self._blobs, record)

    def file_keys(self, record: DatasetRecord) -> Sequence[str]:
        stored = [keys.upload(record.id)]
        if record.has_metadata:
            stored.append(keys.metadata(record.id))
        if self._blobs.exists(keys.cells(record.id)):
            stored.append(keys.cells(record.id))
        return stored

    def open_file(self, record: DatasetRecord, key: str) -> AbstractContextManager[object]:
        if key == keys.upload(record.id):
            return self.local_files(record)  # This also checks the metadata, and the total size.
        return super().open_file(record, key)


def by_domain(records: list[DatasetRecord]) -> dict[str, DatasetRecord]:
    """A job's `sources`, each under the name of its domain."""
    ids = [record.id for record in records]
    if len(set(ids)) < len(ids):
        raise InvalidInputError("repeated_source", "`sources` holds a dataset twice. Give each once.")
    return dict(zip(domain_names([record.name for record in records], ids), records, strict=True))


@contextmanager
def uploaded_files(blobs: Blobs, record: DatasetRecord) -> Iterator[tuple[Path, Path | None]]:
    """Local paths of the upload as it came, and of its metadata."""
    metadata_copy = blobs.local_copy(keys.metadata(record.id)) if record.has_metadata else nullcontext()
    with blobs.local_copy(keys.upload(record.id)) as path, metadata_copy as metadata:
        # The oldest uploads were stored with no checksum, so their size is all that shows damage.
        if sum(file.stat().st_size for file in (path, metadata) if file) != record.size_bytes:
            raise damaged(keys.upload(record.id))
        yield path, metadata


@contextmanager
def opened(blobs: Blobs, record: DatasetRecord, like: ReadOptions | None, settings: Settings) -> Iterator[Dataset]:
    """An upload's rows, read as they were at the upload. For a target, `like` says how the source was read."""
    with ExitStack() as files:
        content: Table | Path | None = None
        metadata = None
        cells_key = keys.cells(record.id)
        if blobs.exists(cells_key) and not record.has_metadata:
            with suppress(DamagedError):  # The upload is then parsed again.
                content = read_cells(files.enter_context(blobs.local_copy(cells_key)))
        if content is None:
            content, metadata = files.enter_context(uploaded_files(blobs, record))
        options = _options_as_read(record)
        dataset = read_dataset(
            content, options, source=like, settings=settings, metadata=metadata, stored=record.summary
        )
        # A stored summary may come from a reader that has since been corrected, such as one that took the folders
        # train/ and test/ for classes. A source keeps its stored summary only if the kind and the classes still agree.
        summary_agrees = dataset.kind == record.summary.kind and dataset.class_counts == record.summary.class_counts
        if (like or summary_agrees) and not record.summary.sampled_rows:
            dataset.summary = record.summary
        yield dataset


def _options_as_read(record: DatasetRecord) -> ReadOptions:
    """A column `id` that the upload did not use stays unused, and the raters' classes stay classes."""
    options = record.options
    if any(notice.code == "own_id_column" for notice in record.summary.warnings):
        options = options.model_copy(update={"id_column": ""})
    if options.rater_columns:
        classes = list(record.summary.class_counts or ())
        options = options.model_copy(update={"keep_labels": options.keep_labels + classes})
    return options


def target_of(job: Order, whole: Dataset) -> Dataset:
    """The rows of the job's `target_dataset` that are its target."""
    if job.dataset:
        return split_by_label(whole)[1]
    if not (job.date_column and job.every):
        return whole
    periods = period_rows(whole, job.date_column, job.every)
    return period_part(whole, require_period(str(job.period), periods))
