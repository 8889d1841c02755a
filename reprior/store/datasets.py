"""Uploads: the original file, and how it was read."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from reprior.core.domains import domain_names
from reprior.core.errors import InvalidInputError, quoted
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset, Summary
from reprior.io.reading import read_dataset
from reprior.io.splitting import period_part, period_rows, split_by_label
from reprior.io.stored_cells import read_cells, write_cells
from reprior.io.table import Table
from reprior.store import keys
from reprior.store.blobs import Blobs
from reprior.store.checksums import DamagedError, damaged
from reprior.store.collection import Collection
from reprior.store.records import DatasetRecord, Order, new_id
from reprior.store.search import naming_columns
from reprior.store.tables import datasets


class Datasets(Collection[DatasetRecord]):
    noun = "dataset"
    table = datasets
    record = DatasetRecord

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

        The record comes last, so that it never names half a file.
        """
        dataset_id = new_id()
        now = self._database.now
        size = self._blobs.put(keys.upload(dataset_id), file)
        if metadata:
            size += self._blobs.put(keys.metadata(dataset_id), metadata)
        # A table that is wider than long is parsed sooner than its columns are read one by one.
        if table is not None and table.is_parsed and table.rows >= len(table.names):
            self._blobs.write(keys.cells(dataset_id), partial(write_cells, table))
        insert = datasets.insert().values(
            id=dataset_id,
            workspace=workspace,
            created_at=now,
            used_at=now,
            **naming_columns(name, tags),
            size_bytes=size,
            has_metadata=metadata is not None,
            options=options.model_dump(mode="json", exclude_unset=True),
            summary=summary.model_dump(mode="json"),
        )
        return DatasetRecord.model_validate(dict(self._database.run(insert.returning(datasets))[0]))

    def local_files(self, record: DatasetRecord) -> AbstractContextManager[tuple[Path, Path | None]]:
        return uploaded_files(self._blobs, record)

    def delete(self, workspace: str, dataset_id: str) -> None:
        """Raises ConflictError while a queued or running job needs the dataset."""
        with self._database.in_workspace(workspace) as connection:
            self._delete_row(connection, workspace, dataset_id)
            self._require_no_live_job(connection, dataset_id)
            self._require_no_audit(connection, dataset_id)
        self._blobs.discard(keys.dataset_folder(dataset_id))


def by_domain(records: list[DatasetRecord]) -> dict[str, DatasetRecord]:
    """A job's `sources`, each under the name of its domain."""
    ids = [record.id for record in records]
    if len(set(ids)) < len(ids):
        raise InvalidInputError("repeated_source", "`sources` holds a dataset twice. Give each once.")
    return dict(zip(domain_names([record.name for record in records], ids), records, strict=True))


@contextmanager
def uploaded_files(blobs: Blobs, record: DatasetRecord) -> Iterator[tuple[Path, Path | None]]:
    """The upload as it came, and its metadata."""
    beside = blobs.local_copy(keys.metadata(record.id)) if record.has_metadata else nullcontext()
    with blobs.local_copy(keys.upload(record.id)) as path, beside as metadata:
        # All that an upload to release 1 has in place of a checksum.
        if sum(file.stat().st_size for file in (path, metadata) if file) != record.size_bytes:
            raise damaged(keys.upload(record.id))
        yield path, metadata


@contextmanager
def opened(blobs: Blobs, record: DatasetRecord, like: ReadOptions | None, settings: Settings) -> Iterator[Dataset]:
    """An upload's rows, as it parsed and judged them. `like` is how the source was read, for a target."""
    with ExitStack() as files:
        content: Table | Path | None = None
        if blobs.exists(cells := keys.cells(record.id)) and not record.has_metadata:
            with suppress(DamagedError):  # The cells can be had again from the upload.
                content = read_cells(files.enter_context(blobs.local_copy(cells)))
                metadata = None
        if content is None:
            content, metadata = files.enter_context(uploaded_files(blobs, record))
        dataset = read_dataset(content, record.options, source=like, settings=settings, metadata=metadata)
        # An older release may have read the file wrongly, such as by taking train/ and test/ for classes.
        if like or (dataset.kind, dataset.class_counts) == (record.summary.kind, record.summary.class_counts):
            dataset.summary = record.summary
        yield dataset


def target_of(job: Order, whole: Dataset) -> Dataset:
    """The rows of the job's `target_dataset` that are its target."""
    if job.dataset:
        return split_by_label(whole)[1]
    if not (job.date_column and job.every):
        return whole
    periods = period_rows(whole, job.date_column, job.every)
    if job.period not in periods:
        raise InvalidInputError(
            "no_rows", f"No row falls in the period {job.period!r}. The target has {quoted(periods)}."
        )
    return period_part(whole, periods[job.period])
