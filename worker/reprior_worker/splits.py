"""The files of splits stay open from one job to the next, so that a process reads each once and not once a period."""

from contextlib import ExitStack
from typing import NamedTuple

from reprior.core.orders import Order
from reprior.core.read_options import ReadOptions
from reprior.core.settings import Settings
from reprior.io.dataset import Dataset
from reprior.io.splitting import PeriodParts, period_rows
from reprior.store.blobs import Blobs
from reprior.store.datasets import opened
from reprior.store.records import DatasetRecord

# Workspaces take turns, so the jobs of several splits may alternate.
MOST_OPEN = 3
# A process that has had no job for this long closes them all.
IDLE_SECONDS = 30


class _Split(NamedTuple):
    parts: PeriodParts
    files: ExitStack


class OpenSplits:
    def __init__(self, blobs: Blobs, settings: Settings) -> None:
        self._blobs = blobs
        self._settings = settings
        self._splits: dict[tuple, _Split] = {}  # The one that was used last comes last.

    def target_of(self, job: Order, record: DatasetRecord, like: ReadOptions | None) -> Dataset:
        """The rows of the job's period. `like` says how its source was read."""
        key = (record.id, job.date_column, job.every, like and like.model_dump_json())
        split = self._splits.pop(key, None) or self._open(job, record, like)
        self._splits[key] = split
        if len(self._splits) > MOST_OPEN:
            self._splits.pop(next(iter(self._splits))).files.close()
        return split.parts.part(str(job.period))

    def close(self) -> None:
        while self._splits:
            _, split = self._splits.popitem()
            split.files.close()

    def _open(self, job: Order, record: DatasetRecord, like: ReadOptions | None) -> _Split:
        assert job.date_column and job.every
        with ExitStack() as files:
            whole = files.enter_context(opened(self._blobs, record, like, self._settings))
            periods = period_rows(whole, job.date_column, job.every)
            return _Split(PeriodParts(whole, periods), files.pop_all())
